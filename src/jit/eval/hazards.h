// Keeping one thread's work on some values' memory clear of another's.
#pragma once

#include <span>

#include "core/graph.h"
#include "core/support/function_ref.h"

namespace lazyfire::detail::jit {

struct Hazards {
  std::span<Node* const> reads;
  std::span<Node* const> writes;

  /// If another thread's work conflicts, waits for it and returns true: the graph may have changed,
  /// so the caller has to plan again.
  bool waited() const;

  /// For a caller that holds the values, and has nothing to plan.
  void wait() const {
    while (waited()) {
    }
  }

  /// Marks the values, and runs `work` without the lock, and then `commit` unless it threw.
  void run_marked(FunctionRef<void()> work, FunctionRef<void()> commit) const;
};

}  // namespace lazyfire::detail::jit
