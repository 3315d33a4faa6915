// The commonest transcendental functions as straight-line code. A library call spills every vector
// register and stops neighbouring work from overlapping, so these are several times faster.
#pragma once

#include <optional>
#include <vector>

#include "jit/ir/ir.h"

namespace lazyfire::detail::cpu_backend {

struct Formula {
  /// Primitives and constants, Fma among them. The first is the argument and the last the result.
  std::vector<ir::Instruction> code;

  /// If set, the result means nothing for an argument of greater magnitude.
  std::optional<double> limit;
};

/// Within 1 ULP for float64 and 3 ULP for float32.
std::optional<Formula> formula_for(Op op, DType dtype);

}  // namespace lazyfire::detail::cpu_backend
