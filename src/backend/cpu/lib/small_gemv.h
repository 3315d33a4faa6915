// Real matrix-vector products so small that OpenBLAS spends longer on the call than on the sums.
#pragma once

#include "core/blas.h"

namespace lazyfire::detail::cpu_backend {

/// Computes the product and returns true, or returns false if it is one for OpenBLAS.
bool try_small_gemv(const Gemv& call);

}  // namespace lazyfire::detail::cpu_backend
