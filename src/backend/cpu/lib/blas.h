// Matrix products on the CPU.
#pragma once

#include "core/blas.h"

namespace lazyfire::detail::cpu_backend {

/// OpenBLAS, with each product split over the thread pool.
Blas& host_blas();

}  // namespace lazyfire::detail::cpu_backend
