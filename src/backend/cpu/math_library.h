// How the CPU gets each transcendental function. Compiled code and the interpreter both follow
// this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "backend/cpu/target.h"
#include "jit/ir/expand/formulas.h"

namespace lazyfire::detail::cpu_backend {

/// Our own formula, if there is one. Beyond its `limit`, and without one, SLEEF gives the result.
std::optional<ir::Formula> own_formula(Op op, DType dtype, const Target& target);

/// SLEEF's function for one of the target's vectors.
std::string sleef_symbol(Op op, DType dtype, const Target& target);

/// SLEEF gives up near the ends of some ranges. This is (first operand, result) ->
/// whether to ask `full_range` instead.
std::optional<ir::Formula> doubt_about_sleef(Op op, DType dtype);
double full_range(std::int64_t op, double a, double b);
inline constexpr std::string_view full_range_symbol = "lazyfire_full_range";

/// The address of one of those symbols, or null.
void* find_math_function(const std::string& symbol);

}  // namespace lazyfire::detail::cpu_backend
