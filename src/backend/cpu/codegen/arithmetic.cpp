#include "backend/cpu/codegen/arithmetic.h"

#include <algorithm>

#include "backend/cpu/codegen/vector_math.h"

namespace lazyfire::detail::cpu_backend {
namespace {

Value zero_like(const Value& a) {
  return {"zeroinitializer", a.type};
}

Value cast(Writer& out, const Value& a, DType to) {
  const DType from = a.type.dtype;
  if (from == to) return a;
  if (to == bool_) return out.compare(is_inexact(from) ? "fcmp une" : "icmp ne", a, zero_like(a));
  const bool widens = from == bool_ || itemsize(to) > itemsize(from);
  if (is_inexact(from) && is_inexact(to)) return out.convert(widens ? "fpext" : "fptrunc", a, to);
  if (is_inexact(to)) return out.convert(is_signed_integer(from) ? "sitofp" : "uitofp", a, to);
  if (is_inexact(from)) {
    // Out of range is poison, which must not spread.
    const Value converted = out.convert(is_signed_integer(to) ? "fptosi" : "fptoui", a, to);
    return out.value(converted.type, "freeze {}", converted.typed());
  }
  if (widens) return out.convert(is_signed_integer(from) ? "sext" : "zext", a, to);
  if (itemsize(to) == itemsize(from)) return {a.name, {to, a.type.lanes}};
  return out.convert("trunc", a, to);
}

Value intrinsic(Writer& out, std::string_view name, const std::vector<Value>& operands) {
  const Type type = operands[0].type;
  return out.call(fmt::format("llvm.{}.{}", name, type.suffix()), type, operands);
}

// The first select is one instruction on x86, and already passes on a NaN in `b`.
Value float_extreme(Writer& out, std::string_view comparison, const Value& a, const Value& b) {
  const Value ordered = out.select(out.compare(comparison, a, b), a, b);
  return out.select(out.compare("fcmp uno", a, a), a, ordered);
}

Value shift(Writer& out, std::string_view opcode, const Value& a, const Value& count) {
  const Value limit = out.constant(count.type, 8 * itemsize(count.type.dtype) - 1);
  return out.binary(opcode, a, out.binary("and", count, limit));
}

// Squares and multiplies until every lane's exponent is used up.
Value integer_power(Writer& out, const Value& base, const Value& exponent) {
  const Value one = out.constant(base.type, 1);
  const Variable result = out.variable(one);
  const Variable square = out.variable(base);
  const Variable rest = out.variable(exponent);
  const auto has_bits_left = [&] {
    const Value left = out.compare("icmp ne", out.load(rest), zero_like(base));
    if (left.type.lanes == 1) return left;
    return out.call("llvm.vector.reduce.or." + left.type.suffix(), {bool_}, {left});
  };
  out.loop_while(has_bits_left, [&] {
    const Value bits = out.load(rest);
    const Value factor = out.load(square);
    const Value chosen = out.select(out.convert("trunc", bits, bool_), factor, one);
    out.store(result, out.binary("mul", out.load(result), chosen));
    out.store(square, out.binary("mul", factor, factor));
    out.store(rest, out.binary("lshr", bits, one));
  });
  return out.load(result);
}

}  // namespace

Value compute(Writer& out, Op op, DType result, std::vector<Value> operands) {
  int lanes = 1;
  for (const Value& operand : operands) lanes = std::max(lanes, operand.type.lanes);
  for (Value& operand : operands) operand = out.splat(operand, lanes);
  const Value& a = operands.front();
  const Value& b = operands.back();
  const bool is_float = is_inexact(a.type.dtype);
  const auto by_kind = [&](const char* floats, const char* with_sign, const char* without) {
    if (is_float) return floats;
    return is_signed_integer(a.type.dtype) ? with_sign : without;
  };
  switch (op) {
    case Op::Cast: return cast(out, a, result);
    case Op::Bitcast: return out.convert("bitcast", a, result);
    case Op::Where: return out.select(a, operands[1], b);
    case Op::Step: return out.select(out.compare("icmp slt", a, operands[1]), b, Writer::index(0));
    case Op::Add: return out.binary(is_float ? "fadd" : "add", a, b);
    case Op::Subtract: return out.binary(is_float ? "fsub" : "sub", a, b);
    case Op::Multiply: return out.binary(is_float ? "fmul" : "mul", a, b);
    case Op::Divide:
    case Op::RawDivide: return out.binary(by_kind("fdiv", "sdiv", "udiv"), a, b);
    case Op::Fmod:
    case Op::RawRemainder: return out.binary(by_kind("frem", "srem", "urem"), a, b);
    case Op::Fma: return intrinsic(out, "fma", operands);
    case Op::Negative:
      return is_float ? out.value(a.type, "fneg {}", a.typed())
                      : out.binary("sub", zero_like(a), a);
    case Op::Abs:
      if (is_float) return intrinsic(out, "fabs", operands);
      return is_signed_integer(result) ? intrinsic(out, "abs", {a, {"false", {bool_}}}) : a;
    case Op::Minimum:
      if (is_float) return float_extreme(out, "fcmp olt", a, b);
      return intrinsic(out, by_kind("", "smin", "umin"), operands);
    case Op::Maximum:
      if (is_float) return float_extreme(out, "fcmp ogt", a, b);
      return intrinsic(out, by_kind("", "smax", "umax"), operands);
    case Op::RawShiftLeft: return shift(out, "shl", a, b);
    case Op::RawShiftRight: return shift(out, by_kind("", "ashr", "lshr"), a, b);
    case Op::And: return out.binary("and", a, b);
    case Op::Or: return out.binary("or", a, b);
    case Op::Xor: return out.binary("xor", a, b);
    case Op::Equal: return out.compare(is_float ? "fcmp oeq" : "icmp eq", a, b);
    case Op::NotEqual: return out.compare(is_float ? "fcmp une" : "icmp ne", a, b);
    case Op::Less: return out.compare(by_kind("fcmp olt", "icmp slt", "icmp ult"), a, b);
    case Op::LessEqual: return out.compare(by_kind("fcmp ole", "icmp sle", "icmp ule"), a, b);
    case Op::Sqrt:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Rint:
    case Op::CopySign: return intrinsic(out, info(op).name, operands);
    case Op::Pow:
      if (!is_float) return integer_power(out, a, b);
      [[fallthrough]];
    default: return call_vector_math(out, op, operands);
  }
}

std::vector<Value> compute(Writer& out, const ir::Formula& formula,
                           const std::vector<Value>& arguments) {
  return formula.apply(arguments, [&](const ir::Instruction& step, std::vector<Value> operands) {
    if (step.op != Op::Constant) return compute(out, step.op, step.dtype, std::move(operands));
    return out.constant({step.dtype, arguments[0].type.lanes}, step.immediate);
  });
}

}  // namespace lazyfire::detail::cpu_backend
