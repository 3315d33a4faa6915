// How a compiled stage is called.
#pragma once

#include <cstdint>

namespace lazyfire::detail::cpu_backend {

/// Words that lie before `ranges`: the address of the stop flag, and which pages a scatter writes.
/// Those are the ones whose number, under the mask, is the owner's.
enum Prefix : std::int8_t { StopFlag = -1, PageMask = -2, PageOwner = -3, PrefixWords = 3 };
inline constexpr int page_bits = 12;

/// Runs the iterations `ranges[2 * i] <= variable < ranges[2 * i + 1]` of parallel loop `i + 1`.
using StageFunction = void (*)(const std::uint64_t* arguments, const std::int64_t* ranges);

}  // namespace lazyfire::detail::cpu_backend
