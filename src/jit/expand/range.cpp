// Vector maths libraries give up near overflow and underflow. Each remedy here moves such an
// argument to where the function works and adjusts the result, so that there is still one call.

#include <cmath>
#include <numbers>

#include "jit/expand/rules.h"

namespace lazyfire::detail::ir::expansion {
namespace {

// For exp, sinh and cosh. Each shift is a multiple of ln 2 that subtracts exactly.
Value near_overflow(Op op, const Value& x) {
  const bool single = x.dtype == float32;
  const double threshold = single ? 88 : 709.78;
  const double shift = single ? 0x1.62e43p+3 : 0x1.52417db067f38p+6;
  const double growth = single ? 0x1p16 : 0x1p122;
  const Value large = (op == Op::Exp ? x : abs(x)) > threshold;
  const Value step = op == Op::Exp ? x.like(shift) : copysign(shift, x);
  const Value result = apply(op, where(large, x - step, x));
  return where(large, result * growth, result);
}

// For asinh, acosh and log1p, which for large arguments grow by ln 2 with each doubling.
Value logarithmic(Op op, const Value& x) {
  constexpr double ln2_excess = 0x1.abc9e3b39803fp-56;
  const Format& format = format_of(x);
  const int kept = format.max_exponent + format.fraction_bits + 4;
  const Value large = (abs(x) > std::sqrt(format.largest) / 4) & is_finite(x);
  const Value doublings = (bitcast(abs(x), format.bits) >> format.fraction_bits) - kept;
  const Value reduced =
      bitcast(bitcast(x, format.bits) - (doublings << format.fraction_bits), x.dtype);
  const Value result = apply(op, where(large, reduced, x));
  const Value count = copysign(raw_cast(raw_cast(doublings, int32), x.dtype), x);
  const Value corrected = x.dtype == float64 ? fma(count, ln2_excess, result) : result;
  return where(large, fma(count, std::numbers::ln2, corrected), result);
}

// The quotient must not overflow, so multiples of the divisor are taken out first.
Value staged_fmod(const Value& a, const Value& b) {
  const double stride = a.dtype == float32 ? 0x1p96 : 0x1p700;
  const Value coarse = apply(Op::Fmod, a, b * stride * stride);
  return apply(Op::Fmod, apply(Op::Fmod, coarse, b * stride), b);
}

// For functions that are `x` to first order, and that lose the last bit of a subnormal.
Value through_origin(const Value& x, const Value& result) {
  return where(abs(x) < format_of(x).smallest_normal / format_of(x).epsilon, x, result);
}

}  // namespace

Value full_range(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::Exp: return a.dtype == float32 ? apply(op, a) : near_overflow(op, a);
    case Op::Sinh: return through_origin(a, near_overflow(op, a));
    case Op::Cosh: return near_overflow(op, a);
    case Op::Asinh:
    case Op::Log1p: return through_origin(a, logarithmic(op, a));
    case Op::Acosh: return logarithmic(op, a);
    case Op::Tan:
    case Op::Atanh: return through_origin(a, apply(op, a));
    case Op::Pow: return where(b == 1, a, apply(op, a, b));
    case Op::Fmod: return staged_fmod(a, b);
    default: return primitive(op, a, b);
  }
}

}  // namespace lazyfire::detail::ir::expansion
