// Products for which a plain loop beats OpenBLAS. Each computes its product and returns true, or
// returns false.
#pragma once

#include "core/blas.h"

namespace lazyfire::detail::cpu_backend {

/// float64 vectors with gaps, for which OpenBLAS keeps too few sums going.
bool try_strided_dot(const Dot& call);

/// Matrices so small that OpenBLAS takes longer to find a buffer for them.
bool try_tiny_gemm(const Gemm& call);

}  // namespace lazyfire::detail::cpu_backend
