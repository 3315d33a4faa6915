#include "insight/profile_report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.h"
#include "core/settings.h"
#include "core/trace/origin.h"
#include "lazyfire/runtime.h"

namespace lazyfire::detail {
namespace {

// Numbers come first, aligned to the right; the remaining columns are text.
class ReportTable {
 public:
  ReportTable(std::vector<std::string> headers, std::size_t number_columns)
      : number_columns_(number_columns) {
    add(std::move(headers));
  }

  void add(std::vector<std::string> cells) {
    widths_.resize(std::max(widths_.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      widths_[i] = std::max(widths_[i], cells[i].size());
    }
    lines_.push_back(std::move(cells));
  }

  std::string text() const {
    std::string result;
    for (const std::vector<std::string>& cells : lines_) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::string padding(widths_[i] - cells[i].size(), ' ');
        result += (i < number_columns_ ? padding + cells[i] : cells[i] + padding) + "  ";
      }
      result.erase(result.find_last_not_of(' ') + 1);
      result += '\n';
    }
    return result;
  }

 private:
  std::size_t number_columns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> lines_;
};

std::string in_milliseconds(std::int64_t nanoseconds, int decimals = 4) {
  return fmt::format("{:.{}f}", static_cast<double>(nanoseconds) / 1e6, decimals);
}

std::string share_of(std::int64_t part, std::int64_t whole) {
  const double share = whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  return fmt::format("{:.1f}%", 100 * share);
}

std::string bandwidth(double bytes, std::int64_t nanoseconds) {
  if (bytes == 0 || nanoseconds <= 0) return "-";
  return fmt::format("{:.1f}", bytes / static_cast<double>(nanoseconds));
}

bool is_compilation(const Profile::Row& row) {
  return row.kind == Activity::Kind::Compile;
}

std::string_view kind_name(const Profile::Row& row) {
  constexpr std::string_view names[] = {"kernel", "library", "copy", "compile", "fallback"};
  return names[static_cast<int>(row.kind)];
}

std::string scope_path(const Place& place) {
  std::string path;
  for (const std::string& scope : place.scopes) path += (path.empty() ? "" : "/") + scope;
  return path;
}

// "cg_step: solver.py:41 in apply"
std::string place_label(Origin origin) {
  const Place place = place_of(origin);
  std::string label = scope_path(place);
  if (place.file.empty()) return label;
  if (!label.empty()) label += ": ";
  label += fmt::format("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
  if (!place.function.empty() && place.function != "<module>") label += " in " + place.function;
  return label;
}

struct TimeTotal {
  std::int64_t count = 0;
  std::int64_t time = 0;

  void add(const Profile::Row& row) {
    count += row.count;
    time += row.total;
  }
};

std::string launch_table(const std::vector<const Profile::Row*>& rows, std::int64_t whole) {
  ReportTable table(
      {"share", "total ms", "count", "min ms", "avg ms", "max ms", "GB/s", "name", "written at"},
      7);
  for (const Profile::Row* row : rows) {
    table.add({share_of(row->total, whole), in_milliseconds(row->total, 3),
               std::to_string(row->count), in_milliseconds(row->min),
               in_milliseconds(row->total / row->count), in_milliseconds(row->max),
               bandwidth(row->bytes, row->total), row->label(), place_label(row->origin)});
  }
  return table.text();
}

std::string scope_table(const std::vector<const Profile::Row*>& rows, std::int64_t whole) {
  std::map<std::vector<std::string>, TimeTotal> totals;  // this order puts a scope above its parts
  for (const Profile::Row* row : rows) {
    for (auto path = place_of(row->origin).scopes; !path.empty(); path.pop_back()) {
      totals[path].add(*row);
    }
  }
  if (totals.empty()) return {};
  ReportTable table({"share", "total ms", "count", "scope"}, 3);
  for (const auto& [path, total] : totals) {
    table.add({share_of(total.time, whole), in_milliseconds(total.time, 3),
               std::to_string(total.count), std::string(2 * (path.size() - 1), ' ') + path.back()});
  }
  return "\n" + table.text();
}

std::string compilation_table(const std::vector<const Profile::Row*>& rows) {
  if (rows.empty()) return {};
  ReportTable table({"compile ms", "count", "kernel"}, 2);
  for (const Profile::Row* row : rows) {
    table.add({in_milliseconds(row->total, 3), std::to_string(row->count), row->label()});
  }
  return "\n" + table.text();
}

const std::string& metric_header(const profiler::Metric& metric) {
  return metric.header.empty() ? metric.name : metric.header;
}

// The length of the well-formed UTF-8 sequence of several bytes that starts `text`, or else zero.
std::size_t multibyte_length(std::string_view text) {
  const unsigned lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = 2 + std::size_t{lead >= 0xE0} + std::size_t{lead >= 0xF0};
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  unsigned point = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const unsigned byte = static_cast<unsigned char>(text[i]);
    if ((byte & 0xC0) != 0x80) return 0;
    point = point << 6 | (byte & 0x3F);
  }
  constexpr unsigned lowest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = point >= 0xD800 && point < 0xE000;
  return point < lowest[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

std::string json_string(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const std::size_t length = byte < 0x80 ? 1 : multibyte_length(text);
    if (length == 0) {
      result += "\\ufffd";
    } else if (byte < 0x20) {
      result += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      if (byte == '"' || byte == '\\') result += '\\';
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result + '"';
}

std::string json_place(Origin origin) {
  const Place place = place_of(origin);
  std::string fields;
  if (!place.scopes.empty()) fields += R"(,"scope":)" + json_string(scope_path(place));
  if (place.file.empty()) return fields;
  return fields + fmt::format(R"(,"file":{},"line":{},"function":{})", json_string(place.file),
                              place.line, json_string(place.function));
}

std::string json_launch(const Profile::Event& event) {
  std::string fields = fmt::format(R"(,"shapes":{},"bytes_read":{},"bytes_written":{},"launch":{})",
                                   json_string(event.shapes), event.bytes_read, event.bytes_written,
                                   json_string(event.geometry));
  for (std::size_t i = 0; i < event.values.size(); ++i) {
    const double value = event.values[i];
    fields += fmt::format(",{}:{}", json_string((*event.metrics)[i].name),
                          std::isfinite(value) ? fmt::format("{}", value) : "null");
  }
  return fields;
}

}  // namespace

void require_profiler(std::string_view function) {
  if (settings().kernel_profiler) return;
  fail<Error>(
      "profiler.{}: the profiler is off; call init(kernel_profiler=True) before the work, or set "
      "LAZYFIRE_KERNEL_PROFILER=1",
      function);
}

Profile finished_profile(std::string_view function, bool events) {
  require_profiler(function);
  sync();
  return read_profile(events);
}

std::string format_metric(const profiler::Metric& metric, double value) {
  try {
    return fmt::vformat(metric.format, fmt::make_format_args(value));
  } catch (const std::runtime_error& error) {
    fail<ValueError>("metric '{}': the format '{}' cannot print a number ({}); try '{{:.2f}}'",
                     metric.name, metric.format, error.what());
  }
}

std::string count_report(const Profile& profile) {
  std::vector<const Profile::Row*> launches;
  std::vector<const Profile::Row*> compilations;
  std::vector<const Profile::Row*> by_time;
  for (const Profile::Row& row : profile.rows) {
    if (row.count > 0) by_time.push_back(&row);
  }
  std::sort(by_time.begin(), by_time.end(), [](const Profile::Row* a, const Profile::Row* b) {
    return a->total != b->total ? a->total > b->total : a < b;
  });
  TimeTotal run;
  TimeTotal compile;
  for (const Profile::Row* row : by_time) {
    (is_compilation(*row) ? compilations : launches).push_back(row);
    (is_compilation(*row) ? compile : run).add(*row);
  }
  const std::string summary = fmt::format(
      "run time {} ms (launches: {}), compile time {} ms (compilations: {}), "
      "first to last {} ms\n",
      in_milliseconds(run.time, 3), run.count, in_milliseconds(compile.time, 3), compile.count,
      in_milliseconds(profile.span, 3));
  if (by_time.empty()) return summary + "Nothing has run: a result is computed when it is read.\n";
  return summary + "\n" + launch_table(launches, run.time) + scope_table(launches, run.time) +
         compilation_table(compilations);
}

std::string trace_report(const Profile& profile) {
  std::vector<std::string> headers = {"start ms", "time ms", "bytes read", "bytes written", "GB/s"};
  std::map<std::string, std::size_t> metric_columns;
  for (const Profile::Event& event : profile.events) {
    if (!event.metrics) continue;
    for (const profiler::Metric& metric : *event.metrics) {
      if (metric_columns.emplace(metric.name, headers.size()).second) {
        headers.push_back(metric_header(metric));
      }
    }
  }
  const std::size_t number_columns = headers.size();
  headers.insert(headers.end(), {"kind", "name", "shapes", "launch", "written at"});

  ReportTable table(std::move(headers), number_columns);
  for (const Profile::Event& event : profile.events) {
    const Profile::Row& row = profile.rows[event.row];
    std::vector<std::string> cells = {in_milliseconds(event.start - profile.events[0].start),
                                      in_milliseconds(event.duration)};
    if (!is_compilation(row)) {
      const auto bytes = static_cast<double>(event.bytes_read + event.bytes_written);
      cells.insert(cells.end(),
                   {std::to_string(event.bytes_read), std::to_string(event.bytes_written),
                    bandwidth(bytes, event.duration)});
    }
    cells.resize(number_columns, "-");
    for (std::size_t i = 0; i < event.values.size(); ++i) {
      const profiler::Metric& metric = (*event.metrics)[i];
      cells[metric_columns[metric.name]] = format_metric(metric, event.values[i]);
    }
    cells.insert(cells.end(), {std::string(kind_name(row)), row.label(), event.shapes,
                               event.geometry, place_label(row.origin)});
    table.add(std::move(cells));
  }
  if (profile.dropped == 0) return table.text();
  return fmt::format("The latest {} records; {} earlier ones are only in the totals.\n{}",
                     profile.events.size(), profile.dropped, table.text());
}

std::string chrome_trace(const Profile& profile) {
  // A GPU's track is numbered above every thread's. It runs one thing at a time, later than issued.
  constexpr std::uint32_t first_gpu_track = 1'000'000;
  std::map<std::uint32_t, std::string> track_names;
  std::map<std::uint32_t, std::int64_t> busy_until;
  const int process = getpid();

  std::string json =
      fmt::format(R"({{"displayTimeUnit":"ns","otherData":{{"dropped_events":{}}},"traceEvents":[)"
                  "\n"
                  R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"lazyfire"}}}})",
                  profile.dropped, process);
  for (const Profile::Event& event : profile.events) {
    const Profile::Row& row = profile.rows[event.row];
    const bool on_gpu = !row.device.is_cpu() && !is_compilation(row);
    const std::uint32_t track = on_gpu ? first_gpu_track + row.device.index : event.thread;
    std::int64_t start = event.start - profile.events[0].start;
    if (on_gpu) {
      start = std::max(start, busy_until[track]);
      busy_until[track] = start + event.duration;
    }
    track_names[track] = on_gpu ? row.device.name() : fmt::format("thread {}", track);
    json += fmt::format(
        ",\n"
        R"({{"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},)"
        R"("args":{{"device":"{}"{}}}}})",
        json_string(is_compilation(row) ? "compile " + row.name : row.name), kind_name(row),
        process, track, static_cast<double>(start) / 1e3, static_cast<double>(event.duration) / 1e3,
        row.device, is_compilation(row) ? "" : json_launch(event) + json_place(row.origin));
  }
  for (const auto& [track, name] : track_names) {
    json += fmt::format(
        ",\n"
        R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
        process, track, name);
  }
  return json + "\n]}\n";
}

}  // namespace lazyfire::detail
