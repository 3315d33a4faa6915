// Rewrites a stage into the primitives that backends lower.
#pragma once

#include "jit/ir/ir.h"

namespace lazyfire::detail::ir {

/// Replaces complex values by pairs of reals, float16 arithmetic by rounded float32, and composite
/// or partial operations by guarded primitives with NumPy's results. It changes only `code` and
/// `accesses`, and runs before `schedule`, which drops dead code and sets `loop` on everything but
/// Reduce and Scan. Stores keep their order.
void expand(Stage& stage);

}  // namespace lazyfire::detail::ir
