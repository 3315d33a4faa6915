// How a stage uses vector lanes, which fixes the order of its folds.
#pragma once

#include <algorithm>

#include "backend/cpu/target.h"
#include "jit/ir/ir.h"

namespace lazyfire::detail::cpu_backend {

/// How many lanes a stage's vector loops have.
int choose_width(const ir::Stage& stage, const Target& target);

/// Whether a scatter only assigns runs of neighbours, as `x[rows] = y` does. Their lanes cannot
/// collide.
bool scatters_runs(const ir::Stage& stage);

inline bool is_innermost(const ir::Block& block) {
  return std::ranges::all_of(block.items, [](auto item) { return item.block == ir::none; });
}

/// How many values a lane adds in sequence before it carries their sum into an accurate one.
/// NumPy's pairwise sum also adds runs of 16. A second stage has so few values that it needs none.
inline int run_length_of(int stage) {
  return stage == 0 ? 16 : 1;
}

}  // namespace lazyfire::detail::cpu_backend
