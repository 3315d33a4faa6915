// The extension module `lazyfire._core`.
#include <pybind11/pybind11.h>

#include "bind/array_object.h"
#include "bind/function.h"
#include "host/host.h"
#include "host/interpreter.h"

PYBIND11_MODULE(_core, handle) {
  using namespace lazyfire::python;

  handle.doc() = "The compiled part of lazyfire. Import the package instead.";
  handle.attr("__all__") = pybind11::list();
  handle.attr("__version__") = LAZYFIRE_VERSION;
  try {
    import_numpy();
    const Scope module(handle.ptr(), Object::steal(PyImport_ImportModule("numpy")).release());
    install_host_hooks();
    define_function_type(module);
    define_array_types(module);
    run_registrations(module);
    finish_array_types(module);
  } catch (...) {
    raise_current_exception();
    throw pybind11::error_already_set();
  }
}
