// Arithmetic on shapes and strides.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "lazyfire/dims.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail {

/// Throws ValueError for a negative extent, too many axes or a byte count that overflows.
void check_shape(const Dims& shape, DType dtype);

/// Wraps a negative axis; throws AxisError if it is out of range.
int normalize_axis(std::string_view operation, std::int64_t axis, int rank);

/// Gives `layout` this shape in C order, and leaves its offset alone.
[[gnu::always_inline]] inline void make_dense(Layout& layout, const Dims& shape) {
  layout.shape = shape;
  layout.strides = shape;
  std::int64_t* const strides = layout.strides.begin();
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const std::int64_t extent = std::exchange(strides[axis], stride);
    if (extent > 0) stride *= extent;
  }
}

/// C order, from offset zero.
inline Layout dense_layout(const Dims& shape) {
  Layout layout;
  make_dense(layout, shape);
  return layout;
}

/// Whether the elements follow each other in C order, from any offset.
inline bool is_dense(const Layout& layout) {
  const std::int64_t* const shape = layout.shape.begin();
  const std::int64_t* const strides = layout.strides.begin();
  std::int64_t expected = 1;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    if (strides[axis] != expected && shape[axis] != 1) return layout.size() == 0;
    expected *= shape[axis];
  }
  return true;
}

/// The shape to which both broadcast, if there is one.
std::optional<Dims> broadcast(const Dims& a, const Dims& b);

/// `layout` stretched to `shape`, if it broadcasts to it.
std::optional<Layout> stretched(const Layout& layout, const Dims& shape);

/// Axis `i` of the result is axis `order[i]` of `layout`.
Layout permuted(const Layout& layout, const Dims& order);

/// The axes from the largest stride to the smallest, ties in their given order.
Dims memory_order(const Layout& layout);

/// The same elements in the same order under another shape, if strides can express that.
std::optional<Layout> reshaped(const Layout& layout, const Dims& shape);

/// The same elements in the same order with the fewest axes.
Layout collapsed(const Layout& layout);

/// The elements, without those that broadcasting repeats.
std::int64_t distinct_elements(const Layout& layout);

/// True only if no two indices lead to the same element.
bool has_distinct_elements(const Layout& layout);

/// The lowest and the highest element that a non-empty layout touches.
struct Bounds {
  std::int64_t low = 0;
  std::int64_t high = 0;
};
Bounds bounds(const Layout& layout);

/// False only if the two provably share no element. Both count elements of one size.
bool may_overlap(const Layout& a, const Layout& b);

}  // namespace lazyfire::detail
