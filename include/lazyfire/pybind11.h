// Lets a pybind11 extension take and return `lazyfire::Array`. Arrays cross as handles, so they
// stay lazy, and a write shows on both sides. The extension has to link the library in the wheel.
#pragma once

#include <pybind11/pybind11.h>

#include "lazyfire/python_api.h"

namespace lazyfire::detail {

inline const PythonApi& python_api() {
  static const PythonApi* api =
      nullptr;  // set under the GIL; a lock could deadlock with the import
  if (api != nullptr) return *api;
  const auto* found = static_cast<const PythonApi*>(PyCapsule_Import(PythonApi::capsule, 0));
  if (found == nullptr) throw pybind11::error_already_set();
  if (found->witness != &default_device) {
    throw pybind11::import_error(
        "this extension is linked with another copy of lazyfire than Python's; build it again, "
        "with "
        "-Dlazyfire_DIR=$(python -m lazyfire cmake-dir)");
  }
  if (api != nullptr) return *api;
  api = found;
  pybind11::register_local_exception_translator(
      [](std::exception_ptr error) {  // NOLINT(*-value-param)
        try {
          std::rethrow_exception(error);
        } catch (const Error&) {
          api->raise(error);
        }
      });
  return *api;
}

}  // namespace lazyfire::detail

/// With conversions allowed, it also takes numbers, lists and NumPy's arrays.
template <>
struct pybind11::detail::type_caster<lazyfire::Array> {
  PYBIND11_TYPE_CASTER(lazyfire::Array, const_name("lazyfire.Array"));

  bool load(handle source, bool converts) {
    if (lazyfire::detail::python_api().from_python(source.ptr(), converts, &value)) return true;
    if (PyErr_Occurred() != nullptr) throw error_already_set();
    return false;
  }

  static handle cast(lazyfire::Array array, return_value_policy /*policy*/, handle /*parent*/) {
    PyObject* const object = lazyfire::detail::python_api().to_python(&array);
    if (object == nullptr) throw error_already_set();
    return object;
  }
};
