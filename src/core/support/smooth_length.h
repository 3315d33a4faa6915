// Lengths at which Fourier transforms are quick.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

namespace lazyfire::detail {

/// The least number from `target` on that is a product of twos and `odd_primes`. The target is
/// from 1 to 2^58.
constexpr std::int64_t smooth_length(std::int64_t target, std::span<const int> odd_primes) {
  auto best = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(target)));
  if (odd_primes.empty()) return best;
  for (std::int64_t power = 1; power < best; power *= odd_primes[0]) {
    const std::int64_t rest = smooth_length((target + power - 1) / power, odd_primes.subspan(1));
    best = std::min(best, power * rest);
  }
  return best;
}

}  // namespace lazyfire::detail
