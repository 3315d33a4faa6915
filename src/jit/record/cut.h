// Keeping pending graphs small: in operations, and in the memory that only they keep alive.
#pragma once

#include <cstdint>

#include "core/graph.h"

namespace lazyfire::detail::jit {

/// A loop in a kernel costs as much to compile as several operations do.
inline constexpr int weight_of_a_fold = 6;
inline constexpr int heaviest_graph = 160;
inline constexpr std::int64_t most_bytes_kept_alive = std::int64_t{4} << 20;

/// Measures the graph under a new node exactly, and evaluates part of it if it is too large.
void measure_and_cut(Node& node);

/// While one lives, this thread's graphs are not cut. It is for a function that records one
/// expression of bounded size, whose steps are so interwoven that a cut would store dozens of them.
class KeptWhole {
 public:
  KeptWhole();
  KeptWhole(const KeptWhole&) = delete;
  KeptWhole& operator=(const KeptWhole&) = delete;
  ~KeptWhole();

 private:
  bool outer_;
};

/// Whether a result is clearly smaller than what it waits on.
inline bool is_shrinkage(std::int64_t pinned, const Node& result) {
  return pinned - pinned / 4 > result.bytes();
}
inline constexpr std::int64_t least_bytes_worth_watching = 4096;

/// Lists the node, and evaluates the oldest of its kind if together they pin too much. Otherwise
/// `history.append(x.sum())` would keep every `x`.
void limit_small_results(Node& node);

/// Sees to it that a new node does not go on reading shared memory. Defined in sharing.cpp.
void isolate(Node& node);

/// Whether computing `source` may need so much memory that a write to `target` must not be put off:
/// a write that failed later would leave the target without values.
bool may_exhaust_memory(Node& source, const Node& target);

/// A node's own figures count shared operands twice, so they only say when to measure.
inline void cut_if_large(Node& node) {
  if (node.meets_sharers) isolate(node);
  if (node.weight > heaviest_graph || node.bytes_below > most_bytes_kept_alive) {
    measure_and_cut(node);
  }
  if (node.bytes_below >= least_bytes_worth_watching && node.watched_bytes == 0 &&
      is_shrinkage(node.bytes_below, node)) {
    limit_small_results(node);
  }
}

}  // namespace lazyfire::detail::jit
