#include "loops/run/replay.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/internals.h"
#include "core/lock.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/launch.h"
#include "jit/eval/product_choice.h"
#include "jit/eval/product_rewrites.h"
#include "jit/record/operands.h"
#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "loops/translation.h"

namespace lazyfire::detail::loops {
namespace {

[[noreturn]] void cannot_replay() {
  throw NotImplementedError("the statement cannot be replayed");
}

}  // namespace

/// Does what the evaluator would, but notes the commands instead of running them.
class Recorder {
 public:
  Recorder(Replay& replay, const Recipe& recipe) : replay_(replay), recipe_(recipe) {}

  void run(std::span<char* const> addresses, bool is_separated) {
    leaves_.reserve(addresses.size());
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      const Layout& layout = replay_.leaves_[i].layout;
      leaves_.push_back(
          stand_in(addresses[i], layout.shape, layout.strides, recipe_.leaves[i].dtype));
      name_place(node_of(leaves_.back()), static_cast<int>(i));
    }
    Array value = evaluate_parts();
    if (recipe_.outcome == Recipe::Outcome::Store || recipe_.outcome == Recipe::Outcome::Rehearse) {
      return record_store(std::move(value), is_separated);
    }
    replay_.result_dtype = value.dtype();
    if (Internals::is_constant(value)) {
      // Otherwise a function has looked at the elements.
      if (std::ranges::none_of(leaves_, [](auto& x) { return x.size() == 0; })) cannot_replay();
      replay_.constant = Internals::constant(value);
      return;
    }
    Node& result = node_of(value);
    replay_.result = Internals::layout(value);
    replay_.result_size = result.size;
    if (result.size == 0) return;
    const bool is_all = value.size() == result.size && replay_.result.offset == 0;
    if (!result.is_pending() || result.dtype != value.dtype() || !is_all) cannot_replay();
    name_place(result, static_cast<int>(leaves_.size()));
    record(result);
  }

 private:
  static Node& node_of(const Array& x) { return *Internals::storage(x)->value; }

  Array evaluate_parts() {
    std::vector<Array> values;
    values.reserve(recipe_.parts.size());
    for (const Recipe::Part& part : recipe_.parts) {
      std::vector<Array> operands;
      operands.reserve(part.operands.size());
      for (const int operand : part.operands) operands.push_back(std::move(values[operand]));
      if (part.function) {
        values.push_back(part.function(operands));
      } else {
        values.push_back(part.literal ? *part.literal : leaves_[part.leaf]);
      }
    }
    return std::move(values.back());
  }

  void record_store(Array value, bool is_separated) {
    const Array& target = leaves_.back();
    const Layout& layout = Internals::layout(target);
    if (!stretched(Internals::layout(value), layout.shape) || !has_distinct_elements(layout)) {
      cannot_replay();
    }
    if (target.size() == 0) return;
    value = astype(std::move(value), target.dtype(), false);
    if (is_separated) {
      value = jit::copy(std::move(value));
      record(node_of(value));
    }
    const NodeRef write = NodeRef::make(Op::Write, target.dtype(), layout.shape, cpu);
    add_operand(*write, node_of(target), layout, target.dtype());
    jit::consume(*write, value, layout.shape);
    jit::follow_target_order(*write);
    record(*write);
  }

  void name_place(Node& node, int place) {
    if (node.size > most_statement_elements) cannot_replay();
    places_[&node] = place;
    kept_.emplace_back(node);
  }

  int new_scratch(std::int64_t bytes) {
    constexpr std::int64_t cache_line = 64;
    replay_.scratch_offsets_.push_back(replay_.scratch_bytes);
    replay_.scratch_bytes += (bytes + cache_line - 1) / cache_line * cache_line;
    return static_cast<int>(leaves_.size() + replay_.scratch_offsets_.size());
  }

  int place_of(Node& node) {
    if (!places_.contains(&node)) {
      if (!node.is_pending()) cannot_replay();  // a function has evaluated it
      name_place(node, new_scratch(node.bytes()));
    }
    return places_[&node];
  }

  void record(Node& node) {
    if (node.op == Op::Call || node.op == Op::Result) cannot_replay();
    while (node.is_pending()) {
      const std::vector<NodeRef> first =
          node.op == Op::Product ? try_product(node) : try_kernel(node);
      for (const NodeRef& operand : first) {
        if (operand.get() == &node) cannot_replay();
        record(*operand);
      }
    }
  }

  // These two give what has to be recorded first, if anything.

  std::vector<NodeRef> try_kernel(Node& node) {
    constexpr double most_work = 2e7;
    const jit::LauncherLease launcher;
    jit::Region& region = launcher->region;
    region.collect(std::array{&node});
    const auto fitted = region.blockers.empty() ? jit::find_plan(region, cpu, true) : nullptr;
    std::vector<NodeRef> first;
    for (const jit::Demand& demand : fitted ? fitted->plan().demands : region.blockers) {
      first.emplace_back(*region.members[demand.member].node);
    }
    if (!first.empty()) return first;
    const jit::Plan& plan = fitted->plan();
    if (plan.overlaps || fitted->work() > most_work) cannot_replay();

    const auto numbers = fitted->numbers.begin();
    Replay::Kernel kernel{
        fitted->cached->kernel, {numbers, numbers + plan.argument_count}, {}, fitted->work()};
    const auto bind = [&](int argument, int place, std::int64_t offset) {
      kernel.addresses.push_back({argument, place, kernel.arguments[argument] + offset});
    };
    for (const auto [argument, id] : plan.members) {
      bind(argument, place_of(*region.members[id].node), region.members[id].anchor);
    }
    for (const auto [argument, id] : plan.constants) {
      jit::put_constant(&kernel.arguments[argument], region.constants[id]->constant);
    }
    std::vector<int> scratch;
    scratch.reserve(plan.scratch_bytes.size());
    for (const int bytes : plan.scratch_bytes) scratch.push_back(new_scratch(numbers[bytes]));
    for (const auto [argument, id] : plan.scratch) bind(argument, scratch[id], 0);
    replay_.commands_.emplace_back(std::move(kernel));
    jit::mark_region_evaluated(region);
    return {};
  }

  std::vector<NodeRef> try_product(Node& node) {
    Edge& a = *node.edges[0];
    Edge& b = *node.edges[1];
    const Layout c = dense_layout(jit::product_shape(node));
    const jit::ProductObstacles obstacles =
        jit::find_obstacles({a.layout, b.layout, c, node.dtype, cpu});
    if (obstacles.a || obstacles.b) return {jit::snapshot(obstacles.a ? a : b, 0)};
    for (const Edge* edge : node.operands()) {
      if (edge->value->is_pending()) return {NodeRef(*edge->value)};
    }
    replay_.commands_.emplace_back(
        Replay::Product{{a.layout, b.layout, c},
                        {place_of(*a.value), place_of(*b.value), place_of(node)},
                        node.dtype});
    mark_evaluated(node);
    return {};
  }

  GraphLock lock_;  // first, since the other members' nodes have to be freed under it
  Replay& replay_;
  const Recipe& recipe_;
  std::vector<Array> leaves_;
  std::map<const Node*, int> places_;
  std::vector<NodeRef> kept_;  // so that no address comes back as another node's
};

Replay::Replay(const Recipe& recipe, std::span<const std::uint64_t> layouts)
    : layouts_(layouts.begin(), layouts.end()) {
  const auto* next = reinterpret_cast<const std::int64_t*>(layouts.data());
  leaves_.reserve(recipe.leaves.size());
  for (const Recipe::Leaf& given : recipe.leaves) {
    const std::ptrdiff_t rank = given.rank;
    Leaf leaf{{{1}, {0}, 0}, itemsize(given.dtype)};
    if (rank > 0) leaf.layout = {{next, next + rank}, {next + rank, next + 2 * rank}, 0};
    next += 2 * rank;
    double size = 1;
    for (const std::int64_t extent : leaf.layout.shape)
      size *= extent < 0 ? HUGE_VAL : static_cast<double>(std::max<std::int64_t>(extent, 1));
    if (size > most_statement_elements) {
      leaves_.clear();
      return;
    }
    if (leaf.layout.size() > 0 && !given.is_number) {
      const Bounds span = bounds(leaf.layout);
      leaf.bytes = {span.low * leaf.itemsize, (span.high + 1) * leaf.itemsize - 1};
    }
    leaves_.push_back(std::move(leaf));
  }
  for (Leaf& leaf : leaves_) {
    leaf.may_coincide = recipe.is_elementwise && leaf.layout == leaves_.back().layout &&
                        leaf.itemsize == leaves_.back().itemsize;
  }
  state_ = State::New;
}

void Replay::record(const Recipe& recipe, std::span<char* const> addresses, bool is_separated) {
  state_ = State::Failed;
  try {
    Recorder(*this, recipe).run(addresses, is_separated);
    state_ = State::Ready;
  } catch (const Error&) {
    commands_.clear();
  }
}

bool Replay::overlaps(std::span<char* const> addresses) {
  for (std::size_t i = 0; i + 1 < leaves_.size(); ++i) {
    const Leaf& target = leaves_.back();
    Leaf& leaf = leaves_[i];
    const auto distance =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(addresses[i]) -
                                  reinterpret_cast<std::uintptr_t>(addresses.back()));
    if (leaf.bytes.high < leaf.bytes.low || target.bytes.high < target.bytes.low) continue;
    if (distance + leaf.bytes.high < target.bytes.low ||
        distance + leaf.bytes.low > target.bytes.high || (distance == 0 && leaf.may_coincide) ||
        distance == leaf.harmless_distance) {
      continue;
    }
    if (leaf.itemsize != target.itemsize || distance % leaf.itemsize != 0) return true;
    Layout moved = leaf.layout;
    moved.offset = distance / leaf.itemsize;
    if (may_overlap(moved, target.layout)) return true;
    leaf.harmless_distance = distance;
  }
  return false;
}

void Replay::run(std::vector<char*>& places, char* scratch) {
  if (!scratch_offsets_.empty()) {
    places.resize(leaves_.size() + 1);
    for (const std::int64_t offset : scratch_offsets_) places.push_back(scratch + offset);
  }
  for (auto& command : commands_) {
    if (auto* kernel = std::get_if<Kernel>(&command)) {
      for (const auto& [argument, place, offset] : kernel->addresses) {
        kernel->arguments[argument] = reinterpret_cast<std::uintptr_t>(places[place]) + offset;
      }
      const Launch launch{.arguments = kernel->arguments, .work = kernel->work};
      Program& program = *kernel->code->program;
      if (!program.is_prepared(launch)) program.prepare(launch);
      program.run(launch);
      continue;
    }
    const auto& [layouts, at, dtype] = std::get<Product>(command);
    const bool start_together = places[at[0]] + layouts[0].offset * itemsize(dtype) ==
                                places[at[1]] + layouts[1].offset * itemsize(dtype);
    jit::choose_call({layouts[0], layouts[1], layouts[2], dtype, cpu}, places[at[0]], places[at[1]],
                     places[at[2]], start_together)
        .run(backend(cpu).blas());
  }
}

}  // namespace lazyfire::detail::loops
