// A profile as text.
#pragma once

#include <string>

#include "core/trace/profile.h"

namespace lazyfire::detail {

/// Throws Error, in the name of `function`, if the profiler is off.
void require_profiler(std::string_view function);

/// The profile once queued work has run. The profiler has to be on.
Profile finished_profile(std::string_view function, bool events);

/// One row for each kernel and place, by total time; then scopes and compilations.
std::string count_report(const Profile& profile);

/// One row for each launch or compilation, in order.
std::string trace_report(const Profile& profile);

/// The events in Chrome's trace format.
std::string chrome_trace(const Profile& profile);

/// Throws ValueError if the metric's format cannot print one double.
std::string format_metric(const profiler::Metric& metric, double value);

}  // namespace lazyfire::detail
