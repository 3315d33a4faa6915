// What `init`, `explain` and the command line are built on.
#include "bind/binding.h"
#include "bind/engine.h"
#include "host/source_lines.h"
#include "lazyfire/explain.h"

namespace lazyfire::python {
namespace {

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

}  // namespace lazyfire::python
