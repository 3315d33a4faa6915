// The array's methods.
#include "bind/array_object.h"

#include <algorithm>

#include "bind/engine.h"
#include "host/arguments.h"
#include "host/host.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/runtime.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using detail::fail;

/// `x.name(...)` is `lazyfire.name(x, ...)`.
constexpr const char* shared_with_module[] = {
    "all",  "any",     "argmax",   "argmin",   "argpartition", "argsort",      "choose",
    "clip", "cumprod", "cumsum",   "diagonal", "dot",          "max",          "mean",
    "min",  "nonzero", "prod",     "ravel",    "repeat",       "round",        "squeeze",
    "std",  "sum",     "swapaxes", "take",     "trace",        "searchsorted", "var"};

Object call_module(const char* name, std::initializer_list<Object> arguments, Handle keywords) {
  return Object::steal(PyObject_Call(import_from("lazyfire._core", name).get(),
                                     tuple_of(arguments).get(), keywords.get()));
}

/// `f(2, 3)` and `f((2, 3))` mean the same.
Handle unpack_single(Handle arguments) {
  if (PyTuple_GET_SIZE(arguments.get()) != 1) return arguments;
  return {PyTuple_GET_ITEM(arguments.get(), 0), arguments.call()};
}

Result reshape_method(Self self, Handle shape, Handle order, std::optional<bool> copy) {
  if (PyTuple_GET_SIZE(shape.get()) == 0) throw TypeError("reshape() needs a shape");
  if (parse_order(order, Order::C) == Order::C) {
    return {wrap(reshape(self.array, unpack_single(shape).as<Dims>(), copy))};
  }
  return {call_module("reshape", {Object(Handle(self.object)), Object(unpack_single(shape))},
                      dict_of({{"order", Object(order)}, {"copy", to_python(copy)}}))};
}

Array transpose_method(Self self, Handle axes) {
  if (PyTuple_GET_SIZE(axes.get()) == 0 || unpack_single(axes).is_none()) {
    return transpose(self.array);
  }
  return transpose(self.array, unpack_single(axes).as<Dims>());
}

Result astype_method(Self self, DType dtype, Handle order_name, std::string_view casting,
                     bool /*subok: ours is no subclass*/, bool copy) {
  const Order order = parse_order(order_name, Order::Keep);
  const Casting rule = parse_casting(casting);
  const Array& x = self.array;
  if (!copy && dtype == x.dtype() && has_order(x, order)) return {Object(Handle(self.object))};
  if (!can_cast(x.dtype(), dtype, rule)) return {wrap(astype(x, dtype, true, rule))};
  warn_if_discarding_imaginary(x.dtype(), dtype);
  return {wrap(copy_in_order(x, order, dtype))};
}

Array copy_method(Self self, Order order) {
  return copy_in_order(self.array, order);
}

Object item_method(Self self, Handle position) {
  const Array& x = self.array;
  if (PyTuple_GET_SIZE(position.get()) == 0) return to_number(x.item());
  Dims coordinates = unpack_single(position).as<Dims>();
  if (coordinates.size() == 1 && x.ndim() != 1) {
    std::int64_t flat = coordinates[0];
    if (flat < -x.size() || flat >= x.size()) {
      fail<IndexError>("index {} is out of bounds for size {}", flat, x.size());
    }
    if (flat < 0) flat += x.size();
    coordinates = x.shape();
    for (int axis = x.ndim() - 1; axis >= 0; --axis) {
      coordinates[axis] = flat % x.shape()[axis];
      flat /= x.shape()[axis];
    }
  }
  if (coordinates.size() != x.ndim()) {
    fail<ValueError>("item: {} indices for an array of shape {}", coordinates.size(), x.shape());
  }
  return to_number(getitem(x, std::vector<Index>(coordinates.begin(), coordinates.end())).item());
}

// The values are computed first, so that a sort which finds no memory fails here.
void overwrite(Self self, Handle values) {
  if (values.is_array()) eval(unwrap(values.get()));
  checked(PyObject_SetItem(self.object, Py_Ellipsis, values.get()));
}

void fill_method(Self self, Handle value) {
  if (value.is_sequence() || (!PyLong_Check(value.get()) && value.as<Array>().ndim() != 0)) {
    throw ValueError("fill: the value must be a single number");
  }
  overwrite(self, value);
}

Array view_method(Self self, Omissible<DType> dtype) {
  return view(self.array, dtype.value_or(self.array.dtype()));
}

void setflags_method(Self self, std::optional<bool> write) {
  if (!write || *write == self.array.is_writeable()) return;
  bool& is_protected = reinterpret_cast<ArrayObject*>(self.object)->is_protected;
  if (!*write) {
    detail::Internals::mark_read_only(self.array);
  } else if (is_protected) {
    detail::Internals::mark_writeable(self.array);
  } else {
    throw ValueError("this array was read-only from the start, and stays so; copy it");
  }
  is_protected = !*write;
}

void resize_method(Self self, Handle new_shape, bool refcheck) {
  if (PyTuple_GET_SIZE(new_shape.get()) == 0) return;
  const Array& x = self.array;
  const auto shape = unpack_single(new_shape).as<Dims>();
  detail::check_shape(shape, x.dtype());
  if (!has_order(x, Order::C)) {
    if (!has_order(x, Order::Fortran)) throw ValueError("resize: the array is not contiguous");
    throw NotImplementedError("resize: an array in Fortran order is not supported");
  }
  if (shape.product() == x.size()) {
    self.array = reshape(x, shape);
    return;
  }
  if (!base_of(self.object).is_none()) throw ValueError("resize: a view cannot change its size");
  // One reference is the caller's name and one this call's. Another could be a thread's, at work.
  if (refcheck && (detail::Internals::storage(x)->handles > 1 || Py_REFCNT(self.object) > 2)) {
    throw ValueError(
        "resize: the array has views or other references; use lazyfire.resize, or refcheck=False");
  }
  Array resized = zeros(shape, x.dtype(), x.device());
  const Slice kept = slice(0, std::min(x.size(), resized.size()));
  setitem(ravel(resized), {kept}, getitem(ravel(x), {kept}));
  if (!x.is_writeable()) detail::Internals::mark_read_only(resized);
  rebind(self.object, std::move(resized));
}

Object next_number(DType dtype, const char*& next) {
  const char* const element = std::exchange(next, next + itemsize(dtype));
  if (dtype != float64) return to_number(Scalar::load(dtype, element));
  return Object::steal(PyFloat_FromDouble(*reinterpret_cast<const double*>(element)));
}

Object nested_lists(const Array& x, int axis, const char*& next) {
  Object list = Object::steal(PyList_New(x.shape()[axis]));
  for (Py_ssize_t i = 0; i < x.shape()[axis]; ++i) {
    Object item =
        axis + 1 < x.ndim() ? nested_lists(x, axis + 1, next) : next_number(x.dtype(), next);
    PyList_SET_ITEM(list.get(), i, item.release());
  }
  return list;
}

void add_shape_methods(Scope type) {
  type.def("reshape(self, *shape, order='C', copy=None)",
           "The same elements in another shape; a view if strides can express it.",
           &reshape_method);
  type.def("transpose(self, *axes)", "A view with the axes in this order, by default reversed.",
           &transpose_method);
  type.def("view(self, dtype=..., type=...)", "The same bytes as another type.", &view_method);
  type.def("compress(self, condition, axis=None, out=None)",
           "The slices along the axis for which the condition holds.",
           [](Self self, Array condition, std::optional<std::int64_t> axis, Out out) {
             return out(compress(std::move(condition), self.array, axis));
           });
}

void add_copying_methods(Scope type) {
  type.def("copy(self, order='C')", "A new array with the same values.",
           [](Self self, Handle order) { return copy_method(self, parse_order(order, Order::C)); });
  type.def("__copy__(self)", "A copy in the same memory order.",
           [](Self self) { return copy_method(self, Order::Keep); });
  type.def("__deepcopy__(self, memo, /)", "A copy in the same memory order.",
           [](Self self, Handle /*memo*/) { return copy_method(self, Order::Keep); });
  type.without_fallback().def("to_device(self, device, /, *, stream=None)",
                              "The array itself if it is on that device, else a copy there.",
                              [](Self self, Device device) -> Result {
                                if (device == self.array.device())
                                  return {Object(Handle(self.object))};
                                return {wrap(to_device(self.array, device))};
                              });
  type.def("conjugate(self)", "The complex conjugate; a real array is its own.",
           [](Self self) -> Result {
             if (!is_complex(self.array.dtype())) return {Object(Handle(self.object))};
             return {wrap(conjugate(self.array))};
           })
      .alias("conj");
}

void add_writing_methods(Scope type) {
  type.def("fill(self, value)", "Sets every element.", &fill_method);
  type.def("sort(self, axis=-1, kind=None, order=None, *, stable=None)", "Sorts in place.",
           [](Self self, int axis, Object kind, Object order, Object stable) {
             overwrite(self, call_module("sort", {Object(Handle(self.object)), to_python(axis)},
                                         dict_of({{"kind", std::move(kind)},
                                                  {"order", std::move(order)},
                                                  {"stable", std::move(stable)}})));
           });
  type.def("partition(self, kth, axis=-1, kind='introselect', order=None)", "Partitions in place.",
           [](Self self, Handle kth, int axis, Handle kind, Handle order) {
             leave_open_order_to_numpy(self.array);
             const Object partition = import_from("lazyfire._core", "partition");
             overwrite(self, call(partition, {self.object, kth, to_python(axis), kind, order}));
           });
  type.without_fallback().def("resize(self, *new_shape, refcheck=True)",
                              "Changes the shape in place; new elements are zero.", &resize_method);
  type.def("put(self, indices, values, mode='raise')", "Writes at flat positions.",
           [](Self self, Handle indices, Handle values, Handle mode) {
             call(import_from("lazyfire._core", "put"), {self.object, indices, values, mode});
           });
  type.without_fallback().def("setflags(self, write=None, align=None, uic=None)",
                              "Makes the array read-only, or undoes that.", &setflags_method);
}

void add_reading_methods(Scope type) {
  type.def("item(self, *args)", "One element as a Python number.", &item_method);
  type.def("tolist(self)", "The elements as nested lists of Python numbers.", [](Self self) {
    constexpr std::int64_t most_read = 128;
    const Array& x = self.array;
    if (x.size() > most_read) return call(to_numpy(x).attribute("tolist"), {});
    alignas(16) char elements[16 * most_read];
    x.copy_to(elements, x.dtype());
    const char* next = elements;
    return x.ndim() > 0 ? nested_lists(x, 0, next) : next_number(x.dtype(), next);
  });
  type.def("tobytes(self, order='C') -> bytes", "The elements' bytes.",
           [](Self self, Handle order) {
             return call(to_numpy(self.array).attribute("tobytes"), {order});
           });
  type.def("__complex__(self) -> complex", "A 0-d array as a Python complex.", [](Self self) {
    if (self.array.ndim() != 0) {
      fail<TypeError>("only a 0-dimensional array converts to complex, not one of shape {}",
                      self.array.shape());
    }
    return to_number(self.array.item().cast(complex128));
  });
  type.without_fallback().def(
      "__sizeof__(self)", "The bytes that the object and its elements take once computed.",
      [](Self self) {
        const bool is_view = !base_of(self.object).is_none();
        return std::int64_t{sizeof(ArrayObject)} + (is_view ? 0 : self.array.nbytes());
      });
  type.def(
      "_has_order(self, order)", "Whether the elements are dense in this order.",
      [](Self self, Handle order) { return has_order(self.array, parse_order(order, Order::C)); });
  type.def("_is_writeable(self)", "Whether assignment is allowed.",
           [](Self self) { return self.array.is_writeable(); });
}

}  // namespace

void add_methods(Scope type, Scope module) {
  for (const char* name : shared_with_module) {
    type.def_like(name, Handle(module.get()).attribute(name));
  }
  type.def_like("flatten", Handle(module.get()).attribute("_flatten"));
  type.def("astype(self, dtype, order='K', casting='unsafe', subok=True, copy=True)",
           "The values converted to another type.", &astype_method);
  const Scope plain = type.without_arithmetic();
  add_shape_methods(plain);
  add_copying_methods(plain);
  add_writing_methods(plain);
  add_reading_methods(plain);
}

}  // namespace lazyfire::python
