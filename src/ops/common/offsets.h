// From index arrays and masks to the element offsets that gathers and scatters take.
#pragma once

#include <cstdint>
#include <vector>

#include "core/layout.h"
#include "lazyfire/indexing.h"

namespace lazyfire::detail {

[[noreturn]] void fail_out_of_bounds(std::int64_t index, int axis, std::int64_t extent);

/// Wraps a negative index; throws IndexError if it is out of range.
inline std::int64_t checked_position(std::int64_t index, int axis, std::int64_t extent) {
  if (index < -extent || index >= extent) fail_out_of_bounds(index, axis, extent);
  return index < 0 ? index + extent : index;
}

/// The lowest and the highest of some integers, as int64. Evaluates, unless the answer is known.
Bounds index_range(const Array& indices);

/// How many elements of a boolean array are true. Evaluates, unless the answer is known.
std::int64_t true_count(const Array& mask);

/// Integer `indices` as int64 positions from 0 to `extent - 1`; throws IndexError if there are
/// none.
Array checked_positions(Array indices, int axis, std::int64_t extent,
                        IndexMode mode = IndexMode::Raise);

/// `positions * stride`, for int64 positions.
Array scaled(Array positions, std::int64_t stride);

/// The int64 coordinates of valid flat C-order positions in `shape`.
std::vector<Array> coordinates_of(Array positions, const Dims& shape);

/// How far the elements at valid flat C-order positions are from the first element of `layout`.
Array flat_offsets(Array positions, const Layout& layout);

}  // namespace lazyfire::detail
