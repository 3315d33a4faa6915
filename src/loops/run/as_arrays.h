// Independent iterations as operations on whole arrays, which fuse into ordinary kernels on any
// device.
#pragma once

#include <map>
#include <optional>

#include "core/support/function_ref.h"
#include "loops/run/frame.h"
#include "loops/run/lane_memory.h"

namespace lazyfire::detail::loops {

struct ArrayRun {
  /// The arrays among the frame's inputs, by their numbers. They are on one device.
  std::map<int, Array> arrays;
  std::int64_t first;
  std::int64_t end;

  /// With fewer iterations of the innermost loops than this, nothing is done.
  std::int64_t least_size;

  /// Called now and then. It may throw.
  FunctionRef<void()> poll;

  /// Receives that number.
  std::int64_t size = 0;
};

/// Either has all the effects of these iterations, on the arrays and on the frame's variables, or
/// has none and says why. It gives the input arrays addresses that are only for telling views
/// apart.
std::optional<Obstacle> run_as_arrays(Frame& frame, ArrayRun& run);

}  // namespace lazyfire::detail::loops
