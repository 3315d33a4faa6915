// The order in which a floating-point sum or product folds its elements. It follows from the node
// alone, never from what is fused with it, so that evaluating an operand early changes no bit.
#pragma once

#include <cstdint>
#include <optional>

#include "jit/ir/compiler.h"
#include "jit/plan/draft.h"

namespace lazyfire::detail::jit {

/// Gives the draft the `lanes_outside` and the `chunk` that its order-sensitive folds need. If they
/// cannot all have their way in one kernel, names a member to evaluate first instead.
std::optional<Demand> order_folds(const Outline& outline, Draft& draft, const Compiler& compiler);

}  // namespace lazyfire::detail::jit
