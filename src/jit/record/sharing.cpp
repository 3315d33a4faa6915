#include "jit/record/sharing.h"

#include <algorithm>
#include <vector>

#include "core/lock.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/readers.h"
#include "jit/record/operands.h"
#include "jit/record/primitives.h"

namespace lazyfire::detail::jit {
namespace {

// Copying this much takes about as long as a launch does.
constexpr std::int64_t small_snapshot = 1 << 14;

void evaluate_readers(Node& value) {
  while (value.readers != nullptr) {
    Agenda agenda;
    list_readers(value, agenda);
    if (agenda.empty()) wait_for_others();  // for another thread's write, which reads the value
    Evaluator().evaluate(std::move(agenda));
  }
}

// The shared values that this thread's postponed steps read. Null while there are none.
constinit thread_local std::vector<NodeRef>* postponed = nullptr;

void postpone(const Node& node) {
  if (postponed == nullptr) postponed = new std::vector<NodeRef>;
  for (const Edge* edge : node.operands()) {
    if (edge->value == nullptr || edge->value->sharers == 0) continue;
    if (postponed->empty() || postponed->back().get() != edge->value)
      postponed->emplace_back(*edge->value);
  }
}

// A snapshot lets the operation fuse, which repays a copy that is small or is then broadcast.
bool is_worth_a_snapshot(const Node& node, const Edge& edge) {
  const std::int64_t distinct = distinct_elements(edge.layout);
  if (!is_elementwise(node.op)) return false;
  if (2 * distinct <= node.size) return true;
  return node.op != Op::Copy && is_dense(edge.layout) &&
         distinct * itemsize(edge.dtype) <= small_snapshot;
}

/// A lender may reuse its memory at once, on a stream that does not wait for ours.
std::function<void()> after_queued_work(Backend& borrower, std::function<void()> release) {
  return [&borrower, release = std::move(release)] {
    try {
      borrower.synchronize();
    } catch (const DeviceError& error) {  // the device has failed or shut down, so nothing runs
      log(LogLevel::Debug, error.what());
    }
    release();
  };
}

}  // namespace

bool (*may_postpone)() = nullptr;

void finish_postponed() {
  if (postponed == nullptr) return;
  const GraphLock lock;
  const std::unique_ptr<std::vector<NodeRef>> values(std::exchange(postponed, nullptr));
  for (const NodeRef& value : *values) evaluate_readers(*value);
}

void isolate(Node& node) {
  node.meets_sharers = false;
  if (node.size == 0) return;
  std::vector<Edge*> exposed;
  for (Edge* edge : node.operands()) {
    if (edge->value == nullptr || !is_shared(*edge->value)) continue;
    if (!is_worth_a_snapshot(node, *edge)) {
      if (may_postpone != nullptr && may_postpone()) return postpone(node);
      return Evaluator().evaluate(node, Reason::Shared);
    }
    exposed.push_back(edge);
  }
  Agenda copies;
  for (Edge* edge : exposed) {
    copies.push_back({snapshot(*edge, edge->layout.rank()), Reason::Shared});
  }
  for (const Task& copy : copies) Evaluator().evaluate(*copy.node, copy.reason);
}

Array borrow(void* first, const Dims& shape, const Dims& strides, DType dtype, Device device,
             Loan loan) {
  check_shape(shape, dtype);
  Backend& borrower = backend(device);
  if (!device.is_cpu()) loan.release = after_queued_work(borrower, std::move(loan.release));
  Layout layout{shape, strides, 0};
  const Bounds span = layout.size() == 0 ? Bounds{0, -1} : bounds(layout);
  layout.offset = -span.low;
  const GraphLock lock;
  NodeRef node = NodeRef::make(Op::Data, dtype,
                               is_dense(layout) ? shape : Dims{span.high - span.low + 1}, device);
  node->buffer = Buffer(static_cast<char*>(first) + span.low * itemsize(dtype), std::move(loan));
  add_lender(*node);
  return view(Internals::adopt(make_storage(std::move(node)), dtype, device), std::move(layout));
}

Export::Export(Array array, Access access) {
  const Device device = array.device();
  array_ = with_storage(std::move(array), device);
  const GraphLock lock;
  Storage& storage = *Internals::storage(array_);
  while (evaluated_value(storage)->running) wait_for_others();
  Node& value = *storage.value;
  add_sharer(value);
  try {
    if (access == Access::Write) evaluate_readers(value);
    backend(device).submit();
  } catch (...) {
    remove_sharer(value);
    throw;
  }
  alignas(16) static char nothing[16];
  data_ = array_.size() == 0
              ? nothing
              : value.buffer.data() + Internals::layout(array_).offset * itemsize(array_.dtype());
}

Export::~Export() {
  const GraphLock lock;
  remove_sharer(*Internals::storage(array_)->value);
}

void export_for_good(const Array& x) {
  const Export memory(x, Export::Access::Write);
  const GraphLock lock;
  Node& value = *Internals::storage(memory.array())->value;
  if (!std::exchange(value.own_extras().is_exported_for_good, true)) add_sharer(value);
}

Array frozen(Array x) {
  const GraphLock lock;
  if (Internals::is_constant(x) || !is_shared(*Internals::storage(x)->value)) return x;
  return copy(std::move(x));
}

bool may_share_memory(const Array& a, const Array& b) {
  if (Internals::is_constant(a) || Internals::is_constant(b)) return false;
  const GraphLock lock;
  const Node& first = *Internals::storage(a)->value;
  const Node& second = *Internals::storage(b)->value;
  Layout mine = in_bytes(Internals::layout(a), a.dtype());
  if (&first != &second) {
    const std::vector<Node*> others = aliases(first);
    if (std::find(others.begin(), others.end(), &second) == others.end()) return false;
    mine.offset += first.buffer.data() - second.buffer.data();
  }
  return may_overlap(mine, in_bytes(Internals::layout(b), b.dtype()));
}

}  // namespace lazyfire::detail::jit
