// Threads for work that nobody waits for. They exist only while there is some.
#pragma once

#include <memory>

namespace lazyfire::detail {

class Chore {
 public:
  virtual ~Chore() = default;
  /// Must not take the graph lock, since a fork waits for it with that held.
  virtual void perform() noexcept = 0;
};

/// The latest offer comes first. A chore may never be done: it is dropped if many are waiting, if
/// there can be no thread, and at a fork or the exit. Nor is it kept alive until it begins.
/// It gets a thread of its own unless `most_threads` are at work.
void offer_chore(std::weak_ptr<Chore> chore, int most_threads = 1);

void wait_for_chores();

}  // namespace lazyfire::detail
