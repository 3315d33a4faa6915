// The converters that binding.h declares, for everything but arrays and dtypes.
#include "bind/array_object.h"

#include <climits>

#include "bind/engine.h"
#include "host/host.h"
#include "host/plain_numbers.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/reduction.h"

namespace lazyfire::python {
namespace {

using detail::fail;

Object exact_integer(Handle object) {
  if (PyIndex_Check(object.get()) == 0) object.reject("an integer");
  return Object::steal(PyNumber_Index(object.get()));
}

std::int64_t to_extent(Handle object) {
  if (const auto plain = python_integer(object.get())) return *plain;
  if (PyBool_Check(object.get())) object.reject("an integer");
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(exact_integer(object).get(), &overflow);
  if (overflow != 0) fail<ValueError>("{} is too large for an extent or an axis", object.repr());
  return value;
}

bool is_one_extent(Handle object) {
  return object.is_integer() || PySequence_Check(object.get()) == 0 || object.is_string();
}

Dims shape_of_target(PyObject* target) {
  if (is_array(target)) return unwrap(target).shape();
  return Handle(target).attribute("shape").as<Dims>();
}

Result deliver(PyObject* target, DType dtype, Array result) {
  if (const Dims shape = shape_of_target(target); shape != result.shape()) {
    fail<ValueError>("out has shape {}, but the result has shape {}", shape, result.shape());
  }
  // Each of NumPy's functions has its own idea of when to convert, and of what it allows.
  if (dtype != result.dtype())
    refuse(fmt::format("out of {} for a result of {}", dtype, result.dtype()));
  if (is_array(target)) {
    copyto(unwrap(target), std::move(result));
  } else {
    const Object values = to_numpy(result);
    checked(PyArray_CopyInto(reinterpret_cast<PyArrayObject*>(target),
                             reinterpret_cast<PyArrayObject*>(values.get())));
  }
  return {Object(Handle(target))};
}

}  // namespace

bool Converter<bool>::from(Handle object) {
  // Anything else could be the marker with which NumPy's callers pass on an argument's absence.
  if (Py_TYPE(object.get())->tp_as_number == nullptr ||
      Py_TYPE(object.get())->tp_as_number->nb_bool == nullptr) {
    object.reject("true or false");
  }
  return checked(PyObject_IsTrue(object.get())) != 0;
}

Object Converter<bool>::to(bool value) {
  return Object(Handle(value ? Py_True : Py_False));
}

std::int64_t Converter<std::int64_t>::from(Handle object) {
  if (const auto plain = python_integer(object.get())) return *plain;
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(exact_integer(object).get(), &overflow);
  if (overflow != 0) fail<OverflowError>("{} does not fit in 64 bits", object.repr());
  return value;
}

Object Converter<std::int64_t>::to(std::int64_t value) {
  return Object::steal(PyLong_FromLongLong(value));
}

std::uint64_t Converter<std::uint64_t>::from(Handle object) {
  const std::uint64_t value = PyLong_AsUnsignedLongLong(exact_integer(object).get());
  if (value == UINT64_MAX && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

Object Converter<std::uint64_t>::to(std::uint64_t value) {
  return Object::steal(PyLong_FromUnsignedLongLong(value));
}

int Converter<int>::from(Handle object) {
  const auto value = object.as<std::int64_t>();
  if (value < INT_MIN || value > INT_MAX) fail<OverflowError>("{} does not fit in 32 bits", value);
  return static_cast<int>(value);
}

Object Converter<int>::to(int value) {
  return to_python<std::int64_t>(value);
}

double Converter<double>::from(Handle object) {
  if (PyNumber_Check(object.get()) == 0) object.reject("a real number");
  const double value = PyFloat_AsDouble(object.get());
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

Object Converter<double>::to(double value) {
  return Object::steal(PyFloat_FromDouble(value));
}

std::string_view Converter<std::string_view>::from(Handle object) {
  if (!object.is_string()) object.reject("a string");
  if (PyUnicode_IS_COMPACT_ASCII(object.get())) {
    return {static_cast<const char*>(PyUnicode_DATA(object.get())),
            static_cast<std::size_t>(PyUnicode_GET_LENGTH(object.get()))};
  }
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.get(), &size);
  if (text == nullptr) throw PythonError();
  return {text, static_cast<std::size_t>(size)};
}

Object Converter<std::string_view>::to(std::string_view value) {
  return Object::steal(
      PyUnicode_DecodeUTF8(value.data(), static_cast<Py_ssize_t>(value.size()), "replace"));
}

std::string Converter<std::string>::from(Handle object) {
  return std::string(object.as<std::string_view>());
}

Object Converter<std::string>::to(std::string value) {
  return to_python<std::string_view>(value);
}

Dims Converter<Dims>::from(Handle object) {
  Dims dims;
  if (PyTuple_CheckExact(object.get())) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(object.get()); ++i) {
      dims.push_back(to_extent({PyTuple_GET_ITEM(object.get(), i), object.call()}));
    }
  } else if (PyLong_CheckExact(object.get()) || is_one_extent(object)) {
    dims.push_back(to_extent(object));
  } else {
    if (const Py_ssize_t count = PyObject_Size(object.get()); count > Py_ssize_t{2} * max_rank) {
      fail<ValueError>("an array has at most {} axes, not {}", max_rank, count);
    } else if (count < 0) {
      throw PythonError();
    }
    for (const Object& item : object.items()) dims.push_back(to_extent(item));
  }
  return dims;
}

Object Converter<Dims>::to(Dims value) {
  Object tuple = Object::steal(PyTuple_New(value.size()));
  for (int i = 0; i < value.size(); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, to_python(value[i]).release());
  }
  return tuple;
}

Axes Converter<Axes>::from(Handle object) {
  if (object.is_none()) return {};
  if (!object.is_tuple() && is_one_extent(object)) return to_extent(object);
  return object.as<Dims>();
}

Device Converter<Device>::from(Handle object) {
  return Device::parse(object.as<std::string_view>());
}

Object Converter<Device>::to(Device value) {
  return to_python(value.name());
}

Scalar Converter<Scalar>::from(Handle object) {
  const auto array = object.as<Array>();
  if (array.ndim() != 0) object.reject("a single number");
  return array.item();
}

Object Converter<Scalar>::to(Scalar value) {
  return wrap(Array(value));
}

Target Converter<Target>::from(Handle object) {
  if (!object.is_array()) object.reject("a lazyfire array, since it is written to");
  return {unwrap(object.get())};
}

Out::Out(Handle target) {
  if (target.is_tuple() && PyTuple_GET_SIZE(target.get()) == 1) {
    target = Handle(PyTuple_GET_ITEM(target.get(), 0), target.call());
  }
  if (target.is_none()) return;
  if (!target.is_array() && !PyArray_Check(target.get())) target.reject("an array");
  if (!is_plain(target.get())) target.refuse();
  target_ = target.get();
}

DType Out::dtype() const {
  if (is_array(target_)) return unwrap(target_).dtype();
  return Handle(target_).attribute("dtype").as<DType>();
}

bool Out::is_dense() const {
  if (is_array(target_)) return has_order(unwrap(target_), Order::C);
  return PyArray_IS_C_CONTIGUOUS(reinterpret_cast<PyArrayObject*>(target_));
}

Result Out::operator()(Array result) const {
  if (target_ == nullptr) return {wrap(std::move(result))};
  return deliver(target_, dtype(), std::move(result));
}

}  // namespace lazyfire::python
