// The Python object that holds an Array.
#pragma once

#include "bind/cpython.h"

#include <new>

#include "bind/binding.h"

namespace lazyfire::python {

struct ArrayObject {
  PyObject header;
  PyObject* weak_references;
  Array array;        ///< changes its storage only through `rebind`
  bool is_protected;  ///< read-only by `setflags`, which may undo that
};

void destroy_array(PyObject* self);

/// Only the array type has this destructor, and it has no subclasses.
inline bool is_array(PyObject* object) {
  return Py_TYPE(object)->tp_dealloc == &destroy_array;
}

inline Array& unwrap(PyObject* object) {
  return reinterpret_cast<ArrayObject*>(object)->array;
}

/// Whether this is the class `Array` or `ndarray`.
bool is_array_type(PyObject* object);

/// A scalar is computed, and becomes NumPy's.
Object wrap(Array&& array);

/// Makes an object hold another array.
void rebind(PyObject* object, Array&& array) noexcept;

/// NumPy's `base`: None for the first object that held a storage, and that object for the others.
Object base_of(PyObject* object);

/// Uninitialised memory for an object. It goes to `complete_array` once it holds an Array, or else
/// back to `recycle_array`.
ArrayObject* allocate_array() noexcept;
PyObject* complete_array(ArrayObject* object) noexcept;
void recycle_array(ArrayObject* object) noexcept;

/// The body of a slot that returns `make()`. The Array is built inside its object, because moving
/// one is a large part of a small operation.
template <class Make>
PyObject* guarded_array(const Make& make) noexcept {
  ArrayObject* object = allocate_array();
  if (object == nullptr) return PyErr_NoMemory();
  try {
    new (&object->array) Array(make());
  } catch (...) {
    recycle_array(object);
    raise_current_exception();
    return nullptr;
  }
  return complete_array(object);
}

/// The `self` of a method.
struct Self {
  PyObject* object;
  Array& array;
};

template <>
struct Converter<Self> {
  static constexpr Annotation annotation{"Array", "Array"};
  static Self from(Handle object) {
    if (!is_array(object.get())) object.reject("a lazyfire array");
    return {object.get(), unwrap(object.get())};
  }
};

/// Creates the array types. Their methods come later, because many are the module's functions.
void define_array_types(Scope module);
void finish_array_types(Scope module);

// Each of these files supplies its part of the array type.
void add_operator_slots(std::vector<PyType_Slot>& slots);
void add_subscript_slots(std::vector<PyType_Slot>& slots);
void add_attribute_slots(std::vector<PyType_Slot>& slots);
void add_buffer_slots(std::vector<PyType_Slot>& slots);
void add_methods(Scope type, Scope module);
void add_protocol_methods(Scope type);
void add_dlpack_methods(Scope type);

/// The class of `ndarray`, through which that stands for NumPy's arrays as well as ours.
PyTypeObject* make_metaclass();

}  // namespace lazyfire::python
