// Matrix-vector products that take a GPU less time than a call of cuBLAS takes the host. As kernels
// of our own, a loop of them can be replayed as a graph.
#pragma once

#include "backend/cuda/binary.h"
#include "core/blas.h"

namespace lazyfire::detail::cuda_backend {

/// False if the product is better left to cuBLAS.
bool try_small_gemv(FixedKernels& kernels, const Gemv& call);

}  // namespace lazyfire::detail::cuda_backend
