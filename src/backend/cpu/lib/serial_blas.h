// BLAS calls on the calling thread, with 64-bit sizes although OpenBLAS takes 32.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/blas.h"

namespace lazyfire::detail::cpu_backend {

/// Positions [begin, begin + count) along one axis.
struct Interval {
  std::int64_t begin = 0;
  std::int64_t count = 0;
};

template <class Void>
Void* advanced(Void* data, std::int64_t elements, DType dtype) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  return static_cast<Byte*>(data) + elements * itemsize(dtype);
}

/// The part of a call that covers these rows and columns of the result and these terms of its sums.
Dot part_of(Dot call, Interval terms);
Gemv part_of(Gemv call, Interval rows, Interval terms);
Gemm part_of(Gemm call, Interval rows, Interval columns, Interval terms);

/// With `accumulate`, these add to the result instead of overwriting it.
void serial_dot(const Dot& call, bool accumulate = false);
void serial_gemv(const Gemv& call, bool accumulate = false);
void serial_gemm(const Gemm& call, bool accumulate = false);

/// Whether OpenBLAS takes the call in one piece, as `serial_syrk` needs.
bool fits_blas(const Gemm& call);

/// The upper triangle of a symmetric product.
void serial_syrk(const Gemm& call);

/// `y[i * y_increment] += x[i]` for each i below `n`.
void add_vector(DType dtype, std::int64_t n, const void* x, void* y, std::int64_t y_increment);

}  // namespace lazyfire::detail::cpu_backend
