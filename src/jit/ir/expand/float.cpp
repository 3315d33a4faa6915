// Composite operations on float32 and float64.

#include <cmath>
#include <numbers>

#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir::expansion {
namespace {

Value sign_bit(const Value& x) {
  return bitcast(x, format_of(x).bits) < 0;
}

// Python's `//` and `%`, step for step as NumPy computes them.
Value float_division(Op op, const Value& a, const Value& b) {
  const Value rest = apply(Op::Fmod, a, b);
  const Value wrong_sign = (rest != 0) & ((b < 0) ^ (rest < 0));
  if (op == Op::Remainder)
    return where(rest == 0, copysign(0, b), where(wrong_sign, rest + b, rest));
  const Value truncated = (a - rest) / b;
  const Value nearly_whole = where(wrong_sign, truncated - 1, truncated);
  const Value below = apply(Op::Floor, nearly_whole);
  const Value whole = where(nearly_whole - below > 0.5, below + 1, below);
  return where(b == 0, a / b, where(nearly_whole == 0, copysign(0, a / b), whole));
}

Value log_add_exp(const Value& a, const Value& b, bool base_two) {
  const Value ratio = apply(base_two ? Op::Exp2 : Op::Exp, -abs(a - b));
  const Value excess = apply(Op::Log1p, ratio);
  const Value sum = where(a > b, a, b) + (base_two ? excess * std::numbers::log2e : excess);
  return where(a == b, a + (base_two ? 1 : std::numbers::ln2), sum);
}

Value next_after(const Value& x, const Value& target) {
  const Value bits = bitcast(x, format_of(x).bits);
  const Value outwards = (x < target) == (x > 0);
  const Value next = bitcast(where(outwards, bits + 1, bits - 1), x.dtype);
  const Value least = copysign(format_of(x).smallest_normal * format_of(x).epsilon, target);
  const Value ordered = where(x == target, target, where(x == 0, least, next));
  return where(is_nan(x) | is_nan(target), x + target, ordered);
}

Value spacing(const Value& x) {
  const Value from = where(x == 0, 0, x);
  return where(is_finite(x), bitcast(bitcast(from, format_of(x).bits) + 1, x.dtype) - from, NAN);
}

// Up to three exact scalings, arranged so that a subnormal result is rounded only by the last.
Value scale_by_power_of_two(Value x, const Value& exponent) {
  const Format& format = format_of(x);
  const int highest = format.max_exponent;
  const int lowest = 1 - highest;
  const auto clamped = [](const Value& n, int low, int high) {
    return apply(Op::Minimum, apply(Op::Maximum, n, low), high);
  };
  const auto power = [&](const Value& n) {
    return bitcast((n + highest) << format.fraction_bits, x.dtype);
  };
  const Value wide = itemsize(exponent.dtype) < 4 ? raw_cast(exponent, int32) : exponent;
  const Value bounded = is_signed_integer(wide.dtype) ? clamped(wide, -4 * highest, 4 * highest)
                                                      : apply(Op::Minimum, wide, 4 * highest);
  Value n = raw_cast(bounded, format.bits);
  for (int round = 0; round < 2; ++round) {
    const Value down = where(n < lowest, n.like(lowest + format.fraction_bits + 1), 0);
    const Value step = where(n > highest, highest, down);
    x = x * power(step);
    n = n - step;
  }
  return x * power(clamped(n, lowest, highest));
}

Value split_float(Op op, const Value& x) {
  const Format& format = format_of(x);
  const Value subnormal = abs(x) < format.smallest_normal;
  const Value bits = bitcast(where(subnormal, x / format.epsilon, x), format.bits);
  const Value regular = is_finite(x) & (x != 0);
  const std::int64_t field = 2 * format.max_exponent + 1;
  const std::int64_t of_one_half = format.max_exponent - 1;
  if (op == Op::Mantissa) {
    const Value kept = bits & ~(field << format.fraction_bits);
    return where(regular, bitcast(kept | (of_one_half << format.fraction_bits), x.dtype), x);
  }
  const Value exponent = ((bits >> format.fraction_bits) & field) - of_one_half;
  return raw_cast(where(regular, where(subnormal, exponent - format.fraction_bits, exponent), 0),
                  int32);
}

// For functions that are `x` to first order, where a maths library may lose a subnormal's last bit.
Value through_origin(Op op, const Value& x) {
  return where(abs(x) < format_of(x).smallest_normal / format_of(x).epsilon, x, apply(op, x));
}

}  // namespace

Value float_rule(Op op, const Value& a, const Value& b, const Value& c) {
  switch (op) {
    case Op::Fma: return fma(a, b, c);
    case Op::FloorDivide:
    case Op::Remainder: return float_division(op, a, b);
    case Op::Conjugate: return a;
    case Op::Sign: return where(a > 0, 1, where(a < 0, -1, abs(a)));
    case Op::SignBit: return sign_bit(a);
    case Op::IsNan: return is_nan(a);
    case Op::IsInf: return is_inf(a);
    case Op::IsFinite: return is_finite(a);
    case Op::FMin: return where((a <= b) | is_nan(b), a, b);
    case Op::FMax: return where((a >= b) | is_nan(b), a, b);
    case Op::Heaviside: return where(a == 0, b, where(a < 0, 0, where(a > 0, 1, a)));
    case Op::LogAddExp:
    case Op::LogAddExp2: return log_add_exp(a, b, op == Op::LogAddExp2);
    case Op::NextAfter: return next_after(a, b);
    case Op::Spacing: return spacing(a);
    case Op::Ldexp: return scale_by_power_of_two(a, b);
    case Op::Mantissa:
    case Op::Exponent: return split_float(op, a);
    case Op::Fraction: return copysign(where(is_inf(a), 0, a - apply(Op::Trunc, a)), a);
    case Op::Square:
    case Op::Reciprocal:
    case Op::Cube:
    case Op::FourthPower:
    case Op::SmallPower:
    case Op::InverseSqrt:
    case Op::SqrtCubed:
    case Op::InverseSqrtCubed: return known_power(op, a, b);
    case Op::Erf:
    case Op::Erfc:
    case Op::ErfInv:
    case Op::Ndtr:
    case Op::Ndtri:
    case Op::Gamma:
    case Op::GammaLn:
    case Op::Digamma:
    case Op::Expit:
    case Op::Logit:
    case Op::XLogY: return special_function(op, a, b);
    case Op::Tan:
    case Op::Sinh:
    case Op::Asinh:
    case Op::Atanh:
    case Op::Log1p: return through_origin(op, a);
    default: return primitive(op, a, b);
  }
}

}  // namespace lazyfire::detail::ir::expansion
