#include "bind/twin.h"

#include <structmember.h>

namespace lazyfire::python {
namespace {

PyObject* twin_attribute(PyObject* self, PyObject* name) {
  PyObject* found = PyObject_GenericGetAttr(self, name);
  PyObject* theirs = as_twin(self).theirs;
  if (found != nullptr || theirs == nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0 ||
      PyUnicode_GET_LENGTH(name) == 0 || PyUnicode_READ_CHAR(name, 0) == '_') {
    return found;
  }
  PyErr_Clear();
  return PyObject_GetAttr(theirs, name);
}

PyObject* identity_of(PyObject* object) {
  const bool is_twin = Py_TYPE(object)->tp_getattro == &twin_attribute;
  return is_twin && as_twin(object).theirs != nullptr ? as_twin(object).theirs : object;
}

PyObject* compare_twin(PyObject* self, PyObject* other, int operation) {
  if (operation != Py_EQ && operation != Py_NE) return Py_NewRef(Py_NotImplemented);
  if (identity_of(self) != identity_of(other)) return Py_NewRef(Py_NotImplemented);
  return PyBool_FromLong(operation == Py_EQ ? 1 : 0);
}

Py_hash_t hash_twin(PyObject* self) {
  PyObject* theirs = as_twin(self).theirs;
  return theirs != nullptr ? PyObject_Hash(theirs) : PyBaseObject_Type.tp_hash(self);
}

void destroy_twin(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(as_twin(self).attributes);
  Py_XDECREF(as_twin(self).theirs);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace

PyTypeObject* make_twin_type(const char* name, std::size_t size, unsigned long flags,
                             std::vector<PyType_Slot> slots, PyTypeObject* base) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Twin, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Twin, attributes), READONLY, nullptr},
      {"_theirs", T_OBJECT, offsetof(Twin, theirs), READONLY, nullptr},
      {}};
  slots.insert(slots.end(),
               {slot(Py_tp_call, &PyVectorcall_Call), slot(Py_tp_members, members),
                slot(Py_tp_getattro, &twin_attribute), slot(Py_tp_richcompare, &compare_twin),
                slot(Py_tp_hash, &hash_twin), slot(Py_tp_dealloc, &destroy_twin)});
  return make_type(name, size,
                   flags | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   std::move(slots), base);
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(self)
                                                    : PyMethod_New(self, instance);
}

PyObject* find_counterpart(Handle owner, const char* name) {
  PyObject* found = PyObject_GetAttrString(owner.get(), name);
  if (found == nullptr) PyErr_Clear();
  return found;
}

}  // namespace lazyfire::python
