// Sets of axes, in which bit `i` stands for axis `i`.
#pragma once

#include <cstdint>
#include <string_view>

#include "lazyfire/reduction.h"

namespace lazyfire::detail {

/// The axes in the order given, with negative ones wrapped. Throws AxisError for one that is out of
/// range and ValueError for a repeated one.
Dims resolve_axes(const Axes& axes, std::string_view operation, int rank);

/// The same as a set.
std::uint64_t axis_set(const Axes& axes, std::string_view operation, int rank);

inline bool has_axis(std::uint64_t axes, int axis) {
  return ((axes >> static_cast<unsigned>(axis)) & 1U) != 0;
}

/// How many elements go into each result of a reduction.
inline std::int64_t folded_count(const Dims& shape, std::uint64_t axes) {
  std::int64_t count = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(axes, axis)) count *= shape[axis];
  }
  return count;
}

/// What is left of `shape`; `keepdims` leaves each folded axis with length one.
inline Dims folded_shape(const Dims& shape, std::uint64_t axes, bool keepdims) {
  Dims result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!has_axis(axes, axis)) {
      result.push_back(shape[axis]);
    } else if (keepdims) {
      result.push_back(1);
    }
  }
  return result;
}

}  // namespace lazyfire::detail
