// Reading an array between its samples, as a sum of gathers that fuses with its coordinates.
#pragma once

#include <string_view>
#include <vector>

#include "lazyfire/ndimage.h"

namespace lazyfire::detail::image {

/// Where to read along one axis of the input. It broadcasts to the shape of the result.
struct Coordinate {
  Array position;
  bool is_exact = false;  ///< they are indices in range, and the axis is not interpolated
};

/// Throws unless the order and the rank of `x` are possible.
void check_spline(std::string_view name, const Array& x, const ndimage::SplineOptions& options);

Array resample(std::string_view name, Array x, std::vector<Coordinate> coordinates,
               const Dims& shape, const ndimage::SplineOptions& options);

}  // namespace lazyfire::detail::image
