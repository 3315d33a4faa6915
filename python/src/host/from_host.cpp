// Arrays from Python's numbers and sequences, and the functions that convert anything.
#include "bind/array_object.h"

#include "bind/engine.h"
#include "bind/function.h"
#include "host/cuda_interface.h"
#include "host/host.h"
#include "host/numpy_arrays.h"
#include "host/plain_numbers.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using detail::fail;
using detail::Internals;
namespace jit = detail::jit;

Object numpy_from_any(Handle object, std::optional<DType> dtype, int flags) {
  auto* descriptor =
      reinterpret_cast<PyArray_Descr*>(dtype ? Py_NewRef(numpy_dtype(*dtype)) : nullptr);
  return Object::steal(PyArray_FromAny(object.get(), descriptor, 0, 0, flags, nullptr));
}

/// What NumPy has made of some object, if we can hold that.
Object readable(Object host) {
  if (!can_read(host)) refuse("an array of " + host.attribute("dtype").repr() + " in this layout");
  return host;
}

bool is_python_number(PyObject* object) {
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
         PyComplex_CheckExact(object);
}

/// What nested lists and tuples hold.
struct Survey {
  std::optional<Device> device;  ///< of the first of our arrays
  bool has_our_arrays = false;   ///< with at least one axis
  bool only_python = true;
  bool only_plain = true;

  void visit(PyObject* object, int depth) {
    if (is_python_number(object) || PyRange_Check(object)) return;
    if (Handle(object).is_sequence()) {
      if (depth == max_rank) fail<ValueError>("an array has at most {} axes", max_rank);
      for (Py_ssize_t i = 0; only_plain && i < PySequence_Fast_GET_SIZE(object); ++i) {
        visit(PySequence_Fast_GET_ITEM(object, i), depth + 1);
      }
      return;
    }
    only_python = false;
    only_plain = only_plain && is_plain(object);
    if (!is_array(object)) return;
    if (!device) device = unwrap(object).device();
    has_our_arrays = has_our_arrays || unwrap(object).ndim() > 0;
  }
};

Object with_numpy_scalars(Handle object) {
  if (object.is_array()) return to_numpy_scalar(unwrap(object.get()).item());
  if (!object.is_sequence()) return Object(object);
  std::vector<Object> items = object.items();
  for (Object& item : items) item = with_numpy_scalars(item);
  return tuple_of(items);
}

/// The type that the settings give to Python numbers for which NumPy has chosen `dtype`.
DType default_type(DType dtype) {
  const detail::Settings& settings = detail::settings();
  if (dtype == float64) return settings.default_fp;
  if (dtype == complex128) return promote_types(settings.default_fp, complex64);
  return dtype == int64 ? settings.default_ip : dtype;
}

/// A history of points is copied row by row, which takes less time than recording each write would.
std::optional<Array> stack_short_rows(std::span<const Object> items, std::optional<DType> dtype,
                                      Device device) {
  if (!items[0].is_array()) return std::nullopt;
  const Array first = unwrap(items[0].get());
  const auto is_alike = [&](const Object& item) {
    if (!item.is_array()) return false;
    const Array& row = unwrap(item.get());
    return row.shape() == first.shape() && row.dtype() == first.dtype() && row.device() == device;
  };
  if (!jit::are_few(first.size(), device) || first.ndim() == max_rank ||
      dtype.value_or(first.dtype()) != first.dtype() || !std::ranges::all_of(items, is_alike)) {
    return std::nullopt;
  }
  Dims shape = first.shape();
  shape.insert(0, std::ssize(items));
  const jit::Export result(jit::uninitialized(shape, first.dtype(), device),
                           jit::Export::Access::Write);
  char* next = static_cast<char*>(result.data());
  for (const Object& item : items) {
    if (!is_alike(item)) throw ValueError("an array changed its shape while it was being read");
    Array(unwrap(item.get())).copy_to(std::exchange(next, next + first.nbytes()), first.dtype());
  }
  return result.array();
}

Array stack_items(Handle sequence, std::optional<DType> dtype, Device device) {
  const std::vector<Object> items = sequence.items();
  if (std::optional<Array> joined = stack_short_rows(items, dtype, device))
    return *std::move(joined);
  std::vector<Array> rows;
  for (const Object& item : items) {
    rows.push_back(to_array(item, dtype, device));
    if (rows.back().shape() != rows.front().shape()) {
      fail<ValueError>("the sequence has an inhomogeneous shape: its items have shapes {} and {}",
                       rows.front().shape(), rows.back().shape());
    }
  }
  return ascontiguousarray(stack(std::move(rows)));
}

/// Short nested lists of floats and integers, such as the right side of an ODE gives, need no help
/// from NumPy.
class ShortList {
 public:
  std::optional<Array> read(PyObject* list, std::optional<DType> dtype) {
    for (PyObject* level = list; is_list(level) && shape_.size() < 3;
         level = PySequence_Fast_GET_ITEM(level, 0)) {
      const Py_ssize_t length = PySequence_Fast_GET_SIZE(level);
      if (length == 0 || length > longest) return std::nullopt;
      shape_.push_back(length);
    }
    if (shape_.empty() || shape_.product() > longest || !add(list, 0)) return std::nullopt;
    const detail::Settings& settings = detail::settings();
    const DType type = dtype.value_or(has_float_ ? settings.default_fp : settings.default_ip);
    if (type == float64) return jit::upload(reals_.data(), shape_, float64, cpu);
    if (type == int64 && !has_float_) return jit::upload(integers_.data(), shape_, int64, cpu);
    return std::nullopt;
  }

 private:
  static constexpr Py_ssize_t longest = 64;

  static bool is_list(PyObject* object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
  }

  bool add(PyObject* item, int depth) {
    if (depth < shape_.size()) {
      if (!is_list(item) || PySequence_Fast_GET_SIZE(item) != shape_[depth]) return false;
      return std::all_of(PySequence_Fast_ITEMS(item), PySequence_Fast_ITEMS(item) + shape_[depth],
                         [&](PyObject* inner) { return add(inner, depth + 1); });
    }
    if (PyFloat_CheckExact(item) || is_numpy_scalar(item, float64)) {
      reals_[count_++] = PyFloat_AS_DOUBLE(item);
      return has_float_ = true;
    }
    const std::optional<std::int64_t> integer = plain_integer(item);
    if (!integer) return false;
    integers_[count_] = *integer;
    reals_[count_++] = static_cast<double>(*integer);
    return true;
  }

  Dims shape_;
  std::size_t count_ = 0;
  bool has_float_ = false;
  std::array<double, longest> reals_;
  std::array<std::int64_t, longest> integers_;
};

Array convert_foreign(Handle object, std::optional<DType> dtype, std::optional<Device> device) {
  if (object.is_sequence() && device.value_or(default_device()).is_cpu()) {
    ShortList list;  // NOLINT(*-member-init): it reads only what it has written
    if (std::optional<Array> values = list.read(object.get(), dtype)) return *std::move(values);
  }
  if (PyArray_Check(object.get()) && can_read(object)) {
    Array x = share_from_numpy(object, device.value_or(default_device()));
    return !dtype || *dtype == x.dtype() ? x : copy_in_order(std::move(x), Order::Keep, dtype);
  }
  Survey survey;
  survey.visit(object.get(), 0);
  const Device place = device.value_or(survey.device.value_or(default_device()));
  if (survey.has_our_arrays && survey.only_plain) return stack_items(object, dtype, place);

  const Object plain =
      survey.device && survey.only_plain ? with_numpy_scalars(object) : Object(object);
  Object host = readable(numpy_from_any(plain, dtype, NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSUREARRAY));
  if (survey.only_python && !dtype) {
    const auto found = host.attribute("dtype").as<DType>();
    if (const DType wanted = default_type(found); wanted != found) {
      host = numpy_from_any(plain, wanted, NPY_ARRAY_FORCECAST);
    }
  }
  return take_over(std::move(host), place);
}

Array weak_integer(PyObject* object, const Array* peer) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return value;
  if (peer != nullptr && is_inexact(peer->dtype())) return Handle(object).as<double>();
  const std::uint64_t magnitude = PyLong_AsUnsignedLongLong(object);
  if (PyErr_Occurred() == nullptr) return magnitude;
  PyErr_Clear();
  throw OverflowError("a Python integer does not fit in 64 bits");
}

std::optional<Device> device_beside(const Array* peer) {
  const bool follows_peer = peer != nullptr && Internals::is_placed(*peer) && !peer->is_scalar();
  return follows_peer ? std::optional(peer->device()) : std::nullopt;
}

[[noreturn]] void refuse_container(PyObject* object) {
  refuse(fmt::format("a {}", Py_TYPE(object)->tp_name));
}

/// Whether converting it means reading Python objects, one by one.
bool is_literal(Handle object) {
  return object.is_sequence() || PyRange_Check(object.get()) || PyArray_IsAnyScalar(object.get());
}

struct Request {
  std::optional<DType> dtype;
  std::optional<Device> device;
  std::optional<bool> copy;
  Order order = Order::Keep;
  int least_rank = 0;
  bool keeps_subclass = false;

  bool is_met_by(const Array& x) const {
    return dtype.value_or(x.dtype()) == x.dtype() && device.value_or(x.device()) == x.device() &&
           has_order(x, order);
  }
};

Array meet(Array x, const Request& request) {
  if (request.copy != true && request.is_met_by(x)) return x;
  if (request.copy == false)
    throw ValueError("copy=False, but this dtype, device or order needs a copy");
  // As in NumPy, a conversion takes 'A' to mean 'K'.
  const bool keeps = request.order == Order::Any && request.dtype.value_or(x.dtype()) != x.dtype();
  if (request.device) x = to_device(std::move(x), *request.device);
  return copy_in_order(std::move(x), keeps ? Order::Keep : request.order, request.dtype);
}

Array convert_as_requested(Handle object, Request request) {
  if (object.is_array()) return meet(unwrap(object.get()), request);
  if (std::optional<Array> x = borrow_cuda_array(object)) return meet(*std::move(x), request);
  if (request.copy == false) {
    const Object host =
        numpy_from_any(object, std::nullopt, NPY_ARRAY_ENSURENOCOPY | NPY_ARRAY_ENSUREARRAY);
    if (!can_adopt(host)) refuse_container(object.get());
    return meet(share_from_numpy(host, cpu), request);
  }
  const bool copies = std::exchange(request.copy, std::nullopt) == true;
  if (is_literal(object)) return meet(to_array(object, request.dtype, request.device), request);
  const Object host = readable(numpy_from_any(
      object, PyArray_Check(object.get()) ? std::nullopt : request.dtype, NPY_ARRAY_FORCECAST));
  if (!copies && !can_adopt(host)) refuse("a writeable array whose elements overlap");
  const Device device = request.device.value_or(default_device());
  return meet(copies ? copy_from_numpy(host, device) : share_from_numpy(host, device), request);
}

Result make_array(Handle object, const Request& request) {
  if (object.is_array() && request.copy != true && request.is_met_by(unwrap(object.get())) &&
      unwrap(object.get()).ndim() >= request.least_rank) {
    return {Object(object)};
  }
  if (request.keeps_subclass && !is_plain(object.get())) refuse_container(object.get());
  Array x = convert_as_requested(object, request);
  while (x.ndim() < request.least_rank) x = expand_dims(std::move(x), 0);
  return {wrap(std::move(x))};
}

template <bool keeps_subclass>
Result bound_asarray(Handle a, std::optional<DType> dtype, Handle order,
                     std::optional<Device> device, std::optional<bool> copy) {
  return make_array(a, {dtype, device, copy, parse_order(order, Order::Keep), 0, keeps_subclass});
}

}  // namespace

Array to_array(Handle object, std::optional<DType> dtype, std::optional<Device> device) {
  if (object.is_array()) return asarray(unwrap(object.get()), dtype, device);
  return convert_foreign(object, dtype, device);
}

bool is_plain(PyObject* object) {
  if (is_array(object) || is_python_number(object)) return true;
  if (PyArray_CheckExact(object)) return can_read(object);
  return PyList_CheckExact(object) || PyTuple_CheckExact(object) || PyRange_Check(object) ||
         numpy_scalar_value(object).has_value();
}

Array to_operand(PyObject* object, const Array* peer) {
  if (is_array(object)) return unwrap(object);
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (PyLong_CheckExact(object)) return weak_integer(object, peer);
  if (PyBool_Check(object)) return object == Py_True;
  if (PyComplex_CheckExact(object)) {
    return std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  }
  if (const std::optional<Scalar> value = numpy_scalar_value(object)) return *value;
  if (!is_plain(object)) refuse_container(object);
  if (PyArray_CheckExact(object) && PyArray_NBYTES(as_numpy(object)) <= cheap_copy) {
    if (PyArray_NDIM(as_numpy(object)) == 0) {
      return Scalar::load(Handle(object).attribute("dtype").as<DType>(),
                          PyArray_DATA(as_numpy(object)));
    }
    if (PyArray_ISONESEGMENT(as_numpy(object))) {
      return copy_from_numpy(object, device_beside(peer).value_or(default_device()));
    }
  }
  return convert_foreign(object, std::nullopt, device_beside(peer));
}

void require_plain_container(Handle object) {
  if (!is_plain(object.get())) refuse_container(object.get());
}

Array Converter<Array>::from(Handle object) {
  PyObject* pointer = object.get();
  if (is_array(pointer)) return unwrap(pointer);
  if (object.is_none() || object.is_string()) object.reject("an array or a number");
  const bool needs_peer = object.call() != nullptr && !PyFloat_CheckExact(pointer);
  const Array* peer = needs_peer ? object.call()->find_array() : nullptr;
  // The function may return a view of a NumPy array, which therefore cannot be a copy.
  const bool cannot_refuse = object.call() != nullptr && object.call()->signature->is_private;
  if (PyArray_CheckExact(pointer) ? can_read(object) : cannot_refuse && !is_plain(pointer)) {
    return convert_foreign(object, std::nullopt, device_beside(peer));
  }
  return to_operand(pointer, peer);
}

Object Converter<Array>::to(Array value) {
  return wrap(std::move(value));
}

LAZYFIRE_PLAIN_BINDINGS(from_host, m) {
  m.def("asarray(a, dtype=None, order=None, *, device=None, copy=None, like=None)",
        "`a` as an array. On the CPU it shares the memory of a NumPy array or a buffer.",
        &bound_asarray<false>);
  m.def("asanyarray(a, dtype=None, order=None, *, device=None, copy=None, like=None)",
        "As `asarray`, but a subclass of NumPy's array stays one.", &bound_asarray<true>);
  m.def(
      "array(object, dtype=None, *, copy=True, order='K', subok=False, ndmin=0, device=None, "
      "like=None)",
      "A new array with the values of `object`.",
      [](Handle object, std::optional<DType> dtype, std::optional<bool> copy, Handle order,
         bool subok, int ndmin, std::optional<Device> device) {
        if (ndmin > max_rank) refuse("so many axes");
        return make_array(object,
                          {dtype, device, copy, parse_order(order, Order::Keep), ndmin, subok});
      });
  m.def("ascontiguousarray(a, dtype=None, *, like=None)", "`a` in C order, with at least one axis.",
        [](Handle a, std::optional<DType> dtype) {
          return make_array(a, {dtype, std::nullopt, std::nullopt, Order::C, 1});
        });
  m.def("asfortranarray(a, dtype=None, *, like=None)",
        "`a` in Fortran order, with at least one axis.", [](Handle a, std::optional<DType> dtype) {
          return make_array(a, {dtype, std::nullopt, std::nullopt, Order::Fortran, 1});
        });
  m.def("copy(a, order='K', subok=False)", "A new array with the same values.",
        [](Handle a, Handle order, bool subok) {
          require_plain_container(a);
          return make_array(
              a, {std::nullopt, std::nullopt, true, parse_order(order, Order::Keep), 0, subok});
        });
}

}  // namespace lazyfire::python
