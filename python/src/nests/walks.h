// What a `for` iterates over: a sequence, or `enumerate`, `zip` and `reversed` of sequences. Its
// operands are those functions and their arguments, in prefix order.
#pragma once

#include <span>

#include "nests/tree.h"

namespace lazyfire::python {

/// The number of items, or -1 unless a nest could take them by position.
std::int64_t sequence_length(PyObject* sequence);
std::int64_t walk_length(const loops::Syntax& iterable, std::span<PyObject* const> operands);

/// The iterable, without its first `position` items. Unless that is zero, a nest has taken those.
Object walk_from(const loops::Syntax& iterable, std::span<PyObject* const> operands,
                 std::int64_t position);

}  // namespace lazyfire::python
