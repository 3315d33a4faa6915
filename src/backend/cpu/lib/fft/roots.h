// The roots of unity of one order.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace lazyfire::detail::cpu_backend::fft {

/// The schoolbook product, without the operator's slow recovery of infinities.
template <class T>
[[gnu::always_inline]] inline std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Two short tables stand for a long one, at the price of one rounded product.
class Roots {
 public:
  explicit Roots(std::int64_t order);

  /// exp(-2 pi i k / order), for `k` from 0 to the order less one.
  template <class T>
  std::complex<T> at(std::int64_t k) const {
    const std::complex<double> fine = fine_[k & (fine_count - 1)];
    return std::complex<T>(k < fine_count ? fine : times(coarse_[k / fine_count], fine));
  }

  std::size_t bytes() const { return (fine_.size() + coarse_.size()) * sizeof(fine_[0]); }

 private:
  static constexpr std::int64_t fine_count = 2048;

  std::vector<std::complex<double>> fine_;
  std::vector<std::complex<double>> coarse_;
};

}  // namespace lazyfire::detail::cpu_backend::fft
