// The host as a device.
#pragma once

#include "core/backend.h"

namespace lazyfire::detail::cpu_backend {

inline constexpr Traits host_traits{.is_host = true,
                                    .largest_plain_copy = 1 << 19,  // a kernel uses the threads
                                    .rereads_cheaply = true,
                                    .blas_steps_backwards = true,
                                    .blas_has_syrk = true,
                                    .blas_pairs_products = true};

Backend& host_backend();

/// Returns the freed arrays' memory to the system. Needs the graph lock.
void empty_host_cache();

}  // namespace lazyfire::detail::cpu_backend
