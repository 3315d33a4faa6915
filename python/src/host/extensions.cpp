// The capsule through which other extensions exchange arrays with this one (lazyfire/pybind11.h).
#include "bind/array_object.h"

#include "host/host.h"
#include "lazyfire/python_api.h"

namespace lazyfire::python {
namespace {

// An object of the wrong kind is no error, since another overload may take it.
bool array_from_python(PyObject* object, bool converts, Array* result) {
  if (!is_array(object) && !(converts && is_plain(object))) return false;
  const int status = guarded_status([&] {
    *result = is_array(object) || Handle(object).is_number() ? Handle(object).as<Array>()
                                                             : to_array(object, std::nullopt);
    return 1;
  });
  for (PyObject* type : {PyExc_TypeError, PyExc_ValueError, PyExc_NotImplementedError}) {
    if (status != 1 && PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(type) != 0)
      PyErr_Clear();
  }
  return status == 1;
}

PyObject* array_to_python(Array* array) {
  return guarded([&] { return wrap(std::move(*array)); });
}

void raise_in_python(const std::exception_ptr& error) {
  guarded([&]() -> Object { std::rethrow_exception(error); });
}

}  // namespace

LAZYFIRE_BINDINGS(extensions, m) {
  static detail::PythonApi api{&default_device, &array_from_python, &array_to_python,
                               &raise_in_python};
  m.set("_C_API", Object::steal(PyCapsule_New(&api, detail::PythonApi::capsule, nullptr)));
}

}  // namespace lazyfire::python
