// Powers with a known exponent: as accurate as `pow`, at a fraction of its cost. Each carries the
// rounding errors of the plain formula along and adds them back at the end.

#include <cmath>

#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir::expansion {
namespace {

struct Compensated {
  Value plain;
  Value error;
};

// At zero, infinity and NaN the errors mean nothing, and the plain formula is right.
Value settled(const Compensated& x) {
  return where(is_finite(x.plain) & (x.plain != 0), x.plain + x.error, x.plain);
}

Compensated exact_square(const Value& x) {
  const Value product = x * x;
  return {product, fma(x, x, -product)};
}

Compensated times(const Compensated& a, const Value& b) {
  const Value product = a.plain * b;
  return {product, fma(a.error, b, fma(a.plain, b, -product))};
}

Compensated times(const Compensated& a, const Compensated& b) {
  const Compensated partial = times(a, b.plain);
  return {partial.plain, fma(a.plain, b.error, partial.error)};
}

Compensated squared(const Compensated& x) {
  const Compensated partial = exact_square(x.plain);
  return {partial.plain, fma(x.plain, x.error + x.error, partial.error)};
}

// `x * x * factor`. Errors would underflow before a tiny result does, so it is formed scaled up.
Value last_step(const Compensated& x, const Compensated& factor) {
  const Value tiny = abs(x.plain) < 1;
  const Value lift = where(tiny, x.plain.like(0x1p28), 1);
  const Value result = settled(times(squared({x.plain * lift, x.error * lift}), factor));
  return where(tiny, result * 0x1p-56, result);
}

Value small_power(const Value& x, const Value& exponent) {
  const Value inverse = 1 / x;
  const Value negative = exponent < 0;
  const Compensated base{where(negative, inverse, x),
                         where(negative, fma(-inverse, x, 1) * inverse, 0)};
  const auto factor = [&](int bit) -> Compensated {
    const Value present = (abs(exponent) & bit) != 0;
    return {where(present, base.plain, 1), where(present, base.error, 0)};
  };
  Compensated result = factor(8);
  for (const int bit : {4, 2}) result = times(squared(result), factor(bit));
  return last_step(result, factor(1));
}

// Unlike `sqrt`, a fractional power disregards the sign of zero and of infinity.
Value radicand(const Value& x) {
  return where(x == -INFINITY, INFINITY, x + 0);
}

Compensated inverse_root(const Value& x) {
  const Value estimate = 1 / sqrt(x);
  const Value root = x * estimate;
  const Value shortfall = fma(-fma(x, estimate, -root), estimate, fma(-root, estimate, 1));
  return {estimate, estimate * 0.5 * shortfall};
}

Compensated root_cubed(const Value& x) {
  const Value root = sqrt(x);
  const Value product = x * root;
  return {product, fma(fma(-root, root, x), root * 0.5, fma(x, root, -product))};
}

}  // namespace

Value known_power(Op op, const Value& x, const Value& exponent) {
  switch (op) {
    case Op::Square: return x * x;
    case Op::Reciprocal: return 1 / x;
    case Op::Cube: return settled(times(exact_square(x), x));
    case Op::FourthPower: return settled(squared(exact_square(x)));
    case Op::SmallPower: return small_power(x, exponent);
    case Op::InverseSqrt: return settled(inverse_root(radicand(x)));
    case Op::SqrtCubed: return settled(root_cubed(radicand(x)));
    case Op::InverseSqrtCubed: {
      const Compensated root = inverse_root(radicand(x));
      return last_step(root, root);
    }
    default: no_rule(op, x.dtype);
  }
}

}  // namespace lazyfire::detail::ir::expansion
