// From a mask to the positions that it selects.
#pragma once

#include <cstdint>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// The flat C-order int64 positions at which the bool array `mask` is true. The caller knows that
/// there are `count` of them.
Array true_positions(Array mask, std::int64_t count);

}  // namespace lazyfire::detail
