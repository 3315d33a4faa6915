// Reading a `numpy.ndarray` through NumPy's C interface.
#pragma once

#include "bind/cpython.h"

#include "bind/engine.h"

namespace lazyfire::python {

/// Copying this many bytes costs less than keeping track of a loan.
inline constexpr npy_intp cheap_copy = 1 << 14;

inline PyArrayObject* as_numpy(Handle object) {
  return reinterpret_cast<PyArrayObject*>(object.get());
}

/// NumPy's loop for an unstable sort of integers or of float32 or float64. It needs no GIL. Else
/// null.
PyArray_SortFunc* numpy_sort(DType dtype);

/// From its first element, with strides that count elements of `dtype`.
detail::Layout layout_of(Handle host, DType dtype);

}  // namespace lazyfire::python
