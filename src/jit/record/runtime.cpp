#include "lazyfire/runtime.h"

#include "core/internals.h"
#include "core/lock.h"
#include "jit/eval/evaluator.h"

namespace lazyfire {

void detail::evaluate(std::span<const Array* const> arrays) {
  const GraphLock lock;
  jit::Agenda agenda;
  for (const Array* array : arrays) {
    Storage* storage = Internals::storage(*array);
    if (storage == nullptr) continue;
    jit::settle(*storage);
    if (!storage->value->is_pending()) continue;
    if (arrays.size() == 1) return jit::Evaluator().evaluate(*storage->value);
    agenda.push_back({storage->value});
  }
  if (!agenda.empty()) jit::Evaluator().evaluate(std::move(agenda));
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
