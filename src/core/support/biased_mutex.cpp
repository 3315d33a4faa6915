#include "core/support/biased_mutex.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace lazyfire::detail {

void BiasedMutex::contend() {
  while (state_.exchange(State::Wanted) != State::Free) {
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, static_cast<int>(State::Wanted), nullptr);
  }
}

void BiasedMutex::wake() {
  syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
}

void BiasedMutex::end_bias() {
  using namespace std::chrono_literals;
  is_biased_ = false;
  // Where the kernel will not fence the other threads, a timer interrupt does within this time.
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) != 0) std::this_thread::sleep_for(20ms);
  while (is_maker_inside_.load(std::memory_order_acquire)) std::this_thread::sleep_for(50us);
}

}  // namespace lazyfire::detail
