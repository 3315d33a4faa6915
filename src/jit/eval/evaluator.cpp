#include "jit/eval/evaluator.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/lock.h"
#include "jit/eval/command.h"
#include "jit/eval/launch.h"
#include "jit/eval/product_rewrites.h"
#include "jit/eval/siblings.h"
#include "jit/plan/cache.h"

namespace lazyfire::detail::jit {
namespace {

constexpr std::size_t most_roots = 16;
constexpr std::size_t most_members = 320;
constexpr std::size_t most_outputs = 48;

bool can_share_kernel(const Node& a, const Node& b) {
  return &a != &b && a.is_pending() && b.is_pending() && a.fuses() && b.fuses() &&
         a.device == b.device && a.shape == b.shape;
}

// What to evaluate first, if the region has too many roots' worth of members or too many outputs.
std::vector<Demand> split_if_large(const Region& region) {
  const bool is_long = region.members.back().node->size >= elements_worth_a_long_kernel;
  if (region.roots.size() > 1 && region.members.size() > (is_long ? 4 : 1) * most_members) {
    return {{region.roots[0], Reason::TooLarge}};
  }
  std::vector<Demand> outputs;
  for (int slot = 0; is_long && slot < std::ssize(region.members); ++slot) {
    if (region.members[slot].is_stored) outputs.push_back({slot, Reason::TooLarge});
  }
  outputs.resize(outputs.size() > most_outputs ? most_roots : 0);
  return outputs;
}

}  // namespace

NodeRef snapshot(Edge& edge, int shareable_axes) {
  Layout read = edge.layout;
  for (int axis = 0; axis < shareable_axes; ++axis) {
    if (read.strides[axis] == 0) read.shape[axis] = 1;
  }
  NodeRef copy = NodeRef::make(Op::Copy, edge.dtype, read.shape, edge.value->device);
  copy->origin = edge.user->origin;
  add_operand(*copy, *edge.value, read, edge.dtype);
  redirect(edge, *copy, stretched(dense_layout(copy->shape), edge.layout.shape).value());
  return copy;
}

NodeRef evaluated_value(Storage& storage) {
  while (!storage.queue.empty() || storage.value->is_pending()) {
    settle(storage);
    Evaluator().evaluate(*storage.value);
  }
  return storage.value;
}

void Evaluator::evaluate(Node& node, Reason reason) {
  const Task task{NodeRef(node), reason};
  evaluate_together({&task, 1});
}

void Evaluator::evaluate(Agenda agenda) {
  if (agenda.size() > 1) {
    std::vector<Node*> nodes;
    nodes.reserve(agenda.size());
    for (const Task& task : agenda) nodes.push_back(task.node.get());
    batch_products(nodes);
  }
  for (auto begin = agenda.begin(); begin != agenda.end();) {
    auto end = begin + 1;
    const auto horizon = end + std::min<std::ptrdiff_t>(agenda.end() - end, 4 * most_roots);
    for (auto other = end; other != horizon && end - begin < std::ptrdiff_t{most_roots}; ++other) {
      if (std::all_of(begin, end, [&](const Task& task) {
            return can_share_kernel(*task.node, *other->node);
          })) {
        std::rotate(end++, other, other + 1);
      }
    }
    evaluate_together({begin, end});
    for (; begin != end; ++begin) begin->node = {};
  }
}

void Evaluator::flush(Storage& storage) {
  while (!storage.queue.empty()) {
    if (storage.queue.size() > 1) batch_writes(storage.queue);
    // The queue may change whenever the lock is left, so look each write up afresh.
    for (std::size_t i = 0; i < storage.queue.size(); ++i) {
      const auto generation = storage.queue_generation;
      evaluate(*storage.queue[i]);
      if (storage.queue_generation != generation) break;
    }
    trim_queue(storage);
  }
}

void Evaluator::evaluate_together(std::span<const Task> tasks) {
  while (true) {
    std::array<Node*, most_roots> roots;  // NOLINT(*-member-init): only `count` of them are read
    std::size_t count = 0;
    for (const Task& task : tasks) {
      if (task.node->is_pending()) roots[count++] = task.node.get();
    }
    if (count == 0) return;
    Agenda first;
    attempt({roots.data(), count}, tasks[0].reason, first);
    if (first.empty()) continue;
    if (count == 1 && first.size() == 1 && first[0].node.get() == roots[0]) {
      fail<Error>("internal error: cannot plan {} with shape {}", info(roots[0]->op).name,
                  roots[0]->shape);
    }
    if (first[0].reason != Reason::Unplanned) {
      evaluate(std::move(first));
      continue;
    }
    for (Task& task : first) {
      evaluate_together({&task, 1});
      task.node = {};
    }
  }
}

void Evaluator::attempt(std::span<Node* const> roots, Reason reason, Agenda& first) {
  for (Node* root : roots) {
    if (root->running) return wait_for_others();
    if (root->op == Op::Product) return attempt_product(*root, reason, first);
    if (root->op == Op::Call) return attempt_call(*root, reason, first);
    if (root->op == Op::Result) return first.push_back({NodeRef(*root->edges[0]->value), reason});
    if (root->op == Op::Write && attempt_write(*root, reason, first)) return;
    if (attempt_plain_copy(*root, reason) || attempt_product_sum(*root, reason, first)) return;
  }
  attempt_kernel(roots, reason, first);
}

void Evaluator::attempt_kernel(std::span<Node* const> roots, Reason reason, Agenda& first) {
  const LauncherLease launcher;
  Region& region = launcher->region;
  region.collect(roots);
  if (region.is_busy) return wait_for_others();
  const auto demand = [&](const std::vector<Demand>& demands) {
    for (const Demand& one : demands) {
      first.push_back({NodeRef(*region.members[one.member].node), one.reason});
    }
  };
  if (!region.blockers.empty()) return demand(region.blockers);
  if (region.members.size() > most_outputs) {
    if (const std::vector<Demand> parts = split_if_large(region); !parts.empty())
      return demand(parts);
  }
  if (region.recomputes && roots.size() == 1) {
    if (std::vector<Node*> siblings = sibling_results(region, most_roots - 1); !siblings.empty()) {
      first.push_back({NodeRef(*roots[0]), reason});
      for (Node* sibling : siblings) first.push_back({NodeRef(*sibling), Reason::Sibling});
      return;
    }
  }

  Node& root = *roots[0];
  const auto runs = [&](const Plan& plan) {
    demand(plan.demands);
    if (plan.overlaps) separate_from_target(root, first);
    return first.empty();
  };
  if (observer_ == nullptr) {
    const auto& cached = find_plan(region, root.device);
    if (cached == nullptr) {
      for (const Region::Member& member : region.members) {
        if (!member.is_leaf) first.push_back({NodeRef(*member.node), Reason::Unplanned});
      }
      return;
    }
    if (runs(cached->plan())) launcher->launch(cached);
    return;
  }
  const TracedPlan planned = make_plan(region, offline_compiler(root.device.kind));
  if (!runs(planned.plan)) return;
  observer_->kernel(region, planned, reason);
  mark_region_evaluated(region);
}

bool Evaluator::make_ready(const Hazards& hazards, Node* home) {
  if (observer_ != nullptr) return true;
  if (hazards.waited()) return false;
  if (home != nullptr) allocate(*home);
  return true;
}

void Evaluator::emit(const Command& command, const Node& node, Reason reason,
                     FunctionRef<void()> commit) {
  if (observer_ == nullptr) return run(command, commit);
  observer_->command(command, node, reason);
  commit();
}

}  // namespace lazyfire::detail::jit
