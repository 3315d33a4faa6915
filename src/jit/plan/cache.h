// The caches in memory: plans by their region's key or family, and programs by kernel structure.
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
  std::vector<std::uint64_t> key;
  Plan plan;                             ///< without its kernel
  std::shared_ptr<CachedKernel> kernel;  ///< null if the plan has none
};

/// Needs the graph lock. Copy the result to keep it beyond the next call.
const std::shared_ptr<const CachedPlan>& find_plan(Region& region, Device device);

}  // namespace lazyfire::detail::jit
