#include "backend/cpu/codegen/vector_math.h"

#include <optional>

#include "backend/cpu/codegen/arithmetic.h"
#include "backend/cpu/math_library.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::cpu_backend {
namespace {

Value call_sleef(Writer& out, Op op, const std::vector<Value>& operands) {
  const Type type = operands[0].type;
  const Type native{type.dtype, out.target().vector_bytes / itemsize(type.dtype)};
  const std::string symbol = sleef_symbol(op, type.dtype, out.target());
  std::vector<Value> parts;
  for (int first = 0; first < type.lanes; first += native.lanes) {
    std::vector<Value> arguments;
    for (const Value& operand : operands) {
      const auto pick = [&](int lane) { return (first + lane) % type.lanes; };
      const bool is_whole = type.lanes == 1 || type.lanes == native.lanes;
      arguments.push_back(is_whole ? out.splat(operand, native.lanes)
                                   : out.shuffle(operand, operand, native.lanes, pick));
    }
    parts.push_back(out.call(symbol, native, arguments));
  }
  if (type.lanes >= native.lanes) return out.join(std::move(parts));
  return out.shuffle(parts[0], parts[0], type.lanes, [](int lane) { return lane; });
}

Value float_constant(Writer& out, DType dtype, double value) {
  return out.constant({dtype}, words_of(Scalar(value).cast(dtype))[0]);
}

Value any_lane(Writer& out, const Value& mask) {
  if (mask.type.lanes == 1) return mask;
  return out.call("llvm.vector.reduce.or." + mask.type.suffix(), {bool_}, {mask});
}

Value write_formula(Writer& out, Op op, const ir::Formula& formula, const Value& x) {
  Value value = compute(out, formula, {x})[0];
  if (!formula.limit) return value;
  const Value beyond = out.compare("fcmp ogt", compute(out, Op::Abs, x.type.dtype, {x}),
                                   float_constant(out, x.type.dtype, *formula.limit));
  const Variable result = out.variable(value);
  out.when(any_lane(out, beyond),
           [&] { out.store(result, out.select(beyond, call_sleef(out, op, {x}), value)); });
  return out.load(result);
}

// These lanes are rare, and go to the C library one by one.
Value redo_lanes(Writer& out, Op op, const std::vector<Value>& operands, const Value& result,
                 const Value& doubtful) {
  const Type type = result.type;
  const Variable mended = out.variable(result);
  const auto redo = [&](const Value& lane) {
    std::vector<Value> arguments = {Writer::index(static_cast<std::int64_t>(op))};
    for (const Value& operand : {operands.front(), operands.back()}) {
      const Value element = out.extract(operand, lane);
      arguments.push_back(type.dtype == float64 ? element : out.convert("fpext", element, float64));
    }
    Value answer = out.call(full_range_symbol, {float64}, arguments);
    if (type.dtype == float32) answer = out.convert("fptrunc", answer, float32);
    const Value here =
        type.lanes == 1 ? doubtful
                        : out.compare("icmp eq", Writer::lane_numbers({int64, type.lanes}), lane);
    out.store(mended, out.select(here, answer, out.load(mended)));
  };
  out.when(any_lane(out, doubtful), [&] {
    const Variable next = out.variable(Writer::index(0));
    out.loop_while(
        [&] { return out.compare("icmp slt", out.load(next), Writer::index(type.lanes)); },
        [&] {
          const Value lane = out.load(next);
          out.when(out.extract(doubtful, lane), [&] { redo(lane); });
          out.store(next, out.binary("add", lane, Writer::index(1)));
        });
  });
  return out.load(mended);
}

}  // namespace

Value call_vector_math(Writer& out, Op op, const std::vector<Value>& operands) {
  const DType dtype = operands[0].type.dtype;
  if (const auto formula = own_formula(op, dtype, out.target())) {
    return write_formula(out, op, *formula, operands[0]);
  }
  Value result = call_sleef(out, op, operands);
  const std::optional<ir::Formula> doubt = doubt_about_sleef(op, dtype);
  if (!doubt) return result;
  const Value doubtful = compute(out, *doubt, {operands[0], result})[0];
  return redo_lanes(out, op, operands, result, doubtful);
}

}  // namespace lazyfire::detail::cpu_backend
