// The forward transform of packs, by Stockham's algorithm: each pass reads one buffer and writes
// the other, and the last leaves the result in order.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "backend/cpu/lib/fft/packs.h"

namespace lazyfire::detail::cpu_backend::fft {

/// A butterfly's work grows with its size. Beyond this one, a convolution is quicker.
inline constexpr int largest_radix = 113;

/// The radices of a length. Empty if it has a larger prime factor than `largest_radix`, or none.
std::vector<int> radices_of(std::int64_t length);

template <class T>
class Passes {
 public:
  explicit Passes(std::int64_t length);

  /// Uses both buffers, and returns the one that has the result.
  Pack<T>* run(Pack<T>* data, Pack<T>* spare) const;

  std::int64_t length() const { return length_; }

  struct Pass {
    int radix;
    std::int64_t groups;  ///< of butterflies that share their twiddle factors
    std::int64_t run;     ///< the butterflies in each
    std::vector<std::complex<T>> twiddles;
    std::vector<std::complex<T>> roots;  ///< of the radix
  };

 private:
  std::int64_t length_;
  std::vector<Pass> passes_;
};

}  // namespace lazyfire::detail::cpu_backend::fft
