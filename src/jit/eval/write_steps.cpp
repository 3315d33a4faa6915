// The evaluator's steps around a Write: what goes before it, and when it replaces its target's
// buffer instead of storing into it.
#include <algorithm>
#include <array>

#include "core/lock.h"
#include "jit/eval/command.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/readers.h"

namespace lazyfire::detail::jit {
namespace {

constexpr std::int64_t least_bytes_to_swap = 1 << 15;
constexpr std::int64_t shortest_run_to_swap = 32;

// Whether copying the rest of the target is cheaper than copying what is written.
bool covers_most_of_target(const Node& write) {
  const Edge& edge = *write.edges[0];
  const Node& target = *edge.value;
  if (target.bytes() < least_bytes_to_swap || write.size < target.size / 4 * 3 ||
      write.arity != 2 || !traits_of(target.device).is_host || target.sharers > 0 ||
      edge.dtype != target.dtype) {
    return false;
  }
  const Layout runs = collapsed(edge.layout);
  std::int64_t span = 1;
  for (int axis = runs.rank() - 1; axis >= 0; --axis) {
    if (runs.strides[axis] < span) return false;
    span += (runs.shape[axis] - 1) * runs.strides[axis];
  }
  return runs.strides.back() == 1 && runs.shape.back() >= shortest_run_to_swap;
}

// Makes a Write's source a temporary in the very layout of the target, so that the two can swap.
NodeRef embed_source(Node& write) {
  const Edge& target = *write.edges[0];
  Edge& source = *write.edges[1];
  NodeRef embedded = NodeRef::make(Op::Embed, target.dtype, write.shape, write.device);
  embedded->size = target.value->size;
  embedded->origin = write.origin;
  add_operand(*embedded, Scalar().cast(target.dtype));
  embedded->edges[0]->layout = target.layout;
  add_operand(*embedded, *source.value, source.layout, source.dtype);
  redirect(source, *embedded, target.layout);
  return embedded;
}

// The value in memory of which `node` is a pending copy, byte for byte, or null.
Node* original_of(const Node& node) {
  if (node.op != Op::Copy || node.running || node.running_readers > 0) return nullptr;
  const Edge& edge = *node.edges[0];
  const bool is_whole = edge.value != nullptr && !edge.value->is_pending() &&
                        edge.value->size == node.size && edge.value->dtype == node.dtype &&
                        edge.dtype == node.dtype && is_dense(edge.layout);
  return is_whole ? edge.value : nullptr;
}

// Makes what only `user` wants read the original, so that its kernel does not ask for the copy.
void read_past(const Node& copy, Node& user) {
  for (Edge* edge : user.operands()) {
    Node* const value = edge->value;
    if (value == &copy) {
      redirect(*edge, *copy.edges[0]->value, edge->layout);
    } else if (value != nullptr && value->references == 1 && is_elementwise(value->op) &&
               !value->running && value->running_readers == 0) {
      read_past(copy, *value);
    }
  }
}

bool has_fusing_source(const Node& write) {
  const Node* source = write.edges[1]->value;
  return source != nullptr && source->is_pending() && source->fuses();
}

}  // namespace

void separate_from_target(Node& write, Agenda& first) {
  if (covers_most_of_target(write)) return first.push_back({embed_source(write), Reason::Overlap});
  for (Edge* edge : write.operands().subspan(1)) {
    const Node* value = edge->value;
    if (value != nullptr && (value->is_pending() || value == write.edges[0]->value)) {
      first.push_back({snapshot(*edge, edge->layout.rank()), Reason::Overlap});
    }
  }
}

// A stencil copies its array and then overwrites the inside of one of the two. Either way only the
// border is copied: the new values go to a buffer of their own.
bool Evaluator::attempt_write(Node& write, Reason reason, Agenda& first) {
  Node& target = *write.edges[0]->value;
  if (target.is_pending()) {
    Node* const original = target.reader_count == 0 ? original_of(target) : nullptr;
    const bool is_spared =
        original != nullptr && original->references > 1 && covers_most_of_target(write);
    if (is_spared && has_fusing_source(write)) {
      first.push_back({embed_source(write), Reason::Overlap});
    } else if (!is_spared || !attempt_buffer_swap(write, *original, nullptr, reason)) {
      first.push_back({NodeRef(target), Reason::WriteTarget});
    }
    return true;
  }
  if (!list_endangered_readers(write, first)) {
    wait_for_others();
    return true;
  }
  if (first.empty()) {
    return attempt_buffer_swap(write, target, nullptr, reason) ||
           attempt_product_write(write, reason, first);
  }
  const auto heir = std::ranges::find_if(
      first, [&](const Task& task) { return original_of(*task.node) == &target; });
  if (heir == first.end() || !covers_most_of_target(write)) return true;
  if (first.size() > 1) {
    first.erase(heir);
  } else if (has_fusing_source(write)) {
    read_past(*heir->node, write);
    *heir = {embed_source(write), Reason::Overlap};
  } else if (attempt_buffer_swap(write, target, heir->node.get(), reason)) {
    first.clear();
  }
  return true;
}

// If the source is laid out like the target, it takes the few elements that stay and replaces it.
bool Evaluator::attempt_buffer_swap(Node& write, Node& old, Node* heir, Reason reason) {
  const Edge& to = *write.edges[0];
  const Edge& from = *write.edges[1];
  Node& target = *to.value;
  if (from.value == nullptr || from.value->is_pending() || !may_take_buffer(target.bytes(), from) ||
      from.layout != to.layout || !covers_most_of_target(write)) {
    return false;
  }
  const std::array reads{&old};
  const Hazards hazards{reads, {&to.value, 1}};
  if (!make_ready(hazards, nullptr)) return true;
  const BorderCopy border{from.value->buffer.data(), old.buffer.data(), target.bytes(),
                          collapsed(in_bytes(to.layout, to.dtype))};
  emit({border, write.device, write.origin, hazards}, write, reason, [&] {
    std::swap(target.buffer, from.value->buffer);
    if (heir != nullptr) {
      heir->buffer = std::move(from.value->buffer);
      mark_evaluated(*heir);
    }
    if (target.is_pending()) mark_evaluated(target);
    mark_written(target);
    mark_evaluated(write);
  });
  return true;
}

}  // namespace lazyfire::detail::jit
