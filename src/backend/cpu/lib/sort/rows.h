// Sorting, selecting and searching in one row. `Key` is int32 or int64.
#pragma once

#include <cstdint>
#include <span>

#include "lazyfire/dtype.h"

namespace lazyfire::detail::cpu_backend {

using Ranks = std::span<const std::int64_t>;

/// With `threaded`, a long row may use the whole pool.
template <class Key>
void sort_row(std::span<Key> keys, bool threaded);
template <class Key>
void argsort_row(std::span<const Key> keys, std::int64_t* order, bool threaded);

/// `first` is the rank of `keys[0]`.
template <class Key>
void partition_row(std::span<Key> keys, Ranks ranks, std::int64_t first = 0);
template <class Key>
void argpartition_row(std::span<const Key> keys, std::int64_t* order, Ranks ranks, bool threaded);

// As the routines Search and Nonzero.
void search_sorted(DType dtype, const void* sorted, std::int64_t length, const void* needles,
                   std::int64_t count, bool is_left, std::int64_t* positions);
void compact_mask(const std::uint8_t* mask, std::int64_t length, std::int64_t* positions,
                  std::int64_t count);

}  // namespace lazyfire::detail::cpu_backend
