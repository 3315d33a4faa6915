// A GPU's hardware counters, through CUPTI's range profiler.
#pragma once

#include <memory>

#include "backend/cuda/gpu.h"
#include "core/trace/instruments.h"

namespace lazyfire::detail::cuda_backend {

/// Throws DeviceError, with the cause, if CUPTI is missing or may not read this GPU's counters.
std::unique_ptr<HardwareCounters> open_counters(Gpu& gpu);

}  // namespace lazyfire::detail::cuda_backend
