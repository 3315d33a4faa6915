// Our own copy of OpenBLAS, with its LAPACK. Its integers have 32 bits.
//
// It is opened on first use, where no other library can see it, and runs each call on the calling
// thread. Calls from several threads at once are safe.
#pragma once

#include <optional>
#include <string_view>

#include "backend/cpu/address_space.h"
#include "backend/cpu/thread_pool.h"

namespace lazyfire::detail::cpu_backend {

/// Opens the library unless it is open. The first call makes a `Reservation`.
void load_openblas();

/// A function by its usual name: "cblas_dgemm", "dgetrf_" or "LAPACKE_dgetrf_work". This is a
/// search, so keep the answer. Throws DeviceError if the library or the name is missing.
void* openblas_symbol(std::string_view name);

template <class Function>
Function* openblas_function(std::string_view name) {
  return reinterpret_cast<Function*>(openblas_symbol(name));
}

/// Whether it multiplies small matrices without packing them.
bool openblas_has_direct_kernels();

/// Surrounds calls to OpenBLAS from this thread and its tasks. OpenBLAS maps a buffer for each
/// thread that is inside it, up to a fixed number, and exits if it cannot. So this leaves out the
/// threads that would not fit, or throws MemoryError before any work is done. They do not nest.
class OpenBlasRoom {
 public:
  explicit OpenBlasRoom(bool is_parallel);
  OpenBlasRoom(const OpenBlasRoom&) = delete;
  OpenBlasRoom& operator=(const OpenBlasRoom&) = delete;
  ~OpenBlasRoom();

  int threads() const { return threads_; }

 private:
  struct Caller {
    Caller();
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller();
    bool is_alone;
  };

  int threads_;
  std::optional<Caller> caller_;
  std::optional<Reservation> reservation_;
  std::optional<ThreadCap> cap_;
};

/// While one lives, OpenBLAS may use up to so many threads of its own. It is for a single large
/// factorisation, which we cannot split over the pool ourselves.
class OpenBlasThreads {
 public:
  explicit OpenBlasThreads(int threads);
  OpenBlasThreads(const OpenBlasThreads&) = delete;
  OpenBlasThreads& operator=(const OpenBlasThreads&) = delete;
  ~OpenBlasThreads();

 private:
  void (*set_threads_)(int) = nullptr;  // null unless this is the one that raised the count
};

}  // namespace lazyfire::detail::cpu_backend
