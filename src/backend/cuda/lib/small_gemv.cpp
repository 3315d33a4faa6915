#include "backend/cuda/lib/small_gemv.h"

#include "backend/cuda/codegen/mapping.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr std::int64_t most_gemv_terms = 1024;
constexpr std::int64_t most_gemv_elements = 1 << 19;

/// A warp for each row. The vector may be strided, so a block gathers it once.
constexpr FixedKernel gemv_by_rows{"gemv_by_rows", R"(extern "C" __global__ void $(
    const T* a, i64 leading, const T* x, i64 x_step, T* y, i64 y_step, i32 rows, i32 terms) {
  __shared__ T gathered[1024];
  for (i32 j = threadIdx.y * 32 + threadIdx.x; j < terms; j += 256) gathered[j] = x[j * x_step];
  __syncthreads();
  const i32 row = blockIdx.x * 8 + threadIdx.y;
  if (row >= rows) return;
  T sum = 0;
  #pragma unroll 8
  for (i32 j = threadIdx.x; j < terms; j += 32) sum += a[row * leading + j] * gathered[j];
  for (i32 distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance, 32);
  if (threadIdx.x == 0) y[row * y_step] = sum;
})"};

/// A block for eight rows, which are a sector of each column, and 32 threads for each row.
constexpr FixedKernel gemv_by_columns{"gemv_by_columns", R"(extern "C" __global__ void $(
    const T* a, i64 leading, const T* x, i64 x_step, T* y, i64 y_step, i32 rows, i32 terms) {
  __shared__ T parts[8][33];
  const i32 thread = threadIdx.y * 32 + threadIdx.x, first = blockIdx.x * 8;
  T sum = 0;
  if (first + thread % 8 < rows) {
    #pragma unroll 8
    for (i32 j = thread / 8; j < terms; j += 32) sum += a[j * leading + first + thread % 8] * x[j * x_step];
  }
  parts[thread % 8][thread / 8] = sum;
  __syncthreads();
  const i32 row = first + threadIdx.y;
  sum = parts[threadIdx.y][threadIdx.x];
  for (i32 distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance, 32);
  if (threadIdx.x == 0 && row < rows) y[row * y_step] = sum;
})"};

}  // namespace

bool try_small_gemv(FixedKernels& kernels, const Gemv& call) {
  if (is_complex(call.dtype) || call.n > most_gemv_terms ||
      call.m > most_gemv_elements / std::max<std::int64_t>(call.n, warp_size)) {
    return false;
  }
  constexpr int rows_in_a_block = default_block / warp_size;
  kernels.get(call.a.transposed ? gemv_by_columns : gemv_by_rows, call.dtype)
      .launch({ceiling_ratio(call.m, rows_in_a_block), warp_size, rows_in_a_block},
              Binary::words(call.a.data, call.a.leading, call.x.data, call.x.increment, call.y,
                            call.y_increment, call.m, call.n),
              Pace::Short);
  return true;
}

}  // namespace lazyfire::detail::cuda_backend
