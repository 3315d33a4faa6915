// Process-wide state behind a mutex that a forked child can still use.
#pragma once

#include <pthread.h>

#include <mutex>

namespace lazyfire::detail {

/// Locks the one instance of `State` for its own lifetime. The instance is never destroyed, so it
/// serves until the process ends.
///
/// A child that is forked while another thread holds the lock starts with a new instance. Taking
/// the lock before each fork instead could deadlock against the graph lock's own fork handler.
template <class State>
class Locked {
 public:
  Locked() : instance_(current()), lock_(instance_->mutex) {}

  State* operator->() const { return &instance_->state; }
  State& operator*() const { return instance_->state; }

 private:
  struct Instance {
    std::mutex mutex;
    State state;
  };

  static Instance*& current() {
    static Instance* instance = [] {
      pthread_atfork(nullptr, nullptr, [] {
        if (!std::unique_lock(current()->mutex, std::try_to_lock)) current() = new Instance;
      });
      return new Instance;
    }();
    return instance;
  }

  Instance* instance_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace lazyfire::detail
