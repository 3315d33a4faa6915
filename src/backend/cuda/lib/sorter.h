// Sorting, searching and mask compaction on a GPU.
//
// These are kernels of our own, because CUB is a library of headers that a machine with only
// NVIDIA's run-time libraries does not have.
#pragma once

#include "backend/cuda/binary.h"
#include "core/routines.h"

namespace lazyfire::detail::cuda_backend {

RoutineTable sorting_routines(Gpu& gpu, FixedKernels& kernels);

}  // namespace lazyfire::detail::cuda_backend
