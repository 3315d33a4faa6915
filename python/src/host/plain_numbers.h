// Numbers that need no promotion, for the short cuts that Python loops spend their time in.
#pragma once

#include "bind/array_object.h"

#include <numpy/arrayscalars.h>

#include <cstdlib>
#include <optional>

#include "bind/engine.h"

namespace lazyfire::python {

/// NumPy's scalar type for each of our dtypes.
inline PyTypeObject* numpy_scalar_types[detail::dtype_count] = {};

inline bool is_numpy_scalar(PyObject* object, DType dtype) {
  return Py_TYPE(object) == numpy_scalar_types[static_cast<int>(dtype)];
}

/// Every one of those types keeps its value in the same place.
inline void* value_in_scalar(PyObject* object) {
  return &PyArrayScalar_VAL(object, Double);
}

[[gnu::always_inline]] inline std::optional<std::int64_t> python_integer(PyObject* object) {
  if (!PyLong_CheckExact(object)) return std::nullopt;
  // Nearly every index has one digit, which needs no call.
  const auto* number = reinterpret_cast<PyLongObject*>(object);
#if PY_VERSION_HEX >= 0x030C0000
  if (PyUnstable_Long_IsCompact(number)) return PyUnstable_Long_CompactValue(number);
#else
  if (Py_SIZE(object) == 0) return 0;
  if (std::abs(Py_SIZE(object)) == 1) return Py_SIZE(object) * std::int64_t{number->ob_digit[0]};
#endif
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0 ? std::optional(integer) : std::nullopt;
}

/// A Python integer or an int64 scalar.
[[gnu::always_inline]] inline std::optional<std::int64_t> plain_integer(PyObject* object) {
  if (is_numpy_scalar(object, int64)) return PyArrayScalar_VAL(object, Long);
  return python_integer(object);
}

/// The value of `object`, if it is a number that simply takes `dtype` beside an array of that type.
[[gnu::always_inline]] inline std::optional<Scalar> plain_value(PyObject* object, DType dtype) {
  if (is_numpy_scalar(object, dtype)) return Scalar::load(dtype, value_in_scalar(object));
  if (PyFloat_CheckExact(object)) {
    if (dtype == float64) return PyFloat_AS_DOUBLE(object);
    if (dtype == float32) return static_cast<float>(PyFloat_AS_DOUBLE(object));
  } else if (const auto integer = python_integer(object)) {
    if (dtype == int64) return *integer;
    if (dtype == float64) return static_cast<double>(*integer);
  }
  return std::nullopt;
}

}  // namespace lazyfire::python
