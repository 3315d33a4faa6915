// What `init`, `explain`, `lazyfire.profiler` and the command line are built on.
#include <Python.h>

#include <memory>

#include "binding.h"
#include "core/backend.h"
#include "core/options.h"
#include "core/origin.h"
#include "lazyfire/explain.h"
#include "lazyfire/profiler.h"
#include "ops/profile_report.h"
#include "source_lines.h"

namespace lazyfire::python {
namespace {

// Keeps a C++ guard alive for a `with` block: it ends when the capsule is dropped.
template <class Guard>
Object hold_guard(std::unique_ptr<Guard> guard) {
  Object capsule = Object::steal(PyCapsule_New(guard.get(), nullptr, [](PyObject* self) {
    delete static_cast<Guard*>(PyCapsule_GetPointer(self, nullptr));
  }));
  std::ignore = guard.release();
  return capsule;
}

Object step_fields(const Explanation::Step& step) {
  constexpr std::string_view kinds[] = {"kernel", "library", "copy"};
  return tuple_of({to_python(kinds[static_cast<int>(step.kind)]), to_python(step.name),
                   to_python(step.reason), to_python(step.detail), to_python(step.operations),
                   to_python(step.outputs), to_python(step.source)});
}

}  // namespace

LAZYFIRE_BINDINGS(configuration, m) {
  m.def("_track_source_lines(library_folders)", "", track_source_lines);
  m.def("_configure(arguments)", "",
        [](const std::vector<std::pair<std::string, std::string>>& arguments) {
          detail::configure(arguments);
        });
  m.def("_options()", "Each option's name, variable, values, default, effect and present value.",
        [] {
          std::vector<std::vector<std::string>> rows;
          for (const detail::Option& option : detail::option_table()) {
            rows.push_back({std::string(option.name), option.variable(), std::string(option.values),
                            std::string(option.default_value), std::string(option.effect),
                            option.show(detail::settings())});
          }
          return rows;
        });
  m.def("_describe_device(device)", "",
        [](Device device) { return detail::backend(device).describe(); });
  m.def("_gpu_count()", "", [] { return detail::device_count(Device::Kind::Cuda); });
  m.def("_explain(arrays, device)", "",
        [](const std::vector<Array>& arrays, std::optional<Device> device) {
          const Explanation explanation = explain(arrays, device);
          std::vector<Object> steps;
          steps.reserve(explanation.steps.size());
          for (const Explanation::Step& step : explanation.steps)
            steps.push_back(step_fields(step));
          return tuple_of(
              {tuple_of(steps), to_python(explanation.dot), to_python(to_string(explanation))});
        });
}

LAZYFIRE_BINDINGS(profiler, core) {
  const Scope m = core.submodule("profiler");
  m.def("_report(mode)", "", profiler::report);
  m.def("_query(name)", "", [](std::string_view name) {
    const auto [counter, min, max, avg] = profiler::query(name);
    return tuple_of({to_python(counter), to_python(min), to_python(max), to_python(avg)});
  });
  m.def("_total_time()", "", profiler::total_time);
  m.def("_clear()", "", profiler::clear);
  m.def("_chrome_trace()", "",
        [] { return detail::chrome_trace(detail::finished_profile("export_trace", true)); });
  m.def("_set_toolkit(name)", "", profiler::set_toolkit);
  m.def("_predefined_metrics(name)", "", [](std::string_view name) {
    std::vector<std::vector<std::string>> rows;
    for (const profiler::Metric& metric : profiler::predefined_metrics(name)) {
      rows.push_back({metric.name, metric.header, metric.format});
    }
    return rows;
  });
  m.def("_collect_metrics(metrics)", "", [](const std::vector<Object>& given) {
    std::vector<profiler::Metric> metrics;
    metrics.reserve(given.size());
    for (const Object& metric : given) {
      metrics.push_back({metric.attribute("name").as<std::string>(),
                         metric.attribute("header").as<std::string>(),
                         metric.attribute("format").as<std::string>()});
    }
    return hold_guard(std::make_unique<profiler::CollectMetrics>(std::move(metrics)));
  });

  m.def("_enter_scope(name)", "",
        [](std::string_view name) -> std::int64_t { return detail::enter_scope(name); });
  m.def("_leave_scope(path)", "",
        [](std::int64_t path) { detail::leave_scope(static_cast<detail::ScopePath>(path)); });
}

}  // namespace lazyfire::python
