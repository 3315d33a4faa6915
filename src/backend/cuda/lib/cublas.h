// Matrix products on cuBLAS.
#pragma once

#include <cstdint>
#include <mutex>

#include "backend/cuda/binary.h"
#include "core/blas.h"

namespace lazyfire::detail::cuda_backend {

enum class BlasStatus : int { Success = 0, AllocationFailed = 3 };
[[noreturn]] void throw_failure(BlasStatus status, const char* function);

using BlasHandle = struct OpaqueBlasHandle*;
enum class Transpose : int { No = 0, Yes = 1 };
enum class PointerMode : int { Host = 0, Device = 1 };
enum class MathMode : int { Default = 0, Pedantic = 2 };

#define LAZYFIRE_CUBLAS_API(ROW)                                          \
  ROW(error_text, cublasGetStatusString, const char*(BlasStatus))         \
  ROW(create, cublasCreate_v2, BlasStatus(BlasHandle*))                   \
  ROW(set_stream, cublasSetStream_v2, BlasStatus(BlasHandle, Stream))     \
  ROW(set_math_mode, cublasSetMathMode, BlasStatus(BlasHandle, MathMode)) \
  ROW(set_pointer_mode, cublasSetPointerMode_v2, BlasStatus(BlasHandle, PointerMode))

// The routines for the element type with the letter T, whose plain dot product is called DOT.
#define LAZYFIRE_CUBLAS_TYPED_API(ROW, T, DOT)                                                    \
  ROW(dot, cublas##T##DOT##_v2_64,                                                                \
      BlasStatus(BlasHandle, std::int64_t, const void*, std::int64_t, const void*, std::int64_t,  \
                 void*))                                                                          \
  ROW(gemv, cublas##T##gemv_v2_64,                                                                \
      BlasStatus(BlasHandle, Transpose, std::int64_t, std::int64_t, const void*, const void*,     \
                 std::int64_t, const void*, std::int64_t, const void*, void*, std::int64_t))      \
  ROW(gemm, cublas##T##gemm_v2_64,                                                                \
      BlasStatus(BlasHandle, Transpose, Transpose, std::int64_t, std::int64_t, std::int64_t,      \
                 const void*, const void*, std::int64_t, const void*, std::int64_t, const void*,  \
                 void*, std::int64_t))                                                            \
  ROW(gemm_batched, cublas##T##gemmStridedBatched_64,                                             \
      BlasStatus(BlasHandle, Transpose, Transpose, std::int64_t, std::int64_t, std::int64_t,      \
                 const void*, const void*, std::int64_t, std::int64_t, const void*, std::int64_t, \
                 std::int64_t, const void*, void*, std::int64_t, std::int64_t, std::int64_t))     \
  ROW(lu_batched, cublas##T##getrfBatched,                                                        \
      BlasStatus(BlasHandle, int, void* const*, int, int*, int*, int))                            \
  ROW(qr_batched, cublas##T##geqrfBatched,                                                        \
      BlasStatus(BlasHandle, int, int, void* const*, int, void* const*, int*, int))               \
  ROW(lu_solve_batched, cublas##T##getrsBatched,                                                  \
      BlasStatus(BlasHandle, Transpose, int, int, const void* const*, int, const int*,            \
                 void* const*, int, int*, int))

class CudaBlas final : public Blas {
 public:
  CudaBlas(Gpu& gpu, FixedKernels& kernels) : gpu_(gpu), kernels_(kernels) {}

  void dot(const Dot& call) override;
  void gemv(const Gemv& call) override;
  void gemm(const Gemm& call) override;
  void gemm_batched(const Gemm& first, const BlasBatch& batch) override;

  /// As the routines Lu, LuSolve and Qr, for many small matrices, each with its address in a device
  /// array.
  void lu_batched(DType dtype, int n, void* const* matrices, int* pivots, int* info, int count);
  void lu_solve_batched(DType dtype, int n, int right_sides, const void* const* factors,
                        const int* pivots, void* const* solutions, int count);
  void qr_batched(DType dtype, int m, int n, void* const* matrices, void* const* tau, int count);

 private:
  /// Holds the handle for one call, and makes it on first use: the library is large.
  class Session;

  Gpu& gpu_;
  FixedKernels& kernels_;
  std::mutex mutex_;
  BlasHandle handle_ = nullptr;
  bool bound_to_stream_ = false;
};

}  // namespace lazyfire::detail::cuda_backend
