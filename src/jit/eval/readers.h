// Keeping pending results from seeing a write that came after them.
#pragma once

#include "jit/eval/evaluator.h"

namespace lazyfire::detail::jit {

/// Lists what has to be evaluated for nothing pending to read `value` any more.
void list_readers(Node& value, Agenda& agenda);

/// Lists what must be evaluated before `write` may happen: the nearest wanted value above each
/// reader of the elements that it overwrites. Its own operands are left to the planner.
/// Returns false if a reader is running now, whose inner nodes must be left alone until it is done.
bool list_endangered_readers(Node& write, Agenda& agenda);

}  // namespace lazyfire::detail::jit
