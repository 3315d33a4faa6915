// The table of operations that graph nodes and kernel instructions share.
#pragma once

#include <cstdint>
#include <string_view>

namespace lazyfire::detail {

// Each row is: enumerator, name in reports, operand count, cost in simple vector instructions.

// What every backend lowers itself, for real types only; float16 is only ever cast.
// Operands have one type, which is also the result's, except for comparisons (bool), Where (its
// first operand is bool), Cast and Bitcast. Integers wrap. Booleans reach only And, Or, Xor, Equal,
// NotEqual, Where and Cast. Minimum and Maximum propagate NaN. Pow takes integers too, with a
// non-negative exponent. The result is unspecified, but nothing traps, for a Cast of a float that
// the integer type cannot hold and for a Raw shift by the width or more. RawDivide and
// RawRemainder truncate, and never see a zero divisor or the lowest integer over -1.
// Step is `a < b ? c : 0` in int64, where `a` counts and the others are constants.
#define LAZYFIRE_PRIMITIVE_OPS(ROW)  \
  ROW(Cast, "cast", 1, 1)            \
  ROW(Bitcast, "bitcast", 1, 0)      \
  ROW(Where, "where", 3, 1)          \
  ROW(Step, "step", 3, 0)            \
  ROW(Add, "add", 2, 1)              \
  ROW(Subtract, "sub", 2, 1)         \
  ROW(Multiply, "mul", 2, 1)         \
  ROW(Divide, "div", 2, 5)           \
  ROW(Fma, "fma", 3, 1)              \
  ROW(Negative, "neg", 1, 1)         \
  ROW(Abs, "abs", 1, 1)              \
  ROW(Minimum, "minimum", 2, 2)      \
  ROW(Maximum, "maximum", 2, 2)      \
  ROW(RawDivide, "rawdiv", 2, 30)    \
  ROW(RawRemainder, "rawrem", 2, 30) \
  ROW(RawShiftLeft, "rawshl", 2, 1)  \
  ROW(RawShiftRight, "rawshr", 2, 1) \
  ROW(And, "and", 2, 1)              \
  ROW(Or, "or", 2, 1)                \
  ROW(Xor, "xor", 2, 1)              \
  ROW(Equal, "eq", 2, 1)             \
  ROW(NotEqual, "ne", 2, 1)          \
  ROW(Less, "lt", 2, 1)              \
  ROW(LessEqual, "le", 2, 1)         \
  ROW(Sqrt, "sqrt", 1, 6)            \
  ROW(Floor, "floor", 1, 1)          \
  ROW(Ceil, "ceil", 1, 1)            \
  ROW(Trunc, "trunc", 1, 1)          \
  ROW(Rint, "rint", 1, 1)            \
  ROW(CopySign, "copysign", 2, 2)    \
  ROW(Exp, "exp", 1, 20)             \
  ROW(Exp2, "exp2", 1, 20)           \
  ROW(Expm1, "expm1", 1, 50)         \
  ROW(Log, "log", 1, 30)             \
  ROW(Log2, "log2", 1, 30)           \
  ROW(Log10, "log10", 1, 30)         \
  ROW(Log1p, "log1p", 1, 40)         \
  ROW(Sin, "sin", 1, 30)             \
  ROW(Cos, "cos", 1, 30)             \
  ROW(Tan, "tan", 1, 40)             \
  ROW(Asin, "asin", 1, 40)           \
  ROW(Acos, "acos", 1, 40)           \
  ROW(Atan, "atan", 1, 50)           \
  ROW(Atan2, "atan2", 2, 60)         \
  ROW(Sinh, "sinh", 1, 60)           \
  ROW(Cosh, "cosh", 1, 60)           \
  ROW(Tanh, "tanh", 1, 60)           \
  ROW(Asinh, "asinh", 1, 80)         \
  ROW(Acosh, "acosh", 1, 80)         \
  ROW(Atanh, "atanh", 1, 80)         \
  ROW(Cbrt, "cbrt", 1, 50)           \
  ROW(Pow, "pow", 2, 100)            \
  ROW(Hypot, "hypot", 2, 30)         \
  ROW(Fmod, "fmod", 2, 60)

// What `ir::expand` rewrites into primitives, once for all backends. Operands have one type, except
// that Ldexp's second is any integer and SmallPower's an int32 of magnitude 1 to 15. Mantissa and
// Exponent (int32) are the results of frexp, and Fraction is modf's. Cube to InverseSqrtCubed are
// Pow with a known exponent. Philox and PhiloxHigh are the low and the high 64 bits of
// Philox4x32-10; their uint64 operands are the low and the high word of the counter, and the key.
// Bounded (uint64) to Sine (float64) turn such random words into numbers, as variates.h says.
#define LAZYFIRE_COMPOSITE_OPS(ROW)      \
  ROW(Copy, "copy", 1, 0)                \
  ROW(Real, "real", 1, 0)                \
  ROW(Imag, "imag", 1, 0)                \
  ROW(Complex, "complex", 2, 0)          \
  ROW(Conjugate, "conj", 1, 1)           \
  ROW(FloorDivide, "floordiv", 2, 40)    \
  ROW(Remainder, "mod", 2, 40)           \
  ROW(ShiftLeft, "shl", 2, 2)            \
  ROW(ShiftRight, "shr", 2, 2)           \
  ROW(Not, "not", 1, 1)                  \
  ROW(PopCount, "popcount", 1, 12)       \
  ROW(Sign, "sign", 1, 3)                \
  ROW(SignBit, "signbit", 1, 1)          \
  ROW(IsNan, "isnan", 1, 1)              \
  ROW(IsInf, "isinf", 1, 2)              \
  ROW(IsFinite, "isfinite", 1, 2)        \
  ROW(FMin, "fmin", 2, 3)                \
  ROW(FMax, "fmax", 2, 3)                \
  ROW(Heaviside, "heaviside", 2, 3)      \
  ROW(LogAddExp, "logaddexp", 2, 70)     \
  ROW(LogAddExp2, "logaddexp2", 2, 70)   \
  ROW(NextAfter, "nextafter", 2, 10)     \
  ROW(Spacing, "spacing", 1, 8)          \
  ROW(Ldexp, "ldexp", 2, 14)             \
  ROW(Mantissa, "mantissa", 1, 8)        \
  ROW(Exponent, "exponent", 1, 8)        \
  ROW(Fraction, "fraction", 1, 4)        \
  ROW(Square, "square", 1, 1)            \
  ROW(Reciprocal, "reciprocal", 1, 5)    \
  ROW(Cube, "cube", 1, 6)                \
  ROW(FourthPower, "pow4", 1, 6)         \
  ROW(SmallPower, "powi", 2, 35)         \
  ROW(InverseSqrt, "rsqrt", 1, 18)       \
  ROW(SqrtCubed, "sqrt3", 1, 18)         \
  ROW(InverseSqrtCubed, "rsqrt3", 1, 22) \
  ROW(Erf, "erf", 1, 70)                 \
  ROW(Erfc, "erfc", 1, 70)               \
  ROW(ErfInv, "erfinv", 1, 130)          \
  ROW(Ndtr, "ndtr", 1, 70)               \
  ROW(Ndtri, "ndtri", 1, 130)            \
  ROW(Gamma, "gamma", 1, 200)            \
  ROW(GammaLn, "gammaln", 1, 150)        \
  ROW(Digamma, "digamma", 1, 150)        \
  ROW(Expit, "expit", 1, 30)             \
  ROW(Logit, "logit", 1, 80)             \
  ROW(XLogY, "xlogy", 2, 35)             \
  ROW(Philox, "philox", 3, 80)           \
  ROW(PhiloxHigh, "philoxhi", 3, 10)     \
  ROW(Bounded, "bounded", 3, 30)         \
  ROW(Uniform, "uniform", 1, 3)          \
  ROW(Exponential, "exponential", 1, 30) \
  ROW(Sine, "sine", 1, 18)

// Everything that is not elementwise. graph.h and ir.h say what each means there.
#define LAZYFIRE_STRUCTURAL_OPS(ROW) \
  ROW(Data, "data", 0, 0)            \
  ROW(Iota, "iota", 0, 1)            \
  ROW(Gather, "gather", 2, 6)        \
  ROW(Reduce, "reduce", 1, 1)        \
  ROW(Scan, "scan", 1, 4)            \
  ROW(Product, "matmul", 2, 0)       \
  ROW(Call, "call", 0, 0)            \
  ROW(Result, "result", 1, 0)        \
  ROW(Embed, "embed", 2, 0)          \
  ROW(Write, "write", 0, 1)          \
  ROW(ArgMin, "argmin", 2, 4)        \
  ROW(ArgMax, "argmax", 2, 4)        \
  ROW(Constant, "constant", 0, 0)    \
  ROW(Argument, "argument", 0, 0)    \
  ROW(Load, "load", 0, 1)            \
  ROW(Store, "store", 0, 1)

#define LAZYFIRE_OPS(ROW) \
  LAZYFIRE_PRIMITIVE_OPS(ROW) LAZYFIRE_COMPOSITE_OPS(ROW) LAZYFIRE_STRUCTURAL_OPS(ROW)

#define LAZYFIRE_ENUMERATOR(op, name, arity, cost) op,
enum class Op : std::uint8_t { LAZYFIRE_OPS(LAZYFIRE_ENUMERATOR) };
#undef LAZYFIRE_ENUMERATOR

struct OpInfo {
  std::string_view name;
  int arity;
  int cost;
};

#define LAZYFIRE_INFO(op, name, arity, cost) {name, arity, cost},
inline constexpr OpInfo op_table[] = {LAZYFIRE_OPS(LAZYFIRE_INFO)};
#undef LAZYFIRE_INFO

constexpr const OpInfo& info(Op op) {
  return op_table[static_cast<int>(op)];
}
constexpr bool is_primitive(Op op) {
  return op < Op::Copy;
}
constexpr bool is_elementwise(Op op) {
  return op < Op::Data;
}

}  // namespace lazyfire::detail
