// The caches in memory: plans by their region's key or by their guards, and programs by structure.
#pragma once

#include <memory>
#include <string>

#include "jit/plan/plan.h"

namespace lazyfire::detail::jit {

struct CachedKernel {
  std::string name;
  std::unique_ptr<Program> program;
  std::uint64_t last_use = 0;
};

struct CachedPlan {
  Plan plan;  ///< without its kernel
  ir::Guards guards;
  std::shared_ptr<CachedKernel> kernel;  ///< null if the plan has none
  int fittings = 0;                      ///< that have been kept
};

/// A plan with the numbers of one region.
struct FittedPlan {
  std::shared_ptr<CachedPlan> cached;
  std::vector<std::int64_t> numbers;
  std::vector<std::uint64_t> key;

  const Plan& plan() const { return cached->plan; }
  CachedKernel& kernel() const { return *cached->kernel; }
  double work() const { return static_cast<double>(numbers[plan().quarters_of_work]) / 4; }
  std::int64_t bytes_read() const { return numbers[plan().bytes_read]; }
  std::int64_t bytes_written() const { return numbers[plan().bytes_written]; }
};

/// Needs the graph lock. Copy the result to keep it beyond the next call. It is null for a small
/// region whose structure has not yet come often enough to repay planning: that is to be evaluated
/// one member at a time, unless the caller knows that it `will_repeat`.
const std::shared_ptr<const FittedPlan>& find_plan(const Region& region, Device device,
                                                   bool will_repeat = false);

}  // namespace lazyfire::detail::jit
