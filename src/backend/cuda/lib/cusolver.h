// Matrix factorisations on cuSOLVER.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cuda/binary.h"
#include "backend/cuda/lib/cublas.h"
#include "backend/cuda/lib/operands.h"
#include "core/routines.h"

namespace lazyfire::detail::cuda_backend {

enum class SolverStatus : int { Success = 0, AllocationFailed = 2 };
[[noreturn]] void throw_failure(SolverStatus status, const char* function);

using SolverHandle = struct OpaqueSolverHandle*;
using SolverOptions = struct OpaqueSolverOptions*;
using EigenSweeps = struct OpaqueEigenSweeps*;
using SvdSweeps = struct OpaqueSvdSweeps*;
enum class Fill : int { Lower = 0, Upper = 1 };
enum class EigenMode : int { Values = 0, Vectors = 1 };

#define LAZYFIRE_CUSOLVER_API(ROW)                                                                \
  ROW(create, cusolverDnCreate, SolverStatus(SolverHandle*))                                      \
  ROW(set_stream, cusolverDnSetStream, SolverStatus(SolverHandle, Stream))                        \
  ROW(create_options, cusolverDnCreateParams, SolverStatus(SolverOptions*))                       \
  ROW(create_eigen_sweeps, cusolverDnCreateSyevjInfo, SolverStatus(EigenSweeps*))                 \
  ROW(create_svd_sweeps, cusolverDnCreateGesvdjInfo, SolverStatus(SvdSweeps*))                    \
  ROW(eig_space, cusolverDnXgeev_bufferSize,                                                      \
      SolverStatus(SolverHandle, SolverOptions, EigenMode, EigenMode, std::int64_t, DataType,     \
                   const void*, std::int64_t, DataType, const void*, DataType, const void*,       \
                   std::int64_t, DataType, const void*, std::int64_t, DataType, std::size_t*,     \
                   std::size_t*))                                                                 \
  ROW(eig, cusolverDnXgeev,                                                                       \
      SolverStatus(SolverHandle, SolverOptions, EigenMode, EigenMode, std::int64_t, DataType,     \
                   void*, std::int64_t, DataType, void*, DataType, void*, std::int64_t, DataType, \
                   void*, std::int64_t, DataType, void*, std::size_t, void*, std::size_t, int*))

// The routines for the element type with the letter T. Two of them have a name of their own for it.
#define LAZYFIRE_CUSOLVER_TYPED_API(ROW, T, ORGQR, SYEV)                                           \
  ROW(lu_space, cusolverDn##T##getrf_bufferSize,                                                   \
      SolverStatus(SolverHandle, int, int, void*, int, int*))                                      \
  ROW(lu, cusolverDn##T##getrf,                                                                    \
      SolverStatus(SolverHandle, int, int, void*, int, void*, int*, int*))                         \
  ROW(lu_solve, cusolverDn##T##getrs,                                                              \
      SolverStatus(SolverHandle, Transpose, int, int, const void*, int, const int*, void*, int,    \
                   int*))                                                                          \
  ROW(cholesky_space, cusolverDn##T##potrf_bufferSize,                                             \
      SolverStatus(SolverHandle, Fill, int, void*, int, int*))                                     \
  ROW(cholesky, cusolverDn##T##potrf,                                                              \
      SolverStatus(SolverHandle, Fill, int, void*, int, void*, int, int*))                         \
  ROW(cholesky_batched, cusolverDn##T##potrfBatched,                                               \
      SolverStatus(SolverHandle, Fill, int, void**, int, int*, int))                               \
  ROW(qr_space, cusolverDn##T##geqrf_bufferSize,                                                   \
      SolverStatus(SolverHandle, int, int, void*, int, int*))                                      \
  ROW(qr, cusolverDn##T##geqrf,                                                                    \
      SolverStatus(SolverHandle, int, int, void*, int, void*, void*, int, int*))                   \
  ROW(form_q_space, cusolverDn##T##ORGQR##_bufferSize,                                             \
      SolverStatus(SolverHandle, int, int, int, const void*, int, const void*, int*))              \
  ROW(form_q, cusolverDn##T##ORGQR,                                                                \
      SolverStatus(SolverHandle, int, int, int, void*, int, const void*, void*, int, int*))        \
  ROW(eigh_space, cusolverDn##T##SYEV##d_bufferSize,                                               \
      SolverStatus(SolverHandle, EigenMode, Fill, int, const void*, int, const double*, int*))     \
  ROW(eigh, cusolverDn##T##SYEV##d,                                                                \
      SolverStatus(SolverHandle, EigenMode, Fill, int, void*, int, double*, void*, int, int*))     \
  ROW(eigh_batched_space, cusolverDn##T##SYEV##jBatched_bufferSize,                                \
      SolverStatus(SolverHandle, EigenMode, Fill, int, const void*, int, const double*, int*,      \
                   EigenSweeps, int))                                                              \
  ROW(eigh_batched, cusolverDn##T##SYEV##jBatched,                                                 \
      SolverStatus(SolverHandle, EigenMode, Fill, int, void*, int, double*, void*, int, int*,      \
                   EigenSweeps, int))                                                              \
  ROW(svd_batched_space, cusolverDn##T##gesvdjBatched_bufferSize,                                  \
      SolverStatus(SolverHandle, EigenMode, int, int, const void*, int, const double*,             \
                   const void*, int, const void*, int, int*, SvdSweeps, int))                      \
  ROW(svd_batched, cusolverDn##T##gesvdjBatched,                                                   \
      SolverStatus(SolverHandle, EigenMode, int, int, void*, int, double*, void*, int, void*, int, \
                   void*, int, int*, SvdSweeps, int))                                              \
  ROW(svd_space, cusolverDn##T##gesvd_bufferSize, SolverStatus(SolverHandle, int, int, int*))      \
  ROW(svd, cusolverDn##T##gesvd,                                                                   \
      SolverStatus(SolverHandle, signed char, signed char, int, int, void*, int, double*, void*,   \
                   int, void*, int, void*, int, double*, int*))

RoutineTable factorisation_routines(Gpu& gpu, CudaBlas& blas, FixedKernels& kernels);

}  // namespace lazyfire::detail::cuda_backend
