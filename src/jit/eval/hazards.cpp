#include "jit/eval/hazards.h"

#include <vector>

#include "core/lock.h"

namespace lazyfire::detail::jit {

bool Hazards::waited() const {
  if (!may_have_to_wait()) return false;
  bool is_blocked = fork_is_waiting();
  for (const Node* node : reads) is_blocked |= node->running;
  for (const Node* node : writes) is_blocked |= node->running || node->running_readers > 0;
  if (is_blocked) wait_for_others();
  return is_blocked;
}

void Hazards::run_marked(FunctionRef<void()> work, FunctionRef<void()> commit) const {
  std::vector<NodeRef> pins;
  pins.reserve(reads.size() + writes.size());
  for (Node* node : reads) {
    pins.emplace_back(*node);
    ++node->running_readers;
  }
  for (Node* node : writes) {
    pins.emplace_back(*node);
    node->running = true;
  }
  run_unlocked(work, [&](bool succeeded) {
    for (Node* node : reads) --node->running_readers;
    for (Node* node : writes) node->running = false;
    if (succeeded) commit();
    pins.clear();
  });
}

}  // namespace lazyfire::detail::jit
