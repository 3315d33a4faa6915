// Device functions through which threads work together. Each is defined in `source` on first use,
// and its name is returned.
//
// A team is one row of a block: `blockDim.x` threads, a power of two. It is either part of one warp
// or the whole block. All of its threads must make the same calls.
#pragma once

#include <string>

#include "backend/cuda/codegen/fold.h"
#include "core/op.h"

namespace lazyfire::detail::cuda_backend {

/// `void ()`: a barrier that also orders memory accesses.
std::string team_barrier(Source& source);

/// `T (T x)`: everyone's state `x` merged, as a balanced tree. All get the same bits.
std::string team_fold(const DeviceFold& fold);

/// `T (T x)`: the fold of the `x` of the threads before this one. Only for teams within a warp.
std::string team_prefix(const DeviceFold& fold);

/// `T (T x)`: the last thread's `x`. Only for teams within a warp.
std::string team_last(Source& source, DType dtype);

/// `void (T* element, T x)`: folds `x` into the element, whatever other threads do to it. All
/// threads of a warp that have not ended must call it.
std::string atomic_fold(Source& source, Op combine, DType dtype);

/// `bool (u64* table, u64 last, u64 address, u64 order, bool voting)` decides which of the writes
/// to an address comes last. While voting it records `order`, which is positive, and gives false;
/// in a later launch it tells whether that was the highest. The table starts as zeros, and has
/// `last + 1` entries of two words: a power of two, and more than there are addresses.
std::string election(Source& source);

}  // namespace lazyfire::detail::cuda_backend
