#include "jit/eval/step.h"

#include <vector>

namespace lazyfire::detail::jit {

bool Step::waited() const {
  if (!may_have_to_wait()) return false;
  bool is_blocked = fork_is_waiting();
  for (const Node* node : reads) is_blocked |= node->running;
  for (const Node* node : writes) is_blocked |= node->running || node->running_readers > 0;
  if (is_blocked) wait_for_others();
  return is_blocked;
}

void Step::run_long(FunctionRef<void()> work, FunctionRef<void()> commit) const {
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

std::string Step::shapes() const {
  std::string text;
  for (const Node* node : writes.empty() ? reads : writes) {
    text += (text.empty() ? "" : " ") + to_string(node->shape);
  }
  return text;
}

}  // namespace lazyfire::detail::jit
