#include "jit/record/cut.h"

#include <algorithm>

#include "jit/eval/evaluator.h"
#include "jit/plan/region.h"

namespace lazyfire::detail::jit {
namespace {

// Well below the trigger, so that a graph that is left alone is not measured again at once.
constexpr int heaviest_uncut = 128;
// A long formula names many of its steps, and drops the names when its function returns. On large
// arrays it is worth waiting for that, since a cut would store them all.
constexpr int heaviest_formula = 1280;
constexpr int deepest_formula = 96;
constexpr std::size_t fewest_names_in_a_formula = 8;

// One expression may consume this many abandoned arrays, as NumPy would have held them all at once.
constexpr std::int64_t most_abandoned_arrays = 4;

// The newest small results may be temporaries that are about to fuse.
constexpr int fewest_watched = 6;
constexpr int fewest_large_watched = 3;
constexpr std::int64_t large_watched_bytes = std::int64_t{64} << 20;

// An intermediate result of the first size may not fit. Nor may one of the second, if it is also
// larger than what the program has shown that it can hold.
constexpr std::int64_t doubtful_bytes = std::int64_t{256} << 20;
constexpr std::int64_t doubtful_growth = std::int64_t{16} << 20;

// A result this much smaller than any value under it loses nothing by being computed now.
constexpr std::int64_t great_shrinkage = 8;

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
  explicit Census(Node& top) : stamp(fresh_stamp()), elements(top.size) {
    top.stamp = stamp;
    if (top.running) return;
    for (const Edge* edge : top.operands()) {
      if (edge->value != nullptr) depth = std::max(depth, visit(*edge->value, true));
    }
  }

  // Returns the length of the longest chain from here down.
  int visit(Node& node, bool is_operand) {
    if (std::exchange(node.stamp, stamp) == stamp) return node.slot;
    node.slot = 0;
    weight += node.op == Op::Reduce ? weight_of_a_fold : 1;
    largest = std::max(largest, node.bytes());
    if (!node.is_held()) largest_unheld = std::max(largest_unheld, node.bytes());
    // What lies under a running kernel is about to go, perhaps with its memory taken over.
    if (node.running) return 0;
    if (!node.is_pending()) {
      bytes += node.bytes();
      if (node.is_held()) return 0;
      abandoned.push_back(&node);
      abandoned_bytes.add(node.bytes());
      abandoned_elements.add(node.size);
      return 0;
    }
    largest_pending = std::max(largest_pending, node.bytes());
    if (node.is_rotation() && node.arity == 2) weight += node.edges[1]->value->weight;
    for (const Edge* edge : node.operands().first(node.is_rotation() ? 1 : node.arity)) {
      if (edge->value != nullptr) node.slot = std::max(node.slot, visit(*edge->value, false));
    }
    if (!is_operand && node.is_held() && node.weight > 1) variables.push_back(&node);
    return ++node.slot;
  }

  bool is_formula() const {
    return elements >= elements_worth_a_long_kernel && weight <= heaviest_formula &&
           depth <= deepest_formula && variables.size() >= fewest_names_in_a_formula;
  }

  // What evaluating would free, with an array that others wait on too counted in proportion.
  std::int64_t pinned_bytes() const {
    constexpr int most_counted = 64;
    std::int64_t total = 0;
    for (const Node* value : abandoned) {
      if (value->reader_count > most_counted) continue;
      int ours = 0;
      for (const Edge* edge = value->readers; edge != nullptr; edge = edge->next) {
        ours += edge->user->stamp == stamp ? 1 : 0;
      }
      total += value->bytes() / value->reader_count * ours;
    }
    return total;
  }

  bool exceeds(int weight_limit) const {
    // By elements too, or one wide array would excuse dozens of masks.
    const bool are_many = abandoned_bytes.is_like(most_abandoned_arrays) ||
                          abandoned_elements.is_like(2 * most_abandoned_arrays);
    return (weight > weight_limit && !is_formula()) ||
           (abandoned_bytes.total > most_bytes_kept_alive && are_many);
  }

  std::uint64_t stamp;
  std::int64_t elements;
  int weight = 1;
  int depth = 0;
  std::int64_t bytes = 0;
  std::int64_t largest = 0;
  std::int64_t largest_unheld = 0;
  std::int64_t largest_pending = 0;
  Tally abandoned_bytes;  // of arrays that only pending results still want
  Tally abandoned_elements;
  std::vector<const Node*> abandoned;
  std::vector<Node*> variables;  // pending values inside the graph that have handles
};

constinit thread_local bool is_kept_whole = false;

}  // namespace

KeptWhole::KeptWhole() : outer_(std::exchange(is_kept_whole, true)) {}

KeptWhole::~KeptWhole() {
  is_kept_whole = outer_;
}

// Cutting at a loop's variables, rather than in the middle of a statement, gives the same kernels
// every time round.
void measure_and_cut(Node& node) {
  if (is_kept_whole) {
    node.weight = std::min(node.weight, heaviest_graph);
    return;
  }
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
  // A formula is measured again after every so many steps.
  node.weight = census.is_formula() ? heaviest_uncut / 2 : census.weight;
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
  // This node now answers for its operands.
  for (const Edge* edge : node.operands()) {
    if (edge->value != nullptr && edge->value->watched_bytes > 0) unwatch(*edge->value);
  }
  const Watchlist& list = watch(node);
  while (list.bytes > most_bytes_kept_alive &&
         list.count > (list.bytes > large_watched_bytes ? fewest_large_watched : fewest_watched)) {
    Node& oldest = *list.oldest;
    unwatch(oldest);
    // One without a handle is listed again as part of its users, and others may hold its operands.
    if (!oldest.is_held() || oldest.running || oldest.running_readers > 0) continue;
    const Census census(oldest);
    if (census.largest_unheld / great_shrinkage >= oldest.bytes() ||
        is_shrinkage(census.pinned_bytes(), oldest)) {
      Evaluator().evaluate(oldest, Reason::TooLarge);
    }
  }
}

}  // namespace lazyfire::detail::jit
