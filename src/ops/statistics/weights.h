// Weights that go with some axes of an array.
#pragma once

#include <string_view>

#include "lazyfire/reduction.h"

namespace lazyfire::detail {

/// `weights`, which has the shape of `x` or of its `axes`, shaped to broadcast against `x`.
Array aligned_weights(std::string_view operation, Array weights, const Array& x, const Axes& axes);

}  // namespace lazyfire::detail
