// The checks in an innermost loop that need not be made in every iteration.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "jit/ir/nest.h"

namespace lazyfire::detail::ir {

/// Each of these checks looks only at values that are fixed, or linear in the loop's position. If
/// it passes in the first, the second and the last of up to `longest_strip` iterations, with no
/// index negative and no value beyond `largest_linear`, it passes in all of them.
struct StripChecks {
  static constexpr std::int64_t longest_strip = 1 << 10;
  static constexpr std::int64_t largest_linear = std::int64_t{1} << 51;

  /// `loop` has bounds, and contains no Loop and no Service except in its Spend.
  explicit StripChecks(const Step& loop);

  /// The checks, which are Index and Overflows, and the steps that they need, in order. None has an
  /// effect.
  std::vector<const Step*> steps;
  std::set<const Step*> checks;
  std::set<int> linear_values;

  /// For a Get among the steps, the value that this iteration has set the register to.
  std::map<int, int> forwarded;
};

}  // namespace lazyfire::detail::ir
