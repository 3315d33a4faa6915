// Compiling a hot loop for AVX2 as well, and choosing at run time.
#pragma once

namespace lazyfire::detail::cpu_backend {

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Body& body) {
  return body();
}
#endif

/// Calls `body`. What it calls in turn has to be inlined in order to benefit.
template <class Body>
auto with_wide_vectors(const Body& body) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return with_avx2(body);
#endif
  return body();
}

}  // namespace lazyfire::detail::cpu_backend
