// Small steps that creation, views, manipulation and indexing have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/order.h"
#include "jit/record/primitives.h"
#include "lazyfire/indexing.h"

namespace lazyfire::detail {

/// The positions that a slice picks from an axis.
struct Steps {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;
};

[[noreturn]] void fail_zero_step();

/// Clips `range` to an axis, as Python does. Throws ValueError for a zero step.
inline Steps resolve(Slice range, std::int64_t extent) {
  if (range.step == 0) fail_zero_step();
  const bool backwards = range.step < 0;
  const std::int64_t lowest = backwards ? -1 : 0;
  const auto clipped = [&](std::int64_t position) {
    if (position >= 0) return position < extent ? position : extent + lowest;
    return position >= -extent ? position + extent : lowest;
  };
  const std::int64_t first = clipped(range.start);
  const std::int64_t distance = clipped(range.stop) - first;
  if (backwards ? distance >= 0 : distance <= 0) return {};
  if (range.step == 1) return {first, distance, 1};
  const std::int64_t count = ((backwards ? distance + 1 : distance - 1) / range.step) + 1;
  // The step of a single position may be large enough to overflow a stride.
  return {first, count, count == 1 ? 1 : range.step};
}

/// A view of these positions along one axis, which the caller has checked.
Array narrowed(Array x, int axis, Steps steps);

/// A view with `before` new axes of length one in front, and `after` behind.
Array framed(Array x, int before, int after);

/// A view with at least `rank` axes; the new ones come first.
Array with_rank(Array x, int rank);

/// A view stretched to `shape` that stays writeable, and so must not reach the user.
Array stretched_to(std::string_view operation, Array x, const Dims& shape);

/// The elements in C order along one axis; unlike `ravel`, a view whenever strides allow.
Array flattened(Array x);

/// A new result with its axes in this order in memory (core/order.h): itself if they are already.
Array in_order(Array x, const Dims& order);
Array in_c_order(Array x);

/// NumPy's optional `axis`: wraps and checks it, or flattens `x` if there is none.
int axis_or_flatten(std::string_view operation, Array& x, std::optional<std::int64_t> axis);

/// The flattened `values`, of which there must be some, repeated or cut to `count` elements.
Array cycled(Array values, std::int64_t count);

/// `x`, unless it is a plain number, which gets its default type.
Array typed(Array x);

/// `values` converted as by assignment to an array of type `dtype`.
Array assignable(Array values, DType dtype);

/// 0, 1, ... as int32 if that holds `limit`: it compares and converts faster than int64.
Array counter(std::int64_t count, std::int64_t limit, Device device);

/// For each element of a matrix, how many diagonals above diagonal `k` it is. Only signs are exact.
Array diagonal_distance(std::int64_t rows, std::int64_t columns, std::int64_t k, Device device);

/// `a * b` and `a + b` for extents; they throw ValueError if the result overflows.
std::int64_t checked_product(std::int64_t a, std::int64_t b);
std::int64_t checked_sum(std::int64_t a, std::int64_t b);

inline Array zero_of(DType dtype) {
  return Scalar(0).cast(dtype);
}

}  // namespace lazyfire::detail
