#include "ops/common/offsets.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/fail.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "jit/record/sharing.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/runtime.h"

namespace lazyfire::detail {
namespace {

// Up to this many elements, reading them takes less time than launching a reduction.
constexpr std::int64_t host_scan_limit = 256;

std::uint64_t every_axis(const Array& x) {
  return (std::uint64_t{1} << x.ndim()) - 1;
}

/// The quotient and the remainder of non-negative int64 values below `limit`.
std::pair<Array, Array> divide_positions(Array positions, std::int64_t divisor,
                                         std::int64_t limit) {
  Array quotient;
  if (limit <= INT32_MAX) {
    // Vector units cannot divide integers, but in this range float64 gives the same answer.
    Array ratio = astype(astype(positions, int32), float64) / Scalar(static_cast<double>(divisor));
    quotient = astype(astype(std::move(ratio), int32), int64);
  } else {
    quotient = jit::elementwise(Op::RawDivide, int64, Array(positions), Scalar(divisor));
  }
  Array rest = std::move(positions) - scaled(quotient, divisor);
  return {std::move(quotient), std::move(rest)};
}

}  // namespace

void fail_out_of_bounds(std::int64_t index, int axis, std::int64_t extent) {
  fail<OutOfBounds>("index {} is out of bounds for axis {} with size {}", index, axis, extent);
}

Bounds index_range(const Array& indices) {
  if (indices.size() == 1) return {indices.item<std::int64_t>(), indices.item<std::int64_t>()};
  return jit::remember(indices, jit::Fact::IndexRange, [&]() -> Bounds {
    if (indices.size() <= host_scan_limit) {
      const std::vector<std::int64_t> values = indices.to_vector<std::int64_t>();
      const auto [low, high] = std::minmax_element(values.begin(), values.end());
      return {*low, *high};
    }
    // As in NumPy, uint64 indices wrap into negative ones.
    const DType type = indices.dtype() == uint64 ? int64 : indices.dtype();
    const Array low = jit::reduce(Op::Minimum, astype(indices, type, false), every_axis(indices));
    const Array high = jit::reduce(Op::Maximum, astype(indices, type, false), every_axis(indices));
    eval(low, high);
    return {low.item<std::int64_t>(), high.item<std::int64_t>()};
  });
}

std::int64_t true_count(const Array& mask) {
  if (mask.size() <= 1) return mask.size() == 0 ? 0 : mask.item<std::int64_t>();
  const auto count = [&]() -> Bounds {
    if (mask.size() <= host_scan_limit) {
      std::array<bool, host_scan_limit> flags{};
      mask.copy_to(flags.data(), bool_);
      // Through bytes, since a view of other data as bool may hold any value.
      const auto* bytes = reinterpret_cast<const unsigned char*>(flags.data());
      return {host_scan_limit - std::count(bytes, bytes + host_scan_limit, 0)};
    }
    Array ones = astype(mask, mask.size() <= INT32_MAX ? int32 : int64);
    const Array total = jit::reduce(Op::Add, std::move(ones), every_axis(mask));
    return {total.item<std::int64_t>()};
  };
  return jit::remember(mask, jit::Fact::TrueCount, count).low;
}

Array checked_positions(Array indices, int axis, std::int64_t extent, IndexMode mode) {
  if (indices.size() == 0) return astype(std::move(indices), int64, false);
  if (mode == IndexMode::Clip && extent > 0) {
    return minimum(maximum(astype(std::move(indices), int64, false), 0), extent - 1);
  }
  indices = jit::frozen(std::move(indices));
  const Bounds range = index_range(indices);
  Array positions = astype(std::move(indices), int64, false);
  if (range.low < -extent || range.high >= extent) {
    if (mode == IndexMode::Wrap && extent > 0) return std::move(positions) % extent;
    fail_out_of_bounds(range.high >= extent ? range.high : range.low, axis, extent);
  }
  if (range.low >= 0) return positions;
  return where(positions < 0, positions + extent, positions);
}

Array scaled(Array positions, std::int64_t stride) {
  if (stride == 1) return positions;
  return jit::elementwise(Op::Multiply, int64, std::move(positions), Scalar(stride));
}

std::vector<Array> coordinates_of(Array positions, const Dims& shape) {
  if (shape.empty()) return {};
  std::vector<Array> coordinates(static_cast<std::size_t>(shape.size()));
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    auto [quotient, rest] = divide_positions(
        std::move(positions), std::max<std::int64_t>(shape[axis], 1), shape.product());
    coordinates[static_cast<std::size_t>(axis)] = std::move(rest);
    positions = std::move(quotient);
  }
  coordinates.front() = std::move(positions);
  return coordinates;
}

Array flat_offsets(Array positions, const Layout& layout) {
  const Layout simple = collapsed(layout);
  if (simple.rank() == 0) return positions;
  std::vector<Array> coordinates = coordinates_of(std::move(positions), simple.shape);
  Array offsets = scaled(std::move(coordinates.front()), simple.strides[0]);
  for (int axis = 1; axis < simple.rank(); ++axis) {
    Array& coordinate = coordinates[static_cast<std::size_t>(axis)];
    offsets = std::move(offsets) + scaled(std::move(coordinate), simple.strides[axis]);
  }
  return offsets;
}

}  // namespace lazyfire::detail
