// The error function, the gamma function and their relatives. Every lane computes every branch, so
// the branches share their logarithms and exponentials where they can.
#include <cmath>
#include <numbers>

#include "jit/ir/expand/rules.h"
#include "jit/ir/expand/special_terms.h"

namespace lazyfire::detail::ir::expansion {
namespace {

using Terms = std::span<const double>;

Value natural_log(const Value& x) {
  return apply(Op::Log, x);
}

Value at_most(const Value& x, double limit) {
  return where(x > limit, limit, x);
}

/// For `x` up to 1 in magnitude.
Value erf_near_zero(const Value& x) {
  const Terms series = x.dtype == float32 ? Terms(terms::erf_single) : terms::erf_double;
  return fma(x, polynomial(x * x, series), x);
}

/// erfc(|x| * sqrt(scale)), for a scale that is a power of two, from 0.35 on. The rounding error of
/// the square is kept, since the exponential would magnify it.
Value erfc_tail(const Value& x, double scale) {
  const bool single = x.dtype == float32;
  const Value size = at_most(abs(x), (single ? 10.3 : 27.4) / std::sqrt(scale));
  const Value y = scale == 1 ? size : size * std::sqrt(scale);
  const double knee = single ? 2 : 4;
  const Value excess =
      polynomial((y - knee) / (y + knee), single ? Terms(terms::erfc_single) : terms::erfc_double);
  const Value square = size * size;
  const Value lost = fma(size, size, -square) * -scale;
  return (fma(lost, excess + 1, excess) + 1) / fma(y, 2, 1) * apply(Op::Exp, square * -scale);
}

Value complementary_erf(const Value& x, double scale) {
  const Value y = scale == 1 ? x : x * std::sqrt(scale);
  const Value tail = erfc_tail(x, scale);
  return where(abs(y) < 0.36, 1 - erf_near_zero(y), where(x < 0, 2 - tail, tail));
}

/// `gap` is 1 - x^2, which the caller knows better than `x` tells.
Value inverse_erf(const Value& x, const Value& gap) {
  const Value w = -natural_log(gap);
  const Value centre = x * polynomial(w - 3.125, terms::inverse_centre);
  const Value tail = sqrt(w) * polynomial(natural_log(w) - 4.25, terms::inverse_tail);
  return where(w < 6.25, centre, where(gap < 0, NAN, copysign(where(gap == 0, INFINITY, tail), x)));
}

/// For `r` up to a half in magnitude.
Value sin_pi(const Value& r) {
  return r * polynomial(r * r, terms::sin_pi);
}

/// The gamma functions work on x itself above -1/2, and else on -x, as a whole number and a rest.
struct GammaArgument {
  explicit GammaArgument(const Value& x)
      : is_reflected(x <= -0.5),
        y(where(is_reflected, -x, x)),
        whole(apply(Op::Rint, y)),
        rest(y - whole) {}

  /// gamma(y) is gamma(2 + rest) times this, up to a whole part of `last`, a multiple of 4...
  Value rising(int last) const {
    const auto factor = [&](int k) { return where(whole > k, rest + k, 1); };
    Value product = factor(2) * factor(3);
    for (int k = 4; k < last; k += 4) {  // in groups, which shortens the chain of products
      product = product * ((factor(k) * factor(k + 1)) * (factor(k + 2) * factor(k + 3)));
    }
    return product;
  }

  /// ...or below 2, divided by this.
  Value falling() const { return where(whole > 1, 1, where(whole == 1, y, y * (y + 1))); }

  Value stirling_remainder() const {
    const Value inverse = 1 / y;
    return inverse * polynomial(inverse * inverse, terms::stirling);
  }

  Value is_reflected;
  Value y;
  Value whole;
  Value rest;
};

Value log_gamma(const Value& x) {
  constexpr int last_reduced = 8;
  constexpr double log_of_root_two_pi = 0.9189385332046727418;
  const GammaArgument a(x);
  const Value is_far = a.whole > last_reduced;
  const Value is_low = a.whole < 2;
  const Value logarithm =
      natural_log(where(is_far, a.y, where(is_low, abs(a.falling()), a.rising(last_reduced))));
  const Value near =
      fma(a.rest, polynomial(a.rest, terms::log_gamma), where(is_low, -logarithm, logarithm)) + 0.0;
  const Value far =
      fma(a.y - 0.5, logarithm - 1, a.stirling_remainder() + (log_of_root_two_pi - 0.5));
  const Value direct = where(is_far, far, near);
  const Value mirrored = -natural_log(abs(a.y * sin_pi(a.rest)) * std::numbers::inv_pi) - direct;
  return where(is_inf(x), x, where(a.is_reflected, where(a.rest == 0, INFINITY, mirrored), direct));
}

struct TwoParts {
  Value high;
  Value low;
};

/// (y - 1/2) log(y) - y, for `y` from 23 to 200. An exponential follows, so it needs a dozen more
/// bits than one number has. With y = 2^k m and s = (m - 1) / (m + 1), log(m) is 2 atanh(s).
TwoParts stirling_exponent(const Value& y) {
  constexpr double ln2_high = 0x1.62e42feep-1;
  constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  constexpr double series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13,
                               2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23};
  const auto by_octave = [&](double a, double b, double c, double d) {
    return where(y < 45, a, where(y < 90, b, where(y < 180, c, y.like(d))));
  };
  const Value k = by_octave(5, 6, 7, 8);
  const Value f = fma(y, by_octave(0x1p-5, 0x1p-6, 0x1p-7, 0x1p-8), -1);
  const Value divisor = f + 2;
  const Value inverse = 1 / divisor;
  const Value s = f * inverse;
  const Value s_error = (fma(-s, divisor, f) - s * (f - (divisor - 2))) * inverse;
  const Value z = s * s;
  const Value high = fma(k, ln2_high, s * 2);
  const Value lost = fma(k, ln2_high, -high) + s * 2 + fma(s_error * 2, z + 1, k * ln2_low);
  const Value low = fma(z * s, polynomial(z, series), lost);
  const Value factor = y - 0.5;
  const Value product = factor * high;
  const Value exponent = product - y;
  return {exponent, fma(factor, low, ((product - exponent) - y) + fma(factor, high, -product))};
}

/// The product covers every factorial that is exact. Beyond it there are two factors, since the
/// reflected result may be finite where their product is not.
Value gamma_function(const Value& x) {
  constexpr int last_reduced = 24;
  constexpr double root_two_pi = 2.5066282746310005024;
  const GammaArgument a(x);
  const Value is_far = a.whole > last_reduced;
  const Value inverse = fma(a.rest, polynomial(a.rest, terms::inverse_gamma), 1);
  const Value near = a.rising(last_reduced) / (inverse * a.falling());
  const Value y = where(is_far, at_most(a.y, 200), last_reduced);
  const TwoParts exponent = stirling_exponent(y);
  const Value half_power = apply(Op::Exp, exponent.high * 0.5);
  const Value rest = apply(Op::Exp, exponent.low + a.stirling_remainder()) * root_two_pi;
  const Value first = where(is_far, half_power * rest, near);
  const Value second = where(is_far, half_power, 1);
  const Value is_odd = apply(Op::Floor, a.whole * 0.5) * 2 != a.whole;
  const Value mirrored =
      where(is_odd, x.like(std::numbers::pi), -std::numbers::pi) / (a.y * sin_pi(a.rest));
  return where(a.is_reflected, where(a.rest == 0, NAN, mirrored / first / second), first * second);
}

Value digamma_function(const Value& x) {
  constexpr int first_far = 10;
  const Value is_reflected = x <= -1;
  const Value y = where(is_reflected, 1 - x, x);
  const Value whole = apply(Op::Floor, y);
  const Value z = y - (whole - 1);
  const Value from_root = z - terms::digamma_root[0] - terms::digamma_root[1];
  const Value reduced = from_root * polynomial(z - 1.5, terms::digamma_near) / z;

  // The steps from z to y, 1 / z + 1 / (z + 1) + ..., as one fraction.
  Value above = where(whole == 0, -1, where(whole < 0, fma(y, -2, -1), x.like(0)));
  Value below = where(whole == 0, y, where(whole < 0, y * (y + 1), 1));
  for (int k = 1; k < first_far - 1; ++k) {
    const Value step = z + (k - 1);
    above = where(whole > k, fma(above, step, below), above);
    below = where(whole > k, below * step, below);
  }
  const Value inverse = 1 / y;
  const Value series = polynomial(inverse * inverse, terms::digamma_far);
  const Value far = natural_log(y) - inverse * fma(inverse, series, 0.5);
  const Value direct = where(y < first_far, reduced + above / below, far);

  const Value rest = x - apply(Op::Rint, x);
  const Value cotangent = sin_pi(0.5 - abs(rest)) / sin_pi(rest);
  const Value mirrored = where(rest == 0, NAN, fma(cotangent, -std::numbers::pi, direct));
  return where(is_reflected, mirrored, direct);
}

// Near a half, the ratio's distance from 1 is what matters.
Value log_odds(const Value& p) {
  return where((p > 0.25) & (p < 0.75), apply(Op::Log1p, fma(p, 2, -1) / (1 - p)),
               natural_log(p / (1 - p)));
}

Value in_double(Op op, const Value& x) {
  switch (op) {
    case Op::ErfInv: return inverse_erf(x + 0.0, (1 - x) * (1 + x));
    case Op::Ndtri: return inverse_erf(fma(x, 2, -1), x * 4 * (1 - x)) * std::numbers::sqrt2;
    case Op::Gamma: return gamma_function(x);
    case Op::GammaLn: return log_gamma(x);
    default: return digamma_function(x);
  }
}

}  // namespace

Value special_function(Op op, const Value& x, const Value& y) {
  switch (op) {
    case Op::Erf: return where(abs(x) < 1, erf_near_zero(x), copysign(1 - erfc_tail(x, 1), x));
    case Op::Erfc: return complementary_erf(x, 1);
    case Op::Ndtr: return complementary_erf(-x, 0.5) * 0.5;
    case Op::Expit: {
      const Value small = apply(Op::Exp, -abs(x));
      return where(x < 0, small, 1) / (1 + small);
    }
    case Op::Logit: return log_odds(x);
    case Op::XLogY: return where(is_nan(y) | (x != 0), x * natural_log(y), 0);
    default: break;
  }
  return x.dtype == float64 ? in_double(op, x)
                            : raw_cast(in_double(op, raw_cast(x, float64)), x.dtype);
}

}  // namespace lazyfire::detail::ir::expansion
