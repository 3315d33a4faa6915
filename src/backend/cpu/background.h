// A thread for work that nobody waits for. It exists only while there is some.
#pragma once

#include <memory>

namespace lazyfire::detail::cpu_backend {

class Chore {
 public:
  virtual ~Chore() = default;
  /// Must not take the graph lock, since a fork waits for it with that held.
  virtual void perform() noexcept = 0;
};

/// The latest offer comes first. A chore may never be done: it is dropped if many are waiting, if
/// there can be no thread, and at a fork or the exit. Nor is it kept alive until it begins.
void offer_chore(std::weak_ptr<Chore> chore);

void wait_for_chores();

}  // namespace lazyfire::detail::cpu_backend
