// Running one piece of work on some values' memory, safely among other threads.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/graph.h"
#include "core/lock.h"
#include "core/settings.h"
#include "core/support/function_ref.h"

namespace lazyfire::detail::jit {

/// Work of this much, some tens of microseconds, is worth leaving the lock and the GIL for.
inline constexpr double long_work = 1e6;

struct Step {
  std::span<Node* const> reads;
  std::span<Node* const> writes;
  bool is_long = false;

  /// If another thread's work conflicts, waits for it and returns true: the graph may have changed,
  /// so the caller has to plan again.
  bool waited() const;

  /// Runs `work`, without the lock if it is long, and then `commit` unless it threw.
  template <class Work, class Commit>
  void run(const Work& work, const Commit& commit) const {
    if (is_long) return run_long(work, commit);
    work();
    commit();
  }

  /// Like `run`, and shows the work in the profile.
  template <class Work, class Commit>
  void run_timed(const Activity& activity, const Work& work, const Commit& commit) const {
    if (!settings().kernel_profiler) return run(work, commit);
    const std::string text = shapes();
    const auto timed_work = [&] {
      Activity described = activity;
      if (described.shapes.empty()) described.shapes = text;
      const TimedActivity timer(described);
      work();
    };
    run(timed_work, commit);
  }

 private:
  void run_long(FunctionRef<void()> work, FunctionRef<void()> commit) const;
  std::string shapes() const;
};

/// The origin for work that runs as it is called.
inline Origin origin_now() {
  return settings().kernel_profiler ? current_origin() : 0;
}

}  // namespace lazyfire::detail::jit
