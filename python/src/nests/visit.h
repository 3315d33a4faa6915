// One execution of a loop, which Python and native code take turns at.
//
// A rewritten loop iterates over pairs, as `_loops/rewrite.py` shows:
//
//   (0, iterable)      Python runs the original body for these items.
//   (statement, dict)  Python runs the rest of one iteration from this statement. The dict has the
//                      item, the visits of inner loops and the calls that are under way or done.
//   (-1, None)         A `while` has ended.
#pragma once

#include <span>

#include "nests/site.h"

namespace lazyfire::python {

/// If it `is_stepwise`, every iteration is of the second kind.
Object begin_visit(Site& site, std::span<PyObject* const> operands, bool is_stepwise);

/// A stepwise visit that gives `first`, unless that is null, and then goes on from `position`.
Object resume_visit(Site& site, std::vector<Object> operands, std::int64_t position, Object first);

}  // namespace lazyfire::python
