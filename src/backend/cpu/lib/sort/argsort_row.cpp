// A stable argsort at the speed of a plain sort.
//
// Each position is packed below as many leading bits of its key as fit in one word, and the words
// are sorted. Only the runs whose leading bits tie, rare in real data, are sorted again by the
// rest.
#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "backend/cpu/lib/sort/rows.h"
#include "backend/cpu/shares.h"

namespace lazyfire::detail::cpu_backend {
namespace {

using Words = std::span<std::int64_t>;

Shares shares_of_row(std::size_t length, bool threaded) {
  const auto count = static_cast<std::int64_t>(length);
  return {count, threaded ? std::int64_t{1} << 15 : count + 1};
}

/// How far `key` is above `low`, which may be more than a signed number holds.
std::uint64_t excess(std::int64_t key, std::int64_t low) {
  return static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(low);
}

struct KeyRange {
  std::int64_t low = INT64_MAX;
  std::int64_t high = INT64_MIN;

  void include(std::int64_t key) {
    low = std::min(low, key);
    high = std::max(high, key);
  }
  std::uint64_t width() const { return excess(high, low); }
};

template <class Key>
KeyRange range_of(std::span<const Key> keys) {
  KeyRange range;
  for (const Key key : keys) range.include(key);
  return range;
}

class Packing {
 public:
  Packing(KeyRange range, std::size_t row_length)
      : low_(range.low),
        position_bits_(static_cast<int>(std::bit_width(row_length))),
        dropped_bits_(
            std::max(0, static_cast<int>(std::bit_width(range.width())) + position_bits_ - 63)) {}

  std::int64_t pack(std::int64_t key, std::int64_t position) const {
    return static_cast<std::int64_t>(excess(key, low_) >> dropped_bits_ << position_bits_) |
           position;
  }
  std::int64_t position(std::int64_t word) const { return word & position_mask(); }
  std::int64_t position_mask() const { return (std::int64_t{1} << position_bits_) - 1; }
  bool ties(std::int64_t a, std::int64_t b) const { return (a ^ b) >> position_bits_ == 0; }
  bool is_exact() const { return dropped_bits_ == 0; }

 private:
  std::int64_t low_;
  int position_bits_;
  int dropped_bits_;
};

template <class Key>
void pack_row(std::span<const Key> keys, Words words, Packing packing, bool threaded) {
  shares_of_row(keys.size(), threaded).run([&](std::int64_t first, std::int64_t last, auto) {
    const Packing local = packing;  // which no store below can alias
    for (std::int64_t i = first; i < last; ++i) words[i] = local.pack(keys[i], i);
  });
}

void unpack_row(Words words, Packing packing, bool threaded) {
  shares_of_row(words.size(), threaded).run([&](std::int64_t first, std::int64_t last, auto) {
    const std::int64_t mask = packing.position_mask();
    for (std::int64_t i = first; i < last; ++i) words[i] &= mask;
  });
}

template <class Key>
void break_ties(std::span<const Key> keys, Words sorted, Packing packing, bool threaded);

/// Sorts words whose leading bits tie. Afterwards only their positions mean anything.
template <class Key>
void sort_tied(std::span<const Key> keys, Words run, Packing packing, bool threaded) {
  KeyRange range;
  for (const std::int64_t word : run) range.include(keys[packing.position(word)]);
  const Packing finer(range, keys.size());
  for (std::int64_t& word : run) {
    const std::int64_t position = packing.position(word);
    word = finer.pack(keys[position], position);
  }
  sort_row(run, threaded);
  break_ties(keys, run, finer, threaded);
}

template <class Key>
void break_ties(std::span<const Key> keys, Words sorted, Packing packing, bool threaded) {
  if (packing.is_exact()) return;
  for (std::size_t next = 1; next < sorted.size(); ++next) {
    if (!packing.ties(sorted[next - 1], sorted[next])) continue;
    const std::size_t start = next - 1;
    while (next < sorted.size() && packing.ties(sorted[start], sorted[next])) ++next;
    sort_tied(keys, sorted.subspan(start, next - start), packing, threaded);
  }
}

template <class Key>
void counting_argsort(std::span<const Key> keys, KeyRange range, std::int64_t* order) {
  std::vector<std::int64_t> next(range.width() + 1);
  for (const Key key : keys) ++next[excess(key, range.low)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
  std::int64_t position = 0;
  for (const Key key : keys) order[next[excess(key, range.low)]++] = position++;
}

/// Puts the middle rank in place together with all that ties with it, then the ranks on each side.
template <class Key>
void select_words(std::span<const Key> keys, Words words, Packing packing, Ranks ranks,
                  std::int64_t first) {
  if (ranks.empty()) return;
  const Ranks middle = ranks.subspan(ranks.size() / 2, 1);
  partition_row(words, middle, first);
  const auto at = static_cast<std::size_t>(middle[0] - first);
  const std::int64_t chosen = words[at];
  const auto differs = [&](std::int64_t word) { return !packing.ties(word, chosen); };
  const auto start = std::partition(words.begin(), words.begin() + at, differs);
  const auto end = std::partition(words.rbegin(), words.rend() - at, differs).base();
  sort_tied(keys, Words(start, end), packing, false);

  const std::int64_t resume = first + (end - words.begin());
  const auto lower = std::lower_bound(ranks.begin(), ranks.end(), first + (start - words.begin()));
  const auto upper = std::lower_bound(lower, ranks.end(), resume);
  select_words(keys, Words(words.begin(), start), packing, {ranks.begin(), lower}, first);
  select_words(keys, Words(end, words.end()), packing, {upper, ranks.end()}, resume);
}

}  // namespace

template <class Key>
void argsort_row(std::span<const Key> keys, std::int64_t* order, bool threaded) {
  const Words words(order, keys.size());
  if (std::is_sorted(keys.begin(), keys.end())) {
    std::iota(words.begin(), words.end(), std::int64_t{0});
    return;
  }
  // Counting wins while its table, and the places that it writes to, stay in the cache.
  constexpr std::uint64_t widest_count = 1 << 16;
  const KeyRange range = range_of(keys);
  if (range.width() < std::min<std::uint64_t>(widest_count, keys.size() / 8)) {
    counting_argsort(keys, range, order);
    return;
  }
  const Packing packing(range, keys.size());
  pack_row(keys, words, packing, threaded);
  sort_row(words, threaded);
  break_ties(keys, words, packing, threaded);
  unpack_row(words, packing, threaded);
}

template <class Key>
void argpartition_row(std::span<const Key> keys, std::int64_t* order, Ranks ranks, bool threaded) {
  const Words words(order, keys.size());
  const Packing packing(range_of(keys), keys.size());
  pack_row(keys, words, packing, threaded);
  if (packing.is_exact()) {
    partition_row(words, ranks);
  } else {
    select_words(keys, words, packing, ranks, 0);
  }
  unpack_row(words, packing, threaded);
}

template void argsort_row(std::span<const std::int32_t>, std::int64_t*, bool);
template void argsort_row(std::span<const std::int64_t>, std::int64_t*, bool);
template void argpartition_row(std::span<const std::int32_t>, std::int64_t*, Ranks, bool);
template void argpartition_row(std::span<const std::int64_t>, std::int64_t*, Ranks, bool);

}  // namespace lazyfire::detail::cpu_backend
