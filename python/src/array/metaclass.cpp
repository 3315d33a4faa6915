// `lazyfire.ndarray` stands where a program wrote `numpy.ndarray`, and that program also meets
// NumPy's own arrays. So those count as instances of it, and a subclass of it is one of NumPy's.
#include "bind/array_object.h"

#include "bind/callers.h"

namespace lazyfire::python {
namespace {

Object ask_package(const char* function, PyObject* arguments, PyObject* keywords = nullptr) {
  return Object::steal(
      PyObject_Call(import_from("lazyfire._ndarray", function).get(), arguments, keywords));
}

PyObject* make_subclass(PyTypeObject* /*metaclass*/, PyObject* arguments, PyObject* keywords) {
  return guarded([&] { return ask_package("subclass", arguments, keywords); });
}

// A subclass calls `ndarray.__getitem__(self, key)` and its kind, which check the type of `self`.
PyObject* class_attribute(PyObject* type, PyObject* name) {
  return guarded([&] {
    Object found = Object::steal(PyType_Type.tp_getattro(type, name));
    if (!Py_IS_TYPE(found.get(), &PyWrapperDescr_Type) &&
        PyUnicode_CompareWithASCIIString(name, "__new__") != 0) {
      return found;
    }
    return ask_package("for_either_type", tuple_of({Object(Handle(name))}).get());
  });
}

// `singledispatch` orders classes by `==`, and would drop the one of two equals that is registered.
bool tells_types_apart() {
  PyObject* globals = PyEval_GetGlobals();
  PyObject* name = globals != nullptr ? PyDict_GetItemString(globals, "__name__") : nullptr;
  return current_caller() == Caller::Wrapper ||
         (name != nullptr && PyUnicode_Check(name) &&
          PyUnicode_CompareWithASCIIString(name, "functools") == 0);
}

// The hash stays our own, since libraries cache by type what kind of array they have.
PyObject* compare_classes(PyObject* type, PyObject* other, int operation) {
  const bool is_equal = other == type || is_array_type(other) ||
                        (other == as_object(&PyArray_Type) && !tells_types_apart());
  if (!is_equal || (operation != Py_EQ && operation != Py_NE)) return Py_NewRef(Py_NotImplemented);
  return PyBool_FromLong(operation == Py_EQ ? 1 : 0);
}

PyObject* check_instance(PyObject* /*type*/, PyObject* object) {
  return PyBool_FromLong(is_array(object) || PyArray_Check(object) ? 1 : 0);
}

PyObject* check_subclass(PyObject* /*type*/, PyObject* other) {
  const int found = is_array_type(other) ? 1 : PyObject_IsSubclass(other, as_object(&PyArray_Type));
  return found < 0 ? nullptr : PyBool_FromLong(found);
}

}  // namespace

PyTypeObject* make_metaclass() {
  static PyMethodDef methods[] = {{"__instancecheck__", &check_instance, METH_O, nullptr},
                                  {"__subclasscheck__", &check_subclass, METH_O, nullptr},
                                  {}};
  return make_type("lazyfire._core._ArrayClass", 0, 0,
                   {slot(Py_tp_new, &make_subclass), slot(Py_tp_getattro, &class_attribute),
                    slot(Py_tp_richcompare, &compare_classes),
                    slot(Py_tp_hash, PyBaseObject_Type.tp_hash), slot(Py_tp_methods, methods)},
                   &PyType_Type);
}

}  // namespace lazyfire::python
