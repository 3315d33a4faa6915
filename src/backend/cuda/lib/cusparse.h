// Sparse products on cuSPARSE.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cuda/lib/cublas.h"
#include "backend/cuda/lib/operands.h"
#include "core/routines.h"

namespace lazyfire::detail::cuda_backend {

enum class SparseStatus : int { Success = 0, AllocationFailed = 2 };
[[noreturn]] void throw_failure(SparseStatus status, const char* function);

using SparseHandle = struct OpaqueSparseHandle*;
using SparseMatrix = struct OpaqueSparseMatrix*;
using DenseVector = struct OpaqueDenseVector*;
using DenseMatrix = struct OpaqueDenseMatrix*;
enum class IndexType : int { Int32 = 2, Int64 = 3 };
enum class IndexBase : int { Zero = 0 };
enum class DenseOrder : int { Rows = 2 };

// The algorithms that give the same bits in every run.
enum class VectorAlgorithm : int { Repeatable = 3 };
enum class MatrixAlgorithm : int { Repeatable = 12 };

#define LAZYFIRE_CUSPARSE_API(ROW)                                                               \
  ROW(create, cusparseCreate, SparseStatus(SparseHandle*))                                       \
  ROW(set_stream, cusparseSetStream, SparseStatus(SparseHandle, Stream))                         \
  ROW(describe_sparse, cusparseCreateCsr,                                                        \
      SparseStatus(SparseMatrix*, std::int64_t, std::int64_t, std::int64_t, void*, void*, void*, \
                   IndexType, IndexType, IndexBase, DataType))                                   \
  ROW(describe_vector, cusparseCreateDnVec,                                                      \
      SparseStatus(DenseVector*, std::int64_t, void*, DataType))                                 \
  ROW(describe_matrix, cusparseCreateDnMat,                                                      \
      SparseStatus(DenseMatrix*, std::int64_t, std::int64_t, std::int64_t, void*, DataType,      \
                   DenseOrder))                                                                  \
  ROW(forget_sparse, cusparseDestroySpMat, SparseStatus(SparseMatrix))                           \
  ROW(forget_vector, cusparseDestroyDnVec, SparseStatus(DenseVector))                            \
  ROW(forget_matrix, cusparseDestroyDnMat, SparseStatus(DenseMatrix))                            \
  ROW(times_vector_space, cusparseSpMV_bufferSize,                                               \
      SparseStatus(SparseHandle, Transpose, const void*, SparseMatrix, DenseVector, const void*, \
                   DenseVector, DataType, VectorAlgorithm, std::size_t*))                        \
  ROW(times_vector, cusparseSpMV,                                                                \
      SparseStatus(SparseHandle, Transpose, const void*, SparseMatrix, DenseVector, const void*, \
                   DenseVector, DataType, VectorAlgorithm, void*))                               \
  ROW(times_matrix_space, cusparseSpMM_bufferSize,                                               \
      SparseStatus(SparseHandle, Transpose, Transpose, const void*, SparseMatrix, DenseMatrix,   \
                   const void*, DenseMatrix, DataType, MatrixAlgorithm, std::size_t*))           \
  ROW(times_matrix, cusparseSpMM,                                                                \
      SparseStatus(SparseHandle, Transpose, Transpose, const void*, SparseMatrix, DenseMatrix,   \
                   const void*, DenseMatrix, DataType, MatrixAlgorithm, void*))

RoutineTable sparse_routines(Gpu& gpu);

}  // namespace lazyfire::detail::cuda_backend
