// The elementwise functions that are not ufuncs.

#include "lazyfire/elementwise.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "lazyfire/views.h"
#include "ops/common/masked_write.h"
#include "ops/common/shaping.h"
#include "ops/ufunc/row.h"

namespace lazyfire {
namespace {

using detail::convert;
using detail::fail;
using detail::Internals;
using detail::Op;

Array complex_part(Array x, Op part) {
  const DType dtype = real_type(x.dtype());
  if (x.is_scalar()) return compute(part, dtype, std::move(x));
  detail::Layout layout = Internals::layout(x);
  for (std::int64_t& stride : layout.strides) stride *= 2;
  layout.offset = 2 * layout.offset + (part == Op::Imag ? 1 : 0);
  return detail::jit::view(std::move(x), std::move(layout), dtype);
}

// Applies `function` to a real array, or to each part of a complex one.
template <class Function>
Array by_parts(Array x, const Function& function) {
  const DType dtype = x.dtype();
  if (!is_complex(dtype)) return function(std::move(x));
  Array re = function(compute(Op::Real, real_type(dtype), Array(x)));
  Array im = function(compute(Op::Imag, real_type(dtype), std::move(x)));
  return detail::jit::elementwise(Op::Complex, dtype, std::move(re), std::move(im));
}

Array unchanged_copy(Array x) {
  return x.is_scalar() ? std::move(x) : copy(std::move(x));
}

// By repeated multiplication, as in NumPy, whose results would otherwise differ in the last bit.
double power_of_ten(int exponent) {
  double result = 1;
  for (int i = 0; i < std::abs(static_cast<std::int64_t>(exponent)) && result < INFINITY; ++i) {
    result *= 10;
  }
  return result;
}

double largest_finite(DType dtype) {
  if (dtype == float16) return 65504;
  return dtype == float32 ? FLT_MAX : DBL_MAX;
}

Array is_infinity(std::string_view operation, Array x, double infinity) {
  if (is_complex(x.dtype())) fail<TypeError>("{} is ambiguous for {}", operation, x.dtype());
  return std::move(x) == infinity;
}

// A plain integer beyond the type's range on its own side limits nothing.
bool is_idle_bound(const Array& bound, DType dtype, bool upper) {
  if (!is_integer(dtype) || !Internals::is_weak(bound) || !is_integer(bound.dtype())) return false;
  const Scalar& value = Internals::constant(bound);
  return !detail::holds_number(dtype, value) && (value.as<double>() > 0) == upper;
}

}  // namespace

Array sinc(Array x) {
  Array angle = std::move(x) * std::numbers::pi;
  Array at_zero = angle == 0;
  Array sine = sin(angle);
  return where(std::move(at_zero), 1, std::move(sine) / std::move(angle));
}

Array round(Array x, int decimals) {
  const DType dtype = result_type(x);
  convert(x, dtype);
  if (is_integer(dtype) && decimals >= 0) return unchanged_copy(std::move(x));
  if (decimals == 0) return rint(std::move(x));
  if (dtype == bool_) fail<TypeError>("round: bool cannot be rounded to {} decimals", decimals);
  if (is_integer(dtype)) convert(x, float64);
  const Dims order = plain_order(Internals::layout(x));
  const double scale = power_of_ten(decimals);
  Array rounded = by_parts(std::move(x), [&](Array part) {
    if (decimals > 0) return rint(std::move(part) * scale) / scale;
    return rint(std::move(part) / scale) * scale;
  });
  convert(rounded, dtype);
  return detail::in_order(std::move(rounded), order);
}

Array isposinf(Array x) {
  return is_infinity("isposinf", std::move(x), INFINITY);
}

Array isneginf(Array x) {
  return is_infinity("isneginf", std::move(x), -INFINITY);
}

Array nan_to_num(Array x, NanToNumOptions options) {
  convert(x, result_type(x));
  if (!is_inexact(x.dtype())) return unchanged_copy(std::move(x));
  const DType dtype = real_type(x.dtype());
  const auto fitted = [&](Array value) {
    value = astype(std::move(value), dtype, false, Casting::SameKind);
    return value.ndim() == 0 ? value : broadcast_to(value, x.shape());
  };
  const Array highest = fitted(options.posinf.value_or(largest_finite(dtype)));
  const Array lowest = fitted(options.neginf.value_or(-largest_finite(dtype)));
  const Array nan = fitted(std::move(options.nan));
  return by_parts(std::move(x), [&](const Array& part) {
    Array bounded = where(part == INFINITY, highest, where(part == -INFINITY, lowest, part));
    return where(isnan(part), nan, std::move(bounded));
  });
}

Array isclose(Array a, Array b, Array rtol, Array atol, bool equal_nan) {
  if (!is_inexact(b.dtype())) {
    b = Internals::is_weak(b) ? Array(b.item<double>()) : astype(std::move(b), float64);
  }
  // Arithmetic on plain numbers alone gives a plain number, which then takes the type of `a`.
  const auto is_plain = [](const Array& x) {
    return Internals::is_weak(x) && !is_complex(x.dtype());
  };
  Array margin = is_plain(rtol) && is_plain(b)
                     ? Array(rtol.item<double>() * std::abs(b.item<double>()))
                     : std::move(rtol) * absolute(b);
  Array tolerance = is_plain(atol) && is_plain(margin)
                        ? Array(atol.item<double>() + margin.item<double>())
                        : std::move(atol) + std::move(margin);
  Array close = (absolute(a - b) <= std::move(tolerance)) & isfinite(b);
  if (equal_nan) close = std::move(close) | (isnan(a) & isnan(b));
  return std::move(close) | (std::move(a) == std::move(b));
}

Array real(Array x) {
  return is_complex(x.dtype()) ? complex_part(std::move(x), Op::Real) : std::move(x);
}

Array imag(Array x) {
  if (is_complex(x.dtype())) return complex_part(std::move(x), Op::Imag);
  const Scalar zero = Scalar().cast(result_type(x));
  if (x.is_scalar()) return detail::constant_beside(x, zero);
  Array zeros = detail::in_order(detail::jit::fill(x.shape(), zero, x.device()),
                                 plain_order(Internals::layout(x)));
  Internals::mark_read_only(zeros);
  return zeros;
}

Array isreal(Array x) {
  return imag(std::move(x)) == 0;
}

Array iscomplex(Array x) {
  if (is_complex(x.dtype())) return imag(std::move(x)) != 0;
  return detail::in_c_order(imag(std::move(x)) != 0);
}

Array angle(Array x, bool in_degrees) {
  Array rise = is_complex(x.dtype()) ? imag(x) : Array(0);
  Array result = arctan2(std::move(rise), real(std::move(x)));
  return in_degrees ? std::move(result) * (180 / std::numbers::pi) : std::move(result);
}

Array where(Array condition, Array a, Array b) {
  const DType dtype = result_type(a, b);
  convert(condition, bool_);
  convert(a, dtype);
  convert(b, dtype);
  if (Internals::is_constant(condition) && Internals::is_constant(a) && Internals::is_constant(b)) {
    Array& chosen = Internals::constant(condition).as<bool>() ? a : b;
    if (Internals::is_placed(chosen)) return std::move(chosen);
    return detail::constant_beside(condition, Internals::constant(chosen));
  }
  return detail::jit::elementwise(Op::Where, dtype, std::move(condition), std::move(a),
                                  std::move(b));
}

Array clip(Array x, std::optional<Array> min, std::optional<Array> max) {
  convert(x, result_type(x));
  if (min && is_idle_bound(*min, x.dtype(), false)) min.reset();
  if (max && is_idle_bound(*max, x.dtype(), true)) max.reset();
  if (!min && !max) return positive(std::move(x));
  if (min && max) convert(x, result_type(std::array{x, *min, *max}));
  if (min) x = maximum(std::move(x), std::move(*min));
  return max ? minimum(std::move(x), std::move(*max)) : std::move(x);
}

Array copy(Array x) {
  convert(x, result_type(x));
  const Dims order = kept_order(Internals::layout(x));
  return detail::jit::copy(std::move(x), order);
}

Array astype(Array x, DType dtype, bool copy, Casting casting) {
  if (casting != Casting::Unsafe && !detail::can_cast_operand(x, dtype, casting)) {
    fail<TypeError>("Cannot cast array data from {} to {} according to the rule '{}'", x.dtype(),
                    dtype, name(casting));
  }
  const bool needs_storage = !x.is_scalar() && (x.dtype() == dtype ? copy : x.ndim() == 0);
  convert(x, dtype);
  return needs_storage ? lazyfire::copy(std::move(x)) : std::move(x);
}

void copyto(const Array& target, Array source, Casting casting, std::optional<Array> where) {
  if (target.is_scalar()) fail<TypeError>("copyto: the target must be an array, not a scalar");
  source = astype(std::move(source), target.dtype(), false, casting);
  detail::Layout layout = Internals::layout(source);
  while (layout.rank() > target.ndim() && layout.shape[0] == 1) {
    layout.shape.erase(0);
    layout.strides.erase(0);
  }
  if (layout.rank() != source.ndim()) source = detail::jit::view(std::move(source), layout);
  if (where) {
    if (where->ndim() > target.ndim()) {
      fail<ValueError>("copyto: cannot broadcast a mask of shape {} to the shape {}",
                       where->shape(), target.shape());
    }
    return detail::write_where(target, detail::as_mask("copyto", std::move(*where)),
                               std::move(source));
  }
  detail::jit::assign(target, std::move(source));
}

}  // namespace lazyfire
