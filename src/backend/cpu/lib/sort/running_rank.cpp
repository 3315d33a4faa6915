// The element of one rank in each run of neighbours. A stretch of the row is sorted once, and the
// window is then a set of bits over that order, in which the answer moves by one member at a time.
#include <algorithm>
#include <bit>
#include <vector>

#include "backend/cpu/lib/routines.h"
#include "backend/cpu/lib/sort/rows.h"
#include "backend/cpu/shares.h"

namespace lazyfire::detail::cpu_backend {
namespace {

class BitSet {
 public:
  void reset(std::int64_t size) { words_.assign(size / 64 + 1, 0); }
  void flip(std::int64_t i) { words_[i / 64] ^= std::uint64_t{1} << (i % 64); }

  // There has to be such a member.
  std::int64_t first_from(std::int64_t i) const {
    std::int64_t at = i / 64;
    std::uint64_t word = words_[at] >> (i % 64) << (i % 64);
    while (word == 0) word = words_[++at];
    return at * 64 + std::countr_zero(word);
  }
  std::int64_t last_before(std::int64_t i) const {
    std::int64_t at = i / 64;
    std::uint64_t word = words_[at] & ((std::uint64_t{1} << (i % 64)) - 1);
    while (word == 0) word = words_[--at];
    return at * 64 + 63 - std::countl_zero(word);
  }

 private:
  std::vector<std::uint64_t> words_;
};

template <class Key>
class RunningRank {
 public:
  RunningRank(std::int64_t size, std::int64_t rank) : size_(size), rank_(rank) {}

  void run(const Key* keys, Key* results, std::int64_t count) {
    const std::int64_t length = count + size_ - 1;
    order_.resize(length);
    places_.resize(length);
    argsort_row<Key>(std::span(keys, length), order_.data(), false);
    for (std::int64_t i = 0; i < length; ++i) places_[order_[i]] = i;
    window_.reset(length);
    for (std::int64_t i = 0; i + 1 < size_; ++i) window_.flip(places_[i]);

    std::int64_t cursor = 0;
    std::int64_t below = 0;  // the members before the cursor
    for (std::int64_t i = 0; i < count; ++i) {
      window_.flip(places_[i + size_ - 1]);
      below += places_[i + size_ - 1] < cursor ? 1 : 0;
      for (; below > rank_; --below) cursor = window_.last_before(cursor);
      for (cursor = window_.first_from(cursor); below < rank_; ++below) {
        cursor = window_.first_from(cursor + 1);
      }
      results[i] = keys[order_[cursor]];
      window_.flip(places_[i]);
      below -= places_[i] < cursor ? 1 : 0;
    }
  }

 private:
  std::int64_t size_;
  std::int64_t rank_;
  std::vector<std::int64_t> order_;
  std::vector<std::int64_t> places_;
  BitSet window_;
};

template <class Key>
void rank_runs(const Call& call) {
  const Rows from(call.operands[0]);
  const std::int64_t results = call.operands[1].shape.back();
  const std::int64_t size = from.length - results + 1;
  const std::int64_t stretch = std::max<std::int64_t>(4 * size, 1024);
  const std::int64_t stretches = (results + stretch - 1) / stretch;
  Shares(from.count * stretches, 1)
      .run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
        RunningRank<Key> ranker(size, call.attributes[0]);
        for (std::int64_t task = first; task < last; ++task) {
          const std::int64_t row = task / stretches;
          const std::int64_t start = task % stretches * stretch;
          ranker.run(call.data<Key>(0) + row * from.length + start,
                     call.data<Key>(1) + row * results + start, std::min(stretch, results - start));
        }
      });
}

}  // namespace

void running_rank(const Call& call) {
  (call.operands[0].dtype == int32 ? rank_runs<std::int32_t> : rank_runs<std::int64_t>)(call);
}

}  // namespace lazyfire::detail::cpu_backend
