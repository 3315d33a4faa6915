// What `lazyfire.scipy.signal` and `lazyfire.scipy.special` run themselves, apart from ufuncs.
#include "lazyfire/signal.h"
#include "bind/binding.h"
#include "host/arguments.h"
#include "lazyfire/special.h"

namespace lazyfire::python {
namespace {

ConvolveMode output_size(std::string_view mode) {
  return parse_choice<ConvolveMode>("mode", mode, {"full", "same", "valid"});
}

template <auto slide>
Array slide_matrix(Array a, Array b, std::string_view mode, std::string_view boundary, Array fill) {
  const int choice = position_among("boundary", boundary,
                                    {"fill", "pad", "wrap", "circular", "symm", "symmetric"});
  return slide(std::move(a), std::move(b), output_size(mode),
               static_cast<signal::Boundary>(choice / 2), std::move(fill));
}

}  // namespace

LAZYFIRE_BINDINGS(scipy_signal, whole) {
  const Scope m = whole.submodule("signal", false);
  m.def("convolve2d(in1, in2, mode='full', boundary='fill', fillvalue=0)",
        "The convolution of two matrices.", &slide_matrix<signal::convolve2d>);
  m.def("correlate2d(in1, in2, mode='full', boundary='fill', fillvalue=0)",
        "The cross-correlation of two matrices.", &slide_matrix<signal::correlate2d>);
  m.def("fftconvolve(in1, in2, mode='full', axes=None)",
        "The convolution of two arrays, through their Fourier transforms.",
        [](Array a, Array b, std::string_view mode, const Axes& axes) {
          return signal::fftconvolve(std::move(a), std::move(b), output_size(mode), axes);
        });
}

LAZYFIRE_BINDINGS(scipy_special, whole) {
  const Scope m = whole.submodule("special", false);
  m.def("softmax(x, axis=None)", "exp(x), scaled to a sum of 1 along the axes.", special::softmax);
  m.def("log_softmax(x, axis=None)", "The logarithm of `softmax`.", special::log_softmax);
  m.def("logsumexp(a, axis=None, b=None, keepdims=False, return_sign=False)",
        "log(sum(b * exp(a))), without overflow.",
        [](Array a, const Axes& axis, std::optional<Array> b, bool keepdims, bool return_sign) {
          if (!return_sign)
            return to_python(special::logsumexp(std::move(a), axis, std::move(b), keepdims));
          auto [logarithm, sign] =
              special::signed_logsumexp(std::move(a), axis, std::move(b), keepdims);
          return to_python(std::pair(std::move(logarithm), std::move(sign)));
        });
}

}  // namespace lazyfire::python
