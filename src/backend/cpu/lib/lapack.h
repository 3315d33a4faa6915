// Factorisations on the CPU.
#pragma once

#include "core/lapack.h"

namespace lazyfire::detail::cpu_backend {

/// LAPACK, with the matrices of a batch spread over the thread pool.
Lapack& host_lapack();

}  // namespace lazyfire::detail::cpu_backend
