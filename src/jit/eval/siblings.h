// Results that had better be computed beside the one that was asked for.
#pragma once

#include <vector>

#include "jit/plan/region.h"

namespace lazyfire::detail::jit {

/// Held results outside a region that are like its one root, and that need costly work which the
/// region does without storing it. Each is offered only once.
std::vector<Node*> sibling_results(const Region& region, std::size_t most);

}  // namespace lazyfire::detail::jit
