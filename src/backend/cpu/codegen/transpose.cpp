// Squares of 16-byte vectors are transposed in registers. Every CPU has that width, and memory is
// the limit before a wider one would pay.
#include "backend/cpu/codegen/transpose.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace lazyfire::detail::cpu_backend {
namespace {

// The rows are too short and too far apart for the hardware to fetch them ahead.
constexpr std::int64_t rows_fetched_ahead = 8;

constexpr int vector_bytes = 16;
using Vector [[gnu::vector_size(vector_bytes)]] = unsigned char;

// Alternates the elements of `a` and `b`, from byte `start` of each.
template <int size, int start, int... byte>
Vector interleave(Vector a, Vector b, std::integer_sequence<int, byte...> /*bytes*/) {
  return __builtin_shufflevector(
      a, b, (start + byte / size % 2 * vector_bytes + byte / size / 2 * size + byte % size)...);
}

template <int size>
void transpose_square(const char* from, std::int64_t from_pitch, char* to, std::int64_t to_pitch) {
  constexpr int side = vector_bytes / size;
  constexpr auto bytes = std::make_integer_sequence<int, vector_bytes>();
  std::array<Vector, side> rows{};
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) std::memcpy(&rows[i], from + i * from_pitch, vector_bytes);
  if constexpr (side > 1) {
    // Each round rotates the bits of an element's position by one, until row and column swap.
#pragma GCC unroll 4
    for (int done = 1; done < side; done *= 2) {
      const std::array<Vector, side> old = rows;
#pragma GCC unroll 8
      for (int i = 0; i < side / 2; ++i) {
        rows[2 * i] = interleave<size, 0>(old[i], old[i + side / 2], bytes);
        rows[2 * i + 1] = interleave<size, vector_bytes / 2>(old[i], old[i + side / 2], bytes);
      }
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) std::memcpy(to + i * to_pitch, &rows[i], vector_bytes);
}

template <int size>
void transpose_elements(ByteMatrix from, char* to, std::int64_t to_pitch) {
  constexpr int side = vector_bytes / size;
  const auto source = [&](std::int64_t i, std::int64_t j) {
    return from.data + i * from.pitch + j * size;
  };
  const auto target = [&](std::int64_t i, std::int64_t j) { return to + j * to_pitch + i * size; };
  for (std::int64_t top = 0; top < from.rows; top += side) {
    const std::int64_t bottom = std::min(from.rows, top + side);
    const std::int64_t ahead = std::max<std::int64_t>(rows_fetched_ahead, side);
    for (std::int64_t i = top + ahead; i < std::min(from.rows, bottom + ahead); ++i) {
      for (std::int64_t j = 0; j < from.columns; j += cache_line / size)
        __builtin_prefetch(source(i, j), 0, 2);
    }
    if (bottom - top < side || from.columns < side) {
      for (std::int64_t j = 0; j < from.columns; ++j) {
        for (std::int64_t i = top; i < bottom; ++i) std::memcpy(target(i, j), source(i, j), size);
      }
      continue;
    }
    for (std::int64_t next = 0; next < from.columns; next += side) {
      const std::int64_t j = std::min(next, from.columns - side);  // the last square may overlap
      transpose_square<size>(source(top, j), from.pitch, target(top, j), to_pitch);
    }
  }
}

}  // namespace

void transpose_into(const ByteMatrix& from, char* to, std::int64_t to_pitch) {
  switch (from.element_bytes) {
    case 1: return transpose_elements<1>(from, to, to_pitch);
    case 2: return transpose_elements<2>(from, to, to_pitch);
    case 4: return transpose_elements<4>(from, to, to_pitch);
    case 8: return transpose_elements<8>(from, to, to_pitch);
    default: return transpose_elements<16>(from, to, to_pitch);
  }
}

}  // namespace lazyfire::detail::cpu_backend
