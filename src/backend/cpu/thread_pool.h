// The one pool of threads on which kernels, products and sorts run.
#pragma once

#include <cstdint>

#include "core/support/function_ref.h"

namespace lazyfire::detail::cpu_backend {

/// How many threads `parallel_for` may use, the caller included.
int thread_count();

/// While one lives, this thread's `parallel_for` runs the same tasks on at most so many threads.
class ThreadCap {
 public:
  explicit ThreadCap(int threads);
  ThreadCap(const ThreadCap&) = delete;
  ThreadCap& operator=(const ThreadCap&) = delete;
  ~ThreadCap();

 private:
  int outer_;
};

/// Calls `body` once for each task in [0, tasks), and returns when all have finished.
///
/// Each thread starts on the same contiguous share of the tasks every time, the caller on the
/// first, and then takes what the others have not begun. Tasks must not wait for each other, since
/// one thread may run them all. Any thread may call, also from inside a task. If a task throws, the
/// tasks not yet begun are skipped and the first exception is rethrown here.
void parallel_for(std::int64_t tasks, FunctionRef<void(std::int64_t task)> body);

}  // namespace lazyfire::detail::cpu_backend
