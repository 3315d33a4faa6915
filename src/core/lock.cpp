#include "core/lock.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "core/embedding.h"
#include "core/support/biased_mutex.h"

namespace lazyfire::detail {

namespace {

struct LockState {
  BiasedMutex mutex;
  int unlocked_work = 0;
  int waiting_forks = 0;
  std::uint64_t epoch = 0;  // advances whenever something that a thread may wait for happens
  std::condition_variable_any epoch_changed;
  std::vector<std::function<void()>> deferred;
};

// Never destroyed: arrays and daemon threads may outlive static destructors.
union ImmortalLockState {
  ImmortalLockState() : state() {}
  ~ImmortalLockState() {}  // NOLINT(modernize-use-equals-default): that would delete it
  LockState state;
};
[[gnu::init_priority(200)]] ImmortalLockState immortal;

void acquire_lock(int depth) {
  immortal.state.mutex.lock();
  GraphLock::holder.thread.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  GraphLock::holder.depth = depth;
}

void release_lock() {
  GraphLock::holder.thread.store(nullptr, std::memory_order_relaxed);
  immortal.state.mutex.unlock();
}

// Forks and the exit wait for unlocked work, so it must not run actions that wait for the GIL.
constinit thread_local bool is_in_unlocked_work = false;

[[gnu::noinline]] void release_and_run_deferred() {
  if (is_in_unlocked_work) return release_lock();
  const auto actions = std::exchange(immortal.state.deferred, {});
  release_lock();
  for (const auto& action : actions) action();
}

// The GIL comes back before the lock does, since no thread may wait for the GIL under the lock.
void outside_lock_and_gil(FunctionRef<void()> body) {
  struct Relock {
    int depth;
    ~Relock() { acquire_lock(depth); }
  } const relock{GraphLock::holder.depth};
  release_lock();
  void* token = host_hooks.begin_blocking != nullptr ? host_hooks.begin_blocking() : nullptr;
  body();
  if (host_hooks.end_blocking != nullptr) host_hooks.end_blocking(token);
}

void advance_epoch() {
  ++immortal.state.epoch;
  immortal.state.epoch_changed.notify_all();
}

// Returns false if `gives_up`, which is asked now and then, ended the wait.
bool wait_for_next_epoch(bool (*gives_up)()) {
  constexpr std::chrono::milliseconds poll_interval{50};
  LockState& state = immortal.state;
  const std::uint64_t seen = state.epoch;
  const auto has_advanced = [&] {
    std::unique_lock lock(state.mutex);
    return state.epoch_changed.wait_for(lock, poll_interval, [&] { return state.epoch != seen; });
  };
  bool gave_up = false;
  outside_lock_and_gil([&] {
    while (!gave_up && !has_advanced()) gave_up = gives_up != nullptr && gives_up();
  });
  return !gave_up;
}

void drain_before_fork() {
  GraphLock::enter();
  ++immortal.state.waiting_forks;
  while (immortal.state.unlocked_work > 0) wait_for_next_epoch(nullptr);
}

void resume_parent() {
  --immortal.state.waiting_forks;
  advance_epoch();
  GraphLock::leave();
}

void resume_child() {
  // The parent's waiters do not exist here.
  new (&immortal.state.epoch_changed) std::condition_variable_any;
  (new (&immortal.state.mutex) BiasedMutex)->lock();
  immortal.state.waiting_forks = 0;
  GraphLock::leave();
}

}  // namespace

constinit GraphLock::Holder GraphLock::holder;

[[gnu::flatten]] void GraphLock::take() {
  acquire_lock(1);
}

[[gnu::flatten]] void GraphLock::give_up() {
  if (!immortal.state.deferred.empty()) return release_and_run_deferred();
  release_lock();
}

void run_unlocked(FunctionRef<void()> work, FunctionRef<void(bool)> finish) {
  std::exception_ptr error;
  ++immortal.state.unlocked_work;
  outside_lock_and_gil([&] {
    const bool was_in_work = std::exchange(is_in_unlocked_work, true);
    try {
      work();
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    is_in_unlocked_work = was_in_work;
    acquire_lock(1);
    finish(error == nullptr);
    --immortal.state.unlocked_work;
    advance_epoch();
    release_lock();
  });
  if (error != nullptr) std::rethrow_exception(error);
}

void wait_for_others() {
  if (!wait_for_next_epoch(host_hooks.interrupt_requested)) throw Interrupted();
}

void drain_running_work() {
  drain_before_fork();
  resume_parent();
}

void drain_before_exit() {
  LockState& state = immortal.state;
  std::unique_lock lock(state.mutex);
  state.epoch_changed.wait(lock, [&] { return state.unlocked_work == 0; });
}

bool fork_is_waiting() {
  return immortal.state.waiting_forks > 0;
}

bool may_have_to_wait() {
  return immortal.state.unlocked_work > 0 || fork_is_waiting();
}

void after_unlock(std::function<void()> action) {
  immortal.state.deferred.push_back(std::move(action));
}

void drain_first_on_fork() {
  pthread_atfork(drain_before_fork, resume_parent, resume_child);
}

namespace {
[[maybe_unused]] const bool fork_handlers_installed = (drain_first_on_fork(), true);
}

}  // namespace lazyfire::detail
