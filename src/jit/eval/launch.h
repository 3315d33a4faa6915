// The command that launches the kernel of a cached plan on a region's values.
#pragma once

#include <memory>
#include <vector>

#include "jit/eval/hazards.h"
#include "jit/plan/cache.h"
#include "jit/plan/region.h"

namespace lazyfire::detail::jit {

/// The working memory of one launch, which is reused so that a launch allocates only its outputs.
class Launcher {
 public:
  Region region;

  /// Evaluates the region, unless it has to wait for another thread first.
  void launch(const std::shared_ptr<const FittedPlan>& fitted);

 private:
  Hazards hazards_of_region(bool is_long);
  void choose_reuses(const FittedPlan& fitted);
  void fill_arguments(const FittedPlan& fitted, Device device);
  Origin origin() const;
  void commit() noexcept;

  std::vector<Node*> reads_;
  std::vector<Node*> writes_;
  std::vector<Buffer> scratch_;
  std::vector<std::uint64_t> arguments_;
  bool overwrites_input_ = false;
};

/// Borrows an idle Launcher for a scope. Needs the graph lock.
class LauncherLease {
 public:
  LauncherLease();
  LauncherLease(const LauncherLease&) = delete;
  LauncherLease& operator=(const LauncherLease&) = delete;
  ~LauncherLease();

  Launcher* operator->() const { return launcher_; }

 private:
  Launcher* launcher_;
};

/// Writes a number as a kernel's argument, or as two if it is complex.
inline void put_constant(std::uint64_t* arguments, const Scalar& constant) {
  const std::uint64_t* words = words_of(constant);
  const bool is_packed_pair = constant.dtype() == complex64;
  arguments[0] = is_packed_pair ? words[0] & 0xFFFFFFFFU : words[0];
  if (is_complex(constant.dtype())) arguments[1] = is_packed_pair ? words[0] >> 32U : words[1];
}

/// Turns the stored members into Data, which frees the rest.
void mark_region_evaluated(Region& region) noexcept;

}  // namespace lazyfire::detail::jit
