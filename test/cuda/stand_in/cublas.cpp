// Stands in for cuBLAS. It also refuses negative increments, whose effect NVIDIA leaves unclear.
#include "backend/cuda/lib/cublas.h"

#include <span>
#include <vector>

#include "algebra.h"

using namespace lazyfire::detail::cuda_backend;
using stand_in::device_matrix;
using stand_in::device_vector;
using stand_in::fortran;
using stand_in::Handle;
using stand_in::narrow;
using stand_in::require;
using stand_in::require_leading;
using std::int64_t;

namespace {

BlasStatus blas_call(const char* name, const std::function<void()>& body) {
  return BlasStatus{stand_in::guarded_call(name, body, [](stand_in::Code code) {
    constexpr int invalid_value = 7;
    return code == stand_in::Code::OutOfMemory ? static_cast<int>(BlasStatus::AllocationFailed)
                                               : invalid_value;
  })};
}

char letter_of(Transpose transpose) {
  return transpose == Transpose::Yes ? 'T' : 'N';
}

template <class T>
T host_scalar(const Handle& handle, const void* scalar) {
  require(!handle.scalars_on_device, "a scalar on the host was passed in device pointer mode");
  return *static_cast<const T*>(scalar);
}

template <class T>
void dot(const Handle& handle, int64_t n, const void* x, int64_t incx, const void* y, int64_t incy,
         void* result) {
  require(n > 0 && incx > 0 && incy > 0, "sizes and increments must be positive");
  require(handle.scalars_on_device, "a result on the device was passed in host pointer mode");
  handle.enqueue([=](const stand_in::Gpu& gpu) {
    fortran<T>("gemv", 'N', 1, narrow(n), T(1), device_vector<T>(gpu, x, n, incx), narrow(incx),
               device_vector<T>(gpu, y, n, incy), narrow(incy), T(0),
               device_vector<T>(gpu, result, 1), 1);
  });
}

template <class T>
void gemv(const Handle& handle, Transpose transpose, int64_t m, int64_t n, const void* alpha,
          const void* a, int64_t lda, const void* x, int64_t incx, const void* beta, void* y,
          int64_t incy) {
  require(m > 0 && n > 0 && incx > 0 && incy > 0, "sizes and increments must be positive");
  require_leading(lda, m);
  const bool plain = transpose == Transpose::No;
  handle.enqueue([=, alpha = host_scalar<T>(handle, alpha),
                  beta = host_scalar<T>(handle, beta)](const stand_in::Gpu& gpu) {
    fortran<T>("gemv", letter_of(transpose), narrow(m), narrow(n), alpha,
               device_matrix<T>(gpu, a, m, n, lda), narrow(lda),
               device_vector<T>(gpu, x, plain ? n : m, incx), narrow(incx), beta,
               device_vector<T>(gpu, y, plain ? m : n, incy), narrow(incy));
  });
}

/// The 3M algorithm finds an imaginary part as a difference of sums that include the real one.
template <class T>
void round_as_three_products(T* c, int64_t m, int64_t n, int64_t ldc) {
  if constexpr (stand_in::is_complex<T>) {
    for (int64_t j = 0; j < n; ++j) {
      for (T& z : std::span(c + j * ldc, m)) z.imag((z.imag() + z.real()) - z.real());
    }
  }
}

template <class T>
void gemm_batched(const Handle& handle, Transpose of_a, Transpose of_b, int64_t m, int64_t n,
                  int64_t k, const void* alpha, const void* a, int64_t lda, int64_t a_stride,
                  const void* b, int64_t ldb, int64_t b_stride, const void* beta, void* c,
                  int64_t ldc, int64_t c_stride, int64_t count) {
  require(m > 0 && n > 0 && k > 0 && count > 0, "sizes must be positive");
  require(a_stride >= 0 && b_stride >= 0 && (count == 1 || c_stride > 0), "a stride is invalid");
  const int64_t a_rows = of_a == Transpose::No ? m : k;
  const int64_t b_rows = of_b == Transpose::No ? k : n;
  require_leading(lda, a_rows);
  require_leading(ldb, b_rows);
  require_leading(ldc, m);
  handle.enqueue([=, alpha = host_scalar<T>(handle, alpha), beta = host_scalar<T>(handle, beta),
                  is_pedantic = handle.is_pedantic](const stand_in::Gpu& gpu) {
    for (int64_t i = 0; i < count; ++i) {
      const auto matrix = [&](const void* first, int64_t stride, int64_t rows, int64_t columns,
                              int64_t leading) {
        return device_matrix<T>(gpu, static_cast<const T*>(first) + i * stride, rows, columns,
                                leading);
      };
      fortran<T>("gemm", letter_of(of_a), letter_of(of_b), narrow(m), narrow(n), narrow(k), alpha,
                 matrix(a, a_stride, a_rows, m + k - a_rows, lda), narrow(lda),
                 matrix(b, b_stride, b_rows, k + n - b_rows, ldb), narrow(ldb), beta,
                 matrix(c, c_stride, m, n, ldc), narrow(ldc));
      if (!is_pedantic) round_as_three_products(matrix(c, c_stride, m, n, ldc), m, n, ldc);
    }
  });
}

template <class T>
void lu_batched(const Handle& handle, int n, void* const* matrices, int lda, int* pivots, int* info,
                int count) {
  require(n > 0 && count > 0, "sizes must be positive");
  require_leading(lda, n);
  handle.enqueue([=](const stand_in::Gpu& gpu) {
    void* const* const list = device_vector<void*>(gpu, matrices, count);
    for (int64_t i = 0; i < count; ++i) {
      fortran<T>("getrf", n, n, device_matrix<T>(gpu, list[i], n, n, lda), lda,
                 device_vector<int>(gpu, pivots + i * n, n), device_vector<int>(gpu, info + i, 1));
    }
  });
}

template <class T>
void lu_solve_batched(const Handle& handle, Transpose transpose, int n, int sides,
                      const void* const* factors, int lda, const int* pivots,
                      void* const* solutions, int ldb, int* host_info, int count) {
  require(n > 0 && sides > 0 && count > 0, "sizes must be positive");
  require_leading(std::min(lda, ldb), n);
  *host_info = 0;
  handle.enqueue([=](const stand_in::Gpu& gpu) {
    void* const* const a = device_vector<void*>(gpu, factors, count);
    void* const* const b = device_vector<void*>(gpu, solutions, count);
    for (int64_t i = 0; i < count; ++i) {
      fortran<T>("getrs", letter_of(transpose), n, sides, device_matrix<T>(gpu, a[i], n, n, lda),
                 lda, device_vector<int>(gpu, pivots + i * n, n),
                 device_matrix<T>(gpu, b[i], n, sides, ldb), ldb, 0);
    }
  });
}

template <class T>
void qr_batched(const Handle& handle, int m, int n, void* const* matrices, int lda,
                void* const* tau, int* host_info, int count) {
  require(m > 0 && n > 0 && count > 0, "sizes must be positive");
  require_leading(lda, m);
  *host_info = 0;
  handle.enqueue([=](const stand_in::Gpu& gpu) {
    std::vector<T> work(n);
    for (int64_t i = 0; i < count; ++i) {
      fortran<T>("geqrf", m, n,
                 device_matrix<T>(gpu, device_vector<void*>(gpu, matrices, count)[i], m, n, lda),
                 lda,
                 device_vector<T>(gpu, device_vector<void*>(gpu, tau, count)[i], std::min(m, n)),
                 work.data(), n, 0);
    }
  });
}

}  // namespace

#define STAND_IN_TYPED_BLAS(T, DOT, Element)                                                       \
  BlasStatus cublas##T##DOT##_v2_64(BlasHandle handle, int64_t n, const void* x, int64_t incx,     \
                                    const void* y, int64_t incy, void* result) {                   \
    return blas_call(__func__,                                                                     \
                     [&] { dot<Element>(Handle::of(handle), n, x, incx, y, incy, result); });      \
  }                                                                                                \
  BlasStatus cublas##T##gemv_v2_64(BlasHandle handle, Transpose transpose, int64_t m, int64_t n,   \
                                   const void* alpha, const void* a, int64_t lda, const void* x,   \
                                   int64_t incx, const void* beta, void* y, int64_t incy) {        \
    return blas_call(__func__, [&] {                                                               \
      gemv<Element>(Handle::of(handle), transpose, m, n, alpha, a, lda, x, incx, beta, y, incy);   \
    });                                                                                            \
  }                                                                                                \
  BlasStatus cublas##T##gemm_v2_64(BlasHandle handle, Transpose of_a, Transpose of_b, int64_t m,   \
                                   int64_t n, int64_t k, const void* alpha, const void* a,         \
                                   int64_t lda, const void* b, int64_t ldb, const void* beta,      \
                                   void* c, int64_t ldc) {                                         \
    return blas_call(__func__, [&] {                                                               \
      gemm_batched<Element>(Handle::of(handle), of_a, of_b, m, n, k, alpha, a, lda, 0, b, ldb, 0,  \
                            beta, c, ldc, 0, 1);                                                   \
    });                                                                                            \
  }                                                                                                \
  BlasStatus cublas##T##gemmStridedBatched_64(                                                     \
      BlasHandle handle, Transpose of_a, Transpose of_b, int64_t m, int64_t n, int64_t k,          \
      const void* alpha, const void* a, int64_t lda, int64_t a_stride, const void* b, int64_t ldb, \
      int64_t b_stride, const void* beta, void* c, int64_t ldc, int64_t c_stride, int64_t count) { \
    return blas_call(__func__, [&] {                                                               \
      gemm_batched<Element>(Handle::of(handle), of_a, of_b, m, n, k, alpha, a, lda, a_stride, b,   \
                            ldb, b_stride, beta, c, ldc, c_stride, count);                         \
    });                                                                                            \
  }                                                                                                \
  BlasStatus cublas##T##getrfBatched(BlasHandle handle, int n, void* const* a, int lda,            \
                                     int* pivots, int* info, int count) {                          \
    return blas_call(__func__, [&] {                                                               \
      lu_batched<Element>(Handle::of(handle), n, a, lda, pivots, info, count);                     \
    });                                                                                            \
  }                                                                                                \
  BlasStatus cublas##T##getrsBatched(BlasHandle handle, Transpose transpose, int n, int sides,     \
                                     const void* const* a, int lda, const int* pivots,             \
                                     void* const* b, int ldb, int* info, int count) {              \
    return blas_call(__func__, [&] {                                                               \
      lu_solve_batched<Element>(Handle::of(handle), transpose, n, sides, a, lda, pivots, b, ldb,   \
                                info, count);                                                      \
    });                                                                                            \
  }                                                                                                \
  BlasStatus cublas##T##geqrfBatched(BlasHandle handle, int m, int n, void* const* a, int lda,     \
                                     void* const* tau, int* info, int count) {                     \
    return blas_call(__func__, [&] {                                                               \
      qr_batched<Element>(Handle::of(handle), m, n, a, lda, tau, info, count);                     \
    });                                                                                            \
  }                                                                                                \
  LAZYFIRE_CUBLAS_TYPED_API(STAND_IN_MATCHES, T, DOT)

extern "C" {

const char* cublasGetStatusString(BlasStatus /*status*/) {
  return "refused by the stand-in";
}

BlasStatus cublasCreate_v2(BlasHandle* handle) {
  return blas_call(__func__, [&] { *handle = reinterpret_cast<BlasHandle>(Handle::create()); });
}

BlasStatus cublasSetStream_v2(BlasHandle handle, Stream stream) {
  return blas_call(__func__, [&] { Handle::of(handle).set_stream(stream); });
}

BlasStatus cublasSetMathMode(BlasHandle handle, MathMode mode) {
  return blas_call(__func__, [&] { Handle::of(handle).is_pedantic = mode == MathMode::Pedantic; });
}

BlasStatus cublasSetPointerMode_v2(BlasHandle handle, PointerMode mode) {
  return blas_call(__func__,
                   [&] { Handle::of(handle).scalars_on_device = mode == PointerMode::Device; });
}

STAND_IN_TYPED_BLAS(S, dot, float)
STAND_IN_TYPED_BLAS(D, dot, double)
STAND_IN_TYPED_BLAS(C, dotu, stand_in::Complex)
STAND_IN_TYPED_BLAS(Z, dotu, stand_in::DoubleComplex)
}

LAZYFIRE_CUBLAS_API(STAND_IN_MATCHES)
