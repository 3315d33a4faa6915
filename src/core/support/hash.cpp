#include "core/support/hash.h"

#include <fmt/core.h>

#ifndef XXH_INLINE_ALL
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

namespace lazyfire::detail {

std::uint64_t hash_bytes(const void* data, std::size_t size) {
  // XXH3's form for long input takes some kilobytes to repay its set-up.
  constexpr std::size_t longest_middling = 2048;
  const bool is_middling = size > XXH3_MIDSIZE_MAX && size <= longest_middling;
  return is_middling ? XXH64(data, size, 0) : XXH3_64bits(data, size);
}

std::string digest(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace lazyfire::detail
