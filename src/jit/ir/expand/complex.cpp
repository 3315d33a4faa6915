// Complex arithmetic and ordering, by NumPy's formulas.

#include <cmath>

#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir::expansion {
namespace {

Parts choose(const Value& condition, const Parts& a, const Parts& b) {
  return {where(condition, a.re, b.re), where(condition, a.im, b.im)};
}

Value has_nan(const Parts& z) {
  return is_nan(z.re) | is_nan(z.im);
}

Value is_zero(const Parts& z) {
  return (z.re == 0) & (z.im == 0);
}

// NumPy's vector loops fuse these products, and its powers do not.
Parts fused_product(const Parts& a, const Parts& b) {
  return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}

Parts plain_product(const Parts& a, const Parts& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's method, which avoids overflow by dividing through by the larger part.
Parts complex_quotient(const Parts& a, const Parts& b) {
  const Value wide = abs(b.re) >= abs(b.im);
  const Value larger = where(wide, b.re, b.im);
  const Value smaller = where(wide, b.im, b.re);
  const Value ratio = smaller / larger;
  const Value scale = 1 / (larger + smaller * ratio);
  const Parts sum = choose(wide, {a.re + a.im * ratio, a.im - a.re * ratio},
                           {a.re * ratio + a.im, a.im * ratio - a.re});
  return choose(is_zero(b), {a.re * INFINITY, a.im * INFINITY}, {sum.re * scale, sum.im * scale});
}

Parts complex_reciprocal(const Parts& z) {
  const Value wide = abs(z.im) <= abs(z.re);
  const Value larger = where(wide, z.re, z.im);
  const Value smaller = where(wide, z.im, z.re);
  const Value ratio = smaller / larger;
  const Value divisor = larger + smaller * ratio;
  return {where(wide, 1, ratio) / divisor, -where(wide, ratio, 1) / divisor};
}

Value magnitude(const Parts& z) {
  const Value wide = abs(z.re) > abs(z.im);
  const Value larger = where(wide, abs(z.re), abs(z.im));
  const Value smaller = where(wide, abs(z.im), abs(z.re));
  const Value ratio = smaller / where(larger == 0, 1, larger);
  return where(is_inf(z.re) | is_inf(z.im), INFINITY, sqrt(fma(ratio, ratio, 1)) * larger);
}

Parts direction(const Parts& z) {
  const Value length = apply(Op::Hypot, z.re, z.im);
  const Parts along_real = choose(is_inf(z.im), {NAN, NAN}, {copysign(1, z.re), z.re.like(0)});
  const Parts infinite = choose(is_inf(z.re), along_real, {0, copysign(1, z.im)});
  return choose(is_inf(length), infinite,
                choose(length == 0, {0, 0}, {z.re / length, z.im / length}));
}

// By the real part first. A NaN in either operand makes it false.
Value precedes(const Parts& a, const Parts& b, bool or_equal) {
  const Value by_real = (a.re < b.re) & ~(is_nan(a.im) | is_nan(b.im));
  return by_real | ((a.re == b.re) & (or_equal ? a.im <= b.im : a.im < b.im));
}

// By squaring, for an int32 exponent that is not zero and has at most `bits` bits.
Parts integer_power(const Parts& z, const Value& exponent, int bits) {
  Parts result = z;
  Parts square = z;
  for (int bit = 1; bit < bits; ++bit) {
    square = plain_product(square, square);
    const Value started = (abs(exponent) & ((1 << bit) - 1)) != 0;
    const Parts extended = choose(started, plain_product(result, square), square);
    result = choose((abs(exponent) & (1 << bit)) != 0, extended, result);
  }
  return choose(exponent < 0, complex_quotient({z.re.like(1), z.re.like(0)}, result), result);
}

Parts power_of_zero(const Parts& base, const Value& positive, const Parts& otherwise) {
  const Value result = where(positive, base.re.like(0), NAN);
  return choose(is_zero(base), {result, result}, otherwise);
}

Parts complex_power(const Parts& a, const Parts& b) {
  const Value small_integer = (b.im == 0) & (abs(b.re) < 100) & (b.re == apply(Op::Trunc, b.re));
  const Parts by_squaring = integer_power(a, raw_cast(where(small_integer, b.re, 1), int32), 7);
  const Parts general = complex_function(Op::Exp, plain_product(b, complex_function(Op::Log, a)));
  return choose(is_zero(b), {1, 0},
                power_of_zero(a, b.re > 0, choose(small_integer, by_squaring, general)));
}

}  // namespace

Parts complex_rule(Op op, const Parts& a, const Parts& b) {
  switch (op) {
    case Op::Add:
    case Op::Subtract: return {apply(op, a.re, b.re), apply(op, a.im, b.im)};
    case Op::Negative:
    case Op::Rint: return {apply(op, a.re), apply(op, a.im)};
    case Op::Conjugate: return {a.re, -a.im};
    case Op::Multiply: return fused_product(a, b);
    case Op::Square: return fused_product(a, a);
    case Op::Divide: return complex_quotient(a, b);
    case Op::Reciprocal: return complex_reciprocal(a);
    case Op::Pow: return complex_power(a, b);
    case Op::SmallPower: return power_of_zero(a, b.re > 0, integer_power(a, b.re, 4));
    case Op::Abs: return {magnitude(a)};
    case Op::Sign: return direction(a);
    case Op::Equal: return {(a.re == b.re) & (a.im == b.im)};
    case Op::NotEqual: return {(a.re != b.re) | (a.im != b.im)};
    case Op::Less:
    case Op::LessEqual: return {precedes(a, b, op == Op::LessEqual)};
    case Op::Minimum: return choose(has_nan(a) | precedes(a, b, true), a, b);
    case Op::Maximum: return choose(has_nan(a) | precedes(b, a, true), a, b);
    case Op::FMin: return choose(has_nan(b) | precedes(a, b, true), a, b);
    case Op::FMax: return choose(has_nan(b) | precedes(b, a, true), a, b);
    case Op::IsNan: return {has_nan(a)};
    case Op::IsInf: return {is_inf(a.re) | is_inf(a.im)};
    case Op::IsFinite: return {is_finite(a.re) & is_finite(a.im)};
    default: return complex_function(op, a);
  }
}

}  // namespace lazyfire::detail::ir::expansion
