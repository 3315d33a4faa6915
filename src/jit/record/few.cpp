#include "jit/record/few.h"

#include "core/lock.h"
#include "jit/eval/evaluator.h"
#include "jit/record/operands.h"

namespace lazyfire::detail::jit {
namespace {

bool is_readable(const Array& x) {
  const Storage& storage = *Internals::storage(x);
  return storage.queue.empty() && !storage.value->is_pending() && !storage.value->running;
}

const char* first_in_memory(const Array& x) {
  return Internals::storage(x)->value->buffer.data() +
         Internals::layout(x).offset * itemsize(x.dtype());
}

}  // namespace

const char* memory_to_read(const Array& x) {
  Storage& storage = *Internals::storage(x);
  while (!is_readable(x)) {
    if (evaluated_value(storage)->running) wait_for_others();
  }
  return storage.value->buffer.data();
}

char* memory_to_write(const Array& x) {
  const Storage& storage = *Internals::storage(x);
  Node& value = *storage.value;
  if (value.is_pending() || !storage.queue.empty() || value.readers != nullptr || value.running ||
      value.running_readers > 0 || (is_shared(value) && !aliases(value).empty())) {
    return nullptr;
  }
  mark_written(value);
  return value.buffer.data();
}

Array new_in_memory(const Dims& shape, DType dtype, char*& memory) {
  const GraphLock lock;
  NodeRef node = NodeRef::make(Op::Data, dtype, shape, cpu);
  allocate(*node);
  memory = node->buffer.data();
  return wrap(std::move(node));
}

std::optional<Array> take_few(const Array& x, const Array& positions) {
  if (x.ndim() != 1 || positions.ndim() != 1 || positions.dtype() != int64) return std::nullopt;
  const std::int64_t count = positions.shape()[0];
  if (count == 0 || !are_few(count, x.device()) || !positions.device().is_cpu())
    return std::nullopt;
  const GraphLock lock;
  if (!is_readable(x) || !is_readable(positions)) return std::nullopt;
  const int size = itemsize(x.dtype());
  const auto* const chosen = reinterpret_cast<const std::int64_t*>(first_in_memory(positions));
  char* next = nullptr;
  Array taken = new_in_memory(positions.shape(), x.dtype(), next);
  const char* const first = first_in_memory(x);
  const std::int64_t extent = x.shape()[0];
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t at = chosen[i * positions.strides()[0]];
    if (at < -extent || at >= extent) return std::nullopt;
    copy_element(next + i * size, first + (at < 0 ? at + extent : at) * x.strides()[0] * size,
                 size);
  }
  return taken;
}

void read_few(const Array& x, void* elements) {
  const int size = itemsize(x.dtype());
  char* next = static_cast<char*>(elements);
  if (Internals::is_constant(x)) {
    return copy_element(next, reinterpret_cast<const char*>(words_of(Internals::constant(x))),
                        size);
  }
  const char* const memory = memory_to_read(x);
  for_each_offset(Internals::layout(x), [&](std::int64_t offset) {
    copy_element(std::exchange(next, next + size), memory + offset * size, size);
  });
}

}  // namespace lazyfire::detail::jit
