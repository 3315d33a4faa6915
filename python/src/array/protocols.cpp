// The methods through which NumPy, the Array API and pickle reach an array.
#include "bind/array_object.h"

#include "array/ufunc_type.h"
#include "bind/callers.h"
#include "bind/engine.h"
#include "bind/fallback.h"
#include "host/host.h"

namespace lazyfire::python {
namespace {

using detail::fail;

Object array_method(Self self, Handle dtype, std::optional<bool> copy) {
  checked(PyErr_CheckSignals());
  if (copy == false && !self.array.device().is_cpu()) {
    fail<ValueError>("copy=False, but the array is on {}", self.array.device());
  }
  const Object host = copy == true ? to_numpy(self.array) : share_with_numpy(self.array);
  return Object::steal(PyObject_Call(import_from("numpy", "asarray").get(),
                                     tuple_of({host, Object(dtype)}).get(),
                                     dict_of({{"copy", to_python(copy)}}).get()));
}

/// `numpy.float64(2) * x` comes through here, so it does without a signature.
PyObject* array_ufunc_method(PyObject* /*self*/, PyObject* const* given, Py_ssize_t count,
                             PyObject* names) {
  return guarded([&] {
    if (count < 2 || !PyUnicode_Check(given[1])) {
      throw TypeError("__array_ufunc__ needs a ufunc and the name of a method");
    }
    const Invocation invocation{given + 2, count - 2, names};
    PyObject* ours = current_caller() == Caller::Library ? nullptr : our_ufunc_for(given[0]);
    Object function(Handle(ours != nullptr ? ours : given[0]));
    if (Handle(given[1]).as<std::string_view>() != "__call__") {
      function = Object::steal(PyObject_GetAttr(function.get(), given[1]));
    }
    return Object::steal(ours != nullptr
                             ? PyObject_Vectorcall(function.get(), given + 2, count - 2, names)
                             : leave_to_numpy(function.get(), invocation));
  });
}

Object array_function_method(Self /*self*/, Handle function, Handle /*types*/, Handle arguments,
                             Handle keywords) {
  if (!arguments.is_tuple()) arguments.reject("a tuple");
  if (!PyDict_Check(keywords.get())) keywords.reject("a dict");
  // NumPy has found one of our arrays where we did not look, and will convert it by itself.
  const Object chosen = is_running_in_numpy(function.get())
                            ? function.attribute("__wrapped__")
                            : call(import_from("lazyfire._protocols", "implementation"),
                                   {function, to_python(current_caller() == Caller::Library)});
  return Object::steal(PyObject_Call(chosen.get(), arguments.get(), keywords.get()));
}

}  // namespace

void add_protocol_methods(Scope type) {
  static PyMethodDef array_ufunc = {
      "__array_ufunc__",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&array_ufunc_method)),
      METH_FASTCALL | METH_KEYWORDS, "Keeps NumPy's ufuncs lazy."};
  type.set("__array_ufunc__", Object::steal(PyDescr_NewMethod(
                                  reinterpret_cast<PyTypeObject*>(type.get()), &array_ufunc)));
  type.def("__array__(self, dtype=None, *, copy=None) -> numpy.ndarray[Any, Any]",
           "A NumPy view of the elements, or a copy.", &array_method);
  type.def("__array_function__(self, func, types, args, kwargs)",
           "Runs our function of the same name, or else NumPy's on the host.",
           &array_function_method);
  type.def("__array_namespace__(self, /, *, api_version=None)", "The `lazyfire` module.",
           [](Self /*self*/, Handle version) {
             return call(import_from("lazyfire._array_api", "namespace"), {version});
           });
  type.def("__reduce_ex__(self, protocol=2, /)", "Pickles the values.",
           [](Self self, Handle protocol) {
             return call(import_from("lazyfire._pickling", "reduce"), {self.object, protocol});
           })
      .alias("__reduce__");
  type.set("__array_priority__", to_python(1.0));
  const Object generic_alias = import_from("types", "GenericAlias");
  type.set("__class_getitem__", Object::steal(PyClassMethod_New(generic_alias.get())));
}

}  // namespace lazyfire::python
