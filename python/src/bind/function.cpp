#include "bind/array_object.h"

#include <algorithm>
#include <memory>

#include "bind/callers.h"
#include "bind/engine.h"
#include "bind/fallback.h"
#include "bind/function.h"
#include "bind/twin.h"

namespace lazyfire::python {
namespace {

using detail::fail;

struct FunctionObject {
  Twin twin;
  const char* text;
  const Signature* parsed;  // null until it is needed
  Erased erased;
  Scope::Condition numpy_if;
  std::int64_t numpy_up_to;
  bool computes;
  bool is_array_method;
};

PyTypeObject* function_type = nullptr;
PyTypeObject* binding_function_type = nullptr;
const Registration* last_registration = nullptr;

FunctionObject& as_function(PyObject* object) {
  return *reinterpret_cast<FunctionObject*>(object);
}

std::string_view name_in(std::string_view signature) {
  return signature.substr(0, signature.find('('));
}

/// Python itself parses the parameters, as those of a lambda among NumPy's names.
Object make_prototype(std::string_view text) {
  const std::string_view head = text.substr(0, text.find("->"));
  const std::size_t first = head.find('(') + 1;
  const std::string source =
      fmt::format("lambda {}: None", head.substr(first, head.rfind(')') - first));
  const Object names = import_from("numpy", "__dict__");
  const Object code = Object::steal(Py_CompileString(source.c_str(), "<signature>", Py_eval_input));
  return Object::steal(PyEval_EvalCode(code.get(), names.get(), names.get()));
}

void read_parameters(Signature& signature) {
  const Object code = Handle(signature.prototype).attribute("__code__");
  const Object names = code.attribute("co_varnames");
  if (PyTuple_GET_SIZE(names.get()) > max_parameters) {
    fail<Error>("{} has more than {} parameters", signature.function, max_parameters);
  }
  signature.positional_only = code.attribute("co_posonlyargcount").as<int>();
  signature.positional = code.attribute("co_argcount").as<int>();
  const int named = signature.positional + code.attribute("co_kwonlyargcount").as<int>();
  const int flags = code.attribute("co_flags").as<int>();

  const auto append = [&](int variable) {
    signature.names[signature.count] = Py_NewRef(PyTuple_GET_ITEM(names.get(), variable));
    return signature.count++;
  };
  // A code object lists `*args` after the keyword-only parameters.
  for (int i = 0; i < signature.positional; ++i) append(i);
  if ((flags & CO_VARARGS) != 0) signature.rest = append(named);
  for (int i = signature.positional; i < named; ++i) append(i);
  if ((flags & CO_VARKEYWORDS) != 0) signature.keywords = append(signature.count);
}

void read_defaults(Signature& signature) {
  if (PyObject* values = PyFunction_GetDefaults(signature.prototype)) {
    const Py_ssize_t count = PyTuple_GET_SIZE(values);
    for (Py_ssize_t i = 0; i < count; ++i) {
      signature.defaults[signature.positional - count + i] = PyTuple_GET_ITEM(values, i);
    }
  }
  if (PyObject* values = PyFunction_GetKwDefaults(signature.prototype)) {
    for (int i = signature.positional; i < signature.count; ++i) {
      signature.defaults[i] = PyDict_GetItem(values, signature.names[i]);
    }
  }
}

[[gnu::cold]] const Signature& parse_signature(FunctionObject& function) {
  auto signature = std::make_unique<Signature>();
  // Errors give the name of the package's wrapper, which has no underscore in front.
  const bool is_private = function.text[0] == '_' && function.text[1] != '_';
  signature->function = name_in(function.text + (is_private ? 1 : 0));
  signature->is_private = is_private;
  signature->prototype = make_prototype(function.text).release();
  read_parameters(*signature);
  read_defaults(*signature);

  const auto types = function.erased.types.subspan(1);
  const int taken = static_cast<int>(types.size());
  if (taken > signature->count) fail<Error>("{} has too few parameters", function.text);
  signature->plain_to = signature->positional;
  for (int i = 0; i < signature->count; ++i) {
    if (signature->defaults[i] == nullptr) signature->plain_from = i + 1;
    if (i >= taken || types[i] == &Converter<Unsupported>::annotation) {
      signature->unsupported |= 1U << i;
      signature->plain_to = std::min(signature->plain_to, i);
    }
  }
  if (function.parsed == nullptr) function.parsed = signature.release();
  return *function.parsed;
}

const Signature& signature_of(FunctionObject& function) {
  return function.parsed != nullptr ? *function.parsed : parse_signature(function);
}

int find_keyword(const Signature& signature, PyObject* name) {
  const auto is_named = [&](int i) { return i != signature.rest && i != signature.keywords; };
  for (int i = signature.positional_only; i < signature.count; ++i) {
    if (signature.names[i] == name && is_named(i)) return i;
  }
  for (int i = signature.positional_only; i < signature.count; ++i) {
    if (is_named(i) && PyUnicode_Compare(signature.names[i], name) == 0) return i;
  }
  return -1;
}

bool is_default(PyObject* value, PyObject* fallback) {
  if (value == fallback) return true;
  return fallback != nullptr && Py_TYPE(value) == Py_TYPE(fallback) &&
         checked(PyObject_RichCompareBool(value, fallback, Py_EQ)) != 0;
}

/// Matches arguments to parameters by Python's rules, and owns `*args` and `**kwargs`.
class Arguments {
 public:
  Arguments(const Signature& signature, PyObject* const* given, Py_ssize_t count, PyObject* names)
      : signature_(signature) {
    take_positional(given, count);
    if (signature.keywords >= 0) {
      keywords_ = Object::steal(PyDict_New());
      values_[signature.keywords] = keywords_.get();
    }
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
      take_keyword(PyTuple_GET_ITEM(names, i), given[count + i]);
    }
    for (int i = 0; i < signature.count; ++i) complete(i);
  }

  PyObject* const* values() const { return values_.data(); }

 private:
  void take_positional(PyObject* const* given, Py_ssize_t count) {
    const Py_ssize_t named = std::min<Py_ssize_t>(count, signature_.positional);
    std::copy_n(given, named, values_.begin());
    if (signature_.rest >= 0) {
      rest_ = Object::steal(PyTuple_New(count - named));
      for (Py_ssize_t i = named; i < count; ++i) {
        PyTuple_SET_ITEM(rest_.get(), i - named, Py_NewRef(given[i]));
      }
      values_[signature_.rest] = rest_.get();
    } else if (count > named) {
      fail<TypeError>("{}() takes at most {} positional arguments but {} were given",
                      signature_.function, named, count);
    }
  }

  void take_keyword(PyObject* name, PyObject* value) {
    const int position = find_keyword(signature_, name);
    if (position >= 0 && values_[position] == nullptr) {
      values_[position] = value;
    } else if (position >= 0) {
      fail<TypeError>("{}() got multiple values for argument {}", signature_.function,
                      Handle(name).repr());
    } else if (keywords_) {
      checked(PyDict_SetItem(keywords_.get(), name, value));
    } else {
      fail<TypeError>("{}() got an unexpected keyword argument {}", signature_.function,
                      Handle(name).repr());
    }
  }

  void complete(int position) {
    PyObject*& value = values_[position];
    if (value == nullptr) value = signature_.defaults[position];
    if (value == nullptr) {
      fail<TypeError>("{}() missing required argument {}", signature_.function,
                      Handle(signature_.names[position]).repr());
    }
    if ((signature_.unsupported >> position & 1U) == 0) return;
    const bool is_variadic = position == signature_.rest || position == signature_.keywords;
    if (is_variadic ? PyObject_Size(value) == 0
                    : is_default(value, signature_.defaults[position])) {
      return;
    }
    ArgumentValues only{};
    only[position] = value;
    const Call call{&signature_, only.data()};
    Handle(value, &call).refuse();
  }

  const Signature& signature_;
  ArgumentValues values_{};
  Object rest_;
  Object keywords_;
};

bool is_left_to_numpy(const FunctionObject& function) {
  return function.twin.theirs != nullptr &&
         ((function.is_array_method && current_caller() == Caller::Library) ||
          (function.computes && watches_floating_point()));
}

PyObject* call_function(PyObject* self, PyObject* const* given, std::size_t flagged_count,
                        PyObject* names) {
  FunctionObject& function = as_function(self);
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  const Invocation invocation{given, count, names};
  PyObject* theirs = function.twin.theirs;
  if (is_left_to_numpy(function)) return leave_to_numpy(theirs, invocation);
  if (function.numpy_if != nullptr) {
    const int answer = guarded_status([&] { return function.numpy_if(invocation) ? 1 : 0; });
    if (answer != 0) return answer > 0 ? leave_to_numpy(theirs, invocation) : nullptr;
  }
  if (function.numpy_up_to > 0 && is_small_call(invocation, function.numpy_up_to)) {
    return borrow_numpy_loop(theirs, invocation);
  }
  PyObject* result = guarded([&] {
    RunningCall running(invocation);
    const Signature& signature = signature_of(function);
    const auto invoke = [&](PyObject* const* values) {
      const Call call{&signature, values};
      return running.run(
          [&] { return function.erased.invoke(function.erased.pointer, values, &call); });
    };
    if (names != nullptr || count < signature.plain_from || count > signature.plain_to) {
      return invoke(Arguments(signature, given, count, names).values());
    }
    ArgumentValues values = signature.defaults;
    for (Py_ssize_t i = 0; i < count; ++i) values[i] = given[i];
    return invoke(values.data());
  });
  return or_numpy(result, theirs, invocation);
}

PyObject* function_repr(PyObject* self) {
  return guarded([&] {
    return to_python(fmt::format("<lazyfire function {}>", name_in(as_function(self).text)));
  });
}

std::string spell(const Annotation& annotation, bool as_result) {
  std::string text;
  const Annotation* part = annotation.first;
  for (const char c :
       std::string_view(as_result ? annotation.as_result : annotation.as_parameter)) {
    if (c == '$' && part != nullptr) {
      text += spell(*std::exchange(part, annotation.second), as_result);
    } else {
      text += c;
    }
  }
  return text;
}

PyObject* get_inspect_signature(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    return call(import_from("inspect", "signature"), {signature_of(as_function(self)).prototype});
  });
}

/// For the generator of the stubs: the signature as written, the result's type, each parameter's.
PyObject* get_declaration(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    std::vector<std::string> parts{as_function(self).text};
    for (const Annotation* type : as_function(self).erased.types) {
      parts.push_back(spell(*type, parts.size() == 1));
    }
    return to_python(std::move(parts));
  });
}

/// The module in which users find a name that is defined in `scope`.
std::string public_module(PyObject* scope) {
  constexpr std::string_view core = "lazyfire._core";
  if (!PyModule_Check(scope)) return "lazyfire";
  return "lazyfire" + std::string(PyModule_GetName(scope)).substr(core.size());
}

Object make_function(const char* signature, const Erased& erased, bool is_binding) {
  Object object =
      Object::steal(PyType_GenericAlloc(is_binding ? binding_function_type : function_type, 0));
  FunctionObject& function = as_function(object.get());
  function.twin.vectorcall = &call_function;
  function.text = signature;
  function.erased = erased;
  return object;
}

}  // namespace

const Array* Call::find_array() const {
  for (PyObject* value : std::span(values, static_cast<std::size_t>(signature->count))) {
    if (is_array(value)) return &unwrap(value);
    if (!Handle(value).is_sequence()) continue;
    // Looking further would make converting a long list of NumPy arrays quadratic.
    const Py_ssize_t count = std::min<Py_ssize_t>(PySequence_Fast_GET_SIZE(value), 32);
    for (Py_ssize_t i = 0; i < count; ++i) {
      PyObject* item = PySequence_Fast_GET_ITEM(value, i);
      if (is_array(item)) return &unwrap(item);
    }
  }
  return nullptr;
}

const char* Call::parameter_name(PyObject* value) const {
  int found = -1;
  for (int i = signature->count - 1; i >= 0; --i) {
    // Several parameters may hold None or True; the one at fault does not have it by default.
    if (values[i] == value && (found < 0 || value != signature->defaults[i])) found = i;
  }
  return found >= 0 ? PyUnicode_AsUTF8(signature->names[found]) : nullptr;
}

Scope::Definition Scope::add(const char* name, const char* signature, Handle doc,
                             const Erased& erased) const {
  const bool is_method = PyType_Check(scope_);
  const bool is_public = name[0] != '_' || name[1] == '_';
  PyObject* theirs = theirs_ != nullptr && is_public ? find_counterpart(theirs_, name) : nullptr;
  const std::string owner =
      is_method ? Handle(scope_).attribute("__name__").as<std::string>() + "." : "";
  const Object object =
      make_function(signature, erased, is_method || theirs == nullptr || binds(theirs));
  FunctionObject& function = as_function(object.get());
  function.twin.theirs = theirs;
  function.twin.attributes = dict_of({{"__name__", to_python<std::string_view>(name)},
                                      {"__qualname__", to_python(owner + name)},
                                      {"__module__", to_python(public_module(scope_))},
                                      {"__doc__", Object(doc)}})
                                 .release();
  function.computes = computes_;
  function.is_array_method = theirs_ == as_object(&PyArray_Type);
  return set(name, object);
}

Scope::Definition Scope::add(const char* signature, const char* doc, const Erased& erased) const {
  return add(std::string(name_in(signature)).c_str(), signature, to_python<std::string_view>(doc),
             erased);
}

Scope::Definition Scope::def_like(const char* name, Handle model) const {
  const FunctionObject& function = as_function(model.get());
  return (function.computes ? *this : without_arithmetic())
      .add(name, function.text, model.attribute("__doc__"), function.erased)
      .unless(function.numpy_if);
}

Scope::Definition Scope::set(const char* name, Handle value) const {
  if (PyModule_Check(scope_) && name[0] != '_') {
    const Object exported = Handle(scope_).attribute("__all__");
    checked(PyList_Append(exported.get(), to_python<std::string_view>(name).get()));
  }
  checked(PyObject_SetAttrString(scope_, name, value.get()));
  return {scope_, value.get()};
}

Scope::Definition Scope::Definition::unless(Condition is_for_numpy) const {
  as_function(value_).numpy_if = is_for_numpy;
  return *this;
}

Scope::Definition Scope::Definition::alias(const char* name) const {
  return Scope(scope_).set(name, value_);
}

Scope Scope::submodule(const char* name, bool has_twin) const {
  const std::string path = fmt::format("{}.{}", PyModule_GetName(scope_), name);
  const Object module(Handle(PyImport_AddModule(path.c_str())));
  if (!module) throw PythonError();
  if (PyObject_HasAttrString(scope_, name) == 0) {
    checked(PyObject_SetAttrString(module.get(), "__all__", list_of({}).get()));
    checked(PyObject_SetAttrString(scope_, name, module.get()));
  }
  return Scope(module.get(), has_twin ? find_counterpart(theirs_, name) : nullptr);
}

Registration::Registration(void (*bind)(Scope)) noexcept
    : bind(bind), next(std::exchange(last_registration, this)) {}

void run_registrations(Scope module) {
  for (const Registration* entry = last_registration; entry != nullptr; entry = entry->next) {
    entry->bind(module);
  }
}

void define_function_type(Scope module) {
  static PyGetSetDef properties[] = {
      {"__signature__", &get_inspect_signature, nullptr, nullptr, nullptr},
      {"_declaration", &get_declaration, nullptr, nullptr, nullptr},
      {}};
  function_type =
      make_twin_type("lazyfire._core._Function", sizeof(FunctionObject), Py_TPFLAGS_BASETYPE,
                     {slot(Py_tp_repr, &function_repr), slot(Py_tp_getset, properties)});
  binding_function_type = make_twin_type("lazyfire._core._BindingFunction", sizeof(FunctionObject),
                                         Py_TPFLAGS_METHOD_DESCRIPTOR,
                                         {slot(Py_tp_descr_get, &bind_to_instance)}, function_type);
  Scope(as_object(function_type))
      .def("__reduce__(self)", "Pickles the function by name.",
           [](Handle self) { return self.attribute("__qualname__"); });
  seal(function_type);
  seal(binding_function_type);
  module.set("_Function", as_object(function_type));
  module.def("_leave_small_calls(function, elements)",
             "Makes a function use NumPy's loop for arrays of up to so many elements.",
             [](Handle function, std::int64_t elements) {
               if (PyObject_TypeCheck(function.get(), function_type) == 0 ||
                   as_twin(function.get()).theirs == nullptr) {
                 function.reject("a function that NumPy has too");
               }
               as_function(function.get()).numpy_up_to = elements;
             });
  detail::jit::may_postpone = &RunningCall::may_postpone;
}

}  // namespace lazyfire::python
