// The positions of a mask's true bytes.
//
// One pass turns 64 bytes at a time into a word of bits and counts them, so that each share of the
// second knows where to write. That pass takes a step per set bit and never tests an element.
#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <numeric>
#include <vector>

#include "backend/cpu/sort/routines.h"
#include "backend/cpu/sort/shares.h"

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr std::int64_t word_bits = 64;

std::uint64_t nonzero_bits(const std::uint8_t* bytes) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t low_seven = 0x7f7f7f7f7f7f7f7f;
  constexpr std::uint64_t gather_high_bits = 0x0002040810204081;
  std::uint64_t bits = 0;
#pragma GCC unroll 8
  for (int offset = 0; offset < word_bits; offset += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, bytes + offset, sizeof eight);
    const std::uint64_t high_if_nonzero = (((eight & low_seven) + low_seven) | eight) & ~low_seven;
    bits |= (high_if_nonzero * gather_high_bits >> 56) << offset;
  }
  return bits;
}

std::uint64_t mask_word(const std::uint8_t* mask, std::int64_t length, std::int64_t word) {
  const std::int64_t start = word * word_bits;
  if (start + word_bits <= length) return nonzero_bits(mask + start);
  std::uint8_t padded[word_bits] = {};
  std::copy(mask + start, mask + length, padded);
  return nonzero_bits(padded);
}

}  // namespace

void compact_mask(const std::uint8_t* mask, std::int64_t length, std::int64_t* positions,
                  std::int64_t count) {
  const std::int64_t word_count = (length + word_bits - 1) / word_bits;
  const auto words = std::make_unique_for_overwrite<std::uint64_t[]>(word_count);
  const Shares shares(word_count, 1024);
  std::vector<std::int64_t> ends(shares.size());
  shares.run([&](std::int64_t first, std::int64_t last, std::int64_t share) {
    std::int64_t found = 0;
    for (std::int64_t word = first; word < last; ++word) {
      words[word] = mask_word(mask, length, word);
      found += std::popcount(words[word]);
    }
    ends[share] = found;
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());

  // The counts differ only if another owner of shared memory is writing to the mask. The answer is
  // then anyone's guess, but it has to stay in bounds.
  if (ends.back() != count) std::fill_n(positions, count, 0);
  shares.run([&](std::int64_t first, std::int64_t last, std::int64_t share) {
    if (ends[share] > count) return;
    std::int64_t* next = positions + (share == 0 ? 0 : ends[share - 1]);
    for (std::int64_t word = first; word < last; ++word) {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        *next++ = word * word_bits + std::countr_zero(bits);
      }
    }
  });
}

}  // namespace lazyfire::detail::cpu_backend
