// The pass from which separable linear filters are made.
#pragma once

#include <vector>

#include "lazyfire/array.h"

namespace lazyfire::detail::image {

/// The weighted sum, in float64, of each run of neighbours along an axis that has its border.
Array correlate_line(Array padded, int axis, const std::vector<double>& weights);

}  // namespace lazyfire::detail::image
