// The routines behind the host's Sorter, each for one row. `Key` is int32 or int64.
#pragma once

#include <cstdint>
#include <span>

#include "core/sorter.h"

namespace lazyfire::detail::cpu_backend {

/// With `threaded`, a long row may use the whole pool.
template <class Key>
void sort_row(std::span<Key> keys, bool threaded);
template <class Key>
void argsort_row(std::span<const Key> keys, std::int64_t* order, bool threaded);

/// `first` is the rank of `keys[0]`.
template <class Key>
void partition_row(std::span<Key> keys, Sorter::Ranks ranks, std::int64_t first = 0);
template <class Key>
void argpartition_row(std::span<const Key> keys, std::int64_t* order, Sorter::Ranks ranks,
                      bool threaded);

// As Sorter's `search` and `true_positions`.
void search_sorted(DType dtype, const void* sorted, std::int64_t length, const void* needles,
                   std::int64_t count, Sorter::Side side, std::int64_t* positions);
void compact_mask(const std::uint8_t* mask, std::int64_t length, std::int64_t* positions,
                  std::int64_t count);

}  // namespace lazyfire::detail::cpu_backend
