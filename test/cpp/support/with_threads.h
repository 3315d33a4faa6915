// Sets the CPU thread limit for one scope of a test.
#pragma once

#include "core/settings.h"
#include "lazyfire/config.h"

namespace lazyfire {

class WithThreads {
 public:
  explicit WithThreads(int threads) { init({.cpu_max_num_threads = threads}); }
  WithThreads(const WithThreads&) = delete;
  WithThreads& operator=(const WithThreads&) = delete;
  ~WithThreads() { init({.cpu_max_num_threads = previous_}); }

 private:
  int previous_ = detail::settings().cpu_max_num_threads;
};

}  // namespace lazyfire
