// exp, log, tanh, sin and cos in primitives.
#include <cmath>
#include <numbers>
#include <span>

#include "jit/ir/builder.h"
#include "jit/ir/expand/formulas.h"

namespace lazyfire::detail::ir {
namespace formulas {
namespace {

using expansion::Format;
using expansion::polynomial;
using expansion::Value;
using Coefficients = std::span<const double>;

// Each polynomial interpolates its function at the Chebyshev nodes of its interval, lowest power
// first.

// (exp(r) - 1 - r) / r^2, for |r| <= 0.347.
constexpr double exp_single[] = {0x1p-1, 0x1.5554dcp-3, 0x1.555518p-5, 0x1.120cp-7, 0x1.6d119ap-10};
constexpr double exp_double[] = {0x1p-1,
                                 0x1.5555555555557p-3,
                                 0x1.5555555555556p-5,
                                 0x1.11111111100b6p-7,
                                 0x1.6c16c16c162bfp-10,
                                 0x1.a01a01abfc8ddp-13,
                                 0x1.a01a01a6e448ep-16,
                                 0x1.71de01f07539bp-19,
                                 0x1.27e4db3f36203p-22,
                                 0x1.af4e70dd7207dp-26,
                                 0x1.1f7350a074034p-29};
// (2 atanh(s) - 2 s) / s^3 in z = s^2, for z <= 0.0295.
constexpr double log_single[] = {0x1.55555cp-1, 0x1.997c1p-2, 0x1.2eebdap-2};
constexpr double log_double[] = {0x1.5555555555558p-1, 0x1.99999999951f5p-2, 0x1.2492492e0b70cp-2,
                                 0x1.c71c62c42db89p-3, 0x1.7462be245eae3p-3, 0x1.39fd25d62ab23p-3,
                                 0x1.2b6776a1bf0b9p-3};
// (sin(r) - r) / r^3 in z = r^2, for z <= 0.624.
constexpr double sin_single[] = {-0x1.555556p-3, 0x1.11110ep-7, -0x1.a01382p-13, 0x1.6db1dcp-19};
constexpr double sin_double[] = {
    -0x1.5555555555555p-3,  0x1.111111111111p-7,   -0x1.a01a01a0198cfp-13, 0x1.71de3a5453f7bp-19,
    -0x1.ae6453fcfbef4p-26, 0x1.61216de0cbb35p-33, -0x1.ab0dc45a1c488p-41};
// (cos(r) - 1 + z / 2) / z^2, likewise.
constexpr double cos_single[] = {0x1.555554p-5, -0x1.6c12bcp-10, 0x1.9bcc0cp-16};
constexpr double cos_double[] = {0x1.5555555555555p-5,  -0x1.6c16c16c1693ep-10,
                                 0x1.a01a019f451c5p-16, -0x1.27e4fa0b8109p-22,
                                 0x1.1eeb5c1e34db2p-29, -0x1.90747974ff1cfp-37};

// Constants as sums of numbers that the type holds exactly.
constexpr double ln2_single[] = {0x1.62e43p-1, -0x1.05c61p-29};
constexpr double ln2_double[] = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr double half_pi_single[] = {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50};
constexpr double half_pi_double[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                     -0x1.f1976b7ed8fbcp-110};

bool is_single(const Value& x) {
  return x.dtype == float32;
}

Coefficients for_type_of(const Value& x, Coefficients single, Coefficients wide) {
  return is_single(x) ? single : wide;
}

Value bits_of(const Value& x) {
  return bitcast(x, is_single(x) ? uint32 : uint64);
}

// The number whose exponent field is the low bits of `biased`.
Value power_of_two(const Value& biased, const Value& like) {
  return bitcast(biased << format_of(like).fraction_bits, like.dtype);
}

// The integer nearest to `x * factor`, as a float and, plus `bias`, in the low bits of an integer.
struct Multiple {
  Value count;
  Value biased;
};

Multiple nearest_multiple(const Value& x, double factor, int bias) {
  const double shifter = 1.5 / format_of(x).epsilon + bias;
  const Value shifted = fma(x, factor, shifter);
  return {shifted - shifter, bits_of(shifted)};
}

Value exponential(const Value& argument) {
  const double bound = is_single(argument) ? 104 : 746;
  const Value capped = where(argument > bound, bound, argument);
  const Value x = where(capped < -bound, -bound, capped);
  const Coefficients ln2 = for_type_of(x, ln2_single, ln2_double);
  const Multiple k = nearest_multiple(x, std::numbers::log2e, 2 * format_of(x).max_exponent);
  const Value exact = fma(k.count, -ln2[0], x);
  const Value r = fma(k.count, -ln2[1], exact);
  const Value curve = polynomial(r, for_type_of(x, exp_single, exp_double));
  const Value near_one =
      is_single(x) ? fma(fma(curve, r, 1), r, 1) : exact + fma(r * r, curve, k.count * -ln2[1]) + 1;
  // Two factors reach the subnormal numbers and infinity, which one exponent field cannot.
  const Value half = k.biased >> 1;
  return near_one * power_of_two(half, x) * power_of_two(k.biased - half, x);
}

// e / (e + 2), where e = expm1(2 |x|). For float64 both carry their rounding errors.
Value hyperbolic_tangent(const Value& x) {
  const double saturated = 40;
  const Value doubled = abs(x) + abs(x);
  const Value y = where(doubled > saturated, saturated, doubled);
  const Coefficients ln2 = for_type_of(x, ln2_single, ln2_double);
  const Multiple k = nearest_multiple(y, std::numbers::log2e, format_of(x).max_exponent);
  const Value scale = power_of_two(k.biased, x);
  const Value exact = fma(k.count, -ln2[0], y);
  if (is_single(x)) {
    const Value r = fma(k.count, -ln2[1], exact);
    const Value e = fma(scale, fma(r * r, polynomial(r, exp_single), r), scale - 1);
    return copysign(e / (e + 2), x);
  }
  const Value slip = k.count * -ln2[1];
  const Value tail = fma(exact * exact, polynomial(exact, exp_double), fma(slip, exact, slip));
  const Value head = fma(scale, exact, scale - 1);
  const Value rest = fma(scale, tail, fma(scale, exact, (scale - 1) - head));
  const Value e = head + rest;
  const Value e_error = (head - e) + rest;
  const Value divisor = e + 2;
  const Value divisor_error = (where(e > 2, e, 2) - divisor) + where(e < 2, e, 2) + e_error;
  const Value inverse = 1 / divisor;
  const Value estimate = e * inverse;
  const Value residual = fma(-estimate, divisor, e) + fma(-estimate, divisor_error, e_error);
  return copysign(fma(residual, inverse, estimate), x);
}

// With x = 2^k (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s).
Value logarithm(const Value& x) {
  const Format& format = format_of(x);
  const Value subnormal = x < format.smallest_normal;
  const Value one = bits_of(x.like(1));
  const Value lowest = bits_of(x.like(std::numbers::sqrt2 / 2));
  const Value bits = bits_of(where(subnormal, x * (1 / format.epsilon), x)) + (one - lowest);
  const std::uint64_t fraction = (std::uint64_t{1} << format.fraction_bits) - 1;
  const Value f = bitcast((bits & fraction) + lowest, x.dtype) - 1;

  // Placing an integer in the fraction of a power of two converts it, which AVX2 cannot otherwise.
  const Value shifter = x.like(1 / format.epsilon);
  const Value biased = bitcast((bits >> format.fraction_bits) | bits_of(shifter), x.dtype);
  const double bias = 1 / format.epsilon + format.max_exponent;
  const Value k = biased - where(subnormal, bias + format.fraction_bits, x.like(bias));

  const Coefficients ln2 = for_type_of(x, ln2_single, ln2_double);
  const Value s = f / (f + 2);
  const Value half_square = f * f * 0.5;
  const Value series =
      fma(s * s, polynomial(s * s, for_type_of(x, log_single, log_double)), half_square);
  const Value result = fma(k, ln2[0], f - (half_square - fma(s, series, k * ln2[1])));
  const Value special = where(x < 0, NAN, where(x == 0, -INFINITY, x));
  return where((x > 0) & (x < INFINITY), result, special);
}

struct Turn {
  Value sine;
  Value cosine;
};

Turn turn_single(const Value& x, const Value& quarters) {
  Value r = x;
  for (const double part : half_pi_single) r = fma(quarters, -part, r);
  const Value z = r * r;
  return {fma(z * r, polynomial(z, sin_single), r),
          fma(fma(polynomial(z, cos_single), z, -0.5), z, 1)};
}

Turn turn_double(const Value& x, const Value& quarters) {
  const Value exact = fma(quarters, -half_pi_double[0], x);
  const Value second = quarters * half_pi_double[1];
  const Value r = exact - second;
  const Value neglected =
      fma(quarters, half_pi_double[2], fma(quarters, half_pi_double[1], -second));
  const Value r_error = ((exact - r) - second) - neglected;
  const Value z = r * r;
  const Value parabola = fma(z, -0.5, 1);
  const Value parabola_error = fma(r * -0.5, r, 1 - parabola);
  return {r + fma(z * r, polynomial(z, sin_double), r_error * parabola),
          parabola + fma(z * z, polynomial(z, cos_double), fma(-r, r_error, parabola_error))};
}

// The cosine is the sine a quarter turn further on.
Value circular(Op op, const Value& x) {
  const Multiple quarters = nearest_multiple(abs(x), 2 / std::numbers::pi, op == Op::Cos ? 1 : 0);
  const Turn turn = (is_single(x) ? turn_single : turn_double)(abs(x), quarters.count);
  const int sign_position = 8 * itemsize(x.dtype) - 1;
  const Value odd = bitcast(quarters.biased << sign_position, format_of(x).bits) < 0;
  const Value half_turns = quarters.biased << (sign_position - 1);
  const Value flips = op == Op::Sin ? half_turns ^ bits_of(x) : half_turns;
  const Value sign = flips & (std::uint64_t{1} << sign_position);
  return bitcast(bits_of(where(odd, turn.cosine, turn.sine)) ^ sign, x.dtype);
}

}  // namespace
}  // namespace formulas

std::optional<Formula> transcendental_formula(Op op, DType dtype) {
  expansion::Code code;
  const auto x = code.argument(dtype);
  switch (op) {
    case Op::Exp: return code.formula({formulas::exponential(x)});
    case Op::Tanh: return code.formula({formulas::hyperbolic_tangent(x)});
    case Op::Log: return code.formula({formulas::logarithm(x)});
    case Op::Sin:
    case Op::Cos: {
      Formula formula = code.formula({formulas::circular(op, x)});
      formula.limit = dtype == float32 ? 0x1p15 : 0x1p22;
      return formula;
    }
    default: return std::nullopt;
  }
}

}  // namespace lazyfire::detail::ir
