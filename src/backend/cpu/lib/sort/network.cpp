#include "backend/cpu/lib/sort/network.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "backend/cpu/wide_vectors.h"

namespace lazyfire::detail::cpu_backend {

struct Comparator {
  std::uint8_t low;
  std::uint8_t high;
};

namespace {

constexpr std::size_t tile_rows = 8;

/// Batcher's odd-even merge network, without the comparators that reach beyond `length`.
const std::vector<Comparator>& sorting_network(std::size_t length) {
  thread_local std::array<std::vector<Comparator>, longest_network + 1> networks;
  std::vector<Comparator>& network = networks[length];
  if (!network.empty()) return network;
  for (std::size_t run = 1; run < length; run *= 2) {
    for (std::size_t gap = run; gap > 0; gap /= 2) {
      for (std::size_t low = gap % run; low + gap < length; ++low) {
        const bool leads_pair = (low - gap % run) / gap % 2 == 0;
        const bool within_merge = low / (2 * run) == (low + gap) / (2 * run);
        if (leads_pair && within_merge) {
          network.push_back({static_cast<std::uint8_t>(low), static_cast<std::uint8_t>(low + gap)});
        }
      }
    }
  }
  return network;
}

/// Sorts `tile_rows` rows. Transposed, each comparator is a few vector instructions for them all.
template <class Key>
[[gnu::always_inline]] inline void sort_tile(Key* rows, std::size_t length,
                                             std::span<const Comparator> network) {
  using Lanes [[gnu::vector_size(32)]] = Key;
  constexpr std::size_t lanes = sizeof(Lanes) / sizeof(Key);
  Lanes tile[longest_network][tile_rows / lanes];
  for (std::size_t i = 0; i < length; ++i) {
#pragma GCC unroll 8
    for (std::size_t row = 0; row < tile_rows; ++row) {
      tile[i][row / lanes][row % lanes] = rows[row * length + i];
    }
  }
  for (const Comparator pair : network) {
#pragma GCC unroll 2
    for (std::size_t part = 0; part < tile_rows / lanes; ++part) {
      const Lanes a = tile[pair.low][part];
      const Lanes b = tile[pair.high][part];
      tile[pair.low][part] = b < a ? b : a;
      tile[pair.high][part] = b < a ? a : b;
    }
  }
  for (std::size_t i = 0; i < length; ++i) {
#pragma GCC unroll 8
    for (std::size_t row = 0; row < tile_rows; ++row) {
      rows[row * length + i] = tile[i][row / lanes][row % lanes];
    }
  }
}

}  // namespace

template <class Key>
void network_sort(std::span<Key> keys) {
  for (const Comparator pair : sorting_network(keys.size())) {
    const Key a = keys[pair.low];
    const Key b = keys[pair.high];
    keys[pair.low] = std::min(a, b);
    keys[pair.high] = std::max(a, b);
  }
}

template <class Key>
void network_sort_rows(std::span<Key> keys, std::size_t length) {
  const std::span<const Comparator> network = sorting_network(length);
  for (; keys.size() >= tile_rows * length; keys = keys.subspan(tile_rows * length)) {
    with_wide_vectors([&] { sort_tile(keys.data(), length, network); });
  }
  for (; !keys.empty(); keys = keys.subspan(length)) network_sort(keys.first(length));
}

template void network_sort(std::span<std::int32_t>);
template void network_sort(std::span<std::int64_t>);
template void network_sort_rows(std::span<std::int32_t>, std::size_t);
template void network_sort_rows(std::span<std::int64_t>, std::size_t);

}  // namespace lazyfire::detail::cpu_backend
