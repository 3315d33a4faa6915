// How the engine and the backends report their work to the profiler.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lazyfire/device.h"

namespace lazyfire::detail {

class DeviceTimer;
class MetricReading;

/// Names the scope and the source line in which an operation was written; 0 is nowhere.
using Origin = std::uint32_t;

/// Where the calling thread is now. Call it only while `settings().kernel_profiler` is on.
/// It may be called under the graph lock.
Origin current_origin();

/// Set in an origin that lies inside a profiler scope.
inline constexpr Origin scoped_origin = Origin{1} << 31;

/// Whom to charge for a kernel that fuses work from both: `kept`, unless only `other` is in a
/// scope.
constexpr Origin merge_origins(Origin kept, Origin other) {
  return kept == 0 || (other & ~kept & scoped_origin) != 0 ? other : kept;
}

struct Activity {
  enum class Kind : std::uint8_t { Kernel, Library, Copy, Compile, Fallback };

  Kind kind = Kind::Kernel;
  std::string_view name;
  Device device;
  Origin origin = 0;
  std::string_view shapes;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
};

/// Times one activity, from construction to destruction, and records it. Make one only while the
/// profiler is on. The activity's strings outlive it.
class TimedActivity {
 public:
  explicit TimedActivity(const Activity& activity);
  TimedActivity(const TimedActivity&) = delete;
  TimedActivity& operator=(const TimedActivity&) = delete;
  ~TimedActivity();

  /// For `Launch::geometry`.
  std::string* geometry() { return &geometry_; }

 private:
  Activity activity_;
  std::string geometry_;
  std::int64_t start_ = 0;
  std::int64_t compiled_before_ = 0;
  DeviceTimer* timer_ = nullptr;
  void* first_event_ = nullptr;
  std::unique_ptr<MetricReading> reading_;
};

/// Wraps one compilation: counts it, times it, and honours `print_ir`.
class Compilation {
 public:
  Compilation(std::string_view kernel_name, Device device, std::string_view source);
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation();

 private:
  std::string_view kernel_name_;
  Device device_;
  std::int64_t start_ = 0;
};

}  // namespace lazyfire::detail
