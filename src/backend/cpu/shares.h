// Cutting a run of work into shares for the thread pool.
#pragma once

#include <cstdint>

#include "backend/cpu/thread_pool.h"

namespace lazyfire::detail::cpu_backend {

/// Nearly equal shares of `count` items, with at least `grain` in each unless there is only one.
class Shares {
 public:
  Shares(std::int64_t count, std::int64_t grain) : count_(count) {
    if (count < 2 * grain) return;
    const std::int64_t threads = thread_count();
    const std::int64_t most = threads == 1 ? 1 : 4 * threads;
    size_ = count / grain < most ? count / grain : most;
  }

  std::int64_t size() const { return size_; }
  std::int64_t start(std::int64_t share) const { return count_ * share / size_; }

  /// Calls `body(first, last, share)` for each.
  template <class Body>
  void run(const Body& body) const {
    if (size_ == 1) {
      body(std::int64_t{0}, count_, std::int64_t{0});
      return;
    }
    parallel_for(size_, [&](std::int64_t share) { body(start(share), start(share + 1), share); });
  }

 private:
  std::int64_t count_;
  std::int64_t size_ = 1;
};

}  // namespace lazyfire::detail::cpu_backend
