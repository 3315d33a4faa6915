#include "bind/array_object.h"

#include "bind/engine.h"
#include "host/cuda_interface.h"
#include "host/host.h"

namespace lazyfire::python {
namespace {

constexpr const char* interface_name = "__cuda_array_interface__";

/// None if it is absent.
Object field_of(Handle description, const char* key) {
  return call(description.attribute("get"), {to_python(std::string_view(key))});
}

void* address_from(Handle number) {
  return reinterpret_cast<void*>(number.as<std::uint64_t>());
}

Object address_to_python(const void* address) {
  return to_python(std::uint64_t{reinterpret_cast<std::uintptr_t>(address)});
}

Array borrow_described(Handle object, Handle description) {
  if (!field_of(description, "mask").is_none()) throw ValueError("a masked array is not supported");
  const Object type = call(import_from("numpy", "dtype"), {field_of(description, "typestr")});
  const std::optional<DType> known = match_dtype(type);
  if (!known) detail::fail<ValueError>("{} is not supported", type.repr());
  const DType dtype = *known;
  const auto shape = field_of(description, "shape").as<Dims>();
  detail::check_shape(shape, dtype);
  if (shape.product() == 0) {
    return detail::jit::uninitialized(shape, dtype,
                                      default_device().is_cpu() ? cuda() : default_device());
  }
  const auto [address, is_read_only] =
      field_of(description, "data").as<std::pair<std::uint64_t, bool>>();
  Dims strides = detail::dense_layout(shape).strides;
  if (const Object steps = field_of(description, "strides"); !steps.is_none()) {
    strides = steps.as<Dims>();
    if (strides.size() != shape.size() || std::ranges::any_of(strides, [&](std::int64_t step) {
          return step % itemsize(dtype) != 0;
        })) {
      detail::fail<ValueError>("the strides {} do not suit a GPU array of {} with shape {}",
                               strides, dtype, shape);
    }
    for (std::int64_t& stride : strides) stride /= itemsize(dtype);
  }
  void* const first = address_from(to_python(address));
  if (address % itemsize(real_type(dtype)) != 0) {
    detail::fail<ValueError>("the address {} is not aligned for {}", first, dtype);
  }
  const Device device = detail::device_holding(first);
  if (const Object stream = field_of(description, "stream"); !stream.is_none()) {
    if (address_from(stream) == nullptr) throw ValueError("stream 0 is ambiguous");
    detail::backend(device).follow(address_from(stream));
  }
  PyObject* const owner = object.get();
  Array x = detail::jit::borrow(
      first, shape, strides, dtype, device,
      {[owner] { with_gil([](void* held) { Py_DECREF(static_cast<PyObject*>(held)); }, owner); }});
  Py_INCREF(owner);
  if (is_read_only) detail::Internals::mark_read_only(x);
  return x;
}

}  // namespace

Object describe_cuda_array(const Array& x) {
  if (x.device().is_cpu()) {
    raise(PyExc_AttributeError, fmt::format("an array on the CPU has no {}", interface_name));
  }
  detail::jit::export_for_good(x);
  const detail::jit::Export memory(x, detail::jit::Export::Access::Read);
  const Array& shared = memory.array();
  Dims strides = shared.strides();
  for (std::int64_t& stride : strides) stride *= itemsize(x.dtype());
  const Object type = to_python(x.dtype());
  const std::array data{address_to_python(x.size() == 0 ? nullptr : memory.data()),
                        to_python(!x.is_writeable())};
  return dict_of(
      {{"version", to_python(3)},
       {"shape", to_python(x.shape())},
       {"typestr", type.attribute("str")},
       {"descr", type.attribute("descr")},
       {"data", tuple_of(data)},
       {"strides",
        detail::is_dense(detail::Internals::layout(shared)) ? none() : to_python(strides)},
       {"stream", address_to_python(detail::backend(x.device()).stream())}});
}

std::optional<Array> borrow_cuda_array(Handle object) {
  if (PyArray_Check(object.get()) || object.is_sequence() || PyArray_IsAnyScalar(object.get()))
    return std::nullopt;
  PyObject* const found = PyObject_GetAttrString(object.get(), interface_name);
  if (found == nullptr && PyErr_ExceptionMatches(PyExc_AttributeError) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const Object description = Object::steal(found);
  try {
    return borrow_described(object, description);
  } catch (const ValueError& error) {
    // After any other error NumPy would be asked, and would wrap the array as an object.
    raise(PyExc_BufferError, fmt::format("{}: {}", interface_name, error.what()));
  }
}

}  // namespace lazyfire::python
