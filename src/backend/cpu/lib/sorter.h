// Sorting, searching and mask compaction on the CPU.
#pragma once

#include "core/sorter.h"

namespace lazyfire::detail::cpu_backend {

Sorter& host_sorter();

}  // namespace lazyfire::detail::cpu_backend
