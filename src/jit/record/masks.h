// Recognising several uses of one mask. Needs the graph lock.
#pragma once

#include "core/graph.h"

namespace lazyfire::detail::jit {

/// A search of this very view that has not run yet, or null.
NodeRef pending_positions(const Node& mask, const Layout& layout);

/// If the scatter is `x[mask] = f(y[mask], ...)` with an elementwise `f`, and the mask selects
/// enough for it to pay, the flat value `where(mask, f(y, ...), x)`; otherwise null.
NodeRef as_select(const Node& scatter);

}  // namespace lazyfire::detail::jit
