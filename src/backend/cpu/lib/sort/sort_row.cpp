// Sorting and selection of integer keys.
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "backend/cpu/lib/sort/network.h"
#include "backend/cpu/lib/sort/rows.h"
#include "backend/cpu/thread_pool.h"
#include "core/embedding.h"

namespace lazyfire::detail::cpu_backend {
namespace {

/// Up to here a scalar network beats vqsort, which takes over a microsecond for the shortest row.
constexpr std::size_t longest_scalar_network = 64;

/// Below this, sorting is faster than selecting.
constexpr std::size_t shortest_selection = 48;

/// The least that is worth giving to another thread.
constexpr std::size_t shortest_piece = 1 << 13;

template <class Key>
void serial_sort(std::span<Key> keys) {
  if (keys.size() <= longest_scalar_network) {
    network_sort(keys);
    return;
  }
  if (const KeySort theirs = host_sorts[sizeof(Key) / 8]) {
    theirs(keys.data(), std::ssize(keys), nullptr);
    return;
  }
  thread_local const hwy::Sorter sorter;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
}

/// Moves the keys below `pivot` to the front, and counts them.
template <class Key>
std::size_t split_below(std::span<Key> keys, Key pivot) {
  // Lomuto's scheme with an unconditional swap has no branch to mispredict.
  std::size_t below = 0;
  for (Key& slot : keys) {
    const Key key = slot;
    slot = keys[below];
    keys[below] = key;
    below += static_cast<std::size_t>(key < pivot);
  }
  return below;
}

/// A key with about `fraction` of the others below it, judging by a sample.
template <class Key>
Key estimate_quantile(std::span<Key> keys, double fraction) {
  std::array<Key, 1024> room;
  const std::span<Key> sample(room.data(),
                              std::clamp<std::size_t>(keys.size() / 64, 9, room.size()));
  const std::size_t stride = keys.size() / sample.size();
  for (std::size_t i = 0; i < sample.size(); ++i) {
    // A varying offset, so that periodic data cannot hide.
    sample[i] = keys[i * stride + (((i * 0x9e3779b9U & 0xffffU) * stride) >> 16)];
  }
  serial_sort(sample);
  const auto last = static_cast<double>(sample.size() - 1);
  return sample[static_cast<std::size_t>(std::clamp(fraction * (last + 1), 0.0, last))];
}

/// Splits the row into one piece for each thread, level by level, then sorts the pieces.
template <class Key>
void threaded_sort(std::span<Key> keys, std::size_t threads) {
  struct Piece {
    std::span<Key> keys;
    std::size_t threads = 0;
  };
  std::vector<Piece> pieces{{keys, threads}};
  for (std::size_t reach = 1; reach < threads; reach *= 2) {
    std::vector<Piece> halves(2 * pieces.size());
    parallel_for(std::ssize(pieces), [&](std::int64_t task) {
      const auto i = static_cast<std::size_t>(task);
      const Piece whole = pieces[i];
      halves[2 * i] = whole;
      if (whole.threads < 2 || whole.keys.size() < shortest_piece) return;
      const std::size_t lower = whole.threads / 2;
      const double fraction = static_cast<double>(lower) / static_cast<double>(whole.threads);
      const std::size_t cut = split_below(whole.keys, estimate_quantile(whole.keys, fraction));
      halves[2 * i] = {whole.keys.first(cut), lower};
      halves[2 * i + 1] = {whole.keys.subspan(cut), whole.threads - lower};
    });
    std::erase_if(halves, [](const Piece& piece) { return piece.keys.empty(); });
    pieces = std::move(halves);
  }
  parallel_for(std::ssize(pieces), [&](std::int64_t task) {
    serial_sort(pieces[static_cast<std::size_t>(task)].keys);
  });
}

/// Where to cut next. Aiming just past the middle rank leaves it at the end of the smaller side, so
/// that the following cut removes nearly everything (as in Floyd and Rivest's selection).
double cut_fraction(std::size_t length, Ranks ranks, std::int64_t first) {
  const double fraction =
      static_cast<double>(ranks[(ranks.size() - 1) / 2] - first) / static_cast<double>(length);
  const double margin = length > 1 << 15 ? 0.03 : 0.1;
  return fraction < 0.5 ? fraction + margin : fraction - margin;
}

template <class Key>
void select_ranks(std::span<Key> keys, Ranks ranks, std::int64_t first, int cuts_left) {
  while (!ranks.empty()) {
    if (keys.size() < shortest_selection || cuts_left-- == 0) {
      serial_sort(keys);
      return;
    }
    if (ranks.size() == 1 && ranks[0] == first + std::ssize(keys) - 1) {
      std::iter_swap(std::max_element(keys.begin(), keys.end()), keys.end() - 1);
      return;
    }
    const Key pivot = estimate_quantile(keys, cut_fraction(keys.size(), ranks, first));
    std::size_t cut = split_below(keys, pivot);
    const bool is_minimum = cut == 0;
    if (is_minimum) {
      // Then split off the keys equal to it, which need no more work.
      if (pivot == std::numeric_limits<Key>::max()) return;
      cut = split_below<Key>(keys, pivot + 1);
    }
    const std::int64_t boundary = first + static_cast<std::int64_t>(cut);
    const auto upper = std::lower_bound(ranks.begin(), ranks.end(), boundary);
    if (!is_minimum) select_ranks(keys.first(cut), {ranks.begin(), upper}, first, cuts_left);
    keys = keys.subspan(cut);
    ranks = {upper, ranks.end()};
    first = boundary;
  }
}

}  // namespace

template <class Key>
void sort_row(std::span<Key> keys, bool threaded) {
  if (keys.size() > longest_scalar_network && std::is_sorted(keys.begin(), keys.end())) return;
  if (threaded && keys.size() >= 2 * shortest_piece) {
    threaded_sort(keys, std::min<std::size_t>(thread_count(), keys.size() / shortest_piece));
  } else {
    serial_sort(keys);
  }
}

template <class Key>
void partition_row(std::span<Key> keys, Ranks ranks, std::int64_t first) {
  select_ranks(keys, ranks, first, 2 * static_cast<int>(std::bit_width(keys.size())));
}

template void sort_row(std::span<std::int32_t>, bool);
template void sort_row(std::span<std::int64_t>, bool);
template void partition_row(std::span<std::int32_t>, Ranks, std::int64_t);
template void partition_row(std::span<std::int64_t>, Ranks, std::int64_t);

}  // namespace lazyfire::detail::cpu_backend
