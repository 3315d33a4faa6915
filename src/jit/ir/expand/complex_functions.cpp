// Complex roots, exponentials and trigonometry. Special values and the signs of zero on branch cuts
// are those of C's Annex G; the inverse functions and tanh follow W. Kahan's formulas.

#include <cmath>
#include <numbers>

#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir::expansion {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

Parts times_i(const Parts& z) {
  return {-z.im, z.re};
}

Parts over_i(const Parts& z) {
  return {z.im, -z.re};
}

Parts swapped(const Parts& z) {
  return {z.im, z.re};
}

Parts scaled(const Parts& z, const Value& factor) {
  return {z.re * factor, z.im * factor};
}

Value larger_part(const Parts& z) {
  return apply(Op::Maximum, abs(z.re), abs(z.im));
}

Value has_inf(const Parts& z) {
  return is_inf(z.re) | is_inf(z.im);
}

// So far out that 1 is lost beside the square of `z`.
Value is_far(const Parts& z) {
  return (larger_part(z) > 1 / format_of(z.re).epsilon) | has_inf(z);
}

// Beyond this an exponential has to be taken in two halves, as a sine may bring it back in range.
Value would_overflow(const Value& x) {
  return x > (format_of(x).max_exponent - 1) * ln2;
}

Parts complex_sqrt(const Parts& z) {
  const Format& format = format_of(z.re);
  const Value large = larger_part(z) > format.largest / 4;
  const Value small = larger_part(z) < format.smallest_normal / format.epsilon;
  const Value one = z.re.like(1);
  const double boost = 4 / (format.epsilon * format.epsilon);
  const Parts w = scaled(z, where(large, 0.25, where(small, boost, one)));
  const Value restore = where(large, 2, where(small, format.epsilon / 2, one));
  const Value major = sqrt((abs(w.re) + apply(Op::Hypot, w.re, w.im)) * 0.5) * restore;
  const Value minor = where(major == 0, 0, abs(z.im) / (major + major));
  const Value left = z.re < 0;
  return {where(is_inf(z.im), INFINITY, where(left, minor, major)),
          where(is_inf(z.im), z.im, copysign(where(left, major, minor), z.im))};
}

Parts complex_exp(const Parts& z) {
  const Value halved = would_overflow(z.re);
  const Value growth = apply(Op::Exp, where(halved, z.re * 0.5, z.re));
  const Parts turn{apply(Op::Cos, z.im), apply(Op::Sin, z.im)};
  const Parts result = scaled(scaled(turn, growth), where(halved, growth, 1));
  const Value aimless = is_inf(z.re) & ~is_finite(z.im);
  const Value vanishes = aimless & (z.re < 0);
  return {where(aimless, growth, result.re),
          where((z.im == 0) | vanishes, copysign(0, z.im), result.im)};
}

Parts complex_expm1(const Parts& z) {
  const Value half_sine = apply(Op::Sin, z.im * 0.5);
  return {apply(Op::Expm1, z.re) * apply(Op::Cos, z.im) - 2 * half_sine * half_sine,
          apply(Op::Exp, z.re) * apply(Op::Sin, z.im)};
}

// Scales `z` to about the unit circle, and there takes log1p of |z|^2 - 1 with its rounding errors.
Value log_magnitude(const Parts& z) {
  const Value larger = larger_part(z);
  const Value exponent = where((larger >= 0.5) & (larger < 2), 0, float_rule(Op::Exponent, larger));
  const Value x = float_rule(Op::Ldexp, larger, -exponent);
  const Value y = float_rule(Op::Ldexp, apply(Op::Minimum, abs(z.re), abs(z.im)), -exponent);
  const Value errors = fma(x, x, -(x * x)) + fma(y, y, -(y * y));
  const Value near = apply(Op::Log1p, (x * x - 1) + y * y + errors) * 0.5;
  return where(has_inf(z), INFINITY, fma(raw_cast(exponent, x.dtype), ln2, near));
}

Parts complex_log(const Parts& z) {
  return {log_magnitude(z), apply(Op::Atan2, z.im, z.re)};
}

Parts hyperbolic(Op op, const Parts& z) {
  const Value halved = would_overflow(abs(z.re));
  const Value x = where(halved, z.re * 0.5, z.re);
  const Value sinh = apply(Op::Sinh, x);
  const Value cosh = apply(Op::Cosh, x);
  const Value rest = where(halved, 2 * cosh, 1);
  const bool odd = op == Op::Sinh;
  const Value re = (odd ? sinh : cosh) * apply(Op::Cos, z.im) * rest;
  const Value im = (odd ? cosh : sinh) * apply(Op::Sin, z.im) * rest;
  const Value aimless = ~is_finite(z.im);
  const Value on_axis = aimless & (z.re == 0);
  const Value bounded = where(aimless & is_inf(z.re), INFINITY, re);
  if (odd) return {where(on_axis, z.re, bounded), where(z.im == 0, z.im, im)};
  return {bounded, where(z.im == 0, z.im * copysign(1, z.re), where(on_axis, 0, im))};
}

// C leaves the sign of an infinite imaginary part open if the real one is NaN; NumPy's is positive.
Parts complex_sin(const Parts& z) {
  const Parts result = over_i(hyperbolic(Op::Sinh, times_i(z)));
  return {result.re, where(is_nan(result.re) & is_inf(z.im), INFINITY, result.im)};
}

Parts complex_tanh(const Parts& z) {
  const Value tangent = float_rule(Op::Tan, z.im);
  const Value secant_squared = fma(tangent, tangent, 1);
  const Value sinh = float_rule(Op::Sinh, z.re);
  const Value divisor = fma(secant_squared * sinh, sinh, 1);
  const Value saturated = abs(z.re) > -std::log(format_of(z.re).epsilon) / 2 + 1;
  const Value flat = saturated & (is_finite(z.im) | is_inf(z.re));
  const Value re =
      where(flat, copysign(1, z.re), secant_squared * sqrt(fma(sinh, sinh, 1)) * sinh / divisor);
  const Value im = where(flat, tangent / secant_squared / sinh / sinh, tangent / divisor);
  const Value vanishes = (z.im == 0) | (is_inf(z.re) & ~is_finite(z.im));
  return {where(z.re == 0, z.re, re), where(vanishes, copysign(0, z.im), im)};
}

// The inverse sine and cosine differ in the real part; the imaginary one only changes sign.
Parts inverse_circular(Op op, const Parts& z) {
  const Parts left = complex_sqrt({1 - z.re, -z.im});
  const Parts right = complex_sqrt({1 + z.re, z.im});
  const Value far = is_far(z);
  const Value stretch = abs(left.re * right.im - left.im * right.re);
  const Value height =
      float_rule(Op::Asinh, where(far, apply(Op::Hypot, z.re * 0.5, z.im * 0.5), stretch));
  const Value im = copysign(where(far, height + ln2, height), z.im);
  if (op == Op::Asin) {
    const Value run = where(far, abs(z.im), left.re * right.re - left.im * right.im);
    return {where(z.re == 0, z.re, apply(Op::Atan2, z.re, run)), im};
  }
  const Value angle = apply(Op::Atan2, where(far, abs(z.im), left.re), where(far, z.re, right.re));
  return {where(z.re == 0, pi / 2, where(far, angle, angle + angle)), -im};
}

Parts complex_acosh(const Parts& z) {
  const Parts acos = inverse_circular(Op::Acos, z);
  return {abs(acos.im), copysign(acos.re, z.im)};
}

Parts complex_atanh(const Parts& z) {
  const double epsilon = format_of(z.re).epsilon;
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  // Beside the pole the square of y underflows, so the logarithm takes a fourth root of the ratio.
  const Value pole = (x == 1) & (y < epsilon * epsilon * epsilon);
  const Value ratio = where(pole, std::numbers::sqrt2 / sqrt(y), 4 * x / fma(1 - x, 1 - x, y * y));
  const Value logarithm = float_rule(Op::Log1p, ratio);
  const Value angle = apply(Op::Atan2, y + y, fma(-y, y, (1 - x) * (1 + x))) * 0.5;
  const Value half_length = apply(Op::Hypot, x * 0.5, y * 0.5);
  const Value far = is_far(z);
  const Value re =
      where(far, x * 0.25 / half_length / half_length, where(pole, logarithm, logarithm * 0.25));
  return {copysign(where(has_inf(z) | (x == 0), 0, re), z.re),
          copysign(where(far & ~is_nan(y), pi / 2, angle), z.im)};
}

}  // namespace

Parts complex_function(Op op, const Parts& z) {
  switch (op) {
    case Op::Sqrt: return complex_sqrt(z);
    case Op::Exp: return complex_exp(z);
    case Op::Exp2: return complex_exp(scaled(z, ln2));
    case Op::Expm1: return complex_expm1(z);
    case Op::Log: return complex_log(z);
    case Op::Log2: return scaled(complex_log(z), std::numbers::log2e);
    case Op::Log10: return scaled(complex_log(z), std::numbers::log10e);
    case Op::Log1p: return complex_log({z.re + 1, z.im});
    case Op::Sinh:
    case Op::Cosh: return hyperbolic(op, z);
    case Op::Tanh: return complex_tanh(z);
    case Op::Sin: return complex_sin(z);
    case Op::Cos: return hyperbolic(Op::Cosh, times_i(z));
    case Op::Tan: return over_i(complex_tanh(times_i(z)));
    case Op::Asin:
    case Op::Acos: return inverse_circular(op, z);
    case Op::Atan: return swapped(complex_atanh(swapped(z)));
    case Op::Asinh: return swapped(inverse_circular(Op::Asin, swapped(z)));
    case Op::Acosh: return complex_acosh(z);
    case Op::Atanh: return complex_atanh(z);
    default: no_rule(op, promote_types(z.re.dtype, complex64));
  }
}

}  // namespace lazyfire::detail::ir::expansion
