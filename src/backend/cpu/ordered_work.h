// Threads for scatters and scans, whose iterations depend on each other.
#pragma once

#include "backend/cpu/tasks.h"

namespace lazyfire::detail::cpu_backend {

/// Runs the stage, unless it is neither of those or has no way that pays. The number of threads
/// changes no bit.
bool try_sharing_ordered(const ir::Stage& stage, const StageCode& code, const Launch& launch);

}  // namespace lazyfire::detail::cpu_backend
