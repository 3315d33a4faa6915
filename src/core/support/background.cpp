#include "core/support/background.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>

namespace lazyfire::detail {
namespace {

class Chores {
 public:
  static Chores*& instance() {
    static auto* chores = new Chores;
    return chores;
  }

  void offer(std::weak_ptr<Chore> chore, int most_threads) {
    constexpr std::size_t most_waiting = 256;
    const auto is_same = [&](const auto& other) {
      return !other.owner_before(chore) && !chore.owner_before(other);
    };
    const std::lock_guard lock(mutex_);
    if (pauses_ > 0) return;
    std::erase_if(waiting_, is_same);
    if (waiting_.size() == most_waiting) waiting_.pop_back();
    waiting_.push_front(std::move(chore));
    if (std::ssize(workers_) >= most_threads) return;
    join_finished();
    try {
      workers_.emplace_back(&Chores::work, this);
    } catch (const std::system_error&) {
      if (workers_.empty()) waiting_.clear();
    }
  }

  void wait() {
    std::unique_lock lock(mutex_);
    stopped_.wait(lock, [&] { return workers_.empty(); });
  }

  void pause() {
    std::unique_lock lock(mutex_);
    ++pauses_;
    waiting_.clear();
    stopped_.wait(lock, [&] { return workers_.empty(); });
    join_finished();
  }

  void resume() {
    const std::lock_guard lock(mutex_);
    --pauses_;
  }

 private:
  void join_finished() {
    for (std::thread& worker : finished_) worker.join();
    finished_.clear();
  }

  void work() {
    pthread_setname_np(pthread_self(), "lazyfire jit");
    std::unique_lock lock(mutex_);
    while (!waiting_.empty()) {
      const std::weak_ptr<Chore> next = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      if (const auto chore = next.lock()) chore->perform();
      lock.lock();
    }
    finished_.splice(finished_.end(), workers_,
                     std::ranges::find(workers_, std::this_thread::get_id(), &std::thread::get_id));
    stopped_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable stopped_;
  std::deque<std::weak_ptr<Chore>> waiting_;
  std::list<std::thread> workers_;
  std::list<std::thread> finished_;
  int pauses_ = 0;
};

// The main thread's objects are destroyed first at the exit, before any of the compilers'.
struct ChoresAtExit {
  ChoresAtExit() {
    pthread_atfork([] { Chores::instance()->pause(); }, [] { Chores::instance()->resume(); },
                   [] { Chores::instance() = new Chores; });
  }
  ~ChoresAtExit() {
    Chores::instance()->pause();
    if (gettid() != getpid()) Chores::instance()->resume();  // another thread loaded the library
  }
};

[[maybe_unused]] const bool chores_end_in_time = [] {
  thread_local const ChoresAtExit guard;
  return true;
}();

}  // namespace

void offer_chore(std::weak_ptr<Chore> chore, int most_threads) {
  Chores::instance()->offer(std::move(chore), most_threads);
}

void wait_for_chores() {
  Chores::instance()->wait();
}

}  // namespace lazyfire::detail
