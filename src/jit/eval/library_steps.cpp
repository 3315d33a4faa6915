// The evaluator's steps that call a library routine, or only copy.
#include <array>
#include <cstdlib>

#include "jit/eval/command.h"
#include "jit/eval/evaluator.h"

namespace lazyfire::detail::jit {
namespace {

void require_inputs(Node& call, Agenda& first) {
  for (int i = 0; i < call.arity; ++i) {
    Edge& edge = *call.edges[i];
    const bool is_overwritten = i < info(call.routine).overwrites;
    if (!is_dense(edge.layout) ||
        (is_overwritten && !may_take_buffer(edge.layout.size() * itemsize(edge.dtype), edge))) {
      first.push_back({snapshot(edge, 0), Reason::RoutineOperand});
    } else if (edge.value->is_pending()) {
      first.push_back({NodeRef(*edge.value), Reason::RoutineOperand});
    }
  }
}

}  // namespace

void Evaluator::attempt_call(Node& node, Reason reason, Agenda& first) {
  require_inputs(node, first);
  if (!first.empty()) return;
  const RoutineInfo& routine = info(node.routine);
  // The inputs that are only read, the overwritten ones, and the results, of which this is the
  // last.
  std::array<Node*, 2 * Call::most_operands> nodes{};
  std::size_t count = 0;
  for (int i = routine.inputs - 1; i >= 0; --i) nodes.at(count++) = node.edges[i]->value;
  for (const Edge* edge = node.readers; edge != nullptr; edge = edge->next) {
    if (edge->user->op == Op::Result) nodes.at(count++) = edge->user;
  }
  nodes.at(count++) = &node;
  const std::span<Node* const> all(nodes.data(), count);
  const std::size_t reads = routine.inputs - routine.overwrites;
  const Hazards hazards{all.first(reads), all.subspan(reads)};
  if (!make_ready(hazards, nullptr)) return;

  // Outputs that nobody wants any more still need a place, and go with this list.
  Command command{node.extras->call, node.device, node.origin, hazards};
  std::vector<Call::Operand>& operands = std::get<Call>(command.action).operands;
  std::array<Buffer, Call::most_operands> buffers;
  for (int i = 0; i < std::ssize(operands) && observer_ == nullptr; ++i) {
    const std::int64_t bytes = operands[i].shape.product() * itemsize(operands[i].dtype);
    if (i >= routine.inputs && bytes > 0) buffers.at(i) = Buffer(node.device, bytes);
    operands[i].data = i < routine.inputs ? address_of(*node.edges[i]) : buffers[i].data();
  }
  emit(command, node, reason, [&] {
    for (int i = 0; i < routine.overwrites; ++i)
      buffers[i] = std::move(node.edges[i]->value->buffer);
    for (Node* result : all.subspan(routine.inputs)) {
      result->buffer = std::move(buffers[result->axis]);
      mark_evaluated(*result);
    }
  });
}

// Zeros that are never written then take no memory, as in NumPy.
bool Evaluator::attempt_untouched_zeros(Node& fill) {
  const std::uint64_t* bits = words_of(fill.edges[0]->constant);
  if (bits[0] != 0 || bits[1] != 0 || observer_ != nullptr || fill.buffer.data() != nullptr) {
    return false;
  }
  if (Hazards{{}, std::array{&fill}}.waited()) return true;
  allocate(fill, true);
  if (fill.buffer.data() == nullptr) return false;
  mark_evaluated(fill);
  return true;
}

// A copy between two dense ranges needs no kernel, and perhaps no copy.
bool Evaluator::attempt_plain_copy(Node& node, Reason reason) {
  const bool is_write = node.op == Op::Write && node.arity == 2;
  if (node.op != Op::Copy && !is_write) return false;
  const Edge& from = *node.operands().back();
  if (from.value == nullptr) return !is_write && attempt_untouched_zeros(node);
  if (from.value->is_pending() || !is_dense(from.layout)) return false;
  const std::int64_t bytes = node.bytes();
  if (!is_write && may_take_buffer(bytes, from)) {
    node.buffer = std::move(from.value->buffer);
    mark_evaluated(node);
    return true;
  }
  if (bytes > traits_of(node.device).largest_plain_copy) return false;
  const Edge& to = *node.edges[0];
  if (is_write &&
      (!is_dense(to.layout) ||
       (from.value == to.value && std::abs(from.byte_offset() - to.byte_offset()) < bytes))) {
    return false;
  }
  Node* const home = is_write ? to.value : &node;
  const Hazards hazards{{&from.value, 1}, {&home, 1}};
  if (!make_ready(hazards, home)) return true;
  const MemoryCopy copy{MemoryCopy::Way::Within, is_write ? address_of(to) : node.buffer.data(),
                        address_of(from), bytes};
  emit({copy, node.device, node.origin, hazards}, node, reason, [&] {
    mark_written(*home);
    mark_evaluated(node);
  });
  return true;
}

}  // namespace lazyfire::detail::jit
