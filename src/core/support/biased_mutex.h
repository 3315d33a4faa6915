// A mutex for what nearly every operation locks, and in most programs from one thread only.
#pragma once

#include <atomic>

namespace lazyfire::detail {

/// The thread that made it needs no atomic instruction, until another thread first asks for it.
/// From then on each side takes four instructions, where std::mutex takes fifty.
class BiasedMutex {
 public:
  void lock() {
    if (is_maker() && is_biased_.load(std::memory_order_relaxed)) {
      is_maker_inside_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);  // `end_bias` makes it a real fence
      if (is_biased_.load(std::memory_order_acquire)) return;
      is_maker_inside_.store(false, std::memory_order_release);
    }
    State seen = State::Free;
    if (!state_.compare_exchange_strong(seen, State::Held, std::memory_order_acquire)) contend();
    if (is_biased_.load(std::memory_order_relaxed)) end_bias();
  }

  void unlock() {
    if (is_maker() && is_maker_inside_.load(std::memory_order_relaxed)) {
      return is_maker_inside_.store(false, std::memory_order_release);
    }
    if (state_.exchange(State::Free) == State::Wanted) wake();
  }

 private:
  enum class State : int { Free, Held, Wanted };  // NOLINT(performance-enum-size): a futex's size

  bool is_maker() const { return __builtin_thread_pointer() == maker_; }
  [[gnu::noinline]] void contend();
  [[gnu::noinline]] void wake();
  [[gnu::noinline]] void end_bias();

  void* maker_ = __builtin_thread_pointer();
  std::atomic<bool> is_biased_ = true;
  std::atomic<bool> is_maker_inside_ = false;
  std::atomic<State> state_ = State::Free;
};

}  // namespace lazyfire::detail
