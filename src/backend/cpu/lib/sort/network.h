// Sorting networks, for short rows. `Key` is int32 or int64.
#pragma once

#include <cstddef>
#include <span>

namespace lazyfire::detail::cpu_backend {

inline constexpr std::size_t longest_network = 256;

template <class Key>
void network_sort(std::span<Key> keys);

/// Sorts consecutive rows of `length` keys, one row in each vector lane.
template <class Key>
void network_sort_rows(std::span<Key> keys, std::size_t length);

}  // namespace lazyfire::detail::cpu_backend
