// Sorting, searching and mask compaction: the routines that do not fit the kernel IR.
#pragma once

#include <cstdint>
#include <span>

#include "lazyfire/dtype.h"

namespace lazyfire::detail {

/// Every pointer is to dense device memory, and no size is zero.
///
/// Only signed integers are ever sorted, and only upwards. Generated kernels turn every other type
/// and order into such keys, with NaN last (see ops/sorting/keys.h).
class Sorter {
 public:
  /// `count` rows of `length` keys, one row after another.
  struct Rows {
    DType dtype = int64;  ///< int32 or int64
    std::int64_t count = 1;
    std::int64_t length = 0;
  };

  /// Ascending, distinct positions within a row, in host memory.
  using Ranks = std::span<const std::int64_t>;

  enum class Side : std::uint8_t { Left, Right };

  virtual ~Sorter() = default;

  /// Sorts each row in place.
  virtual void sort(const Rows& rows, void* keys) = 0;

  /// The positions within each row that would sort it, equal keys in their given order.
  /// It may overwrite `keys`.
  virtual void argsort(const Rows& rows, void* keys, std::int64_t* order) = 0;

  /// As the two above, but only `ranks` need get their sorted keys, with no greater key before them
  /// and no smaller one after. A device overrides these if it can do better than to sort.
  virtual void partition(const Rows& rows, void* keys, Ranks /*ranks*/) { sort(rows, keys); }
  virtual void argpartition(const Rows& rows, void* keys, std::int64_t* order, Ranks /*ranks*/) {
    argsort(rows, keys, order);
  }

  /// For each of `count` needles, how many of the `length` ascending elements of `sorted` are less
  /// than it (Left) or not greater (Right). Both have `dtype`: an integer type of 32 or 64 bits,
  /// float32 or float64. NaN equals NaN and is greater than any number.
  virtual void search(DType dtype, const void* sorted, std::int64_t length, const void* needles,
                      std::int64_t count, Side side, std::int64_t* positions) = 0;

  /// The ascending positions of the non-zero bytes among `length`. There is room for `count`, which
  /// is how many there are.
  virtual void true_positions(const std::uint8_t* mask, std::int64_t length,
                              std::int64_t* positions, std::int64_t count) = 0;
};

}  // namespace lazyfire::detail
