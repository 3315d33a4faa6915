#include "jit/record/few.h"

#include "core/lock.h"
#include "jit/eval/evaluator.h"
#include "jit/record/operands.h"

namespace lazyfire::detail::jit {

const char* memory_to_read(const Array& x) {
  Storage& storage = *Internals::storage(x);
  while (!storage.queue.empty() || storage.value->is_pending() || storage.value->running) {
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
  NodeRef node = NodeRef::make(Op::Data, dtype, shape, cpu);
  allocate(*node);
  memory = node->buffer.data();
  return wrap(std::move(node));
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
