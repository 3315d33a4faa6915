// A callable of ours that stands for one of NumPy's. The two are equal and hash alike, so that a
// table keyed by either serves both, and ours has whatever public attributes it lacks from NumPy's.
#pragma once

#include "bind/cpython.h"

#include <vector>

namespace lazyfire::python {

/// How each such object begins.
struct Twin {
  PyObject header;
  vectorcallfunc vectorcall;
  PyObject* attributes;
  PyObject* theirs;  ///< null if NumPy has nothing of the kind
};

inline Twin& as_twin(PyObject* object) {
  return *reinterpret_cast<Twin*>(object);
}

PyTypeObject* make_twin_type(const char* name, std::size_t size, unsigned long flags,
                             std::vector<PyType_Slot> slots, PyTypeObject* base = nullptr);

/// A function's `tp_descr_get`.
PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* type);

/// Whether it becomes a method in a class, as Python's functions do and built-in ones do not.
inline bool binds(PyObject* callable) {
  // From Python 3.13 a bound method has the slot too, and stays bound to its own object.
  return Py_TYPE(callable)->tp_descr_get != nullptr && !PyMethod_Check(callable);
}

/// `owner.name`, kept for ever, or null if there is none.
PyObject* find_counterpart(Handle owner, const char* name);

/// NumPy's ufunc, if `object` is one of ours; else null.
PyObject* numpy_ufunc_of(PyObject* object);

}  // namespace lazyfire::python
