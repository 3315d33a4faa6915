// Elementwise operations on single numbers that the interpreter cannot run, such as `exp(2.0)`.
#pragma once

#include <span>

#include "core/op.h"
#include "lazyfire/array.h"

namespace lazyfire::detail::jit {

/// Runs the same kernel as a 0-d array would, so that the bits agree, but without a graph once the
/// kernel is known. The operands are constants.
Scalar compute_number(Op op, DType dtype, std::span<Array* const> operands);

}  // namespace lazyfire::detail::jit
