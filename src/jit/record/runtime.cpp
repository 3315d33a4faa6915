#include "lazyfire/runtime.h"

#include "core/internals.h"
#include "core/lock.h"
#include "jit/eval/evaluator.h"

namespace lazyfire {
namespace detail {
namespace {

// Finishes the array's queued writes.
Node* pending_value(const Array& array) {
  Storage* storage = Internals::storage(array);
  if (storage == nullptr) return nullptr;
  jit::settle(*storage);
  return storage->value->is_pending() ? storage->value.get() : nullptr;
}

[[gnu::noinline]] void evaluate_several(std::span<const Array* const> arrays) {
  jit::Agenda agenda;
  for (const Array* array : arrays) {
    if (Node* value = pending_value(*array)) agenda.push_back({NodeRef(*value)});
  }
  jit::Evaluator().evaluate(std::move(agenda));
}

}  // namespace
}  // namespace detail

void detail::evaluate(std::span<const Array* const> arrays) {
  const GraphLock lock;
  if (arrays.size() != 1) return evaluate_several(arrays);
  if (Node* value = pending_value(*arrays[0])) jit::Evaluator().evaluate(*value);
}

void eval(std::span<const Array> arrays) {
  std::vector<const Array*> pointers;
  pointers.reserve(arrays.size());
  for (const Array& array : arrays) pointers.push_back(&array);
  detail::evaluate(pointers);
}

void sync() {
  using namespace detail;
  const GraphLock lock;
  while (Storage* storage = some_queued_storage()) {
    const Array handle = Internals::adopt(storage, storage->value->dtype, cpu);
    jit::settle(*storage);
  }
  run_unlocked([] { synchronize_devices(); }, [](bool) {});
}

}  // namespace lazyfire
