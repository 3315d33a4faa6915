// The primitive operations in LLVM IR.
#pragma once

#include <vector>

#include "backend/cpu/codegen/writer.h"
#include "jit/ir/expand/formulas.h"

namespace lazyfire::detail::cpu_backend {

/// Scalar operands are splat if any other is a vector.
Value compute(Writer& out, Op op, DType result, std::vector<Value> operands);

std::vector<Value> compute(Writer& out, const ir::Formula& formula,
                           const std::vector<Value>& arguments);

}  // namespace lazyfire::detail::cpu_backend
