// NumPy's arrays as ours: shared where that is possible, and copied where it is asked for.
#include "bind/array_object.h"

#include "bind/engine.h"
#include "host/host.h"
#include "host/numpy_arrays.h"

namespace lazyfire::python {
namespace {

using detail::Internals;
namespace jit = detail::jit;

DType dtype_in(Handle host) {
  return match_dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(as_numpy(host)))).value_or(bool_);
}

/// Whether the only way to the memory is through our one reference to `object`.
bool is_abandoned(PyObject* object) {
  while (object != nullptr && Py_REFCNT(object) == 1 && PyArray_CheckExact(object)) {
    const auto& array = *reinterpret_cast<PyArrayObject_fields*>(object);
    if (array.weakreflist != nullptr) return false;
    if ((array.flags & NPY_ARRAY_OWNDATA) != 0) return true;
    object = array.base;
  }
  return false;
}

void release_object(void* object) {
  Py_DECREF(static_cast<PyObject*>(object));
}

Array borrow_from_numpy(Handle host) {
  const DType dtype = dtype_in(host);
  const detail::Layout layout = layout_of(host, dtype);
  PyObject* owner = host.get();
  Array shared = jit::borrow(
      PyArray_DATA(as_numpy(host)), layout.shape, layout.strides, dtype, cpu,
      {[owner] { with_gil(&release_object, owner); }, [owner] { return is_abandoned(owner); }});
  Py_INCREF(owner);
  return shared;
}

}  // namespace

detail::Layout layout_of(Handle host, DType dtype) {
  PyArrayObject* array = as_numpy(host);
  detail::Layout layout;
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    layout.shape.push_back(PyArray_DIM(array, axis));
    layout.strides.push_back(PyArray_STRIDE(array, axis) / itemsize(dtype));
  }
  return layout;
}

PyArray_SortFunc* numpy_sort(DType dtype) {
  if (!is_integer(dtype) && dtype != float32 && dtype != float64) return nullptr;
  auto* descriptor = reinterpret_cast<PyArray_Descr*>(numpy_dtype(dtype));
  return PyDataType_GetArrFuncs(descriptor)->sort[NPY_QUICKSORT];
}

bool can_read(Handle host) {
  PyArrayObject* array = as_numpy(host);
  if (!match_dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(array))) ||
      PyArray_NDIM(array) > max_rank || !PyArray_ISALIGNED(array)) {
    return false;
  }
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_DIM(array, axis) > 1 && PyArray_STRIDE(array, axis) % PyArray_ITEMSIZE(array) != 0)
      return false;
  }
  return true;
}

bool can_adopt(Handle host) {
  PyArrayObject* array = as_numpy(host);
  return can_read(host) && (!PyArray_ISWRITEABLE(array) || PyArray_ISONESEGMENT(array) ||
                            has_distinct_elements(layout_of(host, dtype_in(host))));
}

Array copy_from_numpy(Handle host, Device device) {
  PyArrayObject* array = as_numpy(host);
  const DType dtype = dtype_in(host);
  detail::Layout layout = layout_of(host, dtype);
  if (PyArray_IS_C_CONTIGUOUS(array)) {
    return jit::upload(PyArray_DATA(array), layout.shape, dtype, device);
  }
  const Dims order = kept_order(layout);
  const Object dense = PyArray_IS_F_CONTIGUOUS(array)
                           ? Object(host)
                           : Object::steal(PyArray_NewCopy(array, NPY_KEEPORDER));
  return jit::turned(
      jit::upload(PyArray_DATA(as_numpy(dense)), permuted(layout, order).shape, dtype, device),
      detail::inverse_permutation(order));
}

Array share_from_numpy(Handle host, Device device) {
  PyArrayObject* array = as_numpy(host);
  if (!device.is_cpu()) return copy_from_numpy(host, device);
  std::optional<Array> ours = as_view_of_ours(host);
  Array x = ours ? *std::move(ours) : borrow_from_numpy(host);
  if (!PyArray_ISWRITEABLE(array) || !can_adopt(host)) Internals::mark_read_only(x);
  return x;
}

Array take_over(Object host, Device device) {
  PyArrayObject* array = as_numpy(host);
  const bool is_like_a_copy =
      is_abandoned(host.get()) && PyArray_ISWRITEABLE(array) && PyArray_ISONESEGMENT(array);
  return is_like_a_copy && PyArray_NBYTES(array) <= cheap_copy ? copy_from_numpy(host, device)
                                                               : share_from_numpy(host, device);
}

}  // namespace lazyfire::python
