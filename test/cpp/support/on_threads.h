// Runs one function on several threads that start together.
#pragma once

#include <functional>
#include <latch>
#include <thread>
#include <vector>

namespace lazyfire {

inline void on_threads(int count, const std::function<void(int thread)>& body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      body(thread);
    });
  }
}

}  // namespace lazyfire
