// Partitions long rows around a few ranks, without sorting them.
#pragma once

#include "backend/cuda/binary.h"
#include "core/routines.h"

namespace lazyfire::detail::cuda_backend {

/// The routines Partition and Argpartition. False if a sort would do as well.
bool try_selection(Gpu& gpu, FixedKernels& kernels, const Call& call);

}  // namespace lazyfire::detail::cuda_backend
