#include "core/trace/profile.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "core/support/fork_safe.h"

namespace lazyfire::detail {
namespace {

// With `Profile::most_events`, these bound the profiler's memory.
constexpr std::size_t most_rows = 1 << 16;
constexpr std::size_t longest_text = 160;

// Asking a device for a time waits for it, so the question is put off for this many launches.
constexpr std::size_t most_unresolved = 1024;

struct RowKey {
  Activity::Kind kind;
  Device device;
  Origin origin;
  std::string_view name;

  friend bool operator==(const RowKey&, const RowKey&) = default;
};

struct RowHash {
  std::size_t operator()(const RowKey& key) const {
    return std::hash<std::string_view>()(key.name) ^ (key.origin * 0x9E3779B97F4A7C15);
  }
};

std::uint32_t thread_number() {
  static constinit std::atomic<std::uint32_t> threads = 0;
  static constinit thread_local std::uint32_t number = 0;
  if (number == 0) number = ++threads;
  return number;
}

class Recorder {
 public:
  void add(const Activity& activity, Measurement&& measured) {
    const std::uint32_t row = row_for(activity);
    if (measured.timer == nullptr) {
      Profile::Event& event = next_event();
      describe(event, row, activity, measured);
      count(event);
      return;
    }
    unresolved_.push_back({{}, measured.timer, measured.first, measured.last, measured.excluded});
    describe(unresolved_.back().event, row, activity, measured);
    if (unresolved_.size() > most_unresolved) resolve_oldest();
  }

  Profile read(bool events) {
    while (!unresolved_.empty()) resolve_oldest();
    Profile profile{{rows_.begin(), rows_.end()}, {}, 0, 0};
    if (recorded_ > 0) profile.span = last_end_ - first_start_;
    if (!events) return profile;
    profile.events.assign(ring_.begin(), ring_.end());
    profile.dropped = static_cast<std::int64_t>(recorded_ - ring_.size());
    return profile;
  }

  void clear() {
    for (const Unresolved& launch : unresolved_) launch.recycle();
    *this = Recorder();
  }

 private:
  struct Unresolved {
    Profile::Event event;
    DeviceTimer* timer;
    DeviceTimer::Event first;
    DeviceTimer::Event last;
    std::int64_t excluded;

    void recycle() const {
      timer->recycle(first);
      timer->recycle(last);
    }
  };

  std::uint32_t row_for(const Activity& activity) {
    RowKey key{activity.kind, activity.device, activity.origin, activity.name};
    auto found = row_numbers_.find(key);
    if (found == row_numbers_.end() && rows_.size() >= most_rows) {
      key.origin = 0;
      key.name = "other";
      found = row_numbers_.find(key);
    }
    if (found != row_numbers_.end()) return found->second;
    const auto number = static_cast<std::uint32_t>(rows_.size());
    rows_.push_back({key.kind, std::string(key.name), key.device, key.origin});
    key.name = rows_.back().name;
    row_numbers_.emplace(key, number);
    return number;
  }

  // Once the ring is full, an event's strings reuse the memory of the one that it replaces.
  Profile::Event& next_event() {
    if (ring_.size() < Profile::most_events) ring_.emplace_back();
    return ring_[recorded_++ % Profile::most_events];
  }

  static void describe(Profile::Event& event, std::uint32_t row, const Activity& activity,
                       Measurement& measured) {
    event.row = row;
    event.thread = thread_number();
    event.start = measured.start;
    event.duration = measured.duration;
    event.bytes_read = activity.bytes_read;
    event.bytes_written = activity.bytes_written;
    event.shapes = activity.shapes.substr(0, longest_text);
    event.geometry = measured.geometry.substr(0, longest_text);
    event.metrics = std::move(measured.metrics);
    event.values = std::move(measured.values);
  }

  void count(const Profile::Event& event) {
    Profile::Row& row = rows_[event.row];
    ++row.count;
    row.total += event.duration;
    row.min = std::min(row.min, event.duration);
    row.max = std::max(row.max, event.duration);
    row.bytes += static_cast<double>(event.bytes_read + event.bytes_written);
    first_start_ = std::min(first_start_, event.start);
    last_end_ = std::max(last_end_, event.start + event.duration);
  }

  void resolve_oldest() {
    Unresolved launch = std::move(unresolved_.front());
    unresolved_.pop_front();
    const double seconds = launch.timer->elapsed(launch.first, launch.last);
    launch.recycle();
    launch.event.duration =
        std::max<std::int64_t>(std::llround(seconds * 1e9) - launch.excluded, 0);
    count(launch.event);
    next_event() = std::move(launch.event);
  }

  std::deque<Profile::Row> rows_;  // the keys view these names, and a deque does not move them
  std::unordered_map<RowKey, std::uint32_t, RowHash> row_numbers_;
  std::deque<Profile::Event> ring_;
  std::size_t recorded_ = 0;
  std::int64_t first_start_ = INT64_MAX;
  std::int64_t last_end_ = 0;
  std::deque<Unresolved> unresolved_;
};

}  // namespace

std::int64_t profile_clock() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

void record_activity(const Activity& activity, Measurement&& measurement) {
  Locked<Recorder>()->add(activity, std::move(measurement));
}

Profile read_profile(bool events) {
  Profile profile = Locked<Recorder>()->read(events);
  std::sort(profile.events.begin(), profile.events.end(),
            [](const Profile::Event& a, const Profile::Event& b) { return a.start < b.start; });
  return profile;
}

void clear_profile() {
  Locked<Recorder>()->clear();
}

}  // namespace lazyfire::detail
