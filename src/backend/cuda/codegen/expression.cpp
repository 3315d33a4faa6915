#include "backend/cuda/codegen/expression.h"

#include <bit>
#include <cmath>

#include "backend/cuda/codegen/exact_maths.h"
#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

std::uint64_t sign_bit_of(DType dtype) {
  return std::uint64_t{1} << (8 * itemsize(dtype) - 1);
}

/// The unsigned type in which arithmetic on `dtype` wraps instead of overflowing.
std::string_view wrapping_type(DType dtype) {
  return itemsize(dtype) == 8 ? "u64" : "u32";
}

std::string_view infix_symbol(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Subtract: return "-";
    case Op::Multiply: return "*";
    case Op::Divide:
    case Op::RawDivide: return "/";
    case Op::RawRemainder: return "%";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Equal: return "==";
    case Op::NotEqual: return "!=";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    default: return {};
  }
}

// The GPU's conversions drop the sign of a NaN, so both directions put it back.
std::string widen_half(Source& source, const std::string& value) {
  const std::string function = source.define("f32_from_f16", R"(__device__ f32 $(f16 x) {
  f32 y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return __uint_as_float(__float_as_uint(y) | (u32)(x >> 15) << 31);
})");
  return fmt::format("{}({})", function, value);
}

/// Goes straight from float64, since rounding twice could differ.
std::string round_to_half(Source& source, DType from, const std::string& value) {
  const std::string_view type = from == float64 ? "f64" : "f32";
  const std::string function = source.define(
      fmt::format("f16_from_{}", type),
      fmt::format(R"(__device__ f16 $({0} x) {{
  f16 y;
  asm("cvt.rn.f16.{0} %0, %1;" : "=h"(y) : "{1}"(x));
  return (f16)(y | ({2} < 0 ? 0x8000 : 0));
}})",
                  type, from == float64 ? 'd' : 'f',
                  from == float64 ? "__double_as_longlong(x)" : "(i32)__float_as_uint(x)"));
  return fmt::format("{}(({}){})", function, type, value);
}

std::string cast(Source& source, DType to, DType from, const std::string& value) {
  if (to == from) return value;
  if (from == float16) return cast(source, to, float32, widen_half(source, value));
  if (to == float16) return round_to_half(source, from, value);
  if (to == bool_) return fmt::format("({} != 0)", value);
  if (is_real_float(from) && is_integer(to)) {
    // The intrinsics saturate, where a plain cast that is out of range would be undefined.
    const std::string_view through = to == uint64                  ? "ull"
                                     : to == int64 || to == uint32 ? "ll"
                                                                   : "int";
    return fmt::format("({})__{}2{}_rz({})", type_name(to), from == float32 ? "float" : "double",
                       through, value);
  }
  return fmt::format("({}){}", type_name(to), value);
}

std::string extremum(Source& source, Op op, DType dtype, const Operands& x) {
  const char order = op == Op::Minimum ? '<' : '>';
  const std::string function = source.define(
      fmt::format("{}_{}", info(op).name, type_name(dtype)),
      fmt::format("__device__ {0} $({0} a, {0} b) {{\n  return a {1} b{2} ? a : b;\n}}",
                  type_name(dtype), order, is_real_float(dtype) ? " || a != a" : ""));
  return fmt::format("{}({}, {})", function, x[0], x[1]);
}

std::string integer_power(Source& source, DType dtype, const Operands& x) {
  const std::string_view type = wrapping_type(dtype);
  const std::string function = source.define(
      fmt::format("pow_{}", type), fmt::format(R"(__device__ {0} $({0} base, {0} exponent) {{
  {0} result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {{
    if (exponent & 1) result *= base;
  }}
  return result;
}})",
                                               type));
  return fmt::format("({}){}({}, {})", type_name(dtype), function, x[0], x[1]);
}

std::string integer_operation(Source& source, Op op, DType dtype, const Operands& x) {
  const std::string_view type = type_name(dtype);
  const std::string_view wide = wrapping_type(dtype);
  const int last_bit = itemsize(dtype) == 8 ? 63 : 31;
  switch (op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
      return fmt::format("({0})(({1}){2} {3} ({1}){4})", type, wide, x[0], infix_symbol(op), x[1]);
    case Op::Fma:
      return fmt::format("({0})(({1}){2} * ({1}){3} + ({1}){4})", type, wide, x[0], x[1], x[2]);
    case Op::Negative: return fmt::format("({})(0 - ({}){})", type, wide, x[0]);
    case Op::Abs:
      if (!is_signed_integer(dtype)) return x[0];
      return fmt::format("({0})({2} < 0 ? 0 - ({1}){2} : ({1}){2})", type, wide, x[0]);
    case Op::RawShiftLeft:
      return fmt::format("({})(({}){} << ({} & {}))", type, wide, x[0], x[1], last_bit);
    case Op::RawShiftRight: return fmt::format("({})({} >> ({} & {}))", type, x[0], x[1], last_bit);
    case Op::Pow: return integer_power(source, dtype, x);
    case Op::RawDivide:
    case Op::RawRemainder:
    case Op::And:
    case Op::Or:
    case Op::Xor: return fmt::format("({})({} {} {})", type, x[0], infix_symbol(op), x[1]);
    default: fail<Error>("internal error: CUDA has no {} on {}", info(op).name, dtype);
  }
}

/// On the bits, because the GPU's own negation and magnitude leave a NaN's sign unspecified.
std::string change_sign(Op op, DType dtype, const std::string& value) {
  const DType word = unsigned_of_size(itemsize(dtype));
  const std::uint64_t mask = op == Op::Negative ? sign_bit_of(dtype) : sign_bit_of(dtype) - 1;
  return bitcast(dtype, word,
                 fmt::format("({} {} {})", bitcast(word, dtype, value),
                             op == Op::Negative ? '^' : '&', literal(word, mask)));
}

std::string float_operation(Source& source, Op op, DType dtype, const Operands& x) {
  if (op == Op::Negative || op == Op::Abs) return change_sign(op, dtype, x[0]);
  if (const std::string_view symbol = infix_symbol(op); !symbol.empty()) {
    return fmt::format("{} {} {}", x[0], symbol, x[1]);
  }
  std::string call = fmt::format("{}({}", maths_function(source, op, dtype), x[0]);
  for (int i = 1; i < info(op).arity; ++i) call += ", " + x[i];
  return call + ")";
}

/// Nine and seventeen digits identify a float32 and a float64; NaN and infinity go by their bits.
std::string float_literal(DType dtype, std::uint64_t bits) {
  const double value = dtype == float32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                        : std::bit_cast<double>(bits);
  if (!std::isfinite(value) || (value == 0 && std::signbit(value))) {
    const DType word = unsigned_of_size(itemsize(dtype));
    return bitcast(dtype, word, literal(word, bits));
  }
  std::string digits = fmt::format("{:.{}g}", value, dtype == float32 ? 9 : 17);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (dtype == float32) digits += 'f';
  return value < 0 ? "(" + digits + ")" : digits;
}

}  // namespace

DType unsigned_of_size(int bytes) {
  return static_cast<DType>(static_cast<int>(uint8) +
                            std::countr_zero(static_cast<unsigned>(bytes)));
}

std::string literal(DType dtype, std::uint64_t bits) {
  if (itemsize(dtype) < 8) bits &= 2 * sign_bit_of(dtype) - 1;
  if (dtype == bool_) return bits != 0 ? "true" : "false";
  if (dtype == float32 || dtype == float64) return float_literal(dtype, bits);
  if (bits < 100) return fmt::format("({}){}", type_name(dtype), bits);
  return fmt::format("({}){:#x}{}", type_name(dtype), bits, itemsize(dtype) == 8 ? "ull" : "u");
}

std::string bitcast(DType to, DType from, const std::string& value) {
  if (to == from) return value;
  if (to == float32) return fmt::format("__uint_as_float((u32){})", value);
  if (to == float64) return fmt::format("__longlong_as_double((i64){})", value);
  if (from == float32) return fmt::format("({})__float_as_uint({})", type_name(to), value);
  if (from == float64) return fmt::format("({})__double_as_longlong({})", type_name(to), value);
  return fmt::format("({}){}", type_name(to), value);
}

std::string operation(Source& source, Op op, DType result, DType input, const Operands& operands) {
  if (!is_primitive(op)) fail<Error>("internal error: {} reached the CUDA emitter", info(op).name);
  switch (op) {
    case Op::Cast: return cast(source, result, input, operands[0]);
    case Op::Bitcast: return bitcast(result, input, operands[0]);
    case Op::Where: return fmt::format("{} ? {} : {}", operands[0], operands[1], operands[2]);
    case Op::Step: return fmt::format("{} < {} ? {} : 0", operands[0], operands[1], operands[2]);
    case Op::Minimum:
    case Op::Maximum: return extremum(source, op, input, operands);
    case Op::Equal:
    case Op::NotEqual:
    case Op::Less:
    case Op::LessEqual: return fmt::format("{} {} {}", operands[0], infix_symbol(op), operands[1]);
    default:
      return is_real_float(input) ? float_operation(source, op, input, operands)
                                  : integer_operation(source, op, input, operands);
  }
}

}  // namespace lazyfire::detail::cuda_backend
