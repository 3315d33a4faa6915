// Conversions between real types, and float16 by way of float32.

#include <cmath>

#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir::expansion {
namespace {

Value truncate_or_lowest(const Value& x, DType to) {
  const double limit = to == int64 ? 0x1p63 : 0x1p31;
  return where(abs(x) < limit, raw_cast(x, to), -limit);
}

Value float_to_integer(const Value& x, DType to) {
  if (to == uint64) {
    const Value upper = x >= 0x1p63;
    const Value wrapped = raw_cast(truncate_or_lowest(where(upper, x - 0x1p63, x), int64), uint64);
    return where(upper, wrapped ^ 0x8000000000000000, wrapped);
  }
  return raw_cast(truncate_or_lowest(x, to == int64 || to == uint32 ? int64 : int32), to);
}

// Rounding to odd keeps a trace of the dropped bits, so that rounding again gives the right answer.
Value narrow_to_odd(const Value& x) {
  constexpr std::uint64_t dropped = (std::uint64_t{1} << 29U) - 1;
  const Value bits = bitcast(x, uint64);
  return raw_cast(bitcast((bits | ((bits & dropped) + dropped)) & ~dropped, float64), float32);
}

// A float32 that rounds to the float16 next to `x`, upwards or downwards.
Value half_neighbour(const Value& x, const Value& upwards) {
  const Value start = where(is_inf(x), copysign(65536, x), x);
  const Value step = apply(Op::Maximum, abs(start) * 0x1.004p-11, 0x1p-24);
  const Value next = where(upwards, start + step, start - step);
  return where(x == 0, next, copysign(next, x));
}

Value rounded_to_half(const Value& x) {
  return raw_cast(raw_cast(x, float16), float32);
}

Value half_in_float(Op op, const Value& a, const Value& b, const Value& c) {
  switch (op) {
    case Op::NextAfter: return where(a == b, a, where(is_nan(b), b, half_neighbour(a, a < b)));
    case Op::Spacing:
      return where(is_inf(a), NAN, rounded_to_half(half_neighbour(a, a < INFINITY)) - a);
    default: return float_rule(op, a, b, c);
  }
}

}  // namespace

Value convert(const Value& x, DType to) {
  if (x.dtype == to) return x;
  if (x.dtype == float16) return convert(raw_cast(x, float32), to);
  if (to == bool_) return x != 0;
  if (to == float16) {
    return raw_cast(x.dtype == float64 ? narrow_to_odd(x) : raw_cast(x, float32), float16);
  }
  return is_real_float(x.dtype) && is_integer(to) ? float_to_integer(x, to) : raw_cast(x, to);
}

Value half_rule(Op op, const Value& a, const Value& b, const Value& c) {
  const auto widened = [](const Value& x) { return x.dtype == float16 ? raw_cast(x, float32) : x; };
  const Value first = widened(a);
  const Value second = widened(b);
  const Value result = half_in_float(op, first, second, widened(c));
  return result.dtype == float32 ? raw_cast(result, float16) : result;
}

}  // namespace lazyfire::detail::ir::expansion
