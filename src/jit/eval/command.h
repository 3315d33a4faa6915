// What evaluation emits: work for one device, with every address filled in. Nothing in an action
// refers to the graph, so running it is a separate matter from deciding on it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "core/routines.h"
#include "jit/eval/hazards.h"
#include "jit/eval/product_choice.h"
#include "jit/plan/cache.h"

namespace lazyfire::detail::jit {

struct KernelLaunch {
  const FittedPlan* plan;
  Launch launch;
  bool is_prepared;
};

struct MemoryCopy {
  enum class Way : std::uint8_t { Within, Upload, Download, Between };

  Way way;
  void* to;
  const void* from;
  std::int64_t bytes;
  Device source = cpu;  ///< of a copy between two devices of a kind
};

/// Copies the bytes of a buffer in host memory that lie outside the ascending runs of `skipped`.
struct BorderCopy {
  char* to;
  const char* from;
  std::int64_t bytes;
  Layout skipped;  ///< counts bytes
};

struct Command {
  std::variant<KernelLaunch, BlasProduct, Call, MemoryCopy, BorderCopy> action;
  Device device;
  Origin origin;
  Hazards hazards;
};

/// A command for people: what `explain` and the profiler show.
struct Description {
  Activity::Kind kind;
  std::string name;
  std::string detail;
  std::int64_t bytes_read;
  std::int64_t bytes_written;
};
Description describe(const Command& command);

/// Runs the command, without the graph lock if it is long, and then `commit` unless it threw. Its
/// hazards have been waited for.
void run(const Command& command, FunctionRef<void()> commit);

bool leaves_lock(const KernelLaunch& kernel, Device device);

/// The origin for work that runs as it is called.
inline Origin origin_now() {
  return settings().kernel_profiler ? current_origin() : 0;
}

}  // namespace lazyfire::detail::jit
