#include "backend/cpu/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include "support/with_threads.h"

namespace lazyfire::detail::cpu_backend {
namespace {

bool runs_each_task_once(std::int64_t tasks) {
  std::vector<int> runs(static_cast<std::size_t>(tasks));
  parallel_for(tasks, [&](std::int64_t task) { ++runs[static_cast<std::size_t>(task)]; });
  return std::ranges::count(runs, 1) == tasks;
}

/// Ends only if `count` threads take a task each.
void meet_on_threads(int count) {
  std::atomic<int> arrived = 0;
  parallel_for(count, [&](std::int64_t /*task*/) {
    ++arrived;
    while (arrived < count) std::this_thread::yield();
  });
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    const WithThreads limit(threads);
    for (int round = 0; round < 2000; ++round) ASSERT_TRUE(runs_each_task_once(round % 40));
  }
}

TEST(ThreadPool, WakesSleepingWorkers) {
  const WithThreads limit(4);
  for (int round = 0; round < 5; ++round) {
    meet_on_threads(4);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  EXPECT_TRUE(runs_each_task_once(100));
}

TEST(ThreadPool, FollowsALoweredLimit) {
  const WithThreads many(4);
  meet_on_threads(4);
  const WithThreads few(2);
  std::vector<std::thread::id> ids(200);
  parallel_for(200, [&](std::int64_t task) {
    ids[static_cast<std::size_t>(task)] = std::this_thread::get_id();
    std::this_thread::yield();
  });
  std::ranges::sort(ids);
  EXPECT_LE(std::unique(ids.begin(), ids.end()) - ids.begin(), 2);
}

TEST(ThreadPool, TakesNestedAndConcurrentCalls) {
  const WithThreads limit(3);
  std::atomic<int> good = 0;
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 200; ++round) {
          parallel_for(5, [&](std::int64_t /*task*/) { good += runs_each_task_once(7) ? 1 : 0; });
        }
      });
    }
  }
  EXPECT_EQ(good, 4 * 200 * 5);
}

TEST(ThreadPool, CarriesAnExceptionBackAndSkipsTheRest) {
  const WithThreads limit(3);
  std::atomic<int> started = 0;
  const auto failing = [&](std::int64_t /*task*/) {
    ++started;
    throw std::out_of_range("task");
  };
  EXPECT_THROW(parallel_for(1000, failing), std::out_of_range);
  EXPECT_LE(started, 3);
  EXPECT_TRUE(runs_each_task_once(100));
}

TEST(ThreadPool, WorksInAForkedChild) {
  const WithThreads limit(3);
  meet_on_threads(3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    meet_on_threads(3);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace lazyfire::detail::cpu_backend
