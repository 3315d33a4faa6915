// Our own copy of OpenBLAS, with its LAPACK. Its integers have 32 bits.
//
// It is opened on first use, where no other library can see it, and runs each call on the calling
// thread. Calls from several threads at once are safe.
#pragma once

#include <string_view>

namespace lazyfire::detail::cpu_backend {

/// A function by its usual name: "cblas_dgemm", "dgetrf_" or "LAPACKE_dgetrf_work". This is a
/// search, so keep the answer. Throws DeviceError if the library or the name is missing.
void* openblas_symbol(std::string_view name);

template <class Function>
Function* openblas_function(std::string_view name) {
  return reinterpret_cast<Function*>(openblas_symbol(name));
}

/// While one lives, OpenBLAS may use `thread_count()` threads of its own. It is for a single large
/// factorisation, which we cannot split over the pool ourselves.
class OpenBlasThreads {
 public:
  OpenBlasThreads();
  OpenBlasThreads(const OpenBlasThreads&) = delete;
  OpenBlasThreads& operator=(const OpenBlasThreads&) = delete;
  ~OpenBlasThreads();

 private:
  void (*set_threads_)(int) = nullptr;  // null unless this is the one that raised the count
};

}  // namespace lazyfire::detail::cpu_backend
