#include "backend/cpu/lib/small_factor.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <utility>

namespace lazyfire::detail::cpu_backend {
namespace {

using ComplexDouble = std::complex<double>;

/// Relative to the entries that it came from.
constexpr double doubtful_pivot = 1e-11;

/// The size by which LAPACK chooses pivots.
double pivot_size(double x) {
  return std::abs(x);
}
double pivot_size(ComplexDouble z) {
  return std::abs(z.real()) + std::abs(z.imag());
}

double conjugated(double x) {
  return x;
}
ComplexDouble conjugated(ComplexDouble z) {
  return std::conj(z);
}

/// Puts a matrix back as it was.
template <class T>
class MatrixBackup {
 public:
  MatrixBackup(T* a, int n) : a_(a), size_(sizeof(T) * n * n) { std::memcpy(bytes_, a, size_); }
  void restore() const { std::memcpy(static_cast<void*>(a_), bytes_, size_); }

 private:
  T* a_;
  std::size_t size_;
  char bytes_[sizeof(T) * largest_small_matrix * largest_small_matrix];
};

}  // namespace

template <class T>
bool small_lu(T* a, int n, std::int32_t* pivots) {
  double total = 0;
  for (int i = 0; i < n * n; ++i) total += pivot_size(a[i]);
  if (!(total > 1e-280 && total < 1e280)) return false;  // reciprocals must be representable

  const MatrixBackup backup(a, n);
  for (int k = 0; k < n; ++k) {
    T* column = a + k * n;
    int best = k;
    double size = pivot_size(column[k]);
    for (int i = k + 1; i < n; ++i) {
      best = pivot_size(column[i]) > size ? i : best;
      size = std::max(size, pivot_size(column[i]));
    }
    if (size <= doubtful_pivot * total) {
      backup.restore();
      return false;
    }
    pivots[k] = best + 1;
    for (int j = 0; j < n; ++j) std::swap(a[j * n + k], a[j * n + best]);
    const T reciprocal = 1.0 / column[k];
    for (int i = k + 1; i < n; ++i) {
      const T multiplier = column[i] *= reciprocal;
      for (int j = k + 1; j < n; ++j) a[j * n + i] -= multiplier * a[j * n + k];
    }
  }
  return true;
}

template <class T>
bool small_cholesky(T* a, int n, bool upper) {
  // The upper triangle is the lower one of the transpose, whose factor is the transpose of ours.
  const auto at = [=](int row, int column) -> T& {
    return upper ? a[row * n + column] : a[column * n + row];
  };
  const MatrixBackup backup(a, n);
  for (int j = 0; j < n; ++j) {
    const double entry = std::real(at(j, j));
    double pivot = entry;
    for (int k = 0; k < j; ++k) pivot -= std::norm(at(j, k));
    if (!(pivot > doubtful_pivot * std::abs(entry))) {
      backup.restore();
      return false;
    }
    const double root = std::sqrt(pivot);
    at(j, j) = root;
    for (int i = j + 1; i < n; ++i) {
      T value = at(i, j);
      for (int k = 0; k < j; ++k) value -= at(i, k) * conjugated(at(j, k));
      at(i, j) = value / root;
    }
  }
  return true;
}

template <class T>
void small_lu_solve(const T* factors, int n, const std::int32_t* pivots, T* b, int right_sides) {
  for (int side = 0; side < right_sides; ++side, b += n) {
    for (int i = 0; i < n; ++i) {
      T value = std::exchange(b[pivots[i] - 1], T(b[i]));
      for (int k = 0; k < i; ++k) value -= factors[k * n + i] * b[k];
      b[i] = value;
    }
    for (int i = n - 1; i >= 0; --i) {
      T value = b[i];
      for (int k = n - 1; k > i; --k) value -= factors[k * n + i] * b[k];
      b[i] = value / factors[i * n + i];
    }
  }
}

template bool small_lu(double*, int, std::int32_t*);
template bool small_lu(ComplexDouble*, int, std::int32_t*);
template bool small_cholesky(double*, int, bool);
template bool small_cholesky(ComplexDouble*, int, bool);
template void small_lu_solve(const double*, int, const std::int32_t*, double*, int);
template void small_lu_solve(const ComplexDouble*, int, const std::int32_t*, ComplexDouble*, int);

}  // namespace lazyfire::detail::cpu_backend
