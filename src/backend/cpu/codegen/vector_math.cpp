#include "backend/cpu/codegen/vector_math.h"

#include <dlfcn.h>

#include <cmath>
#include <optional>

#include "backend/cpu/codegen/arithmetic.h"
#include "core/fail.h"
#include "jit/ir/expand/formulas.h"
#include "lazyfire/scalar.h"

// Declared here because sleef.h is enormous.
extern "C" double Sleef_exp_u10(double);

namespace lazyfire::detail::cpu_backend {
namespace {

// float64 is held to 1 ULP and float32 to 4, which lets some of it use SLEEF's 3.5 ULP forms.
std::string_view accuracy(Op op, DType dtype) {
  switch (op) {
    case Op::Hypot: return "u05";
    case Op::Log:
    case Op::Sin:
    case Op::Cos:
    case Op::Tan:
    case Op::Asin:
    case Op::Acos:
    case Op::Atan:
    case Op::Atan2:
    case Op::Tanh: return dtype == float32 ? "u35" : "u10";
    default: return "u10";
  }
}

// The prefixed forms promise that a lane's result does not depend on its neighbours.
std::string symbol_for(Op op, Type type, const Target& target) {
  const std::string name =
      fmt::format("{}{}{}_{}{}", info(op).name, type.dtype == float32 ? 'f' : 'd', type.lanes,
                  accuracy(op, type.dtype), target.isa);
  if (&target != &host_target()) return "Sleef_" + name;
  for (const char* prefix : {"Sleef_finz_", "Sleef_cinz_", "Sleef_"}) {
    if (find_vector_math(prefix + name) != nullptr) return prefix + name;
  }
  fail<DeviceError>("the installed SLEEF has no function Sleef_{}", name);
}

Value call_sleef(Writer& out, Op op, const std::vector<Value>& operands) {
  const Type type = operands[0].type;
  const Type native{type.dtype, out.target().vector_bytes / itemsize(type.dtype)};
  const std::string symbol = symbol_for(op, native, out.target());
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

// SLEEF gives up near the ends of the range, and these rare lanes go to the C library one by one.
constexpr std::string_view full_range_symbol = "lazyfire_full_range";

double full_range(std::int64_t op, double a, double b) {
  const long double wide = a;  // in double, sinh and cosh can be 2 ULP off just below overflow
  switch (static_cast<Op>(op)) {
    case Op::Exp: return std::exp(a);
    case Op::Sinh: return static_cast<double>(std::sinh(wide));
    case Op::Cosh: return static_cast<double>(std::cosh(wide));
    case Op::Asinh: return std::asinh(a);
    case Op::Acosh: return std::acosh(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Pow: return std::pow(a, b);
    default: return std::fmod(a, b);
  }
}

// The lanes whose result may be wrong, if the function has any.
std::optional<Value> beyond_range(Writer& out, Op op, const std::vector<Value>& operands,
                                  const Value& result) {
  const bool single = result.type.dtype == float32;
  const auto number = [&](double value) { return float_constant(out, result.type.dtype, value); };
  const auto magnitude = [&](const Value& x) { return compute(out, Op::Abs, x.type.dtype, {x}); };
  const auto overflows_below = [&](double limit) {
    const Value infinite = out.compare("fcmp oeq", magnitude(result), number(INFINITY));
    return out.binary("and", infinite,
                      out.compare("fcmp olt", magnitude(operands[0]), number(limit)));
  };
  if (single && (op == Op::Exp || op == Op::Pow)) return std::nullopt;
  switch (op) {
    case Op::Exp:
    case Op::Sinh:
    case Op::Cosh: return overflows_below(single ? 90 : 711);
    case Op::Asinh:
    case Op::Acosh:
    case Op::Log1p:
    case Op::Pow: return overflows_below(INFINITY);
    case Op::Fmod: {
      const Value largest_quotient = number(single ? 0x1p120 : 0x1p990);
      const Value reach = out.binary("fmul", magnitude(operands[1]), largest_quotient);
      return out.compare("fcmp ogt", magnitude(operands[0]), reach);
    }
    default: return std::nullopt;
  }
}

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

void* find_vector_math(const std::string& symbol) {
  if (symbol == full_range_symbol) return reinterpret_cast<void*>(&full_range);
  if (!symbol.starts_with("Sleef_")) return nullptr;
  // Ask the copy that we are linked with, whatever other copies the process holds.
  static void* const library = [] {
    Dl_info found{};
    dladdr(reinterpret_cast<void*>(&Sleef_exp_u10), &found);
    return dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  return dlsym(library, symbol.c_str());
}

Value call_vector_math(Writer& out, Op op, const std::vector<Value>& operands) {
  if (const auto formula = ir::transcendental_formula(op, operands[0].type.dtype);
      formula && out.target().has_fma) {
    return write_formula(out, op, *formula, operands[0]);
  }
  const Value result = call_sleef(out, op, operands);
  const std::optional<Value> doubtful = beyond_range(out, op, operands, result);
  return doubtful ? redo_lanes(out, op, operands, result, *doubtful) : result;
}

}  // namespace lazyfire::detail::cpu_backend
