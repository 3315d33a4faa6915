#include "core/embedding.h"

#include <cstdint>

namespace lazyfire::detail {

constinit HostHooks host_hooks;
KeySort host_sorts[2] = {};
constinit std::atomic<std::size_t> host_cache_limit = SIZE_MAX;

}  // namespace lazyfire::detail
