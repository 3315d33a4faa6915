#include "core/trace/activity.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <exception>

#include "core/backend.h"
#include "core/settings.h"
#include "core/trace/counters.h"
#include "core/trace/profile.h"

namespace lazyfire::detail {
namespace {

// A library call may compile a kernel of its own, and that time is not the call's.
constinit thread_local std::int64_t thread_compile_time = 0;

void log_lost_record(const std::exception& error) noexcept {
  log(LogLevel::Error, "the profiler lost a record:");
  log(LogLevel::Error, error.what());
}

}  // namespace

TimedActivity::TimedActivity(const Activity& activity)
    : activity_(activity), compiled_before_(thread_compile_time) {
  if (!traits_of(activity.device).is_host) {
    timer_ = backend(activity.device).timer();
    if (timer_ != nullptr) first_event_ = timer_->record();
    if (activity.kind != Activity::Kind::Copy) reading_ = MetricReading::start(activity.device);
  }
  start_ = profile_clock();
}

TimedActivity::~TimedActivity() {
  Measurement measured;
  measured.start = start_;
  measured.excluded = thread_compile_time - compiled_before_;
  measured.duration = profile_clock() - start_ - measured.excluded;
  measured.geometry = geometry_;
  try {
    HardwareCounters::Sample sample;
    if (reading_) sample = reading_->stop();
    if (!sample.values.empty()) {
      // Events would time every replay of the kernel.
      measured.duration = std::llround(sample.seconds * 1e9);
      measured.metrics = reading_->metrics();
      measured.values = std::move(sample.values);
      if (timer_ != nullptr) timer_->recycle(first_event_);
    } else if (timer_ != nullptr) {
      measured.timer = timer_;
      measured.first = first_event_;
      measured.last = timer_->record();
    }
    record_activity(activity_, std::move(measured));
  } catch (const std::exception& error) {
    log_lost_record(error);
  }
}

Compilation::Compilation(std::string_view kernel_name, Device device, std::string_view source)
    : kernel_name_(kernel_name), device_(device) {
  if (settings().print_ir) {
    const std::string text =
        fmt::format("==== {} for {} ====\n{}\n", kernel_name, device.name(), source);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
  start_ = profile_clock();
}

Compilation::~Compilation() {
  Measurement measured;
  measured.start = start_;
  measured.duration = profile_clock() - start_;
  thread_compile_time += measured.duration;
  counters.kernels_compiled += 1;
  counters.compile_nanoseconds += measured.duration;
  try {
    if (settings().log_level <= LogLevel::Info) {
      log(LogLevel::Info,
          fmt::format("compiled {} for {} in {:.2f} ms", kernel_name_, device_.name(),
                      static_cast<double>(measured.duration) / 1e6));
    }
    if (!settings().kernel_profiler) return;
    Activity activity;
    activity.kind = Activity::Kind::Compile;
    activity.name = kernel_name_;
    activity.device = device_;
    record_activity(activity, std::move(measured));
  } catch (const std::exception& error) {
    log_lost_record(error);
  }
}

}  // namespace lazyfire::detail
