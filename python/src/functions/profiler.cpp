// What `lazyfire.profiler` is built on.
#include <Python.h>

#include <memory>

#include "bind/binding.h"
#include "bind/engine.h"
#include "lazyfire/profiler.h"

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

}  // namespace

LAZYFIRE_BINDINGS(profiler, core) {
  const Scope m = core.submodule("profiler", false);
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
