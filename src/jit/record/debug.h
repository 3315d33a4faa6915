// The `debug` option: every operation runs at once and is checked.
#pragma once

#include "core/graph.h"

namespace lazyfire::detail::jit {

/// Checks a Gather's or a scatter's offsets, evaluates the node, and notes a warning if it makes a
/// NaN or an infinity from finite operands. Needs the graph lock.
void evaluate_and_check(Node& node);

/// Issues the warning that this thread has noted, if any. Call it without the graph lock.
void report_debug_findings();

}  // namespace lazyfire::detail::jit
