// Small steps along one axis, shared by the numerical functions.
#pragma once

#include <cstdint>
#include <string_view>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// The view `start:stop` of `axis`. Negative bounds count from the end, as in a slice.
Array between(const Array& x, int axis, std::int64_t start, std::int64_t stop = INT64_MAX);

/// The vector `values` with `rank` axes, so that it broadcasts along `axis`.
Array laid_along(Array values, int axis, int rank);

/// `x[..., positions[..., i]]`, unchecked. The other axes of the two broadcast together, so a
/// vector `x` gives the shape of `positions`.
Array pick(Array x, Array positions);

/// `x` as rows: the other axes in their order, then one that runs over all of `axes`.
Array axes_last(Array x, std::uint64_t axes);

/// A scalar if `x` is 0-d, as NumPy's functions return it.
Array scalar_if_0d(Array x);

/// `x` as an array on the device of `companion`, for a routine that takes both. Only a scalar
/// moves; anything else that is elsewhere throws ValueError.
Array beside(std::string_view operation, Array x, const Array& companion);

/// `abs(x) ** 2`, without a root.
Array squared_magnitude(Array x);

/// `dtype` itself if it is inexact, else the default floating-point type, as for a mean.
DType inexact_type(DType dtype);

/// `x` converted, or itself at no cost.
Array as(Array x, DType dtype);

}  // namespace lazyfire::detail
