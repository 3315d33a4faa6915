// Which hardware counters are being collected, and reading them around a launch.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/trace/instruments.h"
#include "lazyfire/device.h"
#include "lazyfire/profiler.h"

namespace lazyfire::detail {

/// Null if nothing is collected.
using MetricSet = std::shared_ptr<const std::vector<profiler::Metric>>;

/// Allows counters to be read, having checked that `device` has them. Throws DeviceError if not.
void enable_counters(Device device);
void disable_counters();
bool counters_enabled();

/// Throws ValueError unless the device given to `enable_counters` knows all of these.
void check_metrics(const MetricSet& metrics);

/// Returns the set that was collected before.
MetricSet exchange_metrics(MetricSet metrics);

/// Counts over one launch. A device has one set of counters, so readings take turns.
class MetricReading {
 public:
  /// Null if nothing is being collected on this device.
  static std::unique_ptr<MetricReading> start(Device device);

  MetricReading(std::unique_lock<std::mutex> turn, HardwareCounters& counters, MetricSet metrics)
      : turn_(std::move(turn)), counters_(&counters), metrics_(std::move(metrics)) {}

  HardwareCounters::Sample stop() { return counters_->stop(); }
  const MetricSet& metrics() const { return metrics_; }

 private:
  std::unique_lock<std::mutex> turn_;
  HardwareCounters* counters_;
  MetricSet metrics_;
};

}  // namespace lazyfire::detail
