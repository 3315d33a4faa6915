// Matrix products as a device's BLAS library runs them. jit/eval/product_choice.h picks the call.
//
// What a backend may rely on:
//  - The dtype is float32, float64, complex64 or complex128, and nothing is conjugated.
//  - Sizes are at least 1. Sizes and strides count elements, and any of them may exceed 32 bits.
//  - Addresses are on the device and are those of the first element, aligned as its real part is.
//  - The result is apart from the operands, and is not read unless it accumulates.
//  - `leading` is at least the length of a stored row, even if there is only one row.
//  - No increment is zero. Unless `blas_steps_backwards`, no increment or batch stride is negative.
#pragma once

#include <cstdint>

#include "lazyfire/dtype.h"

namespace lazyfire::detail {

/// Element (i, j) is `data[i * leading + j]`, or `data[j * leading + i]` if `transposed`.
struct BlasMatrix {
  const void* data = nullptr;
  std::int64_t leading = 1;
  bool transposed = false;
};

/// Element i is `data[i * increment]`.
struct BlasVector {
  const void* data = nullptr;
  std::int64_t increment = 1;
};

/// `*result = sum(x * y)` over `n` elements.
struct Dot {
  DType dtype = float64;
  std::int64_t n = 1;
  BlasVector x;
  BlasVector y;
  void* result = nullptr;
};

/// `y = a @ x`, where `a` is m x n as `BlasMatrix` indexes it, however it is stored.
struct Gemv {
  DType dtype = float64;
  std::int64_t m = 1;
  std::int64_t n = 1;
  BlasMatrix a;
  BlasVector x;
  void* y = nullptr;
  std::int64_t y_increment = 1;

  /// Multiplies each element of `a` as it is read. Set only for a streamed product, and only if
  /// `blas_pairs_products`.
  double scale = 1;
};

inline constexpr std::int64_t least_streamed_bytes = 8 << 20;

/// Whether the product only waits for its matrix to arrive from memory, and a few stored rows fit
/// in a core's cache.
inline bool is_streamed(const Gemv& call) {
  const std::int64_t rows = call.a.transposed ? call.n : call.m;
  const std::int64_t row_bytes = (call.a.transposed ? call.m : call.n) * itemsize(call.dtype);
  return !is_complex(call.dtype) && call.y_increment == 1 &&
         (call.a.transposed || call.x.increment == 1) && rows >= 256 && row_bytes >= 2048 &&
         row_bytes <= 256 << 10 && rows * row_bytes >= least_streamed_bytes;
}

/// `c = a @ b`, where `a` is m x k, `b` is k x n, and `c` is m x n and never transposed.
struct Gemm {
  DType dtype = float64;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  BlasMatrix a;
  BlasMatrix b;
  void* c = nullptr;
  std::int64_t c_leading = 1;

  /// `b` is the transpose of `a`, so one triangle does. Set only if `blas_has_syrk`.
  bool symmetric = false;

  /// `c = scale * (a @ b)`, plus the old `c` if it `accumulates`. These are set only for a real
  /// dtype, no batch, and m and n above 1.
  double scale = 1;
  bool accumulates = false;
};

/// `count` products, each this many elements after the last. An operand's stride may be zero.
struct BlasBatch {
  std::int64_t count = 1;
  std::int64_t a_stride = 0;
  std::int64_t b_stride = 0;
  std::int64_t c_stride = 0;
};

/// Calls are ordered with the device's other work. The caller counts and times them.
class Blas {
 public:
  virtual ~Blas() = default;

  virtual void dot(const Dot& call) = 0;
  virtual void gemv(const Gemv& call) = 0;

  /// Two streamed products of one matrix, which only the second has transposed. Its vector may be
  /// the first's result. Each gets the bits that it would alone.
  virtual void gemv_pair(const Gemv& along, const Gemv& across) {
    gemv(along);
    gemv(across);
  }
  /// `m` and `n` are above 1.
  virtual void gemm(const Gemm& call) = 0;

  /// Also serves batches of vector products, with m or n equal to 1.
  virtual void gemm_batched(const Gemm& first, const BlasBatch& batch) = 0;
};

}  // namespace lazyfire::detail
