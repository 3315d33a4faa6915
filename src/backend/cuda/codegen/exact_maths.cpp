#include "backend/cuda/codegen/exact_maths.h"

namespace lazyfire::detail::cuda_backend {
namespace {

// In the definitions, {T} is the type and {f} the suffix of its functions and literals.

/// Whole powers by squaring, while no product rounds. Most bases leave at the first one. The
/// rounding error of a product below {small} could underflow, and so pass for none.
constexpr std::string_view exact_power = R"(__device__ {T} $({T} x, {T} y) {{
  if (y == rint{f}(y) && fabs{f}(y) < 2048) {{
    {T} result = 1, base = x;
    for (i32 n = (i32)fabs{f}(y);; base *= base) {{
      if (n & 1) {{
        if (fma{f}(result, base, -(result * base)) != 0) break;
        result *= base;
      }}
      n >>= 1;
      if (n == 0 && fabs{f}(result) > {small}) return y < 0 ? 1 / result : result;
      if (n == 0 || fma{f}(base, base, -(base * base)) != 0) break;
    }}
  }}
  return pow{f}(x, y);
}})";

constexpr std::string_view exact_binary_logarithm = R"(__device__ {T} $({T} x) {{
  const {T} result = log2{f}(x), whole = rint{f}(result);
  return exp2{f}(whole) == x ? whole : result;
}})";

/// The type holds the powers of ten up to {decades}.
constexpr std::string_view exact_decimal_logarithm = R"(__device__ {T} $({T} x) {{
  const {T} result = log10{f}(x), whole = rint{f}(result);
  if (!(fabs{f}(result - whole) < 1e-5{f} && fabs{f}(whole) <= {decades})) return result;
  {T} power = 1;
  for (i32 n = (i32)fabs{f}(whole); n > 0; --n) power *= 10;
  return (whole < 0 ? 1 / power : power) == x ? whole : result;
}})";

constexpr std::string_view exact_cube_root = R"(__device__ {T} $({T} x) {{
  const {T} result = cbrt{f}(x), whole = rint{f}(result);
  return whole * whole * whole == x ? whole : result;
}})";

/// A negligible side is left out, since CUDA's result overflows beside the largest number.
constexpr std::string_view exact_hypotenuse = R"(__device__ {T} $({T} x, {T} y) {{
  const {T} a = fabs{f}(x), b = fabs{f}(y);
  if (a < b * {negligible}) return b;
  if (b < a * {negligible}) return a;
  const {T} result = hypot{f}(a, b), whole = rint{f}(result);
  return whole >= 1 && fma{f}(whole, whole, -(a * a)) == b * b ? whole : result;
}})";

std::string_view wrapper_of(Op op) {
  switch (op) {
    case Op::Pow: return exact_power;
    case Op::Log2: return exact_binary_logarithm;
    case Op::Log10: return exact_decimal_logarithm;
    case Op::Cbrt: return exact_cube_root;
    case Op::Hypot: return exact_hypotenuse;
    default: return {};
  }
}

}  // namespace

std::string maths_function(Source& source, Op op, DType dtype) {
  const bool single = dtype == float32;
  // The op table names functions as the C library does.
  std::string name = fmt::format("{}{}", info(op).name, single ? "f" : "");
  const std::string_view wrapper = wrapper_of(op);
  if (wrapper.empty()) return name;
  return source.define(
      "exact_" + name,
      fmt::format(fmt::runtime(wrapper), fmt::arg("T", type_name(dtype)),
                  fmt::arg("f", single ? "f" : ""), fmt::arg("small", single ? "1e-22f" : "1e-270"),
                  fmt::arg("decades", single ? 10 : 22),
                  fmt::arg("negligible", single ? "1e-4f" : "1e-9")));
}

}  // namespace lazyfire::detail::cuda_backend
