// How much of the machine this process has been given.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace lazyfire::detail {

/// The least of what CPU affinity, the cgroup quota and `OMP_NUM_THREADS` allow; at least one.
int allowed_threads();

/// The tightest CPU quota on the process's cgroup (version 1 or 2) and its ancestors, in cores
/// rounded up. `root` is put before the paths under /proc and /sys.
std::optional<int> cgroup_cores(const std::string& root = {});

/// The machine's memory, or the tightest limit on those cgroups if that is less.
std::size_t allowed_memory(const std::string& root = {});

}  // namespace lazyfire::detail
