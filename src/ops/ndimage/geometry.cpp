// The coordinates of geometric transformations.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"
#include "ops/ndimage/borders.h"
#include "ops/ndimage/spline.h"

namespace lazyfire::ndimage {
namespace {

using namespace detail;
using namespace detail::image;

/// The result's indices along one axis.
Array positions_along(const Dims& shape, int axis, Device device) {
  return laid_along(as(counter(shape[axis], shape[axis], device), float64), axis, shape.size());
}

/// The cosine and the sine, which are exact for whole quarter turns.
std::pair<double, double> turn_by(double degrees) {
  const double within = std::fmod(degrees, 360);
  const double quarters = std::round(within / 90);
  const double rest = (within - 90 * quarters) * (std::numbers::pi / 180);
  std::pair turn(std::cos(rest), std::sin(rest));
  for (int i = 0; i < (static_cast<int>(quarters) + 4) % 4; ++i) turn = {-turn.second, turn.first};
  return turn;
}

std::int64_t checked_extent(std::string_view name, double extent) {
  if (!(extent >= 0 && extent < 0x1p62))
    fail<ValueError>("{}: an axis cannot be {} long", name, extent);
  return static_cast<std::int64_t>(extent);
}

}  // namespace

Array map_coordinates(Array x, Array coordinates, const SplineOptions& options) {
  constexpr std::string_view name = "map_coordinates";
  check_spline(name, x, options);
  if (is_complex(coordinates.dtype())) fail<TypeError>("{}: coordinates cannot be complex", name);
  if (coordinates.ndim() < 2 || coordinates.shape()[0] != x.ndim()) {
    fail<Error>("{}: the coordinates for {} axes cannot have the shape {}", name, x.ndim(),
                coordinates.shape());
  }
  const Dims shape(coordinates.shape().begin() + 1, coordinates.shape().end());
  std::vector<Coordinate> each;
  for (Array& position : unstack(std::exchange(coordinates, {})))
    each.push_back({std::move(position)});
  return resample(name, std::move(x), std::move(each), shape, options);
}

Array affine_transform(Array x, Array matrix, const PerAxis<double>& offset,
                       const std::optional<Dims>& shape, const SplineOptions& options) {
  constexpr std::string_view name = "affine_transform";
  check_spline(name, x, options);
  const Dims result = shape.value_or(x.shape());
  check_shape(result, float64);
  const int rank = x.ndim();
  const std::int64_t rows = matrix.ndim() > 0 ? matrix.shape()[0] : 0;
  const std::int64_t pitch = matrix.ndim() == 2 ? matrix.shape()[1] : 0;
  const bool has_offsets = pitch == rank + 1 && (rows == rank || rows == rank + 1);
  const std::int64_t columns = has_offsets || matrix.ndim() == 1 ? rank : pitch;
  if (matrix.ndim() > 2 || (rows != rank && !has_offsets) || columns != result.size() ||
      columns == 0) {
    fail<Error>("{}: a matrix of shape {} does not map {} axes to {}", name, matrix.shape(),
                result.size(), rank);
  }
  const std::vector<double> m = as(std::move(matrix), float64).to_vector<double>();
  for (int column = 0; rows > rank && column <= rank; ++column) {
    if (const double entry = m[rank * pitch + column]; entry != (column == rank ? 1 : 0)) {
      fail<ValueError>("{}: the last row of a homogeneous matrix has {} in column {}", name, entry,
                       column);
    }
  }
  const auto offsets =
      for_each_axis(name, "offset", has_offsets ? PerAxis<double>(0) : offset, rank);
  std::vector<Coordinate> each;
  for (int axis = 0; axis < rank; ++axis) {
    if (pitch == 0) {
      each.push_back(
          {(positions_along(result, axis, x.device()) + offsets[axis] / m[axis]) * m[axis]});
      continue;
    }
    Array position = has_offsets ? m[axis * pitch + rank] : offsets[axis];
    for (int column = 0; column < columns; ++column) {
      position = std::move(position) +
                 positions_along(result, column, x.device()) * m[axis * pitch + column];
    }
    each.push_back({std::move(position)});
  }
  return resample(name, std::move(x), std::move(each), result, options);
}

Array rotate(Array x, double degrees, const Dims& axes, bool reshape,
             const SplineOptions& options) {
  constexpr std::string_view name = "rotate";
  if (x.ndim() < 2 || axes.size() != 2) {
    fail<ValueError>("{}: the axes {} are no plane of an array of shape {}", name, axes, x.shape());
  }
  const auto [first, second] = std::minmax(
      {normalize_axis(name, axes[0], x.ndim()), normalize_axis(name, axes[1], x.ndim())});
  if (first == second || !std::isfinite(degrees)) {
    fail<ValueError>("{}: cannot turn by {} degrees in the plane {}", name, degrees, axes);
  }
  check_spline(name, x, options);
  const auto [cosine, sine] = turn_by(degrees);
  const auto height = static_cast<double>(x.shape()[first]);
  const auto width = static_cast<double>(x.shape()[second]);
  Dims shape = x.shape();
  if (reshape) {
    shape[first] = checked_extent(name, std::abs(cosine) * height + std::abs(sine) * width + 0.5);
    shape[second] = checked_extent(name, std::abs(sine) * height + std::abs(cosine) * width + 0.5);
  }
  const double middle_row = static_cast<double>(shape[first] - 1) / 2;
  const double middle_column = static_cast<double>(shape[second] - 1) / 2;
  std::vector<Coordinate> each;
  each.reserve(x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis)
    each.push_back({positions_along(shape, axis, x.device()), true});
  // Rounded as the BLAS under SciPy rounds, since the middle often falls on a tie between samples.
  const auto turned = [&, rows = first, columns = second](double extent, double down,
                                                          double across) {
    const double offset = (extent - 1) / 2 - std::fma(down, middle_row, across * middle_column);
    return Coordinate{offset + positions_along(shape, rows, x.device()) * down +
                      positions_along(shape, columns, x.device()) * across};
  };
  each[first] = turned(height, cosine, sine);
  each[second] = turned(width, -sine, cosine);
  return resample(name, std::move(x), std::move(each), shape, options);
}

Array zoom(Array x, const PerAxis<double>& factor, const SplineOptions& options, bool grid_mode) {
  constexpr std::string_view name = "zoom";
  check_spline(name, x, options);
  const std::vector<double> factors = for_each_axis(name, "zoom", factor, x.ndim());
  if (options.prefilter && std::ranges::count(factors, 1.0) == x.ndim()) {
    const DType dtype = options.dtype.value_or(x.dtype());
    return jit::copy(as(std::move(x), dtype));
  }
  Dims shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    shape.push_back(
        checked_extent(name, std::rint(static_cast<double>(x.shape()[axis]) * factors[axis])));
  }
  check_shape(shape, float64);
  const int ends = grid_mode ? 0 : 1;
  std::vector<Coordinate> each;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const double step = shape[axis] == ends ? 1
                                            : static_cast<double>(x.shape()[axis] - ends) /
                                                  static_cast<double>(shape[axis] - ends);
    Array i = positions_along(shape, axis, x.device());
    each.push_back({grid_mode ? (std::move(i) + 0.5) * step - 0.5 : std::move(i) * step});
  }
  return resample(name, std::move(x), std::move(each), shape, options);
}

Array shift(Array x, const PerAxis<double>& distance, const SplineOptions& options) {
  check_spline("shift", x, options);
  const Dims shape = x.shape();
  const std::vector<double> distances = for_each_axis("shift", "shift", distance, x.ndim());
  std::vector<Coordinate> each;
  each.reserve(x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis) {
    each.push_back({positions_along(shape, axis, x.device()) - distances[axis]});
  }
  return resample("shift", std::move(x), std::move(each), shape, options);
}

}  // namespace lazyfire::ndimage
