// The choices of code that depend on a stage's sizes.
#pragma once

#include "jit/ir/compiler.h"

namespace lazyfire::detail::cpu_backend {

std::uint32_t choose_tuning(const ir::Stage& stage, const Workload& workload);

/// The results will have left the caches before they are read, so stores may as well bypass them.
/// There is no fold, and all stores have one real type, one alignment and neighbouring elements.
bool streams_results(const ir::Stage& stage);

/// Some load has elements so far apart that they are better read in transposed tiles.
bool reads_columns(const ir::Stage& stage);

}  // namespace lazyfire::detail::cpu_backend
