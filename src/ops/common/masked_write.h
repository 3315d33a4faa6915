// The write behind `x[mask] = number`, `putmask`, and `where=` in `copyto` and the ufuncs.
#pragma once

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// Stores `values`, of the target's dtype, where `mask` is true. Both broadcast to the target. What
/// other threads or processes write to the other elements meanwhile is kept.
void write_where(const Array& target, Array mask, Array values);

}  // namespace lazyfire::detail
