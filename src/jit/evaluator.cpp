#include "jit/evaluator.h"

#include <algorithm>
#include <array>

#include "core/counters.h"
#include "core/fail.h"
#include "jit/batch.h"
#include "jit/cache.h"
#include "jit/launch.h"
#include "jit/readers.h"
#include "jit/step.h"

namespace lazyfire::detail::jit {
namespace {

constexpr std::size_t most_roots = 16;
constexpr std::size_t most_members = 320;
// Above this, a kernel copies faster on the CPU because it uses the threads.
constexpr std::int64_t largest_host_copy = 1 << 19;

bool can_share_kernel(const Node& a, const Node& b) {
  const auto fuses = [](const Node& node) {
    return node.is_pending() && node.op != Op::Product && node.op != Op::Scan;
  };
  return &a != &b && fuses(a) && fuses(b) && a.device == b.device && a.shape == b.shape;
}

// Whether the node is a copy of all of a value that nothing else can see.
bool can_take_buffer(const Node& node) {
  if (node.op != Op::Copy) return false;
  const Edge& edge = *node.edges[0];
  const Node& source = *edge.value;
  return source.references == 1 && source.sharers == 0 && source.bytes() == node.bytes() &&
         edge.layout.offset == 0;
}

}  // namespace

NodeRef snapshot(Edge& edge, int shareable_axes) {
  Layout read = edge.layout;
  for (int axis = 0; axis < shareable_axes; ++axis) {
    if (read.strides[axis] == 0) read.shape[axis] = 1;
  }
  NodeRef copy = NodeRef::make(Op::Copy, edge.dtype, read.shape, edge.value->device);
  copy->origin = edge.user->origin;
  add_operand(*copy, *edge.value, std::move(read), edge.dtype);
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
    if (count == 1 && first[0].node.get() == roots[0]) {
      fail<Error>("internal error: cannot plan {} with shape {}", info(roots[0]->op).name,
                  roots[0]->shape);
    }
    evaluate(std::move(first));
  }
}

void Evaluator::attempt(std::span<Node* const> roots, Reason reason, Agenda& first) {
  for (Node* root : roots) {
    if (root->running) return wait_for_others();
    if (root->op == Op::Product) return attempt_product(*root, reason, first);
    if (root->op == Op::Write) {
      if (root->edges[0]->value->is_pending()) {
        first.push_back({NodeRef(*root->edges[0]->value), Reason::WriteTarget});
      } else {
        list_endangered_readers(*root, first);
      }
      if (!first.empty()) return;
    }
    if (attempt_plain_copy(*root, reason)) return;
  }
  attempt_kernel(roots, reason, first);
}

void Evaluator::attempt_product(Node& node, Reason reason, Agenda& first) {
  Edge& a = *node.edges[0];
  Edge& b = *node.edges[1];
  Dims shape = a.layout.shape;
  shape.back() = b.layout.shape.back();
  const Layout c = dense_layout(shape);
  const ProductLayouts layouts{a.layout, b.layout, c, node.dtype, node.device.kind};
  const ProductObstacles obstacles = find_obstacles(layouts);
  const auto require = [&](Edge& edge, bool is_obstacle) {
    if (is_obstacle) {
      first.push_back({snapshot(edge, shape.size() - 2), Reason::Unaddressable});
    } else if (edge.value->is_pending()) {
      first.push_back({NodeRef(*edge.value), Reason::ProductOperand});
    }
  };
  require(a, obstacles.a);
  require(b, obstacles.b);
  if (!first.empty()) return;
  if (observer_ != nullptr) {
    observer_->product(node, layouts, reason);
    return mark_evaluated(node);
  }

  const std::array reads{a.value, b.value};
  const std::array writes{&node};
  const double work = static_cast<double>(node.size) * static_cast<double>(a.layout.shape.back());
  const Step step{reads, writes, work >= long_work || !node.device.is_cpu()};
  if (step.waited()) return;
  allocate(node);
  Activity activity{Activity::Kind::Library, {}, node.device, node.origin, {}};
  ProductDescription description;
  if (settings().kernel_profiler) {
    description = describe(layouts, a.value == b.value);
    activity.name = description.name;
    activity.shapes = description.detail;
    activity.bytes_read = (a.layout.size() + b.layout.size()) * itemsize(node.dtype);
    activity.bytes_written = node.bytes();
  }
  step.run_timed(
      activity,
      [&] {
        multiply(backend(node.device), layouts, reads[0]->buffer.data(), reads[1]->buffer.data(),
                 node.buffer.data());
      },
      [&] { mark_evaluated(node); });
}

// A copy between two dense ranges needs no kernel, and perhaps no copy.
bool Evaluator::attempt_plain_copy(Node& node, Reason reason) {
  const bool is_write = node.op == Op::Write && node.arity == 2;
  if (node.op != Op::Copy && !is_write) return false;
  const Edge& from = *node.edges[is_write ? 1 : 0];
  if (from.value == nullptr || from.value->is_pending() || !is_dense(from.layout)) return false;
  if (can_take_buffer(node)) {
    node.buffer = std::move(from.value->buffer);
    mark_evaluated(node);
    return true;
  }
  const Edge* to = is_write ? node.edges[0] : nullptr;
  Node& target = is_write ? *to->value : node;
  const std::int64_t bytes = node.bytes();
  if (node.device.is_cpu() && bytes > largest_host_copy) return false;
  if (is_write &&
      (!is_dense(to->layout) ||
       (from.value == &target && std::abs(from.byte_offset() - to->byte_offset()) < bytes))) {
    return false;
  }
  if (observer_ != nullptr) {
    observer_->copy(node, reason);
    mark_evaluated(node);
    return true;
  }

  const std::array reads{from.value};
  const std::array writes{&target};
  const Step step{reads, writes};
  if (step.waited()) return true;
  allocate(target);
  step.run_timed(
      {Activity::Kind::Copy, "memcpy", node.device, node.origin, {}, bytes, bytes},
      [&] {
        backend(node.device)
            .copy(target.buffer.data() + (is_write ? to->byte_offset() : 0),
                  from.value->buffer.data() + from.byte_offset(), bytes);
      },
      [&] {
        counters.bytes_copied += bytes;
        mark_written(target);
        mark_evaluated(node);
      });
  return true;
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
  if (roots.size() > 1 && region.members.size() > most_members) {
    return demand({{region.roots[0], Reason::TooLarge}});
  }

  Node& root = *roots[0];
  const auto runs = [&](const Plan& plan) {
    demand(plan.demands);
    if (!plan.overlaps) return plan.demands.empty();
    for (Edge* edge : root.operands().subspan(1)) {
      if (edge->value != nullptr &&
          (edge->value->is_pending() || edge->value == root.edges[0]->value)) {
        first.push_back({snapshot(*edge, edge->layout.rank()), Reason::Overlap});
      }
    }
    return false;
  };
  if (observer_ == nullptr) {
    const auto& cached = find_plan(region, root.device);
    if (runs(cached->plan)) launcher->launch(cached);
    return;
  }
  const Plan plan = make_plan(region, offline_compiler(root.device.kind));
  if (!runs(plan)) return;
  observer_->kernel(region, plan, reason);
  mark_region_evaluated(region);
}

}  // namespace lazyfire::detail::jit
