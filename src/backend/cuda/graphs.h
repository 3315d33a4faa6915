// Replays sequences of kernels that keep coming back, as CUDA graphs.
#pragma once

#include <span>
#include <vector>

#include "backend/cuda/kernel_code.h"
#include "core/support/recent.h"

namespace lazyfire::detail::cuda_backend {

/// It does no locking, and needs the context to be current.
class Graphs {
 public:
  explicit Graphs(Queue queue) : queue_(queue) {}

  /// Enqueues all of the launches or, if it gives false, none. Their sizes and parameters may
  /// differ from the last time.
  bool replay(std::span<const Dispatch> launches);

 private:
  class Sequence;

  // A loop's period need not divide the length of a sequence, so it may make one for each phase.
  static constexpr std::size_t most_sequences = 128;

  Queue queue_;
  Recent<std::vector<const KernelCode*>, Sequence> sequences_{most_sequences, 0};
  bool has_failed_ = false;
};

}  // namespace lazyfire::detail::cuda_backend
