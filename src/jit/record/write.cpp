// The primitives that change existing arrays.
//
// Overwriting a whole storage swaps its value. Any other write with a pending source waits in the
// storage's queue until the storage is next used: by then the language has dropped the temporaries
// on the right side, so they fuse into the store. Neither is done if the write meets shared memory,
// or if it might fail for want of memory.
#include <array>
#include <cstring>

#include "core/embedding.h"
#include "core/fail.h"
#include "core/lock.h"
#include "core/order.h"
#include "core/settings.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/product_rewrites.h"
#include "jit/record/cut.h"
#include "jit/record/debug.h"
#include "jit/record/few.h"
#include "jit/record/masks.h"
#include "jit/record/operands.h"
#include "jit/record/primitives.h"
#include "jit/record/sharing.h"

namespace lazyfire::detail::jit {
namespace {

constexpr std::size_t longest_queue = 4096;

// NumPy lets a source have extra leading axes of length one.
void fit_source(Array& source, const Dims& shape) {
  Layout& layout = Internals::layout(source);
  if (layout.rank() == 0 || layout.shape == shape) return;
  Layout trimmed = layout;
  while (trimmed.rank() > shape.size() && trimmed.shape[0] == 1) {
    trimmed.shape.erase(0);
    trimmed.strides.erase(0);
  }
  auto fitted = stretched(trimmed, shape);
  if (!fitted) {
    fail<ValueError>("could not broadcast input array from shape {} into shape {}", layout.shape,
                     shape);
  }
  layout = std::move(*fitted);
}

// Settles the sources and checks their device, but leaves the target's queue alone.
void prepare_sources(const Array& target, std::span<Array* const> sources) {
  if (Internals::storage(target)->owner != nullptr) finish_postponed();  // the program can see it
  for (Array* source : sources) {
    if (Internals::is_constant(*source)) continue;
    if (prepare_operands("assignment", {&source, 1}) == target.device()) continue;
    if (!source->is_scalar() || !traits_of(source->device()).is_host) {
      fail<ValueError>("assignment: the target is on {} and the source on {}; use to_device",
                       target.device(), source->device());
    }
    *source = source->item();
  }
}

bool store_on_host(const Array& x, std::int64_t offset, const Scalar& number) {
  char* const memory = traits_of(x.device()).is_host ? memory_to_write(x) : nullptr;
  if (memory == nullptr) return false;
  const int size = itemsize(x.dtype());
  copy_element(memory + offset * size, reinterpret_cast<const char*>(words_of(number)), size);
  return true;
}

bool replace_value(const Array& target, Array& source) {
  Storage& storage = *Internals::storage(target);
  Node& old = *storage.value;
  const Layout& layout = Internals::layout(target);
  if (old.size != target.size() || old.dtype != target.dtype() || is_shared(old)) return false;
  const bool is_permuted = !is_dense(layout);
  if (is_permuted && !is_dense(permuted(layout, memory_order(layout)))) return false;
  Storage* from = Internals::storage(source);
  if (from != nullptr && may_exhaust_memory(*from->value, old)) return false;
  if (from != nullptr && is_shared(*from->value)) {
    source = frozen(std::move(source));  // which may leave the lock
    return replace_value(target, source);
  }
  if (is_permuted && source.ndim() > 0) {
    Internals::layout(source) = permuted(Internals::layout(source), memory_order(layout));
  }
  NodeRef value;
  if (from != nullptr && from->handles == 1 && from->value->is_pending() &&
      from->value->size == old.size && from->value->dtype == old.dtype &&
      source.size() == old.size && is_dense(Internals::layout(source))) {
    value = from->value;
    source = {};
  } else {
    const bool stretches = source.ndim() == 0;
    value = NodeRef::make(Op::Copy, old.dtype, stretches ? old.shape : source.shape(), old.device);
    consume(*value, source, value->shape);
  }
  if (!storage.queue.empty()) trim_queue(storage, true);
  storage.value = value;
  cut_if_large(*value);
  return true;
}

NodeRef make_write(const Array& target, const Layout& layout, std::span<Array* const> sources) {
  NodeRef write = NodeRef::make(Op::Write, target.dtype(), layout.shape, target.device());
  add_operand(*write, *Internals::storage(target)->value, layout, target.dtype());
  for (Array* source : sources) consume(*write, *source, layout.shape);
  return write;
}

bool may_wait(const Node& write) {
  Node& target = *write.edges[0]->value;
  bool has_pending_source = false;
  for (const Edge* edge : write.operands().subspan(1)) {
    Node* source = edge->value;
    if (source == nullptr) continue;
    if (is_shared(*source) || may_exhaust_memory(*source, target)) return false;
    has_pending_source |= source->is_pending();
  }
  return has_pending_source && !is_shared(target);
}

// Even a write that happens at once passes through the queue: it may leave the lock, and another
// thread must then finish it before it builds on the storage's value.
void run_or_queue(Storage& storage, NodeRef write) {
  if (settings().debug) return evaluate_and_check(*write);
  if (may_wait(*write)) return enqueue(storage, std::move(write));
  storage.queue.push_back(write);
  try {
    Evaluator().flush(storage);
  } catch (const Interrupted&) {
    // It may be half done, so it stays in the queue unless others could change its operands.
    if (!write->running && write->meets_sharers) mark_evaluated(*write);
    trim_queue(storage);
    if (!storage.queue.empty()) mark_queued(storage);
    throw;
  } catch (...) {
    if (!write->running) mark_evaluated(*write);  // a call that fails changes nothing
    trim_queue(storage);
    throw;
  }
}

// Only products of the same operands pile up: they keep nothing more alive, and may become one.
bool may_join_queue(const Storage& storage, const Array& source) {
  const Node& last = *storage.queue.back();
  if (Internals::is_constant(source) || storage.queue.size() >= longest_queue || last.arity != 2 ||
      last.edges[1]->value == nullptr || settings().debug) {
    return false;
  }
  return are_sibling_products(*last.edges[1]->value, *Internals::storage(source)->value);
}

}  // namespace

void require_writeable(const Array& x) {
  if (x.is_writeable()) return;
  if (x.is_scalar()) fail<TypeError>("a {} scalar does not support item assignment", x.dtype());
  fail<ValueError>("assignment destination is read-only: an array with shape {}", x.shape());
}

void assign(const Array& target, Array&& source) {
  require_writeable(target);
  Storage& storage = *Internals::storage(target);
  const Layout& layout = Internals::layout(target);
  if (Internals::storage(source) == &storage && Internals::layout(source) == layout) return;
  fit_source(source, layout.shape);
  const GraphLock lock;
  const std::array sources{&source};
  prepare_sources(target, sources);
  const std::int64_t size = target.size();
  if (size == 1 && Internals::is_constant(source) &&
      store_on_host(target, layout.offset, Internals::constant(source))) {
    return;
  }
  if (size == 0 || replace_value(target, source)) return;
  if (!storage.queue.empty() && !may_join_queue(storage, source)) settle(storage);
  NodeRef write = make_write(target, layout, sources);
  follow_target_order(*write);
  run_or_queue(storage, std::move(write));
}

void assign_element(const Array& x, std::int64_t offset, const Scalar& number) {
  require_writeable(x);
  {
    const GraphLock lock;
    if (store_on_host(x, offset, number)) return;
  }
  assign(view(x, {{}, {}, offset}), number);
}

bool try_assign_where(const Array& target, Array& mask, Array& source) {
  require_writeable(target);
  Storage& storage = *Internals::storage(target);
  const GraphLock lock;
  if (is_shared(*storage.value)) return false;
  mask = frozen(std::move(mask));
  source = frozen(std::move(source));
  fit_source(mask, target.shape());
  fit_source(source, target.shape());
  prepare_sources(target, std::array{&mask, &source});
  if (target.size() == 0) return true;
  settle(storage);
  // From here on the lock is kept until the write is done or queued.
  NodeRef select = NodeRef::make(Op::Where, target.dtype(), target.shape(), target.device());
  Array old = target;
  for (Array* operand : {&mask, &source, &old}) consume(*select, *operand, target.shape());
  assign(target, wrap(std::move(select)));
  return true;
}

void scatter(const Array& window, Array&& offsets, Array&& values, Op combine, bool may_reorder) {
  require_writeable(window);
  const auto shape = broadcast(window.shape(), offsets.shape());
  if (!shape) {
    fail<ValueError>("scatter: shapes {} and {} do not broadcast", window.shape(), offsets.shape());
  }
  fit_source(values, *shape);
  const GraphLock lock;
  const std::array sources{&values, &offsets};
  prepare_sources(window, sources);
  if (shape->product() == 0) return;
  Storage& storage = *Internals::storage(window);
  settle(storage);
  NodeRef write = make_write(window, stretched(Internals::layout(window), *shape).value(), sources);
  write->combine = combine;
  write->axis = may_reorder ? 1 : 0;
  if (NodeRef select = as_select(*write); select.get() != nullptr) {
    const Layout whole{select->shape, {1}, write->edges[0]->layout.offset};
    write = {};
    return assign(view(window, whole), wrap(std::move(select)));
  }
  run_or_queue(storage, std::move(write));
}

Array concatenate(std::vector<Array> pieces, int axis, std::optional<Dims> order) {
  Dims shape = pieces[0].shape();
  shape[axis] = 0;
  std::vector<Array*> operands;
  std::vector<const Layout*> layouts;
  for (Array& piece : pieces) {
    if (__builtin_add_overflow(shape[axis], piece.shape()[axis], &shape[axis])) {
      fail<TooLarge>("concatenate: the total length along axis {} is too large", axis);
    }
    operands.push_back(&piece);
    layouts.push_back(&Internals::layout(piece));
  }
  const GraphLock lock;
  if (!order) order = joined_order(layouts);
  Array result = turned(uninitialized(permuted(dense_layout(shape), *order).shape,
                                      pieces[0].dtype(), prepare_operands("concatenate", operands)),
                        inverse_permutation(*order));
  Layout window = Internals::layout(result);
  // The windows are disjoint, so the writes may happen in any order.
  for (Array* piece : operands) {
    window.shape[axis] = piece->shape()[axis];
    if (window.size() > 0) {
      NodeRef write = make_write(result, window, {&piece, 1});
      if (is_transposed(window)) follow_target_order(*write);
      const Node* source = write->edges[1]->value;
      if (source != nullptr && source->is_pending()) {
        enqueue(*Internals::storage(result), std::move(write));
      } else {
        Evaluator().evaluate(*write);
      }
    }
    window.offset += window.shape[axis] * window.strides[axis];
  }
  return result;
}

}  // namespace lazyfire::detail::jit
