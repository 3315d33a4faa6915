// Determinants and inverses of many real 2 x 2 or 3 x 3 matrices, as fused kernels.
#pragma once

#include <optional>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// Each gives float64 results, or nothing where the closed form does not apply or cannot be trusted
/// with these values. An LU factorisation then has to decide.
std::optional<Array> tiny_det(const Array& a);
std::optional<Array> tiny_inv(const Array& a);

}  // namespace lazyfire::detail
