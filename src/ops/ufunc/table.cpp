// The table of ufuncs. A row gives the C++ function, the Ufunc object and so the Python name.

#include "lazyfire/elementwise.h"
#include "lazyfire/ufunc.h"
#include "ops/ufunc/composed.h"
#include "ops/ufunc/row.h"

// Each row is the name, the summary, and the fields of UfuncRow that differ from their defaults.

#define LAZYFIRE_UNARY_UFUNCS(ROW)                                                                \
  ROW(negative, "-x", .op = Op::Negative, .types = numbers, .operands = NoBool)                   \
  ROW(positive, "+x", .op = Op::Copy, .types = numbers, .operands = NoBool)                       \
  ROW(absolute, "The magnitude.", .op = Op::Abs, .types = all_types, .result = Result::Real,      \
      .aliases = {"abs"})                                                                         \
  ROW(fabs, "The magnitude, as a float.", .op = Op::Abs, .types = floats)                         \
  ROW(sign, "x / abs(x), or 0 for 0.", .op = Op::Sign, .types = numbers, .operands = NoBool)      \
  ROW(conjugate, "The complex conjugate.", .op = Op::Conjugate, .types = numbers,                 \
      .aliases = {"conj"})                                                                        \
  ROW(reciprocal, "1 / x, in the type of x.", .op = Op::Reciprocal, .types = numbers)             \
  ROW(square, "x * x", .op = Op::Square, .types = numbers)                                        \
  ROW(sqrt, "The square root.", .op = Op::Sqrt, .types = inexact)                                 \
  ROW(cbrt, "The cube root.", .op = Op::Cbrt, .types = floats)                                    \
  ROW(exp, "e ** x", .op = Op::Exp, .types = inexact)                                             \
  ROW(exp2, "2 ** x", .op = Op::Exp2, .types = inexact)                                           \
  ROW(expm1, "exp(x) - 1, accurate near 0.", .op = Op::Expm1, .types = inexact)                   \
  ROW(log, "The natural logarithm.", .op = Op::Log, .types = inexact)                             \
  ROW(log2, "The logarithm to base 2.", .op = Op::Log2, .types = inexact)                         \
  ROW(log10, "The logarithm to base 10.", .op = Op::Log10, .types = inexact)                      \
  ROW(log1p, "log(1 + x), accurate near 0.", .op = Op::Log1p, .types = inexact)                   \
  ROW(sin, "The sine.", .op = Op::Sin, .types = inexact)                                          \
  ROW(cos, "The cosine.", .op = Op::Cos, .types = inexact)                                        \
  ROW(tan, "The tangent.", .op = Op::Tan, .types = inexact)                                       \
  ROW(arcsin, "The inverse sine.", .op = Op::Asin, .types = inexact, .aliases = {"asin"})         \
  ROW(arccos, "The inverse cosine.", .op = Op::Acos, .types = inexact, .aliases = {"acos"})       \
  ROW(arctan, "The inverse tangent.", .op = Op::Atan, .types = inexact, .aliases = {"atan"})      \
  ROW(sinh, "The hyperbolic sine.", .op = Op::Sinh, .types = inexact)                             \
  ROW(cosh, "The hyperbolic cosine.", .op = Op::Cosh, .types = inexact)                           \
  ROW(tanh, "The hyperbolic tangent.", .op = Op::Tanh, .types = inexact)                          \
  ROW(arcsinh, "The inverse hyperbolic sine.", .op = Op::Asinh, .types = inexact,                 \
      .aliases = {"asinh"})                                                                       \
  ROW(arccosh, "The inverse hyperbolic cosine.", .op = Op::Acosh, .types = inexact,               \
      .aliases = {"acosh"})                                                                       \
  ROW(arctanh, "The inverse hyperbolic tangent.", .op = Op::Atanh, .types = inexact,              \
      .aliases = {"atanh"})                                                                       \
  ROW(radians, "From degrees to radians.", .types = floats, .unary = composed::radians,           \
      .aliases = {"deg2rad"})                                                                     \
  ROW(degrees, "From radians to degrees.", .types = floats, .unary = composed::degrees,           \
      .aliases = {"rad2deg"})                                                                     \
  ROW(floor, "Rounds down.", .op = Op::Floor, .types = bools | reals)                             \
  ROW(ceil, "Rounds up.", .op = Op::Ceil, .types = bools | reals)                                 \
  ROW(trunc, "Rounds towards zero.", .op = Op::Trunc, .types = bools | reals)                     \
  ROW(rint, "Rounds to nearest, ties to even.", .op = Op::Rint, .types = inexact)                 \
  ROW(isnan, "Whether x is NaN.", .op = Op::IsNan, .types = all_types, .result = Result::Bool)    \
  ROW(isinf, "Whether x is infinite.", .op = Op::IsInf, .types = all_types,                       \
      .result = Result::Bool)                                                                     \
  ROW(isfinite, "Whether x is neither infinite nor NaN.", .op = Op::IsFinite, .types = all_types, \
      .result = Result::Bool)                                                                     \
  ROW(signbit, "Whether the sign bit is set.", .op = Op::SignBit, .types = floats,                \
      .result = Result::Bool)                                                                     \
  ROW(spacing, "The distance to the next float.", .op = Op::Spacing, .types = floats)             \
  ROW(logical_not, "not x", .op = Op::Not, .types = bools, .operands = Truth)                     \
  ROW(invert, "~x", .op = Op::Not, .types = bools | integers,                                     \
      .aliases = {"bitwise_not", "bitwise_invert"})                                               \
  ROW(bitwise_count, "The number of 1 bits in abs(x).", .op = Op::PopCount, .types = integers,    \
      .result = Result::UInt8)

#define LAZYFIRE_BINARY_UFUNCS(ROW)                                                                \
  ROW(add, "a + b", .op = Op::Add, .types = all_types, .identity = Identity::Zero,                 \
      .reorderable = true)                                                                         \
  ROW(subtract, "a - b", .op = Op::Subtract, .types = numbers, .operands = NoBool)                 \
  ROW(multiply, "a * b", .op = Op::Multiply, .types = all_types, .identity = Identity::One,        \
      .reorderable = true)                                                                         \
  ROW(divide, "a / b", .op = Op::Divide, .types = inexact, .operands = Division,                   \
      .aliases = {"true_divide"})                                                                  \
  ROW(floor_divide, "a // b", .op = Op::FloorDivide, .types = reals)                               \
  ROW(remainder, "a % b, with the sign of b.", .op = Op::Remainder, .types = reals,                \
      .aliases = {"mod"})                                                                          \
  ROW(fmod, "The remainder with the sign of a.", .op = Op::Fmod, .types = reals)                   \
  ROW(power, "a ** b", .op = Op::Pow, .types = numbers, .binary = composed::power,                 \
      .aliases = {"pow"})                                                                          \
  ROW(float_power, "a ** b, in double precision.", .op = Op::Pow, .types = doubles,                \
      .binary = composed::power)                                                                   \
  ROW(gcd, "The greatest common divisor.", .types = integers, .operands = NoBool,                  \
      .binary = composed::gcd, .identity = Identity::Zero, .reorderable = true)                    \
  ROW(lcm, "The least common multiple.", .types = integers, .operands = NoBool,                    \
      .binary = composed::lcm)                                                                     \
  ROW(maximum, "The larger; NaN wins.", .op = Op::Maximum, .types = all_types,                     \
      .reorderable = true)                                                                         \
  ROW(minimum, "The smaller; NaN wins.", .op = Op::Minimum, .types = all_types,                    \
      .reorderable = true)                                                                         \
  ROW(fmax, "The larger; NaN loses.", .op = Op::FMax, .types = all_types, .reorderable = true)     \
  ROW(fmin, "The smaller; NaN loses.", .op = Op::FMin, .types = all_types, .reorderable = true)    \
  ROW(heaviside, "The step function of a, which is b at 0.", .op = Op::Heaviside, .types = floats) \
  ROW(logaddexp, "log(exp(a) + exp(b))", .op = Op::LogAddExp, .types = floats,                     \
      .identity = Identity::MinusInfinity, .reorderable = true)                                    \
  ROW(logaddexp2, "log2(2 ** a + 2 ** b)", .op = Op::LogAddExp2, .types = floats,                  \
      .identity = Identity::MinusInfinity, .reorderable = true)                                    \
  ROW(arctan2, "The angle of the point (b, a).", .op = Op::Atan2, .types = floats,                 \
      .aliases = {"atan2"})                                                                        \
  ROW(hypot, "sqrt(a * a + b * b), without overflow.", .op = Op::Hypot, .types = floats,           \
      .identity = Identity::Zero, .reorderable = true)                                             \
  ROW(copysign, "a with the sign of b.", .op = Op::CopySign, .types = floats)                      \
  ROW(nextafter, "The float next to a, towards b.", .op = Op::NextAfter, .types = floats)          \
  ROW(ldexp, "a * 2 ** b, exactly.", .op = Op::Ldexp, .types = floats, .operands = Scaling,        \
      .binary = composed::ldexp)                                                                   \
  ROW(equal, "a == b", .op = Op::Equal, .types = all_types, .operands = Compared,                  \
      .result = Result::Bool)                                                                      \
  ROW(not_equal, "a != b", .op = Op::NotEqual, .types = all_types, .operands = Compared,           \
      .result = Result::Bool)                                                                      \
  ROW(less, "a < b", .op = Op::Less, .types = all_types, .operands = Compared,                     \
      .result = Result::Bool)                                                                      \
  ROW(less_equal, "a <= b", .op = Op::LessEqual, .types = all_types, .operands = Compared,         \
      .result = Result::Bool)                                                                      \
  ROW(greater, "a > b", .op = Op::Less, .types = all_types, .operands = Compared,                  \
      .result = Result::Bool, .swapped = true)                                                     \
  ROW(greater_equal, "a >= b", .op = Op::LessEqual, .types = all_types, .operands = Compared,      \
      .result = Result::Bool, .swapped = true)                                                     \
  ROW(logical_and, "a and b", .op = Op::And, .types = bools, .operands = Truth,                    \
      .identity = Identity::True, .reorderable = true)                                             \
  ROW(logical_or, "a or b", .op = Op::Or, .types = bools, .operands = Truth,                       \
      .identity = Identity::False, .reorderable = true)                                            \
  ROW(logical_xor, "Whether just one is true.", .op = Op::Xor, .types = bools, .operands = Truth,  \
      .identity = Identity::False, .reorderable = true)                                            \
  ROW(bitwise_and, "a & b", .op = Op::And, .types = bools | integers,                              \
      .identity = Identity::AllBits, .reorderable = true)                                          \
  ROW(bitwise_or, "a | b", .op = Op::Or, .types = bools | integers, .identity = Identity::Zero,    \
      .reorderable = true)                                                                         \
  ROW(bitwise_xor, "a ^ b", .op = Op::Xor, .types = bools | integers, .identity = Identity::Zero,  \
      .reorderable = true)                                                                         \
  ROW(left_shift, "a << b", .op = Op::ShiftLeft, .types = integers,                                \
      .aliases = {"bitwise_left_shift"})                                                           \
  ROW(right_shift, "a >> b", .op = Op::ShiftRight, .types = integers,                              \
      .aliases = {"bitwise_right_shift"})

namespace lazyfire {
namespace detail {
namespace rows {
namespace {

using enum UfuncRow::Operands;
using Result = UfuncRow::Result;
using Identity = UfuncRow::Identity;

constexpr Types bools = types_between(bool_, bool_);
constexpr Types integers = types_between(int8, uint64);
constexpr Types floats = types_between(float16, float64);
constexpr Types doubles = types_between(float64, float64) | types_between(complex128, complex128);
constexpr Types inexact = types_between(float16, complex128);
constexpr Types reals = integers | floats;
constexpr Types numbers = integers | inexact;
constexpr Types all_types = bools | numbers;

#define LAZYFIRE_UNARY_ROW(function, text, ...) \
  constexpr UfuncRow function{.name = #function, .summary = (text), .nin = 1, __VA_ARGS__};
#define LAZYFIRE_BINARY_ROW(function, text, ...) \
  constexpr UfuncRow function{.name = #function, .summary = (text), .nin = 2, __VA_ARGS__};
LAZYFIRE_UNARY_UFUNCS(LAZYFIRE_UNARY_ROW)
LAZYFIRE_BINARY_UFUNCS(LAZYFIRE_BINARY_ROW)

// Those with two results.
LAZYFIRE_UNARY_ROW(frexp, "The mantissa and the exponent.", .op = Op::Mantissa, .types = floats,
                   .second_op = Op::Exponent, .second_result = Result::Int32)
LAZYFIRE_UNARY_ROW(modf, "The fractional and the whole part.", .op = Op::Fraction, .types = floats,
                   .second_op = Op::Trunc)
LAZYFIRE_BINARY_ROW(divmod, "(a // b, a % b)", .op = Op::FloorDivide, .types = reals,
                    .second_op = Op::Remainder)

}  // namespace
}  // namespace rows

const UfuncRow& folding::add = rows::add;
const UfuncRow& folding::multiply = rows::multiply;
const UfuncRow& folding::minimum = rows::minimum;
const UfuncRow& folding::maximum = rows::maximum;
const UfuncRow& folding::logical_and = rows::logical_and;
const UfuncRow& folding::logical_or = rows::logical_or;

}  // namespace detail

namespace {

namespace rows = detail::rows;

#define LAZYFIRE_OBJECT(function, ...) Ufunc(rows::function),
constexpr Ufunc all_ufuncs[] = {Ufunc(rows::frexp), Ufunc(rows::modf), Ufunc(rows::divmod),
                                LAZYFIRE_UNARY_UFUNCS(LAZYFIRE_OBJECT)
                                    LAZYFIRE_BINARY_UFUNCS(LAZYFIRE_OBJECT)};

std::pair<Array, Array> both_results(const detail::UfuncRow& row, std::vector<Array> inputs) {
  std::vector<Array> results = Ufunc(row).call(std::move(inputs));
  return {std::move(results[0]), std::move(results[1])};
}

Array& compound_assign(const detail::UfuncRow& row, Array& a, Array&& b) {
  if (a.is_scalar()) {
    a = Ufunc(row)(Array(a), std::move(b));
  } else {
    detail::update(Ufunc(row), a, std::move(b));
  }
  return a;
}

}  // namespace

std::span<const Ufunc> ufuncs() {
  return all_ufuncs;
}

#define LAZYFIRE_UNARY_FUNCTION(function, ...)  \
  Array function(Array x) {                     \
    return Ufunc(rows::function)(std::move(x)); \
  }
#define LAZYFIRE_BINARY_FUNCTION(function, ...)               \
  Array function(Array a, Array b) {                          \
    return Ufunc(rows::function)(std::move(a), std::move(b)); \
  }
LAZYFIRE_UNARY_UFUNCS(LAZYFIRE_UNARY_FUNCTION)
LAZYFIRE_BINARY_UFUNCS(LAZYFIRE_BINARY_FUNCTION)

std::pair<Array, Array> frexp(Array x) {
  return both_results(rows::frexp, {std::move(x)});
}
std::pair<Array, Array> modf(Array x) {
  return both_results(rows::modf, {std::move(x)});
}
std::pair<Array, Array> divmod(Array a, Array b) {
  return both_results(rows::divmod, {std::move(a), std::move(b)});
}

Array& operator+=(Array& a, Array b) {
  return compound_assign(rows::add, a, std::move(b));
}
Array& operator-=(Array& a, Array b) {
  return compound_assign(rows::subtract, a, std::move(b));
}
Array& operator*=(Array& a, Array b) {
  return compound_assign(rows::multiply, a, std::move(b));
}
Array& operator/=(Array& a, Array b) {
  return compound_assign(rows::divide, a, std::move(b));
}
Array& operator%=(Array& a, Array b) {
  return compound_assign(rows::remainder, a, std::move(b));
}
Array& operator&=(Array& a, Array b) {
  return compound_assign(rows::bitwise_and, a, std::move(b));
}
Array& operator|=(Array& a, Array b) {
  return compound_assign(rows::bitwise_or, a, std::move(b));
}
Array& operator^=(Array& a, Array b) {
  return compound_assign(rows::bitwise_xor, a, std::move(b));
}
Array& operator<<=(Array& a, Array b) {
  return compound_assign(rows::left_shift, a, std::move(b));
}
Array& operator>>=(Array& a, Array b) {
  return compound_assign(rows::right_shift, a, std::move(b));
}

}  // namespace lazyfire
