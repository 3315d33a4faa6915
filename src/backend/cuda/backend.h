// The CUDA backend, as the registry sees it.
#pragma once

#include <memory>

#include "core/backend.h"

namespace lazyfire::detail::cuda_backend {

// The passes over one row stay within one block.
inline constexpr Traits gpu_traits{.rows_to_occupy = 256};

/// Throws DeviceError, with the cause, if the device is unusable.
std::unique_ptr<Backend> open(Device device);

/// Plans and prints kernels without a GPU or any CUDA library.
Compiler& offline_compiler();

/// Throws ValueError if no GPU has this address.
Device device_holding(const void* address);

/// How many GPUs, from the first on, can run our kernels.
int device_count();

}  // namespace lazyfire::detail::cuda_backend
