// Products of a large matrix with a few rows or a few columns.
#pragma once

#include "core/blas.h"

namespace lazyfire::detail::cpu_backend {

/// Reads the large operand once, as it lies. BLAS would first pack it, which costs as much as the
/// whole product. Returns false for the shapes and processors that BLAS does better on.
bool try_thin_gemm(const Gemm& call);

}  // namespace lazyfire::detail::cpu_backend
