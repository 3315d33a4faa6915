// Stands in for cuSOLVER.
#include "backend/cuda/lib/cusolver.h"

#include <algorithm>
#include <vector>

#include "algebra.h"

using namespace lazyfire::detail::cuda_backend;
using stand_in::device_matrix;
using stand_in::device_vector;
using stand_in::DoubleComplex;
using stand_in::fortran;
using stand_in::Handle;
using stand_in::require;
using stand_in::require_leading;

namespace {

using SimulatedGpu = const stand_in::Gpu&;

SolverStatus solver_call(const char* name, const std::function<void()>& body) {
  return SolverStatus{stand_in::guarded_call(name, body, [](stand_in::Code code) {
    constexpr int invalid_value = 3;
    return code == stand_in::Code::OutOfMemory ? static_cast<int>(SolverStatus::AllocationFailed)
                                               : invalid_value;
  })};
}

template <class Options>
SolverStatus create_options(const char* name, Options* options) {
  static char nothing_to_set = 0;
  return solver_call(name, [&] { *options = reinterpret_cast<Options>(&nothing_to_set); });
}

/// Enough for any of the LAPACK routines below.
int space_for(int m, int n) {
  const int k = std::min(m, n);
  return 2 * k * k + 8 * (m + n) + 8;
}

SolverStatus report_space(const char* name, SolverHandle handle, int m, int n, int* space) {
  return solver_call(name, [&] {
    require(Handle::of(handle).has_stream && m > 0 && n > 0, "sizes must be positive");
    *space = space_for(m, n);
  });
}

/// Checks an m by n matrix and its workspace, then enqueues `work(gpu, matrix, workspace, info)`.
template <class T, class Work>
SolverStatus factorize(const char* name, SolverHandle handle, int m, int n, void* a, int lda,
                       void* workspace, int space, int* info, Work work) {
  return solver_call(name, [&] {
    require(m > 0 && n > 0, "sizes must be positive");
    require(space >= space_for(m, n), "the workspace is too small");
    require_leading(lda, m);
    Handle::of(handle).enqueue([=](SimulatedGpu gpu) {
      int* const code = device_vector<int>(gpu, info, 1);
      work(gpu, device_matrix<T>(gpu, a, m, n, lda), device_vector<T>(gpu, workspace, space), code);
    });
  });
}

char letter_of(Fill fill) {
  return fill == Fill::Lower ? 'L' : 'U';
}

char letter_of(EigenMode mode) {
  return mode == EigenMode::Vectors ? 'V' : 'N';
}

/// cuSOLVER promises nothing for other values, and unlike LAPACK it may not scale a matrix.
template <class T>
void require_moderate(const T* a, int m, int n, int lda) {
  for (int j = 0; j < n; ++j) {
    const T* const column = a + std::int64_t{j} * lda;
    require(std::all_of(column, column + m, [](T x) { return std::abs(x) < 1e150; }),
            "an iteration may never end on NaN, infinity or a huge number",
            stand_in::Code::LaunchFailed);
  }
}

template <class T>
void eigh(EigenMode mode, Fill fill, int n, T* a, int lda, double* values, T* work, int space,
          int* info) {
  require_moderate(a, n, n, lda);
  std::vector<int> integers(5 * n + 3);
  if constexpr (stand_in::is_complex<T>) {
    std::vector<double> reals(space);
    fortran<T>("heevd", letter_of(mode), letter_of(fill), n, a, lda, values, work, space,
               reals.data(), space, integers.data(), 5 * n + 3, info);
  } else {
    fortran<T>("syevd", letter_of(mode), letter_of(fill), n, a, lda, values, work, space,
               integers.data(), 5 * n + 3, info);
  }
}

template <class T>
void decompose(char job, int m, int n, T* a, int lda, double* values, T* u, int ldu, T* vh,
               int ldvh, T* work, int space, int* info) {
  require_moderate(a, m, n, lda);
  if constexpr (stand_in::is_complex<T>) {
    std::vector<double> reals(5 * static_cast<std::size_t>(n));
    fortran<T>("gesvd", job, job, m, n, a, lda, values, u, ldu, vh, ldvh, work, space, reals.data(),
               info);
  } else {
    fortran<T>("gesvd", job, job, m, n, a, lda, values, u, ldu, vh, ldvh, work, space, info);
  }
}

/// Checks a batch for one of Jacobi's methods, then enqueues `work(gpu, i, matrix, workspace,
/// info)` for each matrix. With STAND_IN_DIVERGES, it fails instead.
template <class T, class Work>
SolverStatus sweep(const char* name, SolverHandle handle, int m, int n, void* a, int lda,
                   void* workspace, int space, int* info, const void* options, int count,
                   Work work) {
  if (std::max(m, n) > 32 || options == nullptr || count < 1) {
    return solver_call(
        name, [] { require(false, "this needs options, and matrices of up to 32 by 32"); });
  }
  return factorize<T>(name, handle, m, n, a, lda, workspace, space, info,
                      [=](SimulatedGpu gpu, T* /*first*/, T* room, int* /*code*/) {
                        for (std::int64_t i = 0; i < count; ++i) {
                          T* const matrix =
                              device_matrix<T>(gpu, static_cast<T*>(a) + i * lda * n, m, n, lda);
                          int* const code = device_vector<int>(gpu, info + i, 1);
                          *code = n + 1;
                          if (stand_in::option("DIVERGES", 0) == 0)
                            work(gpu, i, matrix, room, code);
                        }
                      });
}

template <class T>
SolverStatus svd_batched(const char* name, SolverHandle handle, int m, int n, void* a, int lda,
                         double* values, void* u, int ldu, void* v, int ldv, void* workspace,
                         int space, int* info, SvdSweeps options, int count) {
  return sweep<T>(name, handle, m, n, a, lda, workspace, space, info, options, count,
                  [=](SimulatedGpu gpu, std::int64_t i, T* matrix, T* work, int* code) {
                    const int k = std::min(m, n);
                    std::vector<T> vh(static_cast<std::size_t>(n) * n);
                    decompose('A', m, n, matrix, lda, device_vector<double>(gpu, values + i * k, k),
                              device_matrix<T>(gpu, static_cast<T*>(u) + i * ldu * m, m, m, ldu),
                              ldu, vh.data(), n, work, space, code);
                    T* const right =
                        device_matrix<T>(gpu, static_cast<T*>(v) + i * ldv * n, n, n, ldv);
                    for (int j = 0; j < n * n; ++j) {
                      if constexpr (stand_in::is_complex<T>) vh[j] = std::conj(vh[j]);
                      right[j % n * ldv + j / n] = vh[j];
                    }
                  });
}

template <class T>
SolverStatus svd(const char* name, SolverHandle handle, char job_u, char job_vh, int m, int n,
                 void* a, int lda, double* values, void* u, int ldu, void* vh, int ldvh,
                 void* workspace, int space, int* info) {
  if (m < n || job_u != job_vh || ldu < m || ldvh < n) {
    return solver_call(
        name, [] { require(false, "gesvd needs equal jobs, m >= n, ldu >= m and ldvt >= n"); });
  }
  return factorize<T>(
      name, handle, m, n, a, lda, workspace, space, info,
      [=](SimulatedGpu gpu, T* matrix, T* work, int* code) {
        T* const left =
            job_u == 'N' ? work : device_matrix<T>(gpu, u, m, job_u == 'A' ? m : n, ldu);
        T* const right = job_vh == 'N' ? work : device_matrix<T>(gpu, vh, n, n, ldvh);
        decompose(job_u, m, n, matrix, lda, device_vector<double>(gpu, values, std::min(m, n)),
                  left, ldu, right, ldvh, work, space, code);
      });
}

template <class T>
SolverStatus eig(const char* name, SolverHandle handle, EigenMode mode, int n, void* a, int lda,
                 void* values, void* vectors, int ldv, void* workspace, std::size_t bytes,
                 double* host_work, int* info) {
  const auto space = static_cast<int>(bytes / sizeof(T));
  return factorize<T>(name, handle, n, n, a, lda, workspace, space, info,
                      [=](SimulatedGpu gpu, T* matrix, T* work, int* code) {
                        require_moderate(matrix, n, n, lda);
                        T* const right = mode == EigenMode::Vectors
                                             ? device_matrix<T>(gpu, vectors, n, n, ldv)
                                             : work;
                        auto* const found = device_vector<DoubleComplex>(gpu, values, n);
                        if constexpr (stand_in::is_complex<T>) {
                          fortran<T>("geev", 'N', letter_of(mode), n, matrix, lda, found, work, 1,
                                     right, ldv, work, space, host_work, code);
                        } else {
                          fortran<T>("geev", 'N', letter_of(mode), n, matrix, lda, host_work,
                                     host_work + n, work, 1, right, ldv, work, space, code);
                          for (int i = 0; i < n; ++i) found[i] = {host_work[i], host_work[n + i]};
                        }
                      });
}

}  // namespace

#define STAND_IN_TYPED_SOLVER(L, ORGQR, SYEV, T)                                                   \
  SolverStatus cusolverDn##L##getrf_bufferSize(SolverHandle handle, int m, int n, void*, int,      \
                                               int* space) {                                       \
    return report_space(__func__, handle, m, n, space);                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##getrf(SolverHandle handle, int m, int n, void* a, int lda,           \
                                    void* workspace, int* pivots, int* info) {                     \
    return factorize<T>(__func__, handle, m, n, a, lda, workspace, space_for(m, n), info,          \
                        [=](SimulatedGpu gpu, auto* matrix, auto*, int* code) {                    \
                          fortran<T>("getrf", m, n, matrix, lda,                                   \
                                     device_vector<int>(gpu, pivots, std::min(m, n)), code);       \
                        });                                                                        \
  }                                                                                                \
  SolverStatus cusolverDn##L##getrs(SolverHandle handle, Transpose transpose, int n, int sides,    \
                                    const void* a, int lda, const int* pivots, void* b, int ldb,   \
                                    int* info) {                                                   \
    return solver_call(__func__, [&] {                                                             \
      require_leading(std::min(lda, ldb), n);                                                      \
      Handle::of(handle).enqueue([=](SimulatedGpu gpu) {                                           \
        fortran<T>("getrs", transpose == Transpose::No ? 'N' : 'T', n, sides,                      \
                   device_matrix<T>(gpu, a, n, n, lda), lda, device_vector<int>(gpu, pivots, n),   \
                   device_matrix<T>(gpu, b, n, sides, ldb), ldb,                                   \
                   device_vector<int>(gpu, info, 1));                                              \
      });                                                                                          \
    });                                                                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##potrf_bufferSize(SolverHandle handle, Fill, int n, void*, int,       \
                                               int* space) {                                       \
    return report_space(__func__, handle, n, n, space);                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##potrf(SolverHandle handle, Fill fill, int n, void* a, int lda,       \
                                    void* workspace, int space, int* info) {                       \
    return factorize<T>(__func__, handle, n, n, a, lda, workspace, space, info,                    \
                        [=](SimulatedGpu, auto* matrix, auto*, int* code) {                        \
                          fortran<T>("potrf", letter_of(fill), n, matrix, lda, code);              \
                        });                                                                        \
  }                                                                                                \
  SolverStatus cusolverDn##L##potrfBatched(SolverHandle handle, Fill fill, int n, void** a,        \
                                           int lda, int* info, int count) {                        \
    return solver_call(__func__, [&] {                                                             \
      require_leading(lda, n);                                                                     \
      Handle::of(handle).enqueue([=](SimulatedGpu gpu) {                                           \
        void* const* const list = device_vector<void*>(gpu, a, count);                             \
        for (int i = 0; i < count; ++i) {                                                          \
          fortran<T>("potrf", letter_of(fill), n, device_matrix<T>(gpu, list[i], n, n, lda), lda,  \
                     device_vector<int>(gpu, info + i, 1));                                        \
        }                                                                                          \
      });                                                                                          \
    });                                                                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##geqrf_bufferSize(SolverHandle handle, int m, int n, void*, int,      \
                                               int* space) {                                       \
    return report_space(__func__, handle, m, n, space);                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##geqrf(SolverHandle handle, int m, int n, void* a, int lda,           \
                                    void* tau, void* workspace, int space, int* info) {            \
    return factorize<T>(__func__, handle, m, n, a, lda, workspace, space, info,                    \
                        [=](SimulatedGpu gpu, auto* matrix, auto* work, int* code) {               \
                          fortran<T>("geqrf", m, n, matrix, lda,                                   \
                                     device_vector<T>(gpu, tau, std::min(m, n)), work, space,      \
                                     code);                                                        \
                        });                                                                        \
  }                                                                                                \
  SolverStatus cusolverDn##L##ORGQR##_bufferSize(SolverHandle handle, int m, int n, int k,         \
                                                 const void*, int, const void*, int* space) {      \
    return report_space(__func__, handle, m >= n && n >= k ? m : 0, n, space);                     \
  }                                                                                                \
  SolverStatus cusolverDn##L##ORGQR(SolverHandle handle, int m, int n, int k, void* a, int lda,    \
                                    const void* tau, void* workspace, int space, int* info) {      \
    return factorize<T>(__func__, handle, m, n, a, lda, workspace, space, info,                    \
                        [=](SimulatedGpu gpu, auto* matrix, auto* work, int* code) {               \
                          fortran<T>(#ORGQR, m, n, k, matrix, lda, device_vector<T>(gpu, tau, k),  \
                                     work, space, code);                                           \
                        });                                                                        \
  }                                                                                                \
  SolverStatus cusolverDn##L##SYEV##d_bufferSize(SolverHandle handle, EigenMode, Fill, int n,      \
                                                 const void*, int, const double*, int* space) {    \
    return report_space(__func__, handle, n, n, space);                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##SYEV##d(SolverHandle handle, EigenMode mode, Fill fill, int n,       \
                                      void* a, int lda, double* values, void* workspace,           \
                                      int space, int* info) {                                      \
    return factorize<T>(__func__, handle, n, n, a, lda, workspace, space, info,                    \
                        [=](SimulatedGpu gpu, auto* matrix, auto* work, int* code) {               \
                          eigh(mode, fill, n, matrix, lda, device_vector<double>(gpu, values, n),  \
                               work, space, code);                                                 \
                        });                                                                        \
  }                                                                                                \
  SolverStatus cusolverDn##L##gesvd_bufferSize(SolverHandle handle, int m, int n, int* space) {    \
    return report_space(__func__, handle, m > INT32_MAX / m ? -1 : m, n, space);                   \
  }                                                                                                \
  SolverStatus cusolverDn##L##gesvd(SolverHandle handle, signed char job_u, signed char job_vh,    \
                                    int m, int n, void* a, int lda, double* values, void* u,       \
                                    int ldu, void* vh, int ldvh, void* workspace, int space,       \
                                    double*, int* info) {                                          \
    return svd<T>(__func__, handle, job_u, job_vh, m, n, a, lda, values, u, ldu, vh, ldvh,         \
                  workspace, space, info);                                                         \
  }                                                                                                \
  SolverStatus cusolverDn##L##SYEV##jBatched_bufferSize(SolverHandle handle, EigenMode, Fill,      \
                                                        int n, const void*, int, const double*,    \
                                                        int* space, EigenSweeps, int) {            \
    return report_space(__func__, handle, n, n, space);                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##SYEV##jBatched(                                                      \
      SolverHandle handle, EigenMode mode, Fill fill, int n, void* a, int lda, double* values,     \
      void* workspace, int space, int* info, EigenSweeps options, int count) {                     \
    return sweep<T>(__func__, handle, n, n, a, lda, workspace, space, info, options, count,        \
                    [=](SimulatedGpu gpu, std::int64_t i, auto* matrix, auto* work, int* code) {   \
                      eigh(mode, fill, n, matrix, lda,                                             \
                           device_vector<double>(gpu, values + i * n, n), work, space, code);      \
                    });                                                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##gesvdjBatched_bufferSize(                                            \
      SolverHandle handle, EigenMode, int m, int n, const void*, int, const double*, const void*,  \
      int, const void*, int, int* space, SvdSweeps, int) {                                         \
    return report_space(__func__, handle, m, n, space);                                            \
  }                                                                                                \
  SolverStatus cusolverDn##L##gesvdjBatched(SolverHandle handle, EigenMode, int m, int n, void* a, \
                                            int lda, double* values, void* u, int ldu, void* v,    \
                                            int ldv, void* workspace, int space, int* info,        \
                                            SvdSweeps options, int count) {                        \
    return svd_batched<T>(__func__, handle, m, n, a, lda, values, u, ldu, v, ldv, workspace,       \
                          space, info, options, count);                                            \
  }                                                                                                \
  LAZYFIRE_CUSOLVER_TYPED_API(STAND_IN_MATCHES, L, ORGQR, SYEV)

extern "C" {

SolverStatus cusolverDnCreate(SolverHandle* handle) {
  return solver_call(__func__, [&] { *handle = reinterpret_cast<SolverHandle>(Handle::create()); });
}

SolverStatus cusolverDnSetStream(SolverHandle handle, Stream stream) {
  return solver_call(__func__, [&] { Handle::of(handle).set_stream(stream); });
}

SolverStatus cusolverDnCreateParams(SolverOptions* options) {
  return create_options(__func__, options);
}

SolverStatus cusolverDnCreateSyevjInfo(EigenSweeps* options) {
  return create_options(__func__, options);
}

SolverStatus cusolverDnCreateGesvdjInfo(SvdSweeps* options) {
  return create_options(__func__, options);
}

SolverStatus cusolverDnXgeev_bufferSize(
    SolverHandle /*handle*/, SolverOptions options, EigenMode left, EigenMode /*right*/,
    std::int64_t n, DataType type, const void* /*a*/, std::int64_t lda, DataType value_type,
    const void* /*values*/, DataType left_type, const void* /*left_vectors*/, std::int64_t /*ldl*/,
    DataType right_type, const void* /*vectors*/, std::int64_t ldv, DataType compute_type,
    std::size_t* device_bytes, std::size_t* host_bytes) {
  return solver_call(__func__, [&] {
    require(options != nullptr && left == EigenMode::Values, "left eigenvectors are not supported");
    require(value_type == DataType::Complex128 && left_type == type && right_type == type &&
                compute_type == type,
            "this combination of types is not supported");
    require_leading(std::min(lda, ldv), n);
    *device_bytes = space_for(stand_in::narrow(n), stand_in::narrow(n)) * sizeof(DoubleComplex);
    *host_bytes = 2 * n * sizeof(double);
  });
}

SolverStatus cusolverDnXgeev(SolverHandle handle, SolverOptions /*options*/, EigenMode /*left*/,
                             EigenMode right, std::int64_t n, DataType type, void* a,
                             std::int64_t lda, DataType /*value_type*/, void* values,
                             DataType /*left_type*/, void* /*left_vectors*/, std::int64_t /*ldl*/,
                             DataType /*right_type*/, void* vectors, std::int64_t ldv,
                             DataType /*compute_type*/, void* workspace, std::size_t bytes,
                             void* host_work, std::size_t /*host_bytes*/, int* info) {
  const auto solve = type == DataType::Float64 ? &eig<double> : &eig<DoubleComplex>;
  return solve(__func__, handle, right, static_cast<int>(n), a, static_cast<int>(lda), values,
               vectors, static_cast<int>(ldv), workspace, bytes, static_cast<double*>(host_work),
               info);
}

STAND_IN_TYPED_SOLVER(D, orgqr, syev, double)
STAND_IN_TYPED_SOLVER(Z, ungqr, heev, DoubleComplex)
}

LAZYFIRE_CUSOLVER_API(STAND_IN_MATCHES)
