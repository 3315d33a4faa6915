// Booleans and integers.

#include "core/variates.h"
#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir::expansion {
namespace {

using variates::multiply_high;

// Of two uint64 values, the divisor not zero.
Value unsigned_quotient(const Value& dividend, const Value& divisor) {
  if (!divisor.code->is_uniform(divisor)) return apply(Op::RawDivide, dividend, divisor);
  // The inverse is found once, outside the loops, and the estimate is at most one too low.
  const Value estimate = multiply_high(dividend, apply(Op::RawDivide, UINT64_MAX, divisor));
  return where(dividend - estimate * divisor >= divisor, estimate + 1, estimate);
}

// `rounding` is Floor or Trunc, and the divisor is not zero.
Value quotient(const Value& a, const Value& b, Op rounding) {
  if (itemsize(a.dtype) < 8) {
    // A float with enough digits cannot round a quotient across an integer.
    const DType exact = itemsize(a.dtype) == 4 ? float64 : float32;
    const Value rounded = apply(rounding, raw_cast(a, exact) / raw_cast(b, exact));
    // Vector units convert to int32 only. That holds every quotient but the lowest int32 over -1.
    if (a.dtype == uint32) return raw_cast(raw_cast(rounded - 0x1p31, int32), uint32) ^ 0x80000000;
    return a.dtype == int32 ? convert(rounded, int32) : raw_cast(raw_cast(rounded, int32), a.dtype);
  }
  if (a.dtype == uint64) return unsigned_quotient(a, b);
  const Value magnitude = raw_cast(abs(b), uint64);
  if (rounding == Op::Trunc) {
    const Value result = raw_cast(unsigned_quotient(raw_cast(abs(a), uint64), magnitude), int64);
    return where((a ^ b) < 0, -result, result);
  }
  // With a positive divisor, floor(n / d) is ~(~n / d) for negative n.
  const Value flip = where(where(b < 0, a > 0, a < 0), a.like(-1), 0);
  const Value dividend = raw_cast(where(b < 0, -a, a) ^ flip, uint64);
  return raw_cast(unsigned_quotient(dividend, magnitude), int64) ^ flip;
}

Value integer_division(Op op, const Value& a, const Value& b) {
  const Value divisor = where(b == 0, 1, b);
  const Value whole = quotient(a, divisor, op == Op::Fmod ? Op::Trunc : Op::Floor);
  return op == Op::FloorDivide ? where(b == 0, 0, whole) : a - whole * divisor;
}

Value shift(Op op, const Value& a, const Value& count) {
  const int width = 8 * itemsize(a.dtype);
  const bool is_signed = is_signed_integer(a.dtype);
  const Value fits = is_signed ? (count >= 0) & (count < width) : count < width;
  const Value bounded = where(fits, count, width - 1);
  if (op == Op::ShiftRight && is_signed) return a >> bounded;
  return where(fits, op == Op::ShiftLeft ? a << bounded : a >> bounded, 0);
}

// NumPy counts the bits of the magnitude.
Value count_bits(const Value& x) {
  Value bits = is_signed_integer(x.dtype) ? abs(x) : x;  // the masks undo any sign extension
  bits = bits - ((bits >> 1) & 0x5555555555555555);
  bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
  bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F;
  for (int step = 8; step < 8 * itemsize(x.dtype); step *= 2) bits = bits + (bits >> step);
  return raw_cast(bits, uint8);
}

}  // namespace

Value bool_rule(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::Add:
    case Op::Maximum:
    case Op::FMax: return a | b;
    case Op::Multiply:
    case Op::Minimum:
    case Op::FMin: return a & b;
    case Op::Less: return ~a & b;
    case Op::LessEqual: return ~a | b;
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Equal:
    case Op::NotEqual: return primitive(op, a, b);
    case Op::Not: return ~a;
    case Op::Abs:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc: return a;
    case Op::IsNan:
    case Op::IsInf: return a.like(false);
    case Op::IsFinite: return a.like(true);
    default: no_rule(op, a.dtype);
  }
}

Value integer_rule(Op op, const Value& a, const Value& b, const Value& c) {
  const bool is_signed = is_signed_integer(a.dtype);
  switch (op) {
    case Op::FloorDivide:
    case Op::Remainder:
    case Op::Fmod: return integer_division(op, a, b);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shift(op, a, b);
    case Op::Not: return ~a;
    case Op::PopCount: return count_bits(a);
    case Op::Abs: return is_signed ? abs(a) : a;
    case Op::Sign: return where(a > 0, 1, is_signed ? where(a < 0, -1, a) : a);
    case Op::FMin: return apply(Op::Minimum, a, b);
    case Op::FMax: return apply(Op::Maximum, a, b);
    case Op::Square: return a * a;
    case Op::Cube: return a * a * a;
    case Op::FourthPower: return (a * a) * (a * a);
    case Op::Reciprocal: return convert(1 / raw_cast(a, float64), a.dtype);
    case Op::Conjugate:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Rint: return a;
    case Op::IsNan:
    case Op::IsInf: return a.code->constant(false);
    case Op::IsFinite: return a.code->constant(true);
    case Op::Philox: return variates::philox(a, b, c)[0];
    case Op::PhiloxHigh: return variates::philox(a, b, c)[1];
    case Op::Bounded: return variates::bounded(a, b, c);
    case Op::Uniform: return variates::uniform(a);
    case Op::Exponential: return variates::exponential(a);
    case Op::Sine: return variates::sine(a);
    default: return primitive(op, a, b);
  }
}

}  // namespace lazyfire::detail::ir::expansion
