// From counters to random bits, and from bits to numbers.
//
// These are written once for two kinds of value: the host's uint64_t and double, and those of the
// kernel IR. They use only exactly rounded arithmetic, so every device gives the same bits.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace lazyfire::detail::variates {

// The IR has its own versions of these, which argument-dependent lookup finds.
using std::fma;
inline double as_real(std::uint64_t bits) {
  return std::bit_cast<double>(bits);
}
inline std::uint64_t as_bits(double real) {
  return std::bit_cast<std::uint64_t>(real);
}
inline std::uint64_t where(bool condition, std::uint64_t a, std::uint64_t b) {
  return condition ? a : b;
}

inline constexpr std::uint64_t low_word = 0xFFFFFFFF;
inline constexpr std::uint64_t bits_of_one = 0x3FF0000000000000;
inline constexpr int fraction_bits = 52;

/// The high half of a 128-bit product, from the 32-bit products that vector units have.
template <class Word>
Word multiply_high(const Word& a, const Word& b) {
  const Word low = (a & low_word) * (b & low_word);
  const Word first = (a >> 32) * (b & low_word) + (low >> 32);
  const Word second = (a & low_word) * (b >> 32) + (first & low_word);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

/// The low and the high 64 bits of Philox4x32-10. Every 32-bit word stays in a 64-bit lane, where
/// one multiplication gives both halves. The upper half of a lane is junk until it is masked.
template <class Word>
std::array<Word, 2> philox(const Word& counter_low, const Word& counter_high, const Word& key) {
  constexpr int rounds = 10;
  std::array<Word, 4> words = {counter_low, counter_low >> 32, counter_high, counter_high >> 32};
  for (std::uint64_t round = 0; round < rounds; ++round) {
    const Word first = (words[0] & low_word) * 0xD2511F53U;
    const Word second = (words[2] & low_word) * 0xCD9E8D57U;
    const Word first_key = key + round * 0x9E3779B9U;
    const Word second_key = (key >> 32) + round * 0xBB67AE85U;
    words = {(second >> 32) ^ words[1] ^ first_key, second, (first >> 32) ^ words[3] ^ second_key,
             first};
  }
  return {(words[0] & low_word) | (words[1] << 32), (words[2] & low_word) | (words[3] << 32)};
}

/// An integer from 0 to `last`: the whole part of `last + 1` times a 128-bit fraction. Each has
/// its probability to within 2^-128.
template <class Word>
Word bounded(const Word& low_bits, const Word& high_bits, const Word& last) {
  const Word count = last + 1;
  const Word fraction = high_bits * count;
  const Word whole = multiply_high(high_bits, count);
  const Word result = where(fraction + multiply_high(low_bits, count) < fraction, whole + 1, whole);
  return where(count == 0, high_bits, result);
}

/// In [1, 2), from the top 52 bits. Vector units cannot convert a 64-bit integer.
template <class Word>
auto one_to_two(const Word& bits) {
  return as_real((bits >> (64 - fraction_bits)) | bits_of_one);
}

template <class Word>
auto uniform(const Word& bits) {
  return one_to_two(bits) - 1.0;
}

/// Lowest coefficient first. Estrin's scheme has a much shorter chain of dependent steps than
/// Horner's, and that chain is what a draw's time goes on.
template <class Real, std::size_t Terms>
Real polynomial(const std::array<double, Terms>& coefficients, Real x) {
  static_assert(Terms % 2 == 0);
  std::array<Real, Terms / 2> sums;
  for (std::size_t k = 0; k < sums.size(); ++k) {
    sums[k] = fma(x, coefficients[2 * k + 1], coefficients[2 * k]);
  }
  for (std::size_t step = 1; step < sums.size(); step *= 2) {
    x = x * x;
    for (std::size_t k = 0; k + step < sums.size(); k += 2 * step) {
      sums[k] = fma(x, sums[k + step], sums[k]);
    }
  }
  return sums[0];
}

/// `-log(u)` for a uniform `u` that is never 0 or 1.
template <class Word>
auto exponential(const Word& bits) {
  constexpr std::uint64_t bits_of_root_half = 0x3FE6A09E667F3BCD;
  constexpr std::uint64_t bits_of_two_to_52 = 0x4330000000000000;
  constexpr std::uint64_t fraction_mask = (std::uint64_t{1} << fraction_bits) - 1;
  constexpr double log_two = 0.6931471805599453;
  std::array<double, 10> taylor{};
  for (int k = 0; k < std::ssize(taylor); ++k) taylor[k] = 2.0 / (2 * k + 3);

  // u = m / 2^halvings, with m within a factor of sqrt(2) of 1.
  const Word shifted =
      as_bits(one_to_two(bits) - (1 - 0x1p-53)) + (bits_of_one - bits_of_root_half);
  const auto halvings = (0x1p52 + 1023) - as_real((shifted >> fraction_bits) | bits_of_two_to_52);
  const auto m = as_real((shifted & fraction_mask) + bits_of_root_half);

  // -log(m) = 2 atanh(s), by its series.
  const auto s = (1.0 - m) / (1.0 + m);
  const auto square = s * s;
  return fma(polynomial(taylor, square), s * square, fma(halvings, log_two, s + s));
}

/// The sine of a uniform angle, which is never zero.
template <class Word>
auto sine(const Word& bits) {
  constexpr double pi = 3.141592653589793;
  std::array<double, 10> taylor = {-1.0 / 6};
  for (int k = 1; k < std::ssize(taylor); ++k)
    taylor[k] = -taylor[k - 1] / ((2 * k + 2) * (2 * k + 3));

  const auto angle = (one_to_two(bits) - 1.5 + 0x1p-53) * pi;
  const auto square = angle * angle;
  return fma(polynomial(taylor, square), angle * square, angle);
}

}  // namespace lazyfire::detail::variates
