// Where the time goes. Switch it on with `init({.kernel_profiler = true})`.
//
// While it is off, `Scope`, `clear`, `set_toolkit` and `predefined_metrics` still work and the rest
// throw Error. Whatever reads or clears the profile first calls `sync`.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lazyfire::profiler {

/// A table of every kernel, library call and copy by total time ("count"), or of the latest
/// launches in order ("trace"). Compilations are listed apart.
std::string report(std::string_view mode = "count");

/// Prints `report(mode)` to standard output.
void print_info(std::string_view mode = "count");

struct QueryResult {
  std::int64_t counter = 0;  ///< launches
  double min = 0;            ///< milliseconds per launch, without compilation
  double max = 0;
  double avg = 0;
};

/// The launches of the kernel or library call with this name, or of all work written in the scope
/// with this name, inner scopes included. Throws ValueError for a name that has not occurred.
QueryResult query(std::string_view name);

/// Seconds spent in all launches, without compilation.
double total_time();

void clear();

/// Writes the latest launches and compilations as Chrome trace JSON, which Perfetto opens.
void export_trace(const std::string& path);

/// Attributes the work that this thread writes during its lifetime to `name`, whenever it runs.
class Scope {
 public:
  explicit Scope(std::string_view name);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  std::uint32_t path_;
};

/// "default" measures time; "cupti" can also read a GPU's hardware counters. Returns false, logs
/// why and changes nothing if the toolkit cannot be used here.
bool set_toolkit(std::string_view name);

/// A hardware counter, and its column in the trace.
struct Metric {
  std::string name;               ///< as CUPTI spells it, such as "dram__bytes_read.sum"
  std::string header = {};        ///< the name, if empty
  std::string format = "{:.4g}";  ///< a format string for one double
};

/// "global_access", "shared_access", "atomic_access", "cache_hit_rate" or "device_utilization".
std::vector<Metric> predefined_metrics(std::string_view name);

/// Adds these counters to every GPU launch during its lifetime, then restores the earlier set.
/// Without the "cupti" toolkit it warns, and only times are recorded.
class CollectMetrics {
 public:
  explicit CollectMetrics(std::vector<Metric> metrics);
  CollectMetrics(const CollectMetrics&) = delete;
  CollectMetrics& operator=(const CollectMetrics&) = delete;
  ~CollectMetrics();

 private:
  std::shared_ptr<const std::vector<Metric>> earlier_;
};

}  // namespace lazyfire::profiler
