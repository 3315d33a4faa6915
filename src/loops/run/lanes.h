// A value of the loop IR in all iterations at once.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/op.h"
#include "lazyfire/array.h"

namespace lazyfire::detail::loops {

inline constexpr int most_axes = 4;
using Position = std::array<std::int64_t, most_axes>;

/// A 64-bit integer is `offset + sum(steps * position) + rest`, so that an address can become a
/// view, and most checks can be decided. Any other value is just `rest`.
struct Lanes {
  Lanes() = default;
  Lanes(Array values);

  std::optional<Scalar> constant() const;
  bool is(bool truth) const;

  DType dtype = int64;
  std::uint64_t offset = 0;
  Position steps = {};
  std::optional<Array> rest;
};

/// The iterations of the loops that are open, with an axis for each.
struct Grid {
  Dims shape = Dims::filled(most_axes, 1);
  Device device;

  /// A lazy array that broadcasts to the grid, or a constant.
  Array array(const Lanes& x) const;
  Scalar at(const Lanes& x, const Position& position) const;

  Lanes compute(Op op, DType result, const std::vector<Lanes>& operands) const;

  /// May be true where the result is merely close to overflowing.
  Lanes overflows(Op op, const Lanes& a, const Lanes& b) const;

  /// The last position at which a bool is true.
  std::optional<Position> last(const Lanes& mask) const;
};

}  // namespace lazyfire::detail::loops
