// What the profiler has recorded: exact totals, and the latest launches one by one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/trace/activity.h"
#include "core/trace/metrics.h"

namespace lazyfire::detail {

/// Times are in nanoseconds throughout.
struct Profile {
  static constexpr std::size_t most_events = 1 << 16;

  /// All activities of one name that were written in one place.
  struct Row {
    Activity::Kind kind = Activity::Kind::Kernel;
    std::string name;
    Device device;
    Origin origin = 0;
    std::int64_t count = 0;
    std::int64_t total = 0;
    std::int64_t min = INT64_MAX;
    std::int64_t max = 0;
    double bytes = 0;

    /// As reports show it.
    std::string label() const { return device.is_cpu() ? name : name + " [" + device.name() + "]"; }
  };

  struct Event {
    std::uint32_t row = 0;
    std::uint32_t thread = 0;  ///< numbered from 1, in order of first appearance
    std::int64_t start = 0;    ///< on `profile_clock`; for a GPU, when the work was issued
    std::int64_t duration = 0;
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    std::string shapes;
    std::string geometry;
    MetricSet metrics;
    std::vector<double> values;  ///< one for each of `metrics`
  };

  std::vector<Row> rows;
  std::vector<Event> events;  ///< by start
  std::int64_t dropped = 0;   ///< earlier events, which now count only in `rows`
  std::int64_t span = 0;      ///< from the start of the first activity to the end of the last
};

std::int64_t profile_clock();

/// How an activity went. If there is a timer, the duration is the time between the two events less
/// `excluded`, and the profile takes the events over.
struct Measurement {
  std::int64_t start = 0;
  std::int64_t duration = 0;
  std::int64_t excluded = 0;
  std::string_view geometry;
  DeviceTimer* timer = nullptr;
  DeviceTimer::Event first = nullptr;
  DeviceTimer::Event last = nullptr;
  MetricSet metrics;
  std::vector<double> values;
};

void record_activity(const Activity& activity, Measurement&& measurement);

/// A copy, once every device has reported its times. Without `events` it has only the rows.
Profile read_profile(bool events);

void clear_profile();

}  // namespace lazyfire::detail
