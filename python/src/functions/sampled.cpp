// Differences, integrals, interpolation, convolution and polynomials.
#include <string_view>
#include <utility>

#include "bind/binding.h"
#include "bind/fallback.h"
#include "host/arguments.h"
#include "lazyfire/sampled.h"

namespace lazyfire::python {
namespace {

ConvolveMode convolve_mode(std::string_view mode) {
  return parse_choice<ConvolveMode>("mode", mode, {"full", "same", "valid"});
}

}  // namespace

LAZYFIRE_BINDINGS(sampled, m) {
  m.def("diff(a, n=1, axis=-1, prepend=..., append=...)", "The `n`th difference along an axis.",
        [](Array a, std::int64_t n, std::int64_t axis, Omissible<Array> prepend,
           Omissible<Array> append) {
          return diff(std::move(a), n, axis, std::move(prepend), std::move(append));
        });
  m.def("ediff1d(ary, to_end=None, to_begin=None)", "The differences of the flattened array.",
        ediff1d);
  m.def("gradient(f, *varargs, axis=None, edge_order=1)",
        "Central differences along each axis, given steps or coordinates.",
        [](Array f, std::vector<Array> spacings, const Axes& axis, int edge_order) {
          std::vector<Array> slopes = gradient(std::move(f), std::move(spacings), axis, edge_order);
          return slopes.size() == 1 ? to_python(std::move(slopes[0]))
                                    : to_python(std::move(slopes));
        });
  m.def("trapezoid(y, x=None, dx=1.0, axis=-1)", "The integral by the trapezoidal rule.",
        trapezoid);
  m.def("unwrap(p, discont=None, axis=-1, *, period=6.283185307179586)",
        "Removes large jumps by adding whole periods.", lazyfire::unwrap);
  m.def("interp(x, xp, fp, left=None, right=None, period=None)",
        "The piecewise linear function through the points `(xp, fp)`, at `x`.",
        [](Array x, Array xp, Array fp, std::optional<Array> left, std::optional<Array> right,
           std::optional<double> period) {
          return interp(std::move(x), std::move(xp), std::move(fp),
                        {std::move(left), std::move(right), period});
        })
      .unless([](const Invocation& invocation) {
        constexpr std::int64_t worth_kernels = 1500;
        const bool is_lookup =
            invocation.all().size() == 3 && Handle(invocation.given[0]).is_number();
        return !is_lookup && is_small_call(invocation, worth_kernels);
      });
  m.def("convolve(a, v, mode='full')", "The discrete convolution of two vectors.",
        [](Array a, Array v, std::string_view mode) {
          return convolve(std::move(a), std::move(v), convolve_mode(mode));
        });
  m.def("correlate(a, v, mode='valid')", "The cross-correlation of two vectors.",
        [](Array a, Array v, std::string_view mode) {
          return correlate(std::move(a), std::move(v), convolve_mode(mode));
        });

  m.def("polyval(p, x)", "A polynomial, highest power first, at `x`.", polyval);

  m.def("i0(x)", "The modified Bessel function of the first kind and order zero.", i0);
}

}  // namespace lazyfire::python
