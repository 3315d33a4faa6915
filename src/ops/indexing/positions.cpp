// The functions that make index arrays.
#include <utility>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/offsets.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

Array integer_coordinates(std::string_view operation, Array values) {
  if (is_inexact(values.dtype())) {
    fail<TypeError>("{}: only integer indices are permitted, not {}", operation, values.dtype());
  }
  return values.dtype() == bool_ ? astype(std::move(values), int64) : std::move(values);
}

/// `values` as int64; throws ValueError unless they are from 0 to `extent - 1`.
Array within_extent(std::string_view operation, Array values, std::int64_t extent) {
  if (values.size() > 0) {
    if (const Bounds range = index_range(values); range.low < 0 || range.high >= extent) {
      fail<ValueError>("{}: index {} is out of bounds for size {}", operation,
                       range.low < 0 ? range.low : range.high, extent);
    }
  }
  return astype(std::move(values), int64, false);
}

}  // namespace

Array flatnonzero(Array x) {
  Array mask = with_rank(astype(std::move(x), bool_, false), 1);
  const std::int64_t count = true_count(mask);
  if (count == 0) return jit::uninitialized({0}, int64, mask.device());
  return jit::true_positions(std::move(mask), count);
}

std::vector<Array> nonzero(Array x) {
  if (x.ndim() == 0) fail<ValueError>("nonzero: a 0-d array has no positions; use atleast_1d");
  const Dims shape = x.shape();
  return coordinates_of(flatnonzero(std::move(x)), shape);
}

Array argwhere(Array x) {
  if (x.ndim() > 0) return transpose(stack(nonzero(std::move(x))));
  return jit::uninitialized({x.item<bool>() ? 1 : 0, 0}, int64, x.device());
}

std::vector<Array> ix_(std::vector<Array> vectors) {
  const int rank = static_cast<int>(vectors.size());
  int axis = 0;
  for (Array& vector : vectors) {
    if (vector.ndim() != 1) {
      fail<ValueError>("ix_: a cross index must be a vector, not of shape {}", vector.shape());
    }
    if (vector.dtype() == bool_) vector = flatnonzero(std::move(vector));
    vector = framed(std::move(vector), axis, rank - 1 - axis);
    ++axis;
  }
  return vectors;
}

std::vector<Array> unravel_index(Array positions, const Dims& shape) {
  check_shape(shape, bool_);
  positions = integer_coordinates("unravel_index", std::move(positions));
  if (shape.empty() && positions.ndim() > 0) {
    fail<ValueError>("unravel_index: shape () takes one index, not {}", positions.shape());
  }
  positions = within_extent("unravel_index", std::move(positions), shape.product());
  // Adding nothing makes the only coordinate of a vector a new array, like any other.
  return coordinates_of(shape.size() == 1 ? std::move(positions) + 0 : std::move(positions), shape);
}

Array ravel_multi_index(std::vector<Array> coordinates, const Dims& shape,
                        const std::vector<IndexMode>& modes) {
  constexpr std::string_view operation = "ravel_multi_index";
  check_shape(shape, bool_);
  const auto rank = static_cast<std::size_t>(shape.size());
  if (coordinates.size() != rank || (modes.size() != 1 && modes.size() != rank)) {
    fail<ValueError>("{}: {} coordinates and {} modes do not match shape {}", operation,
                     coordinates.size(), modes.size(), shape);
  }
  Array positions = zero_of(int64);
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto i = static_cast<std::size_t>(axis);
    const IndexMode mode = modes[modes.size() == 1 ? 0 : i];
    Array values = integer_coordinates(operation, std::move(coordinates[i]));
    values = mode == IndexMode::Raise || shape[axis] == 0
                 ? within_extent(operation, std::move(values), shape[axis])
                 : checked_positions(std::move(values), axis, shape[axis], mode);
    positions = scaled(std::move(positions), shape[axis]) + std::move(values);
  }
  return positions;
}

}  // namespace lazyfire
