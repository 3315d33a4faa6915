// Several transforms run side by side, one in each vector lane, so that butterflies need no
// shuffles. This moves their elements between memory and such vectors.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <cstring>

namespace lazyfire::detail::cpu_backend::fft {

template <class T>
inline constexpr int lane_count = 32 / sizeof(T);

/// One complex number of each transform.
template <class T>
struct alignas(64) Pack {
  using Vector [[gnu::vector_size(32)]] = T;

  Vector re;
  Vector im;

  Pack operator+(const Pack& other) const { return {re + other.re, im + other.im}; }
  Pack operator-(const Pack& other) const { return {re - other.re, im - other.im}; }
  Pack operator*(T factor) const { return {re * factor, im * factor}; }
  Pack operator*(std::complex<T> factor) const {
    return {re * factor.real() - im * factor.imag(), re * factor.imag() + im * factor.real()};
  }
  Pack operator*(const Pack& other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  Pack plus_i_times(const Pack& other) const { return {re - other.im, im + other.re}; }
  Pack minus_i_times(const Pack& other) const { return {re + other.im, im - other.re}; }
};

/// Sequences in memory. All distances count complex numbers.
template <class T>
struct Lines {
  std::complex<T>* data;
  std::int64_t step;   ///< between the elements of a line
  std::int64_t apart;  ///< between the lines of a group
  std::int64_t group = INT64_MAX;
  std::int64_t groups_apart = 0;

  std::complex<T>* start(std::int64_t line) const {
    return data + line / group * groups_apart + line % group * apart;
  }
};

/// The lines that share packs. Lanes beyond the last line repeat it, and store what it stores.
///
/// An inverse transform is a forward one with the real and imaginary parts swapped on both sides.
template <class T>
class Tile {
 public:
  Tile(const Lines<T>& lines, std::int64_t first, std::int64_t count, bool swaps)
      : step_(lines.step), swaps_(swaps) {
    for (int lane = 0; lane < lane_count<T>; ++lane) {
      starts_[lane] = lines.start(std::min(first + lane, count - 1));
    }
  }

  void load(Pack<T>* packs, std::int64_t length) const {
    const auto starts = starts_;
    for (std::int64_t i = 0, at = 0; i < length; ++i, at += step_) {
      std::array<Quarter, 4> parts;  // NOLINT(*-member-init): filled below
#pragma GCC unroll 4
      for (int part = 0; part < 4; ++part) read(parts[part], &starts[part * per_quarter], at);
      const auto a = __builtin_shufflevector(parts[0].bits, parts[2].bits, 0, 1, 2, 3);
      const auto b = __builtin_shufflevector(parts[1].bits, parts[3].bits, 0, 1, 2, 3);
      Vector& first = swaps_ ? packs[i].im : packs[i].re;
      Vector& second = swaps_ ? packs[i].re : packs[i].im;
      if constexpr (per_quarter == 1) {
        first = __builtin_shufflevector(a, b, 0, 4, 2, 6);
        second = __builtin_shufflevector(a, b, 1, 5, 3, 7);
      } else {
        first = __builtin_shufflevector(Vector(a), Vector(b), 0, 2, 8, 10, 4, 6, 12, 14);
        second = __builtin_shufflevector(Vector(a), Vector(b), 1, 3, 9, 11, 5, 7, 13, 15);
      }
    }
  }

  void store(const Pack<T>* packs, std::int64_t length) const {
    const auto starts = starts_;
    const std::int64_t step = step_;
    const bool swaps = swaps_;
    for (std::int64_t i = 0, at = 0; i < length; ++i, at += step) {
      const Vector first = swaps ? packs[i].im : packs[i].re;
      const Vector second = swaps ? packs[i].re : packs[i].im;
      Words a;
      Words b;
      if constexpr (per_quarter == 1) {
        a = __builtin_shufflevector(first, second, 0, 4, 2, 6);
        b = __builtin_shufflevector(first, second, 1, 5, 3, 7);
      } else {
        a = Words(__builtin_shufflevector(first, second, 0, 8, 1, 9, 4, 12, 5, 13));
        b = Words(__builtin_shufflevector(first, second, 2, 10, 3, 11, 6, 14, 7, 15));
      }
      write({__builtin_shufflevector(a, a, 0, 1)}, &starts[0], at);
      write({__builtin_shufflevector(b, b, 0, 1)}, &starts[per_quarter], at);
      write({__builtin_shufflevector(a, a, 2, 3)}, &starts[2 * per_quarter], at);
      write({__builtin_shufflevector(b, b, 2, 3)}, &starts[3 * per_quarter], at);
    }
  }

 private:
  using Vector = typename Pack<T>::Vector;
  using Words [[gnu::vector_size(32)]] = double;

  /// The numbers of a quarter of the lanes, as they lie in memory.
  struct Quarter {
    using Bits [[gnu::vector_size(16)]] = double;
    Bits bits;
  };
  static constexpr std::size_t per_quarter = lane_count<T> / 4;

  static void read(Quarter& quarter, std::complex<T>* const* starts, std::int64_t at) {
    if constexpr (per_quarter == 1) {
      std::memcpy(&quarter.bits, starts[0] + at, sizeof(Quarter));
    } else {
      double low = 0;
      double high = 0;
      std::memcpy(&low, starts[0] + at, sizeof(low));
      std::memcpy(&high, starts[1] + at, sizeof(high));
      quarter.bits = typename Quarter::Bits{low, high};
    }
  }

  static void write(const Quarter& quarter, std::complex<T>* const* starts, std::int64_t at) {
    if constexpr (per_quarter == 1) {
      std::memcpy(static_cast<void*>(starts[0] + at), &quarter.bits, sizeof(Quarter));
    } else {
      const double low = quarter.bits[0];
      const double high = quarter.bits[1];
      std::memcpy(static_cast<void*>(starts[0] + at), &low, sizeof(low));
      std::memcpy(static_cast<void*>(starts[1] + at), &high, sizeof(high));
    }
  }

  std::array<std::complex<T>*, lane_count<T>> starts_{};
  std::int64_t step_;
  bool swaps_;
};

}  // namespace lazyfire::detail::cpu_backend::fft
