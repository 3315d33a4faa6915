#include "nests/names.h"

#include <frameobject.h>

#include "bind/binding.h"

namespace lazyfire::python {
namespace {

using PathStep = loops::Path::Step;

// Before that, a frame gives a copy of its variables in a dict, and takes changes back on request.
constexpr bool has_live_locals = PY_VERSION_HEX >= 0x030D0000;

Object found_or_null(PyObject* object) {
  if (object != nullptr) return Object::steal(object);
  if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0)
    throw PythonError();
  PyErr_Clear();
  return {};
}

Object in_dict(PyObject* dict, PyObject* name) {
  return found_or_null(PyDict_CheckExact(dict) ? Py_XNewRef(PyDict_GetItemWithError(dict, name))
                                               : nullptr);
}

Object global_of(PyObject* globals, PyObject* name) {
  Object found = in_dict(globals, name);
  return found || !PyDict_CheckExact(globals) ? found : in_dict(PyEval_GetBuiltins(), name);
}

Object plain_attribute(PyObject* object, PyObject* name) {
  if (!PyModule_CheckExact(object)) {
    const bool is_class = PyType_CheckExact(object);
    if (!is_class && Py_TYPE(object)->tp_getattro != &PyObject_GenericGetAttr) return {};
    auto* owner = is_class ? reinterpret_cast<PyTypeObject*>(object) : Py_TYPE(object);
    PyObject* const entry = _PyType_Lookup(owner, name);
    if (entry != nullptr && Py_TYPE(entry)->tp_descr_get != nullptr &&
        !Py_IS_TYPE(entry, &PyMemberDescr_Type) &&
        (PyCallable_Check(entry) == 0 || Py_TYPE(entry)->tp_descr_set != nullptr)) {
      return {};
    }
  }
  return found_or_null(PyObject_GetAttr(object, name));
}

Py_ssize_t position_in(Handle code, const char* names, PyObject* name) {
  const Py_ssize_t position = PySequence_Index(code.attribute(names).get(), name);
  PyErr_Clear();
  return position;
}

Object outer_variable(PyObject* function, PyObject* name) {
  if (PyObject* cells = PyFunction_GET_CLOSURE(function)) {
    const Py_ssize_t position = position_in(PyFunction_GET_CODE(function), "co_freevars", name);
    if (position >= 0) return found_or_null(PyCell_Get(PyTuple_GET_ITEM(cells, position)));
  }
  return global_of(PyFunction_GET_GLOBALS(function), name);
}

Object item_at_index(PyObject* sequence, Py_ssize_t index) {
  const bool is_sequence =
      sequence != nullptr && (PyTuple_CheckExact(sequence) || PyList_CheckExact(sequence));
  return is_sequence ? found_or_null(PySequence_GetItem(sequence, index)) : Object();
}

}  // namespace

PyObject* function_of(PyObject* callable) {
  return PyMethod_Check(callable) ? PyMethod_GET_FUNCTION(callable) : callable;
}

Namespace::Namespace(std::span<const Object> operands)
    : operands_(operands), frame_(PyEval_GetFrame()) {
  if (frame_ == nullptr) raise(PyExc_RuntimeError, "a loop's site was used outside its loop");
}

Route Namespace::route(const loops::Path& path) const {
  Route route{path, Object::steal(PyUnicode_InternFromString(path.name.c_str()))};
  if (path.step != PathStep::Variable) return route;
  const Object code = Object::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame_)));
  for (const char* names : {"co_varnames", "co_cellvars", "co_freevars"}) {
    route.is_local |= position_in(code, names, route.name.get()) >= 0;
  }
  route.is_local &= (code.attribute("co_flags").as<int>() & CO_OPTIMIZED) != 0;
  return route;
}

PyObject* Namespace::locals() {
  if (!locals_) locals_ = Object::steal(PyFrame_GetLocals(frame_));
  return locals_.get();
}

// The copy would keep arrays alive that the program has dropped. It is the frame's one dict, so it
// stays if anything else has it.
void Namespace::drop_snapshot() noexcept {
  if (locals_ && !has_live_locals && Py_REFCNT(locals_.get()) == 2) PyDict_Clear(locals_.get());
  locals_ = {};
}

Object Namespace::find(const Route& route, std::span<const Object> earlier) {
  static PyObject* const operators = import_from("lazyfire._loops.known", "OPERATORS").release();
  const loops::Path& path = route.path;
  PyObject* const name = route.name.get();
  PyObject* const parent = path.parent >= 0 ? earlier[path.parent].get() : Py_None;
  if (parent == nullptr) return {};
  PyObject* const function = function_of(parent);
  switch (path.step) {
    case PathStep::Variable:
      if (!route.is_local) return global_of(PyEval_GetGlobals(), name);
      return has_live_locals ? found_or_null(PyObject_GetItem(locals(), name))
                             : in_dict(locals(), name);
    case PathStep::Operand: return operands_[path.index];
    case PathStep::Helper: return in_dict(operators, name);
    case PathStep::Attribute: return plain_attribute(parent, name);
    case PathStep::Item: return item_at_index(parent, path.index);
    case PathStep::Receiver:
      return PyMethod_Check(parent) ? Object(Handle(PyMethod_GET_SELF(parent))) : Object();
    case PathStep::Outer:
      return PyFunction_Check(function) ? outer_variable(function, name) : Object();
    case PathStep::Default:
      return item_at_index(PyFunction_Check(function) ? PyFunction_GET_DEFAULTS(function) : nullptr,
                           -path.index);
  }
  return {};
}

void Namespace::assign(const Route& variable, Handle value) {
  checked(PyObject_SetItem(variable.is_local ? locals() : PyEval_GetGlobals(), variable.name.get(),
                           value.get()));
}

void Namespace::commit() {
#if PY_VERSION_HEX < 0x030D0000
  if (locals_) PyFrame_LocalsToFast(frame_, 0);
#endif
  drop_snapshot();
}

}  // namespace lazyfire::python
