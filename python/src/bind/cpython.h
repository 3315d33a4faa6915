// Python's and NumPy's C interfaces, for the files that implement the module's core.
#pragma once

#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL lazyfire_numpy_api
#define NPY_API_SYMBOL_ATTRIBUTE inline  // one table for all files, however they are batched
#include <numpy/ndarrayobject.h>

#include <initializer_list>

#include "bind/object.h"

namespace lazyfire::python {

/// Runs the body of a slot that returns an object.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release();
  } catch (...) {
    raise_current_exception();
    return nullptr;
  }
}

/// Runs the body of a slot that returns a number, or -1 for an error.
template <class Body>
auto guarded_status(const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    raise_current_exception();
    return -1;
  }
}

/// Passes on the result of a C call for which a negative number means that Python has raised.
inline int checked(int status) {
  if (status < 0) throw PythonError();
  return status;
}

/// For the exception types that have no C++ counterpart.
[[noreturn]] void raise(PyObject* type, const std::string& message);

template <class Pointer>
PyType_Slot slot(int id, Pointer* pointer) {
  return {id, reinterpret_cast<void*>(pointer)};
}

/// A heap type that lives as long as the process. `name` must be a literal.
PyTypeObject* make_type(const char* name, std::size_t size, unsigned long flags,
                        std::vector<PyType_Slot> slots, PyTypeObject* base = nullptr);

/// Forbids further changes and subclasses, which lets the interpreter cache lookups.
void seal(PyTypeObject* type);

inline PyObject* as_object(PyTypeObject* type) {
  return reinterpret_cast<PyObject*>(type);
}

/// Calls `release` with the GIL, from any thread; after the interpreter has gone, does nothing.
void with_gil(void (*release)(void*), void* argument) noexcept;

}  // namespace lazyfire::python
