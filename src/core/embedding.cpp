#include "core/embedding.h"

#include <cstdint>

namespace lazyfire::detail {

constinit HostHooks host_hooks;
KeySort host_sorts[2] = {};
constinit std::atomic<std::size_t> host_cache_limit = SIZE_MAX;

std::vector<std::string>& package_folders() {
  static auto* const folders = new std::vector<std::string>;
  return *folders;
}

}  // namespace lazyfire::detail
