#include "jit/record/cut.h"

#include <algorithm>

#include "jit/eval/evaluator.h"

namespace lazyfire::detail::jit {
namespace {

// Well below the trigger, so that a graph that is left alone is not measured again at once.
constexpr int heaviest_uncut = 128;
// One expression may consume this many abandoned arrays, as NumPy would have held them all at once.
constexpr std::int64_t most_abandoned_arrays = 4;

// The newest small results may be temporaries that are about to fuse.
constexpr int fewest_watched = 6;

// An intermediate result of the first size may not fit. Nor may one of the second, if it is also
// larger than what the program has shown that it can hold.
constexpr std::int64_t doubtful_bytes = std::int64_t{256} << 20;
constexpr std::int64_t doubtful_growth = std::int64_t{16} << 20;

struct Tally {
  void add(std::int64_t amount) {
    total += amount;
    largest = std::max(largest, amount);
  }
  bool is_like(std::int64_t count) const { return total >= count * largest; }

  std::int64_t total = 0;
  std::int64_t largest = 0;
};

struct Census {
  explicit Census(Node& top) : stamp(fresh_stamp()) {
    if (top.running) return;
    for (const Edge* edge : top.operands()) {
      if (edge->value != nullptr) visit(*edge->value, true);
    }
  }

  void visit(Node& node, bool is_operand) {
    if (std::exchange(node.stamp, stamp) == stamp) return;
    weight += node.op == Op::Reduce ? weight_of_a_fold : 1;
    largest = std::max(largest, node.bytes());
    if (!node.is_held()) largest_unheld = std::max(largest_unheld, node.bytes());
    // What lies under a running kernel is about to go, perhaps with its memory taken over.
    if (node.running) return;
    if (!node.is_pending()) {
      bytes += node.bytes();
      if (node.is_held()) return;
      abandoned_bytes.add(node.bytes());
      abandoned_elements.add(node.size);
      return;
    }
    largest_pending = std::max(largest_pending, node.bytes());
    if (node.is_rotation() && node.arity == 2) weight += node.edges[1]->value->weight;
    for (const Edge* edge : node.operands().first(node.is_rotation() ? 1 : node.arity)) {
      if (edge->value != nullptr) visit(*edge->value, false);
    }
    if (!is_operand && node.is_held() && node.weight > 1) variables.push_back(&node);
  }

  bool exceeds(int weight_limit) const {
    // By elements too, or one wide array would excuse dozens of masks.
    const bool are_many = abandoned_bytes.is_like(most_abandoned_arrays) ||
                          abandoned_elements.is_like(2 * most_abandoned_arrays);
    return weight > weight_limit || (abandoned_bytes.total > most_bytes_kept_alive && are_many);
  }

  std::uint64_t stamp;
  int weight = 1;
  std::int64_t bytes = 0;
  std::int64_t largest = 0;
  std::int64_t largest_unheld = 0;
  std::int64_t largest_pending = 0;
  Tally abandoned_bytes;  // of arrays that only pending results still want
  Tally abandoned_elements;
  std::vector<Node*> variables;  // pending values inside the graph that have handles
};

}  // namespace

// Cutting at a loop's variables, rather than in the middle of a statement, gives the same kernels
// every time round.
void measure_and_cut(Node& node) {
  Census census(node);
  if (census.exceeds(heaviest_uncut)) {
    Agenda agenda;
    for (Node* variable : census.variables)
      agenda.push_back({NodeRef(*variable), Reason::TooLarge});
    Evaluator().evaluate(std::move(agenda));
    census = Census(node);
    if (census.exceeds(heaviest_uncut / 2)) {
      agenda = {};
      for (const Edge* edge : node.operands()) {
        if (edge->value != nullptr) agenda.push_back({NodeRef(*edge->value), Reason::TooLarge});
      }
      Evaluator().evaluate(std::move(agenda));
      census = Census(node);
    }
  }
  node.weight = census.weight;
  node.bytes_below = std::max(census.bytes, std::min(census.largest, most_bytes_kept_alive));
}

bool may_exhaust_memory(Node& source, const Node& target) {
  if (!source.is_pending() ||
      std::max(source.bytes_below, source.bytes()) < most_bytes_kept_alive) {
    return false;
  }
  const std::int64_t largest = std::max(source.bytes(), Census(source).largest_pending);
  return largest >= doubtful_bytes || (largest >= doubtful_growth && largest / 2 > target.bytes());
}

void limit_small_results(Node& node) {
  const Watchlist& list = watch(node);
  while (list.count > fewest_watched && list.bytes > most_bytes_kept_alive) {
    Node& oldest = *list.oldest;
    unwatch(oldest);
    // One without a handle is listed again as part of its users, and others may hold its operands.
    if (oldest.is_held() && !oldest.running && oldest.running_readers == 0 &&
        Census(oldest).largest_unheld / shrinkage_worth_watching(oldest) >= oldest.bytes()) {
      Evaluator().evaluate(oldest, Reason::TooLarge);
    }
  }
}

}  // namespace lazyfire::detail::jit
