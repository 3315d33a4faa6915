#include "backend/cpu/math_library.h"

#include <dlfcn.h>

#include <cmath>

#include "core/fail.h"
#include "jit/ir/builder.h"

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

}  // namespace

std::optional<ir::Formula> own_formula(Op op, DType dtype, const Target& target) {
  return target.has_fma ? ir::transcendental_formula(op, dtype) : std::nullopt;
}

// The prefixed forms promise that a lane's result does not depend on its neighbours.
std::string sleef_symbol(Op op, DType dtype, const Target& target) {
  const std::string name =
      fmt::format("{}{}{}_{}{}", info(op).name, dtype == float32 ? 'f' : 'd',
                  target.vector_bytes / itemsize(dtype), accuracy(op, dtype), target.isa);
  if (&target != &host_target()) return "Sleef_" + name;
  for (const char* prefix : {"Sleef_finz_", "Sleef_cinz_", "Sleef_"}) {
    if (find_math_function(prefix + name) != nullptr) return prefix + name;
  }
  fail<DeviceError>("the installed SLEEF has no function Sleef_{}", name);
}

std::optional<ir::Formula> doubt_about_sleef(Op op, DType dtype) {
  const bool single = dtype == float32;
  if (single && (op == Op::Exp || op == Op::Pow)) return std::nullopt;
  ir::expansion::Code code;
  const auto a = code.argument(dtype);
  const auto result = code.argument(dtype);
  const auto overflows_below = [&](double limit) {
    return code.formula({is_inf(result) & (abs(a) < limit)});
  };
  switch (op) {
    case Op::Exp:
    case Op::Sinh:
    case Op::Cosh: return overflows_below(single ? 90 : 711);
    case Op::Asinh:
    case Op::Acosh:
    case Op::Log1p:
    case Op::Pow: return overflows_below(INFINITY);
    default: return std::nullopt;
  }
}

double full_range(std::int64_t op, double a, double b) {
  const long double wide = a;  // in double, sinh and cosh can be 2 ULP off just below overflow
  switch (static_cast<Op>(op)) {
    case Op::Exp: return std::exp(a);
    case Op::Sinh: return static_cast<double>(std::sinh(wide));
    case Op::Cosh: return static_cast<double>(std::cosh(wide));
    case Op::Asinh: return std::asinh(a);
    case Op::Acosh: return std::acosh(a);
    case Op::Log1p: return std::log1p(a);
    default: return std::pow(a, b);
  }
}

void* find_math_function(const std::string& symbol) {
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

}  // namespace lazyfire::detail::cpu_backend
