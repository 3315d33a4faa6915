#include "bind/array_object.h"

#include <new>

#include "bind/engine.h"
#include "bind/function.h"

namespace lazyfire::python {
namespace {

/// "sum: axis", as far as it is known.
std::string describe_argument(Handle argument) {
  if (argument.call() == nullptr) return "the argument";
  const char* name = argument.call()->parameter_name(argument.get());
  return argument.call()->signature->function + ": " + (name != nullptr ? name : "each item");
}

/// Short values are worth showing; for the rest, the type says more.
std::string describe_value(Handle value) {
  PyObject* object = value.get();
  const bool is_plain = value.is_none() || value.is_string() || PyLong_Check(object) ||
                        PyFloat_Check(object) || PyType_Check(object);
  return is_plain ? value.repr() : "a " + std::string(value.type_name());
}

void raise_numpy_error(const char* module, const char* name, const char* message) noexcept {
  PyObject* imported = PyImport_ImportModule(module);
  PyObject* type = imported != nullptr ? PyObject_GetAttrString(imported, name) : nullptr;
  if (type != nullptr) PyErr_SetString(type, message);
  Py_XDECREF(type);
  Py_XDECREF(imported);
}

constexpr const char* final_mark = "_is_final";

void raise_marked(PyObject* type, const Error& error) noexcept {
  if (dynamic_cast<const detail::Final*>(&error) == nullptr)
    return PyErr_SetString(type, error.what());
  PyObject* exception = PyObject_CallFunction(type, "s", error.what());
  if (exception == nullptr) return;
  if (PyObject_SetAttrString(exception, final_mark, Py_True) == 0) PyErr_SetObject(type, exception);
  Py_DECREF(exception);
}

}  // namespace

bool is_final(Handle exception) {
  return PyObject_HasAttrString(exception.get(), final_mark) != 0;
}

bool Handle::is_none() const {
  return object_ == Py_None;
}

bool Handle::is_ellipsis() const {
  return object_ == Py_Ellipsis;
}

bool Handle::is_string() const {
  return PyUnicode_Check(object_);
}

bool Handle::is_bool() const {
  return PyBool_Check(object_) || PyArray_IsScalar(object_, Bool);
}

bool Handle::is_integer() const {
  if (PyLong_Check(object_)) return true;
  if (is_array()) {
    return unwrap(object_).ndim() == 0 && lazyfire::is_integer(unwrap(object_).dtype());
  }
  if (PyArray_Check(object_)) {
    const auto* array = reinterpret_cast<PyArrayObject*>(object_);
    return PyArray_NDIM(array) == 0 && PyArray_ISINTEGER(array);
  }
  return PyArray_IsScalar(object_, Integer);
}

bool Handle::is_number() const {
  if (is_array()) return unwrap(object_).ndim() == 0;
  return PyArray_IsAnyScalar(object_) ? !is_string() : PyArray_IsZeroDim(object_);
}

bool Handle::is_array() const {
  return python::is_array(object_);
}

bool Handle::is_tuple() const {
  return PyTuple_Check(object_);
}

bool Handle::is_sequence() const {
  return PyTuple_Check(object_) || PyList_Check(object_);
}

std::vector<Object> Handle::items() const {
  if (Py_TYPE(object_)->tp_iter == nullptr && PySequence_Check(object_) == 0) reject("a sequence");
  const Object sequence = Object::steal(PySequence_Fast(object_, "expected a sequence"));
  const Py_ssize_t count = PySequence_Fast_GET_SIZE(sequence.get());
  std::vector<Object> result;
  result.reserve(static_cast<std::size_t>(count));
  for (Py_ssize_t i = 0; i < count; ++i) {
    result.emplace_back(Handle(PySequence_Fast_GET_ITEM(sequence.get(), i), call_));
  }
  return result;
}

Object Handle::attribute(const char* name) const {
  return Object::steal(PyObject_GetAttrString(object_, name));
}

std::string Handle::repr() const {
  return Object::steal(PyObject_Repr(object_)).as<std::string>();
}

std::string_view Handle::type_name() const {
  return Py_TYPE(object_)->tp_name;
}

void Handle::reject(std::string_view expected) const {
  detail::fail<TypeError>("{} must be {}, not {}", describe_argument(*this), expected,
                          describe_value(*this));
}

void Handle::refuse() const {
  detail::fail<NotImplementedError>("{}={} is not supported", describe_argument(*this),
                                    is_sequence() ? repr() : describe_value(*this));
}

void refuse(std::string_view what) {
  detail::fail<NotImplementedError>("{} is not supported", what);
}

Object::Object(Handle borrowed) : Handle(borrowed) {
  Py_XINCREF(object_);
}

Object Object::steal(PyObject* object) {
  if (object == nullptr) throw PythonError();
  Object result;
  result.object_ = object;
  return result;
}

void Object::drop() noexcept {
  Py_DECREF(object_);
}

Object none() {
  return Object(Handle(Py_None));
}

Object import_from(const char* module, const char* name) {
  // Looking in `sys.modules` is many times quicker than the import statement.
  PyObject* loaded = PyImport_GetModule(Object::steal(PyUnicode_FromString(module)).get());
  return Object::steal(loaded != nullptr ? loaded : PyImport_ImportModule(module)).attribute(name);
}

Object call(Handle callable, std::initializer_list<Handle> arguments) {
  ArgumentValues values{};
  std::size_t count = 0;
  for (const Handle argument : arguments) values.at(count++) = argument.get();
  return Object::steal(PyObject_Vectorcall(callable.get(), values.data(), count, nullptr));
}

Object tuple_of(std::span<const Object> items) {
  Object tuple = Object::steal(PyTuple_New(static_cast<Py_ssize_t>(items.size())));
  Py_ssize_t position = 0;
  for (const Object& item : items) PyTuple_SET_ITEM(tuple.get(), position++, Py_NewRef(item.get()));
  return tuple;
}

Object list_of(std::span<const Object> items) {
  return Object::steal(PySequence_List(tuple_of(items).get()));
}

Object dict_of(std::initializer_list<std::pair<const char*, Object>> items) {
  Object dict = Object::steal(PyDict_New());
  for (const auto& [key, value] : items)
    checked(PyDict_SetItemString(dict.get(), key, value.get()));
  return dict;
}

Object named_tuple(const char* name, const char* fields, std::initializer_list<Object> items) {
  const Object make = import_from("lazyfire._results", "make");
  return call(make, {to_python<std::string_view>(name), to_python<std::string_view>(fields),
                     tuple_of(items)});
}

void raise(PyObject* type, const std::string& message) {
  PyErr_SetString(type, message.c_str());
  throw PythonError();
}

Object take_exception() noexcept {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* trace = nullptr;
  PyErr_Fetch(&type, &value, &trace);
  PyErr_NormalizeException(&type, &value, &trace);
  if (trace != nullptr) PyException_SetTraceback(value, trace);
  Py_XDECREF(type);
  Py_XDECREF(trace);
  return Object::steal(value);
}

void raise_again(Object exception) {
  PyObject* type = Py_NewRef(as_object(Py_TYPE(exception.get())));
  PyObject* trace = PyException_GetTraceback(exception.get());
  PyErr_Restore(type, exception.release(), trace);
  throw PythonError();
}

void raise_current_exception() noexcept {
  try {
    throw;
  } catch (const PythonError&) {
    return;
  } catch (const AxisError& error) {
    raise_numpy_error("numpy.exceptions", "AxisError", error.what());
  } catch (const LinAlgError& error) {
    raise_numpy_error("numpy.linalg", "LinAlgError", error.what());
  } catch (const ValueError& error) {
    raise_marked(PyExc_ValueError, error);
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const IndexError& error) {
    raise_marked(PyExc_IndexError, error);
  } catch (const OverflowError& error) {
    PyErr_SetString(PyExc_OverflowError, error.what());
  } catch (const ZeroDivisionError& error) {
    PyErr_SetString(PyExc_ZeroDivisionError, error.what());
  } catch (const MemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const NotImplementedError& error) {
    PyErr_SetString(PyExc_NotImplementedError, error.what());
  } catch (const detail::Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::length_error&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (...) {
    PyErr_SetString(PyExc_SystemError, "lazyfire met an unknown C++ exception");
  }
}

PyTypeObject* make_type(const char* name, std::size_t size, unsigned long flags,
                        std::vector<PyType_Slot> slots, PyTypeObject* base) {
  slots.push_back({0, nullptr});
  PyType_Spec spec{name, static_cast<int>(size), 0,
                   static_cast<unsigned>(Py_TPFLAGS_DEFAULT | flags), slots.data()};
  Object type = Object::steal(PyType_FromSpecWithBases(&spec, as_object(base)));
  return reinterpret_cast<PyTypeObject*>(type.release());
}

void seal(PyTypeObject* type) {
  type->tp_flags = (type->tp_flags | Py_TPFLAGS_IMMUTABLETYPE) & ~Py_TPFLAGS_BASETYPE;
  PyType_Modified(type);
}

}  // namespace lazyfire::python
