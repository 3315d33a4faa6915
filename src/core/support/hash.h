// xxHash, behind a header that is cheap to include.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace lazyfire::detail {

std::uint64_t hash_bytes(const void* data, std::size_t size);

/// 128 bits as 32 hexadecimal digits: enough to stand for the text itself.
std::string digest(std::string_view text);

}  // namespace lazyfire::detail
