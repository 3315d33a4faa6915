#include "nests/version.h"

#include "bind/binding.h"
#include "nests/objects.h"

namespace lazyfire::python {
namespace {

// What decides a callable's meaning, without the instance or the closure that it is bound to.
const void* identity_of(PyObject* callable) {
  PyObject* const function = function_of(callable);
  if (PyFunction_Check(function)) return PyFunction_GET_CODE(function);
  if (PyCFunction_Check(function)) return reinterpret_cast<PyCFunctionObject*>(function)->m_ml;
  return function;
}

}  // namespace

class VersionScene final : public loops::Scene {
 public:
  VersionScene(Version& version, Namespace& names, std::vector<Object>& inputs)
      : version_(version), names_(names), inputs_(inputs) {
    promotes_reals = PY_VERSION_HEX < 0x030E0000;
  }

  int find(const loops::Path& path) override {
    std::vector<Route>& routes = version_.routes;
    const auto input = std::ranges::find(routes, path, &Route::path) - routes.begin();
    if (input == std::ssize(routes)) {
      routes.push_back(names_.route(path));
      inputs_.push_back(names_.find(routes.back(), inputs_));
    }
    return static_cast<int>(input);
  }

  loops::Type type_of(int input) override {
    std::uint64_t unused[loops::slots_per_object];
    return read_object(inputs_[input].get(), input, unused);
  }

  const loops::Callee& callee(int input) override {
    if (version_.callees_.contains(input)) return version_.callees_[input].callee;
    PyObject* const object = inputs_[input].get();
    const Object description = call(import_from("lazyfire._loops.known", "describe"), {object});
    const auto field = [&](const char* name) { return description.attribute(name); };
    const bool is_method = PyMethod_Check(object) != 0;
    const loops::Callee callee{field("meaning").as<std::string>(), field("is_numpy").as<bool>(),
                               field("address").as<std::uint64_t>(), nullptr, is_method};
    Version::KnownCallee known{callee, identity_of(object), is_method, description};
    if (const Object own = field("function"); !own.is_none()) {
      const auto [place, is_new] = version_.functions_.try_emplace(known.identity);
      if (is_new) {
        place->second = {own.attribute("name").as<std::string>(),
                         own.attribute("locals").as<std::vector<std::string>>(),
                         own.attribute("parameters").as<int>(), read_syntax(own.attribute("body"))};
      }
      known.callee.function = &place->second;
    }
    return (version_.callees_[input] = std::move(known)).callee;
  }

  bool is_shared_with_loop(int owner, const std::string& name) override {
    PyObject* const object = function_of(inputs_[owner].get());
    const Route variable = names_.route({loops::Path::Step::Variable, -1, name});
    if (PyModule_Check(object))
      return !variable.is_local && PyModule_GetDict(object) == PyEval_GetGlobals();
    if (!PyFunction_Check(object)) return false;
    const Handle code = PyFunction_GET_CODE(object);
    const bool is_free =
        checked(PySequence_Contains(code.attribute("co_freevars").get(), variable.name.get())) != 0;
    return is_free == variable.is_local;
  }

  std::string describe(int input) override {
    const std::string name = spelling(input);
    const Object& object = inputs_[input];
    if (!object) return fmt::format("`{}`", name);
    if (PyLong_CheckExact(object.get())) return fmt::format("`{}`, which needs over 64 bits", name);
    return fmt::format("{} of type {}", name.empty() ? "an object" : "`" + name + "`",
                       object.type_name());
  }

 private:
  std::string spelling(int input) const {
    const loops::Path& path = version_.routes[input].path;
    if (path.step == loops::Path::Step::Receiver) return "self";
    return path.step == loops::Path::Step::Attribute ? spelling(path.parent) + "." + path.name
                                                     : path.name;
  }

  Version& version_;
  Namespace& names_;
  std::vector<Object>& inputs_;
};

Version::Version(const loops::Syntax& loop, Namespace& names, std::vector<Object>& inputs) {
  inputs.clear();
  VersionScene scene(*this, names, inputs);
  translation = loops::translate(loop, scene);
  for (const auto& [name, variable] : translation.scopes[0].variables) {
    outputs.emplace_back(names.route({loops::Path::Step::Variable, -1, name}), variable);
  }
  for (Route& route : routes) {
    const loops::Path& path = route.path;
    route.is_assigned = path.step == loops::Path::Step::Variable
                            ? translation.scopes[0].variables.contains(path.name)
                            : path.parent >= 0 && routes[path.parent].is_assigned;
  }
}

bool Version::admits(Namespace& names, std::vector<Object>& inputs, loops::Frame& frame) const {
  inputs.clear();
  inputs.reserve(routes.size());
  for (const Route& route : routes) inputs.push_back(names.find(route, inputs));
  for (const auto& [number, input] : translation.inputs) {
    std::uint64_t* const words = &frame.words[input.slot];
    const loops::Type type = read_object(inputs[number].get(), number, words + 1);
    if (std::ranges::find(input.accepted, type) == input.accepted.end()) return false;
    if (input.accepted.size() > 1)
      *words = std::ranges::find(translation.types, type) - translation.types.begin();
  }
  return std::ranges::all_of(callees_, [&](const auto& entry) {
    PyObject* const object = inputs[entry.first].get();
    return object != nullptr && identity_of(object) == entry.second.identity &&
           (PyMethod_Check(object) != 0) == entry.second.is_method;
  });
}

}  // namespace lazyfire::python
