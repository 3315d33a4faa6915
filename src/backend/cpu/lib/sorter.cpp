// Sorting, searching and mask compaction on the CPU.
#include "backend/cpu/lib/routines.h"
#include "backend/cpu/lib/sort/network.h"
#include "backend/cpu/lib/sort/rows.h"
#include "backend/cpu/shares.h"

namespace lazyfire::detail::cpu_backend {
namespace {

/// Selecting more ranks than this costs as much as sorting.
constexpr std::size_t most_selected_ranks = 24;

/// Calls `body(block, offset, threaded)` on blocks of whole rows. Many rows share the pool; a few
/// take turns with all of it.
template <class Body>
void for_each_block(const Rows& rows, void* keys, const Body& body) {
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
void for_each_row(const Rows& rows, void* keys, const Body& body) {
  for_each_block(rows, keys, [&](auto block, std::int64_t at, bool threaded) {
    for (std::int64_t start = 0; start < std::ssize(block); start += rows.length) {
      body(block.subspan(start, rows.length), at + start, threaded);
    }
  });
}

bool suits_network(const Rows& rows) {
  return rows.count >= 8 && static_cast<std::size_t>(rows.length) <= longest_network;
}

bool is_worth_selecting(Ranks ranks) {
  return !ranks.empty() && ranks.size() <= most_selected_ranks;
}

void sort_keys(const Call& call) {
  const Rows rows(call.operands[0]);
  const Ranks ranks = call.attributes;
  if (suits_network(rows)) {
    return for_each_block(rows, call.data(0),
                          [&](auto block, std::int64_t /*at*/, bool /*threaded*/) {
                            network_sort_rows(block, rows.length);
                          });
  }
  for_each_row(rows, call.data(0), [&](auto row, std::int64_t /*at*/, bool threaded) {
    if (is_worth_selecting(ranks)) return partition_row(row, ranks);
    sort_row(row, threaded);
  });
}

void order_keys(const Call& call) {
  const Ranks ranks = call.attributes;
  const auto order_row = [&]<class Key>(std::span<Key> row, std::int64_t at, bool threaded) {
    std::int64_t* const order = call.data<std::int64_t>(1) + at;
    if (is_worth_selecting(ranks)) return argpartition_row<Key>(row, order, ranks, threaded);
    argsort_row<Key>(row, order, threaded);
  };
  for_each_row(Rows(call.operands[0]), call.data(0), order_row);
}

void search_keys(const Call& call) {
  const Call::Operand& sorted = call.operands[0];
  search_sorted(sorted.dtype, sorted.data, sorted.shape.product(), call.data(1),
                call.operands[1].shape.product(), call.attributes[0] == 0,
                call.data<std::int64_t>(2));
}

void find_nonzero(const Call& call) {
  compact_mask(call.data<std::uint8_t>(0), call.operands[0].shape.product(),
               call.data<std::int64_t>(1), call.operands[1].shape.product());
}

}  // namespace

RoutineTable sorting_routines() {
  return {{Routine::Sort, sort_keys},     {Routine::Partition, sort_keys},
          {Routine::Argsort, order_keys}, {Routine::Argpartition, order_keys},
          {Routine::Search, search_keys}, {Routine::Nonzero, find_nonzero}};
}

}  // namespace lazyfire::detail::cpu_backend
