// The elementwise functions that are not ufuncs.

#include "lazyfire/elementwise.h"
#include "bind/binding.h"
#include "host/arguments.h"
#include "lazyfire/creation.h"
#include "lazyfire/indexing.h"
#include "lazyfire/reduction.h"

namespace lazyfire::python {
namespace {

Object where_or_nonzero(Array condition, Omissible<Array> x, Omissible<Array> y) {
  if (x && y) return to_python(asarray(where(std::move(condition), *std::move(x), *std::move(y))));
  if (x || y) throw ValueError("where: either both or neither of x and y should be given");
  return to_python(nonzero(std::move(condition)));
}

Result clip_either_spelling(Array a, std::optional<Array> min, std::optional<Array> max, Out out,
                            std::optional<Array> a_min, std::optional<Array> a_max) {
  if ((a_min && min) || (a_max && max)) throw ValueError("clip: a bound is given twice");
  return out(clip(std::move(a), std::move(a_min ? a_min : min), std::move(a_max ? a_max : max)));
}

Result astype_or_same(Handle x, DType dtype, bool copy, std::optional<Device> device) {
  Array array = x.as<Array>();
  const bool moves = device && *device != array.device();
  if (!copy && !moves && dtype == array.dtype() && x.is_array()) return {Object(x)};
  if (moves) array = to_device(std::move(array), *device);
  warn_if_discarding_imaginary(array.dtype(), dtype);
  return {to_python(astype(std::move(array), dtype, copy))};
}

Result nan_to_num_or_in_place(Handle x, bool copy, Array nan, std::optional<Array> posinf,
                              std::optional<Array> neginf) {
  Array result = nan_to_num(x.as<Array>(), {std::move(nan), std::move(posinf), std::move(neginf)});
  if (copy || result.is_scalar() || x.is_sequence()) return {to_python(std::move(result))};
  return Out(x)(std::move(result));
}

}  // namespace

LAZYFIRE_BINDINGS(elementwise, m) {
  m.def("where(condition, x=..., y=..., /)",
        "`x` where the condition holds and `y` elsewhere; without them, `nonzero(condition)`.",
        &where_or_nonzero);
  m.def("clip(a, min=None, max=None, out=None, *, a_min=None, a_max=None)",
        "Limits the values to an interval.", &clip_either_spelling);
  m.def("astype(x, dtype, /, *, copy=True, device=None)", "The values converted to another type.",
        &astype_or_same);
  m.def("copyto(dst, src, casting='same_kind', where=None)",
        "Writes `src` to the elements of `dst` that `where` selects.",
        [](Target dst, Array src, std::string_view casting, std::optional<Array> where) {
          copyto(dst.array, std::move(src), parse_casting(casting), std::move(where));
        });
  m.def("round(a, decimals=0, out=None)", "Rounds to this many decimals, ties to even.",
        [](Array a, int decimals, Out out) { return out(round(std::move(a), decimals)); })
      .alias("around");
  m.def("fix(x, out=None)", "Rounds towards zero.",
        [](Array x, Out out) { return out(trunc(std::move(x))); });
  m.def("sinc(x)", "sin(pi * x) / (pi * x), and 1 at 0.", &sinc);
  m.def("nan_to_num(x, copy=True, nan=0.0, posinf=None, neginf=None)",
        "Replaces NaN and the infinities with finite numbers.", &nan_to_num_or_in_place);
  m.def("isposinf(x, out=None)", "Whether x is positive infinity.",
        [](Array x, Out out) { return out(isposinf(std::move(x))); });
  m.def("isneginf(x, out=None)", "Whether x is negative infinity.",
        [](Array x, Out out) { return out(isneginf(std::move(x))); });

  m.def("real(val)", "A view of the real parts.", &real);
  m.def("imag(val)", "A view of the imaginary parts.", &imag);
  m.def("angle(z, deg=False)", "The argument of a complex number.", &angle);
  m.def("isreal(x)", "Whether the imaginary part is zero.", &isreal);
  m.def("iscomplex(x)", "Whether the imaginary part is not zero.", &iscomplex);

  m.def("isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
        "Whether abs(a - b) <= atol + rtol * abs(b).", &isclose);
  m.def("allclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
        "Whether `isclose` holds everywhere.", &allclose);
  m.def("array_equal(a1, a2, equal_nan=False)", "Whether shapes and elements are equal.",
        &array_equal);
  m.def("array_equiv(a1, a2)", "Whether the two broadcast to equal elements.", &array_equiv);
}

}  // namespace lazyfire::python
