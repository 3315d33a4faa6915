// Fourier transforms.
#include "lazyfire/fft.h"
#include "bind/binding.h"
#include "host/arguments.h"

namespace lazyfire::python {
namespace {

using NormName = std::optional<std::string_view>;

fft::Norm parse_norm(NormName norm) {
  return parse_choice<fft::Norm>("norm", norm.value_or("backward"),
                                 {"backward", "ortho", "forward"});
}

template <auto transform>
Result along_one_axis(Array a, fft::Length n, std::int64_t axis, NormName norm, Out out) {
  return out(transform(std::move(a), n, axis, parse_norm(norm)));
}

template <auto transform>
Result along_axes(Array a, const fft::Lengths& s, const Axes& axes, NormName norm, Out out) {
  return out(transform(std::move(a), s, axes, parse_norm(norm)));
}

}  // namespace

LAZYFIRE_BINDINGS(fft, whole) {
  const Scope m = whole.submodule("fft");
#define ONE_AXIS(name, doc) \
  m.def(#name "(a, n=None, axis=-1, norm=None, out=None)", doc, &along_one_axis<fft::name>)
#define SOME_AXES(name, axes, doc) \
  m.def(#name "(a, s=None, axes=" axes ", norm=None, out=None)", doc, &along_axes<fft::name>)
  ONE_AXIS(fft, "The discrete Fourier transform along an axis.");
  ONE_AXIS(ifft, "The inverse of `fft`.");
  ONE_AXIS(rfft, "The first half of the transform of a real signal.");
  ONE_AXIS(irfft, "The inverse of `rfft`.");
  ONE_AXIS(hfft, "The real transform of a Hermitian signal, from its first half.");
  ONE_AXIS(ihfft, "The inverse of `hfft`.");
  SOME_AXES(fft2, "(-2, -1)", "The transform along two axes.");
  SOME_AXES(ifft2, "(-2, -1)", "The inverse of `fft2`.");
  SOME_AXES(rfft2, "(-2, -1)", "`fft2` of a real signal, halved along the last of the axes.");
  SOME_AXES(irfft2, "(-2, -1)", "The inverse of `rfft2`.");
  SOME_AXES(fftn, "None", "The transform along several axes.");
  SOME_AXES(ifftn, "None", "The inverse of `fftn`.");
  SOME_AXES(rfftn, "None", "`fftn` of a real signal, halved along the last of the axes.");
  SOME_AXES(irfftn, "None", "The inverse of `rfftn`.");
#undef ONE_AXIS
#undef SOME_AXES
  m.def("fftfreq(n, d=1.0, device=None)", "The frequency of each term of `fft`.", fft::fftfreq);
  m.def("rfftfreq(n, d=1.0, device=None)", "The frequency of each term of `rfft`.", fft::rfftfreq);
  m.def("fftshift(x, axes=None)", "Moves the term of frequency zero to the middle.", fft::fftshift);
  m.def("ifftshift(x, axes=None)", "The inverse of `fftshift`.", fft::ifftshift);
  m.def("_next_fast_len(target, real)", "", fft::next_fast_len);
}

}  // namespace lazyfire::python
