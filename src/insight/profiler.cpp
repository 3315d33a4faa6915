#include "lazyfire/profiler.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <set>

#include "core/fail.h"
#include "core/settings.h"
#include "core/trace/origin.h"
#include "insight/profile_report.h"
#include "lazyfire/runtime.h"

namespace lazyfire::profiler {
namespace {

using detail::finished_profile;
using detail::Profile;

bool is_launch(const Profile::Row& row) {
  return row.kind != detail::Activity::Kind::Compile && row.count > 0;
}

[[noreturn]] void fail_unknown_name(std::string_view name, const std::set<std::string>& known) {
  if (known.empty()) {
    detail::fail<ValueError>(
        "profiler.query: nothing is named '{}', and nothing has run since the profile began; "
        "read a result or call eval first",
        name);
  }
  constexpr int most_listed = 20;
  std::string list;
  int listed = 0;
  for (const std::string& other : known) {
    list += (listed == 0 ? "" : ", ") + (listed < most_listed ? other : "...");
    if (listed++ == most_listed) break;
  }
  detail::fail<ValueError>(
      "profiler.query: no kernel or scope is named '{}'; use one that print_info() shows: {}", name,
      list);
}

struct PredefinedMetric {
  std::string_view set;
  const char* name;
  const char* header;
  const char* format;
};

constexpr PredefinedMetric predefined_table[] = {
    {"global_access", "dram__bytes_read.sum", "DRAM read B", "{:.0f}"},
    {"global_access", "dram__bytes_write.sum", "DRAM written B", "{:.0f}"},
    {"global_access", "dram__bytes.sum.per_second", "DRAM B/s", "{:.3e}"},
    {"shared_access", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", "shared loads",
     "{:.0f}"},
    {"shared_access", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum", "shared stores",
     "{:.0f}"},
    {"shared_access", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum", "load conflicts",
     "{:.0f}"},
    {"shared_access", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum", "store conflicts",
     "{:.0f}"},
    {"atomic_access", "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum", "atomics", "{:.0f}"},
    {"atomic_access", "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum", "atomic folds", "{:.0f}"},
    {"cache_hit_rate", "l1tex__t_sector_hit_rate.pct", "L1 hits", "{:.1f}%"},
    {"cache_hit_rate", "lts__t_sector_hit_rate.pct", "L2 hits", "{:.1f}%"},
    {"device_utilization", "sm__throughput.avg.pct_of_peak_sustained_elapsed", "SM use", "{:.1f}%"},
    {"device_utilization", "dram__throughput.avg.pct_of_peak_sustained_elapsed", "DRAM use",
     "{:.1f}%"},
    {"device_utilization", "sm__warps_active.avg.pct_of_peak_sustained_active", "occupancy",
     "{:.1f}%"},
};

}  // namespace

std::string report(std::string_view mode) {
  if (mode == "count") return detail::count_report(finished_profile("print_info", false));
  if (mode == "trace") return detail::trace_report(finished_profile("print_info", true));
  detail::fail<ValueError>("profiler.print_info: unknown mode '{}'; use 'count' or 'trace'", mode);
}

void print_info(std::string_view mode) {
  const std::string text = report(mode);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

QueryResult query(std::string_view name) {
  const Profile profile = finished_profile("query", false);
  const std::vector<std::string> entered = detail::entered_scopes();
  std::set<std::string> known(entered.begin(), entered.end());
  Profile::Row sum;
  for (const Profile::Row& row : profile.rows) {
    if (!is_launch(row)) continue;
    std::vector<std::string> names = detail::place_of(row.origin).scopes;
    names.insert(names.end(), {row.name, row.label()});
    known.insert(names.begin(), names.end());
    if (std::find(names.begin(), names.end(), name) == names.end()) continue;
    sum.count += row.count;
    sum.total += row.total;
    sum.min = std::min(sum.min, row.min);
    sum.max = std::max(sum.max, row.max);
  }
  if (!known.contains(std::string(name))) fail_unknown_name(name, known);
  if (sum.count == 0) return {};
  return {.counter = sum.count,
          .min = static_cast<double>(sum.min) / 1e6,
          .max = static_cast<double>(sum.max) / 1e6,
          .avg = static_cast<double>(sum.total) / static_cast<double>(sum.count) / 1e6};
}

double total_time() {
  std::int64_t total = 0;
  for (const Profile::Row& row : finished_profile("total_time", false).rows) {
    if (is_launch(row)) total += row.total;
  }
  return static_cast<double>(total) / 1e9;
}

void clear() {
  sync();
  detail::clear_profile();
  detail::forget_entered_scopes();
}

void export_trace(const std::string& path) {
  const std::string json = detail::chrome_trace(finished_profile("export_trace", true));
  std::FILE* file = std::fopen(path.c_str(), "we");
  bool written = file != nullptr && std::fwrite(json.data(), 1, json.size(), file) == json.size();
  if (file != nullptr && std::fclose(file) != 0) written = false;
  if (!written) {
    detail::fail<Error>("profiler.export_trace: cannot write '{}': {}", path, std::strerror(errno));
  }
}

Scope::Scope(std::string_view name) : path_(detail::enter_scope(name)) {}

Scope::~Scope() {
  detail::leave_scope(path_);
}

bool set_toolkit(std::string_view name) {
  if (name == "default") {
    detail::disable_counters();
    return true;
  }
  if (name != "cupti") {
    detail::fail<ValueError>("profiler.set_toolkit: unknown toolkit '{}'; use 'default' or 'cupti'",
                             name);
  }
  try {
    detail::enable_counters(default_device().is_cpu() ? cuda() : default_device());
    return true;
  } catch (const DeviceError& error) {
    detail::log(detail::LogLevel::Warning, fmt::format("CUPTI cannot be used: {}", error.what()));
    return false;
  }
}

std::vector<Metric> predefined_metrics(std::string_view name) {
  std::vector<Metric> metrics;
  std::string sets;
  for (const PredefinedMetric& row : predefined_table) {
    if (row.set == name) metrics.push_back({row.name, row.header, row.format});
    if (!sets.ends_with(row.set)) sets += fmt::format("{}{}", sets.empty() ? "" : ", ", row.set);
  }
  if (metrics.empty()) {
    detail::fail<ValueError>("profiler.predefined_metrics: unknown set '{}'; use one of {}", name,
                             sets);
  }
  return metrics;
}

CollectMetrics::CollectMetrics(std::vector<Metric> metrics) {
  detail::require_profiler("collect_metrics");
  for (const Metric& metric : metrics) detail::format_metric(metric, 0);
  detail::MetricSet set;
  if (!metrics.empty()) set = std::make_shared<const std::vector<Metric>>(std::move(metrics));
  if (set && !detail::counters_enabled()) {
    detail::warn(
        "profiler.collect_metrics: only times are recorded, because hardware counters need "
        "set_toolkit('cupti') to have succeeded");
  }
  detail::check_metrics(set);
  earlier_ = detail::exchange_metrics(std::move(set));
}

CollectMetrics::~CollectMetrics() {
  detail::exchange_metrics(std::move(earlier_));
}

}  // namespace lazyfire::profiler
