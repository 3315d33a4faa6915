// Places each instruction of a stage in the outermost loop that can hold it.
#pragma once

#include "jit/ir/ir.h"

namespace lazyfire::detail::ir {

/// Drops dead code and fills in `blocks`, `parallel` and each instruction's `loop`. On entry,
/// `parallel` is the innermost loop over the stage's output.
void schedule(Stage& stage);

}  // namespace lazyfire::detail::ir
