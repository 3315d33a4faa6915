// Products of complex numbers along an axis, in sequence. Any other order could overflow before it
// meets a zero, and kernels fold only real products.
#pragma once

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// Along the first axis of a non-empty array: every partial product, or only the last.
Array multiply_in_sequence(Array x, bool keeps_partial_products);

}  // namespace lazyfire::detail
