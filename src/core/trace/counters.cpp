#include "core/trace/counters.h"

#include "lazyfire/runtime.h"

namespace lazyfire {

constinit detail::Counters detail::counters;

Stats stats() {
  const detail::Counters& now = detail::counters;
  return {
      .kernel_launches = now.kernel_launches.total(),
      .kernels_compiled = now.kernels_compiled.total(),
      .compile_seconds = static_cast<double>(now.compile_nanoseconds.total()) * 1e-9,
      .gemv_calls = now.gemv_calls.total(),
      .gemm_calls = now.gemm_calls.total(),
      .bytes_copied = now.bytes_copied.total(),
      .bytes_allocated = now.bytes_allocated.total(),
      .host_fallbacks = now.host_fallbacks.total(),
  };
}

}  // namespace lazyfire
