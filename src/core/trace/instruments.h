// What the profiler needs from a device that works asynchronously.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace lazyfire::detail {

/// Times work on the device's own clock. Any thread may call, and several at once.
class DeviceTimer {
 public:
  using Event = void*;

  virtual ~DeviceTimer() = default;

  /// Marks the moment at which all work issued so far will have finished. Does not wait.
  virtual Event record() = 0;

  /// Waits for `last`, and gives the seconds between the two.
  virtual double elapsed(Event first, Event last) = 0;

  /// Called once for every recorded event, which may not have been reached yet.
  virtual void recycle(Event event) noexcept = 0;
};

/// A device's performance counters. One thread at a time asks a backend for them or uses them.
class HardwareCounters {
 public:
  struct Sample {
    double seconds = 0;          ///< of one run: counting may replay a kernel many times
    std::vector<double> values;  ///< one for each metric; empty if no kernel ran
  };

  virtual ~HardwareCounters() = default;

  /// Chooses what to count. Throws ValueError, and changes nothing, for an unknown metric.
  virtual void select(std::span<const std::string> metrics) = 0;

  /// Counts over the kernels that are launched between the two calls. `stop` waits for them.
  virtual void start() = 0;
  virtual Sample stop() = 0;
};

}  // namespace lazyfire::detail
