// From Python into a nest, and back.
#pragma once

#include <span>

#include "nests/site.h"

namespace lazyfire::python {

struct Outcome {
  bool has_run = false;

  /// Of the next iteration that has not begun.
  std::int64_t position = 0;

  /// If not null, the turn that finishes the one before it.
  Object resumption = {};
};

/// Runs the loop of the innermost Python frame from `position` on, if it can and if that pays.
/// `ahead` is what the rest would cost in Python.
Outcome enter(Site& site, std::span<const Object> operands, std::int64_t position,
              std::int64_t count, const Effort& ahead);

}  // namespace lazyfire::python
