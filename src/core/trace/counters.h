// The totals behind `stats`.
#pragma once

#include <atomic>
#include <cstdint>

namespace lazyfire::detail {

class Counter {
 public:
  void operator+=(std::int64_t amount) { total_.fetch_add(amount, std::memory_order_relaxed); }
  std::int64_t total() const { return total_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> total_ = 0;
};

struct Counters {
  Counter kernel_launches;
  Counter kernels_compiled;
  Counter compile_nanoseconds;
  Counter gemv_calls;
  Counter gemm_calls;
  Counter bytes_copied;
  Counter bytes_allocated;
  Counter host_fallbacks;
};

extern Counters counters;

/// The most memory that arrays have held at once since the last call, on all devices together.
std::int64_t take_peak_bytes();

}  // namespace lazyfire::detail
