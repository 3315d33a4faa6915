#include "core/trace/metrics.h"

#include <optional>
#include <utility>

#include "core/backend.h"
#include "core/fail.h"
#include "core/support/fork_safe.h"

namespace lazyfire::detail {
namespace {

struct Collection {
  std::optional<Device> device;  ///< set while counters are enabled
  MetricSet metrics;
};

// Held from the start of a reading to its end. Only GPU work takes it, and a forked child has none.
constinit std::mutex counter_turn;

void select_metrics(HardwareCounters& counters, const MetricSet& metrics) {
  std::vector<std::string> names;
  for (const profiler::Metric& metric : *metrics) names.push_back(metric.name);
  counters.select(names);
}

}  // namespace

void enable_counters(Device device) {
  Backend& opened = backend(device);
  {
    const std::lock_guard turn(counter_turn);
    if (opened.hardware_counters() == nullptr) fail<DeviceError>("{} has no counters", device);
  }
  Locked<Collection>()->device = device;
}

void disable_counters() {
  Locked<Collection>()->device.reset();
}

bool counters_enabled() {
  return Locked<Collection>()->device.has_value();
}

void check_metrics(const MetricSet& metrics) {
  const std::optional<Device> device = Locked<Collection>()->device;
  if (!device || !metrics) return;
  const std::lock_guard turn(counter_turn);
  select_metrics(*backend(*device).hardware_counters(), metrics);
}

MetricSet exchange_metrics(MetricSet metrics) {
  return std::exchange(Locked<Collection>()->metrics, std::move(metrics));
}

std::unique_ptr<MetricReading> MetricReading::start(Device device) {
  Collection collection = *Locked<Collection>();
  if (!collection.device || !collection.metrics) return nullptr;
  std::unique_lock turn(counter_turn);
  HardwareCounters* counters = backend(device).hardware_counters();
  if (counters == nullptr) return nullptr;
  select_metrics(*counters, collection.metrics);
  counters->start();
  return std::make_unique<MetricReading>(std::move(turn), *counters, std::move(collection.metrics));
}

}  // namespace lazyfire::detail
