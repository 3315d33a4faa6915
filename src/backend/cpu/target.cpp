#include "backend/cpu/target.h"

namespace lazyfire::detail::cpu_backend {
namespace {

Target detect_target() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq")) {
    return {64, 1, "avx512f", true, true};
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {32, 4, "avx2"};
  return {16, 16, "sse2", false};
#elif defined(__aarch64__)
  return {16, 16, "advsimd"};
#else
#error "lazyfire generates code for x86-64 and AArch64 only"
#endif
}

}  // namespace

const Target& host_target() {
  static const Target target = detect_target();
  return target;
}

}  // namespace lazyfire::detail::cpu_backend
