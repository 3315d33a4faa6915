// The product of a CSR matrix with a dense one. Each row is summed in order by one thread.
#include <algorithm>
#include <complex>

#include "backend/cpu/lib/routines.h"
#include "backend/cpu/shares.h"
#include "backend/cpu/wide_vectors.h"
#include "core/fail.h"

namespace lazyfire::detail::cpu_backend {
namespace {

template <class T>
T multiply_add(T a, T b, T sum) {
  return sum + a * b;
}

template <class T>
std::complex<T> multiply_add(std::complex<T> a, std::complex<T> b, std::complex<T> sum) {
  return {sum.real() + (a.real() * b.real() - a.imag() * b.imag()),
          sum.imag() + (a.real() * b.imag() + a.imag() * b.real())};
}

/// The checks cost next to nothing here, and spare a borrowed matrix a pass of its own.
template <class T, class Index>
struct SparseRows {
  const Index* starts;
  const Index* columns;
  const T* values;
  const T* dense;
  T* result;
  std::int64_t entries;
  std::int64_t depth;  // the rows of `dense`
  std::int64_t width;  // and its columns

  /// `Width` neighbouring results of each row, from column `at` on, summed in registers.
  template <int Width>
  void multiply(std::int64_t row, std::int64_t at, std::int64_t pitch) const {
    const std::int64_t begin = starts[row];
    const std::int64_t end = starts[row + 1];
    if (begin < 0 || begin > end || end > entries) [[unlikely]] {
      fail<ValueError>("sparse product: row {} spans the entries {} to {}, of {}", row, begin, end,
                       entries);
    }
    std::array<T, Width> sums{};
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t column = columns[i];
      if (static_cast<std::uint64_t>(column) >= static_cast<std::uint64_t>(depth)) [[unlikely]] {
        fail<ValueError>("sparse product: column index {} is out of range for {} columns",
                         std::int64_t{columns[i]}, std::int64_t{depth});
      }
      const T* const factors = dense + column * pitch + at;
#pragma GCC unroll 16
      for (int k = 0; k < Width; ++k) sums[k] = multiply_add(values[i], factors[k], sums[k]);
    }
    std::ranges::copy(sums, result + row * pitch + at);
  }

  void multiply_rows(std::int64_t first, std::int64_t last) const {
    if (width == 1) {
      const SparseRows local = *this;  // which no store can alias
      for (std::int64_t row = first; row < last; ++row) local.template multiply<1>(row, 0, 1);
      return;
    }
    with_wide_vectors([&] {
      constexpr int widest = 128 / sizeof(T) < 16 ? 128 / sizeof(T) : 16;
      for (std::int64_t row = first; row < last; ++row) {
        std::int64_t at = 0;
        for (; at + widest <= width; at += widest) multiply<widest>(row, at, width);
        for (; at + 4 <= width; at += 4) multiply<4>(row, at, width);
        for (; at < width; ++at) multiply<1>(row, at, width);
      }
    });
  }
};

template <class T, class Index>
void multiply_sparse(const Call& call) {
  const Dims& dense = call.operands[3].shape;
  const std::int64_t rows = call.operands[4].shape[0];
  const SparseRows<T, Index> matrix{
      call.data<Index>(0), call.data<Index>(1),       call.data<T>(2), call.data<T>(3),
      call.data<T>(4),     call.operands[2].shape[0], dense[0],        dense[1]};
  // Shares are equal in entries and rows together, since some rows may be very long.
  const std::int64_t work = matrix.entries + rows;
  const auto row_at = [&](std::int64_t position) {
    std::int64_t low = 0;
    for (std::int64_t high = rows; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (matrix.starts[middle] < position - middle) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return position == work ? rows : low;
  };
  Shares(work, 1 + 16384 / matrix.width)
      .run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
        matrix.multiply_rows(first == 0 ? 0 : row_at(first), row_at(last));
      });
}

template <class T>
void multiply_sparse(const Call& call) {
  if (call.operands[0].dtype == int32) return multiply_sparse<T, std::int32_t>(call);
  multiply_sparse<T, std::int64_t>(call);
}

}  // namespace

void sparse_product(const Call& call) {
  switch (call.operands[2].dtype) {
    case float32: return multiply_sparse<float>(call);
    case float64: return multiply_sparse<double>(call);
    case complex64: return multiply_sparse<std::complex<float>>(call);
    default: return multiply_sparse<std::complex<double>>(call);
  }
}

}  // namespace lazyfire::detail::cpu_backend
