#include "backend/cpu/lib/plain_products.h"

#include <algorithm>
#include <array>
#include <complex>

#include "backend/cpu/wide_vectors.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// A stride that is not zero here is known to the compiler. Short sums go in order, as in BLAS.
template <class T, std::int64_t x_stride = 0, std::int64_t y_stride = 0>
T strided_dot(const BlasVector& a, const BlasVector& b, std::int64_t count) {
  constexpr int lanes = 8;
  const std::int64_t x_step = x_stride != 0 ? x_stride : a.increment;
  const std::int64_t y_step = y_stride != 0 ? y_stride : b.increment;
  const T* const x = static_cast<const T*>(a.data);
  const T* const y = static_cast<const T*>(b.data);
  std::array<T, lanes> sums{};
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
#pragma GCC unroll 8
    for (int lane = 0; lane < lanes; ++lane)
      sums[lane] += x[(i + lane) * x_step] * y[(i + lane) * y_step];
  }
  T total = 0;
  for (const T sum : sums) total += sum;
  for (; i < count; ++i) total += x[i * x_step] * y[i * y_step];
  return total;
}

template <class T>
T dot_by_strides(const Dot& call) {
  const bool swaps = call.x.increment == 1;
  const BlasVector& other = swaps ? call.y : call.x;
  const BlasVector& dense = swaps ? call.x : call.y;
  if (dense.increment != 1) return strided_dot<T>(other, dense, call.n);
  return other.increment == -1 ? strided_dot<T, -1, 1>(other, dense, call.n)
                               : strided_dot<T, 0, 1>(other, dense, call.n);
}

template <class T>
T times(T a, T b) {
  return a * b;
}

// Without the standard's search for infinities, which BLAS does not make either.
template <class T>
std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

template <class T>
void tiny_gemm(const Gemm& call) {
  const auto element = [](const BlasMatrix& matrix, std::int64_t i, std::int64_t j) {
    return static_cast<const T*>(
        matrix.data)[matrix.transposed ? j * matrix.leading + i : i * matrix.leading + j];
  };
  for (std::int64_t i = 0; i < call.m; ++i) {
    for (std::int64_t j = 0; j < call.n; ++j) {
      T sum{};
      for (std::int64_t k = 0; k < call.k; ++k)
        sum += times(element(call.a, i, k), element(call.b, k, j));
      if constexpr (std::is_floating_point_v<T>) sum *= static_cast<T>(call.scale);
      T& result = static_cast<T*>(call.c)[i * call.c_leading + j];
      result = call.accumulates ? result + sum : sum;
    }
  }
}

}  // namespace

bool try_strided_dot(const Dot& call) {
  if (call.dtype != float64 || (call.x.increment == 1 && call.y.increment == 1)) return false;
  *static_cast<double*>(call.result) =
      with_wide_vectors([&] { return dot_by_strides<double>(call); });
  return true;
}

bool try_tiny_gemm(const Gemm& call) {
  constexpr std::int64_t longest_side = 4;
  if (std::max({call.m, call.n, call.k}) > longest_side) return false;
  switch (call.dtype) {
    case DType::Float32: tiny_gemm<float>(call); break;
    case DType::Float64: tiny_gemm<double>(call); break;
    case DType::Complex64: tiny_gemm<std::complex<float>>(call); break;
    default: tiny_gemm<std::complex<double>>(call);
  }
  return true;
}

}  // namespace lazyfire::detail::cpu_backend
