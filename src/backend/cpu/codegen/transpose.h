// Copying a matrix with its rows and columns exchanged.
#pragma once

#include <cstdint>

namespace lazyfire::detail::cpu_backend {

inline constexpr std::int64_t cache_line = 64;

/// A matrix whose rows are dense and `pitch` bytes apart.
struct ByteMatrix {
  const char* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;
  std::int64_t element_bytes;  ///< 1, 2, 4, 8 or 16
};

/// Column `j` of `from` becomes the row at `to + j * to_pitch`.
void transpose_into(const ByteMatrix& from, char* to, std::int64_t to_pitch);

}  // namespace lazyfire::detail::cpu_backend
