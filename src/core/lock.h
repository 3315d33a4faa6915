// The one lock that guards the graph, and the ways to leave it for long work.
#pragma once

#include <atomic>
#include <functional>

#include "core/support/function_ref.h"

namespace lazyfire::detail {

/// Holds the lock for a scope. A thread may nest these, which most operations do several times.
class GraphLock {
 public:
  struct Holder {
    std::atomic<void*> thread = nullptr;
    int depth = 0;
  };

  GraphLock() { enter(); }
  GraphLock(const GraphLock&) = delete;
  GraphLock& operator=(const GraphLock&) = delete;
  ~GraphLock() { leave(); }

  // The rest is for lock.cpp.
  static void enter() {
    if (holder.thread.load(std::memory_order_relaxed) != __builtin_thread_pointer()) return take();
    ++holder.depth;
  }
  static void leave() {
    if (--holder.depth == 0) give_up();
  }
  static Holder holder;

 private:
  static void take();
  static void give_up();
};

/// Fork handlers run in reverse order of registration. Call this after registering or loading any
/// that running work depends on, so that the work drains before they take their locks.
void drain_first_on_fork();

/// Waits as a fork does, for a host that must not be asked to drop its own lock inside `fork`.
void drain_running_work();

/// Waits for other threads' compilations, kernels and library calls. Call it before the process
/// exits, since static destructors would pull LLVM and BLAS from under them.
void drain_before_exit();

// All of the following need the lock. Those that leave it let other threads change the graph.

/// Runs `work` without the lock and the GIL, then `finish(succeeded)` with the lock, then rethrows
/// whatever `work` threw.
void run_unlocked(FunctionRef<void()> work, FunctionRef<void(bool)> finish);

/// Leaves the lock until some other thread's unlocked work, or a fork, has finished. Throws
/// `Interrupted` if the host asks for that meanwhile.
void wait_for_others();

/// Whether a fork is waiting for unlocked work to drain, so that none may start.
bool fork_is_waiting();

/// False if no other thread has unlocked work and no fork is waiting, so that nothing is marked.
bool may_have_to_wait();

/// Runs `action` once this thread has left the lock. For deleters that may take the GIL.
void after_unlock(std::function<void()> action);

}  // namespace lazyfire::detail
