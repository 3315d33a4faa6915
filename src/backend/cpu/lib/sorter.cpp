#include "backend/cpu/lib/sorter.h"

#include "backend/cpu/lib/sort/network.h"
#include "backend/cpu/lib/sort/routines.h"
#include "backend/cpu/lib/sort/shares.h"

namespace lazyfire::detail::cpu_backend {
namespace {

/// Selecting more ranks than this costs as much as sorting.
constexpr std::size_t most_selected_ranks = 24;

/// Calls `body(block, offset, threaded)` on blocks of whole rows. Many rows share the pool; a few
/// take turns with all of it.
template <class Body>
void for_each_block(const Sorter::Rows& rows, void* keys, const Body& body) {
  const bool threaded = rows.count < thread_count();
  const Shares shares(rows.count, threaded ? rows.count : 1 + 4096 / rows.length);
  shares.run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
    const std::int64_t at = first * rows.length;
    const auto size = static_cast<std::size_t>((last - first) * rows.length);
    if (rows.dtype == int32) {
      body(std::span(static_cast<std::int32_t*>(keys) + at, size), at, threaded);
    } else {
      body(std::span(static_cast<std::int64_t*>(keys) + at, size), at, threaded);
    }
  });
}

/// The same, row by row.
template <class Body>
void for_each_row(const Sorter::Rows& rows, void* keys, const Body& body) {
  for_each_block(rows, keys, [&](auto block, std::int64_t at, bool threaded) {
    for (std::int64_t start = 0; start < std::ssize(block); start += rows.length) {
      body(block.subspan(start, rows.length), at + start, threaded);
    }
  });
}

bool suits_network(const Sorter::Rows& rows) {
  return rows.count >= 8 && static_cast<std::size_t>(rows.length) <= longest_network;
}

class HostSorter final : public Sorter {
 public:
  void sort(const Rows& rows, void* keys) override {
    if (suits_network(rows)) {
      for_each_block(rows, keys, [&](auto block, std::int64_t /*at*/, bool /*threaded*/) {
        network_sort_rows(block, rows.length);
      });
      return;
    }
    for_each_row(rows, keys,
                 [](auto row, std::int64_t /*at*/, bool threaded) { sort_row(row, threaded); });
  }

  void argsort(const Rows& rows, void* keys, std::int64_t* order) override {
    for_each_row(rows, keys, [&]<class Key>(std::span<Key> row, std::int64_t at, bool threaded) {
      argsort_row<Key>(row, order + at, threaded);
    });
  }

  void partition(const Rows& rows, void* keys, Ranks ranks) override {
    if (ranks.size() > most_selected_ranks || suits_network(rows)) {
      sort(rows, keys);
      return;
    }
    for_each_row(rows, keys, [&](auto row, std::int64_t /*at*/, bool /*threaded*/) {
      partition_row(row, ranks);
    });
  }

  void argpartition(const Rows& rows, void* keys, std::int64_t* order, Ranks ranks) override {
    if (ranks.size() > most_selected_ranks) {
      argsort(rows, keys, order);
      return;
    }
    for_each_row(rows, keys, [&]<class Key>(std::span<Key> row, std::int64_t at, bool threaded) {
      argpartition_row<Key>(row, order + at, ranks, threaded);
    });
  }

  void search(DType dtype, const void* sorted, std::int64_t length, const void* needles,
              std::int64_t count, Side side, std::int64_t* positions) override {
    search_sorted(dtype, sorted, length, needles, count, side, positions);
  }

  void true_positions(const std::uint8_t* mask, std::int64_t length, std::int64_t* positions,
                      std::int64_t count) override {
    compact_mask(mask, length, positions, count);
  }
};

}  // namespace

Sorter& host_sorter() {
  static HostSorter sorter;
  return sorter;
}

}  // namespace lazyfire::detail::cpu_backend
