// Indexing, assignment and iteration.
#include "bind/array_object.h"

#include "array/subscript.h"
#include "bind/callers.h"
#include "bind/engine.h"
#include "bind/fallback.h"
#include "host/arguments.h"
#include "host/host.h"
#include "host/plain_numbers.h"
#include "lazyfire/elementwise.h"

namespace lazyfire::python {
namespace {

using detail::fail;
using detail::Internals;

[[noreturn]] void reject_index(Handle item) {
  fail<IndexError>(
      "only integers, slices, `...`, None and integer or boolean arrays are indices, not a {}",
      item.type_name());
}

Index integer_index(PyObject* item) {
  const Py_ssize_t position = PyNumber_AsSsize_t(item, PyExc_IndexError);
  if (position == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return position;
}

[[gnu::noinline]] Index uncommon_index(PyObject* item, const Array& target) {
  if (is_array(item)) return unwrap(item);
  if (Handle(item).is_bool()) return Handle(item).as<bool>();
  if (PyArray_Check(item)) {
    if (!PyArray_ISBOOL(reinterpret_cast<PyArrayObject*>(item)) &&
        !PyArray_ISINTEGER(reinterpret_cast<PyArrayObject*>(item))) {
      throw IndexError("arrays used as indices must be of integer or boolean type");
    }
    return to_array(item, std::nullopt, target.device());
  }
  if (PySequence_Check(item) == 0 && PyIndex_Check(item) != 0) return integer_index(item);
  if (Handle(item).is_string() || PyFloat_Check(item) || PyBytes_Check(item)) reject_index(item);
  try {
    Array selector = to_array(item, std::nullopt, target.device());
    // An empty list has no type of its own.
    return selector.size() == 0 ? astype(std::move(selector), int64) : std::move(selector);
  } catch (const TypeError&) {
    reject_index(item);
  } catch (const OverflowError&) {
    throw IndexError("an index does not fit in 64 bits");
  }
}

/// Leaves `end` as it is for None.
[[gnu::always_inline]] inline bool read_plain_end(PyObject* object, std::int64_t& end) {
  if (object == Py_None) return true;
  const std::optional<std::int64_t> position = plain_integer(object);
  if (position) end = *position;
  return position.has_value();
}

/// Calls `use` with the items of `key`. The usual short subscripts need no allocation.
template <class Use>
auto with_subscript(PyObject* key, const Array& x, const Use& use) {
  if (!PyTuple_Check(key)) {
    const Index items[] = {to_index(key, x)};
    return use(items);
  }
  const auto item = [&](Py_ssize_t i) { return to_index(PyTuple_GET_ITEM(key, i), x); };
  if (PyTuple_GET_SIZE(key) == 2) {
    const Index items[] = {item(0), item(1)};
    return use(items);
  }
  if (PyTuple_GET_SIZE(key) == 3) {
    const Index items[] = {item(0), item(1), item(2)};
    return use(items);
  }
  return use(to_subscript(key, x));
}

/// Where the element is, if `key` is a valid integer for every axis. Loops over single elements
/// take this way, and leave everything else, errors included, to the general one.
[[gnu::always_inline]] inline std::optional<std::int64_t> plain_element(const Array& x,
                                                                        PyObject* key) {
  const bool is_tuple = PyTuple_CheckExact(key);
  if (x.ndim() != (is_tuple ? PyTuple_GET_SIZE(key) : 1)) return std::nullopt;
  std::int64_t offset = Internals::layout(x).offset;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const std::optional<std::int64_t> index =
        plain_integer(is_tuple ? PyTuple_GET_ITEM(key, axis) : key);
    const std::int64_t extent = x.shape()[axis];
    if (!index || *index < -extent || *index >= extent) return std::nullopt;
    offset += (*index < 0 ? *index + extent : *index) * x.strides()[axis];
  }
  return offset;
}

/// A library gets NumPy's arrays. But a part of a GPU array has to stay ours to stay a view.
bool is_for_library(const Array& x) {
  return current_caller() == Caller::Library && x.device().is_cpu();
}

PyObject* host_element(const Array& x, std::int64_t offset) {
  return guarded([&] { return to_numpy_scalar(detail::jit::read_on_host(x, offset)); });
}

PyObject* get_item(PyObject* self, PyObject* key) {
  static PyObject* const theirs = import_from("_operator", "getitem").release();
  const Array& x = unwrap(self);
  if (const auto offset = plain_element(x, key)) {
    if (x.device().is_cpu() && current_caller() != Caller::Standard)
      return host_element(x, *offset);
    return guarded_array([&] { return detail::jit::element(x, *offset); });
  }
  const std::array arguments{self, key};
  if (is_for_library(x)) return leave_to_numpy(theirs, {arguments.data(), 2});
  PyObject* part = guarded_array([&] {
    if (is_array(key)) {
      if (std::optional<Array> few = detail::jit::take_few(x, unwrap(key))) return *std::move(few);
    }
    return with_subscript(key, x, [&](std::span<const Index> items) { return getitem(x, items); });
  });
  return or_numpy(part, theirs, {arguments.data(), 2});
}

Array assigned_value(PyObject* value, const Array& target) {
  const DType dtype = target.dtype();
  if (is_array(value) || (PyLong_CheckExact(value) && dtype != bool_))
    return to_operand(value, &target);
  if (const auto number = plain_value(value, dtype)) return *number;
  if (!PyArray_IsAnyScalar(value)) {
    require_plain_container(value);
    return to_array(value, dtype, target.device());
  }
  // NumPy's own conversion knows which values an element cannot take, such as NaN.
  alignas(16) std::uint64_t element[2] = {};
  checked(PyArray_Pack(reinterpret_cast<PyArray_Descr*>(numpy_dtype(dtype)), element, value));
  return Scalar::load(dtype, element);
}

void assign_item(PyObject* self, PyObject* key, PyObject* value) {
  const Array& x = unwrap(self);
  if (const auto offset = plain_element(x, key)) {
    if (const auto number = plain_value(value, x.dtype())) {
      return detail::jit::assign_element(x, *offset, *number);
    }
  }
  if (is_array(value) && unwrap(value).dtype() != x.dtype()) {
    if (watches_floating_point()) refuse("watching a conversion");
    warn_if_discarding_imaginary(unwrap(value).dtype(), x.dtype());
  }
  mark_if_written_at_once(self, value);
  with_subscript(
      key, x, [&](std::span<const Index> items) { setitem(x, items, assigned_value(value, x)); });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  static PyObject* const theirs = import_from("_operator", "setitem").release();
  if (value == nullptr) {
    PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
    return -1;
  }
  const int status = guarded_status([&] {
    assign_item(self, key, value);
    return 0;
  });
  if (status == 0) return 0;
  const std::array arguments{self, key, value};
  PyObject* result = retry_in_numpy(theirs, {arguments.data(), 3});
  Py_XDECREF(result);
  return result != nullptr ? 0 : -1;
}

Py_ssize_t array_length(PyObject* self) {
  const Array& x = unwrap(self);
  if (x.ndim() > 0) return x.shape()[0];
  PyErr_SetString(PyExc_TypeError, "len() of unsized object");
  return -1;
}

PyObject* item_at(PyObject* self, Py_ssize_t position) {
  const Array& x = unwrap(self);
  // Every iteration ends here, so this error does without a C++ exception.
  if (x.ndim() > 0 && (position < 0 || position >= x.shape()[0])) {
    PyErr_SetString(PyExc_IndexError, "index out of range");
    return nullptr;
  }
  if (x.ndim() == 1 && x.device().is_cpu()) {
    return host_element(x, Internals::layout(x).offset + position * x.strides()[0]);
  }
  if (x.ndim() > 1 && !is_for_library(x))
    return guarded_array([&] { return getitem(x, {Index(position)}); });
  return guarded([&] {
    Array item = getitem(x, {Index(position)});
    // The Array API standard says nothing of iteration, so here every caller gets scalars.
    if (item.is_scalar()) return to_numpy_scalar(item.item());
    return is_for_library(x) ? share_with_numpy(item) : wrap(std::move(item));
  });
}

int set_item_at(PyObject* self, Py_ssize_t position, PyObject* value) {
  return guarded_status([&] { return set_item(self, to_python(position).get(), value); });
}

PyObject* iterate_rows(PyObject* self) {
  if (unwrap(self).ndim() > 0) return PySeqIter_New(self);
  PyErr_SetString(PyExc_TypeError, "iteration over a 0-d array");
  return nullptr;
}

int contains_value(PyObject* self, PyObject* value) {
  return guarded_status([&] {
    const Object matches = Object::steal(PyObject_RichCompare(self, value, Py_EQ));
    return static_cast<int>(call(import_from("lazyfire._core", "any"), {matches}).as<bool>());
  });
}

}  // namespace

Index to_index(PyObject* item, const Array& target) {
  if (const auto position = plain_integer(item)) return *position;
  if (PySlice_Check(item)) {
    const auto& ends = *reinterpret_cast<PySliceObject*>(item);
    if (ends.start == Py_None && ends.stop == Py_None && ends.step == Py_None) return span;
    Slice range;
    if (ends.step != Py_None || !read_plain_end(ends.start, range.start) ||
        !read_plain_end(ends.stop, range.stop)) {
      checked(PySlice_Unpack(item, &range.start, &range.stop, &range.step));
    }
    return range;
  }
  if (item == Py_None) return newaxis;
  if (item == Py_Ellipsis) return ellipsis;
  return uncommon_index(item, target);
}

std::vector<Index> to_subscript(Handle key, const Array& target) {
  if (!key.is_tuple()) return {to_index(key.get(), target)};
  std::vector<Index> items;
  items.reserve(static_cast<std::size_t>(PyTuple_GET_SIZE(key.get())));
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key.get()); ++i) {
    items.push_back(to_index(PyTuple_GET_ITEM(key.get(), i), target));
  }
  return items;
}

void add_subscript_slots(std::vector<PyType_Slot>& slots) {
  slots.insert(slots.end(),
               {slot(Py_mp_subscript, &get_item), slot(Py_mp_ass_subscript, &set_item),
                slot(Py_mp_length, &array_length), slot(Py_sq_length, &array_length),
                slot(Py_sq_item, &item_at), slot(Py_sq_ass_item, &set_item_at),
                slot(Py_sq_contains, &contains_value), slot(Py_tp_iter, &iterate_rows)});
}

}  // namespace lazyfire::python
