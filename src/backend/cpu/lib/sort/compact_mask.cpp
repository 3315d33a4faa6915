// The positions of a mask's true bytes.
//
// One pass turns 64 bytes at a time into a word of bits and counts them, so that each share of the
// second knows where to write. Neither pass branches on an element.
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <numeric>
#include <vector>

#include "backend/cpu/lib/sort/rows.h"
#include "backend/cpu/shares.h"
#include "backend/cpu/wide_vectors.h"

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr std::int64_t word_bits = 64;

#ifdef __x86_64__
std::uint64_t nonzero_bits(const std::uint8_t* bytes) {
  std::uint64_t zeros = 0;
#pragma GCC unroll 4
  for (int offset = 0; offset < word_bits; offset += 16) {
    const __m128i sixteen = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + offset));
    const int found = _mm_movemask_epi8(_mm_cmpeq_epi8(sixteen, _mm_setzero_si128()));
    zeros |= static_cast<std::uint64_t>(found) << offset;
  }
  return ~zeros;
}
#else
std::uint64_t nonzero_bits(const std::uint8_t* bytes) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t low_seven = 0x7f7f7f7f7f7f7f7f;
  constexpr std::uint64_t gather_high_bits = 0x0002040810204081;
  std::uint64_t bits = 0;
  for (int offset = 0; offset < word_bits; offset += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, bytes + offset, sizeof eight);
    const std::uint64_t high_if_nonzero = (((eight & low_seven) + low_seven) | eight) & ~low_seven;
    bits |= (high_if_nonzero * gather_high_bits >> 56) << offset;
  }
  return bits;
}
#endif

std::uint64_t mask_word(const std::uint8_t* mask, std::int64_t length, std::int64_t word) {
  const std::int64_t start = word * word_bits;
  if (start + word_bits <= length) return nonzero_bits(mask + start);
  std::uint8_t padded[word_bits] = {};
  std::copy(mask + start, mask + length, padded);
  return nonzero_bits(padded);
}

/// For each value of a byte, the places of its set bits.
alignas(64) constexpr auto set_bit_places = [] {
  std::array<std::array<std::int64_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    std::size_t found = 0;
    for (unsigned bits = byte; bits != 0; bits &= bits - 1) {
      table[byte][found++] = std::countr_zero(bits);
    }
  }
  return table;
}();

/// Fills `positions` with those of the set bits in `words`, whose first bit has position `base`.
[[gnu::always_inline]] inline void expand_words(std::span<const std::uint64_t> words,
                                                std::int64_t base,
                                                std::span<std::int64_t> positions) {
  using Four [[gnu::vector_size(32)]] = std::int64_t;
  constexpr int sparse = 10;
  std::int64_t* next = positions.data();
  const std::int64_t* const end = next + positions.size();
  for (std::uint64_t bits : words) {
    if (std::popcount(bits) <= sparse || end - next < word_bits) {
      for (; bits != 0; bits &= bits - 1) *next++ = base + std::countr_zero(bits);
    } else {
      // Writes eight positions for each byte, and keeps as many as it has bits.
      Four start = Four{} + base;
#pragma GCC unroll 8
      for (int byte = 0; byte < 8; ++byte, bits >>= 8, start += 8) {
        for (const int half : {0, 4}) {
          Four places;
          std::memcpy(&places, &set_bit_places[bits & 0xff][half], sizeof places);
          places += start;
          std::memcpy(next + half, &places, sizeof places);
        }
        next += std::popcount(bits & 0xff);
      }
    }
    base += word_bits;
  }
}

}  // namespace

void compact_mask(const std::uint8_t* mask, std::int64_t length, std::int64_t* positions,
                  std::int64_t count) {
  const std::int64_t word_count = (length + word_bits - 1) / word_bits;
  const auto words = std::make_unique_for_overwrite<std::uint64_t[]>(word_count);
  const Shares shares(word_count, 1024);
  std::vector<std::int64_t> ends(shares.size());
  shares.run([&](std::int64_t first, std::int64_t last, std::int64_t share) {
    ends[share] = with_wide_vectors([&] {
      std::int64_t found = 0;
      for (std::int64_t word = first; word < last; ++word) {
        words[word] = mask_word(mask, length, word);
        found += std::popcount(words[word]);
      }
      return found;
    });
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());

  // The counts differ only if another owner of shared memory is writing to the mask. The answer is
  // then anyone's guess, but it has to stay in bounds.
  if (ends.back() != count) std::fill_n(positions, count, 0);
  shares.run([&](std::int64_t first, std::int64_t last, std::int64_t share) {
    if (ends[share] > count) return;
    const std::int64_t start = share == 0 ? 0 : ends[share - 1];
    with_wide_vectors([&] {
      expand_words({words.get() + first, words.get() + last}, first * word_bits,
                   {positions + start, positions + ends[share]});
    });
  });
}

}  // namespace lazyfire::detail::cpu_backend
