#include "backend/cpu/codegen/vector_math.h"

#include <dlfcn.h>

#include "core/fail.h"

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

}  // namespace

void* find_vector_math(const std::string& symbol) {
  // Ask the copy that we are linked with, whatever other copies the process holds.
  static void* const library = [] {
    Dl_info found{};
    dladdr(reinterpret_cast<void*>(&Sleef_exp_u10), &found);
    return dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  return dlsym(library, symbol.c_str());
}

Value call_vector_math(Writer& out, Op op, const std::vector<Value>& operands) {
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

}  // namespace lazyfire::detail::cpu_backend
