// Sharing memory with other array libraries.
#include "bind/array_object.h"

#include <memory>

#include "bind/engine.h"
#include "host/dlpack_abi.h"

namespace lazyfire::python {
namespace {

namespace jit = detail::jit;
using IntegerPair = std::pair<int, int>;

template <class... Args>
[[noreturn]] void refuse_exchange(fmt::format_string<const Args&...> format, const Args&... args) {
  raise(PyExc_BufferError, fmt::vformat(format, fmt::make_format_args(args...)));
}

dlpack::ElementType element_type(DType dtype) {
  std::uint8_t code = dlpack::bool_code;
  if (is_signed_integer(dtype)) code = dlpack::signed_code;
  if (is_unsigned_integer(dtype)) code = dlpack::unsigned_code;
  if (is_real_float(dtype)) code = dlpack::float_code;
  if (is_complex(dtype)) code = dlpack::complex_code;
  return {code, static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

DType dtype_from(dlpack::ElementType type) {
  for (int i = 0; i < detail::dtype_count; ++i) {
    if (element_type(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  refuse_exchange("DLPack type code {} with {} bits and {} lanes is not supported", type.code,
                  type.bits, type.lanes);
}

IntegerPair place_of(Device device) {
  return {device.is_cpu() ? dlpack::cpu_memory : dlpack::cuda_memory, device.index};
}

Device device_from(IntegerPair place) {
  const auto [kind, index] = place;
  if (kind == dlpack::cpu_memory || kind == dlpack::pinned_host_memory) return cpu;
  const bool is_cuda = kind == dlpack::cuda_memory || kind == dlpack::cuda_managed_memory;
  if (is_cuda && index >= 0 && index <= UINT8_MAX) return cuda(static_cast<std::uint8_t>(index));
  refuse_exchange("DLPack device ({}, {}) is not supported", kind, index);
}

/// Owns what a consumer is given. Deleting it needs no GIL.
template <class Managed>
struct Offer {
  explicit Offer(Array array)
      : memory(std::move(array), jit::Export::Access::Write),
        shape(memory.array().shape()),
        strides(memory.array().strides()) {
    const auto [kind, index] = place_of(memory.array().device());
    const bool is_nowhere = memory.array().size() == 0 && !memory.array().device().is_cpu();
    managed.tensor = {is_nowhere ? nullptr : memory.data(),
                      {kind, index},
                      shape.size(),
                      element_type(memory.array().dtype()),
                      shape.begin(),
                      strides.begin(),
                      0};
    managed.context = this;
    managed.deleter = [](Managed* self) { delete static_cast<Offer*>(self->context); };
  }

  jit::Export memory;
  Dims shape;
  Dims strides;
  Managed managed{};
};

template <class Managed>
void release_unused_capsule(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::capsule_name) == 0) return;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule_name));
  managed->deleter(managed);
}

template <class Managed>
Object make_capsule(Array x, [[maybe_unused]] std::uint64_t flags) {
  auto offer = std::make_unique<Offer<Managed>>(std::move(x));
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    offer->managed.major = dlpack::major_version;
    offer->managed.flags = flags;
  }
  Object capsule = Object::steal(
      PyCapsule_New(&offer->managed, Managed::capsule_name, &release_unused_capsule<Managed>));
  static_cast<void>(offer.release());  // NOLINT(bugprone-unused-return-value): the capsule has it
  return capsule;
}

Object export_capsule(Self self, std::optional<std::int64_t> stream,
                      std::optional<IntegerPair> max_version, std::optional<IntegerPair> place,
                      std::optional<bool> copy) {
  constexpr std::int64_t unsynchronized = -1;
  Array x = self.array;
  const Device device = place ? device_from(*place) : x.device();
  if (stream && (device.is_cpu() || *stream == 0 || *stream < unsynchronized)) {
    detail::fail<ValueError>("__dlpack__: stream={} means nothing on {}", *stream, device);
  }
  const bool moves = device != x.device();
  if (moves && copy == false) refuse_exchange("copy=False, but the array is on {}", x.device());

  const bool copies = moves || copy == true;
  if (copies) x = jit::copy(jit::transfer(std::move(x), device));
  const bool is_versioned = max_version && max_version->first >= 1;
  if (!is_versioned && !x.is_writeable()) {
    refuse_exchange("a read-only array needs a consumer of DLPack 1.0 or later");
  }
  const std::uint64_t flags =
      (copies ? dlpack::copied_flag : 0) | (x.is_writeable() ? 0 : dlpack::read_only_flag);
  Object capsule = is_versioned ? make_capsule<dlpack::Versioned>(std::move(x), flags)
                                : make_capsule<dlpack::Legacy>(std::move(x), flags);
  if (!device.is_cpu() && stream != unsynchronized) detail::backend(device).synchronize();
  return capsule;
}

template <class Managed>
void delete_managed(void* pointer) {
  auto* managed = static_cast<Managed*>(pointer);
  if (managed->deleter != nullptr) managed->deleter(managed);
}

/// Gives nothing, and leaves the capsule unused, if the memory is misaligned.
template <class Managed>
std::optional<Array> consume_capsule(PyObject* capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule_name));
  if (managed == nullptr) throw PythonError();
  bool read_only = true;  // an old capsule cannot say, and JAX shares immutable arrays in one
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    if (managed->major != dlpack::major_version) {
      refuse_exchange("DLPack version {} is not supported", managed->major);
    }
    read_only = (managed->flags & dlpack::read_only_flag) != 0;
  }
  const dlpack::Tensor& tensor = managed->tensor;
  if (tensor.rank < 0 || tensor.rank > max_rank) {
    refuse_exchange("an array has at most {} axes, not {}", max_rank, tensor.rank);
  }
  const DType dtype = dtype_from(tensor.dtype);
  const Device device = device_from({tensor.device.kind, tensor.device.index});
  const Dims shape(tensor.shape, tensor.shape + tensor.rank);
  if (shape.product() == 0) return jit::uninitialized(shape, dtype, device);
  char* first = static_cast<char*>(tensor.data) + tensor.byte_offset;
  if (reinterpret_cast<std::uintptr_t>(first) % itemsize(real_type(dtype)) != 0)
    return std::nullopt;

  const Dims strides = tensor.strides != nullptr
                           ? Dims(tensor.strides, tensor.strides + tensor.rank)
                           : detail::dense_layout(shape).strides;
  Array x = jit::borrow(first, shape, strides, dtype, device,
                        {[managed] { with_gil(&delete_managed<Managed>, managed); }});
  PyCapsule_SetName(capsule, Managed::used_name);
  if (read_only) detail::Internals::mark_read_only(x);
  return x;
}

std::optional<Array> import_tensor(Handle producer, Device source, Device target, Handle copy) {
  // The legacy default stream orders itself against all of ours.
  const Object stream = target.is_cpu() || source.is_cpu() ? none() : to_python(1);
  const bool leaves_gpu = target.is_cpu() && !source.is_cpu();
  const Object keywords = dict_of({{"stream", stream},
                                   {"max_version", to_python(IntegerPair(1, 0))},
                                   {"dl_device", leaves_gpu ? to_python(place_of(cpu)) : none()},
                                   {"copy", Object(copy)}});
  const Object method = producer.attribute("__dlpack__");
  PyObject* answer = PyObject_VectorcallDict(method.get(), nullptr, 0, keywords.get());
  if (answer == nullptr && PyErr_ExceptionMatches(PyExc_TypeError) != 0) {
    PyErr_Clear();  // a producer from before 1.0 knows none of these keywords
    answer = PyObject_CallNoArgs(method.get());
  }
  const Object capsule = Object::steal(answer);
  if (PyCapsule_IsValid(answer, dlpack::Versioned::capsule_name) != 0) {
    return consume_capsule<dlpack::Versioned>(answer);
  }
  return consume_capsule<dlpack::Legacy>(answer);
}

Array from_dlpack(Handle producer, std::optional<Device> device, std::optional<bool> copy) {
  const Device source =
      device_from(call(producer.attribute("__dlpack_device__"), {}).as<IntegerPair>());
  const Device target = device.value_or(source);
  if (target != source && copy == false) {
    refuse_exchange("copy=False, but the array is on {}, not {}", source, target);
  }
  if (producer.is_array()) {
    const Array& x = unwrap(producer.get());
    return copy == true ? jit::copy(jit::transfer(x, target)) : jit::transfer(x, target);
  }
  std::optional<Array> x =
      import_tensor(producer, source, target, copy == false ? Py_False : Py_None);
  if (!x && copy != false) x = import_tensor(producer, source, target, Py_True);
  if (!x) refuse_exchange("the memory is not aligned for its type");
  if (x->device() == target && copy != true) return *std::move(x);
  return x->device() == target ? jit::copy(*std::move(x)) : jit::transfer(*std::move(x), target);
}

}  // namespace

void add_dlpack_methods(Scope type) {
  type.def("__dlpack__(self, /, *, stream=None, max_version=None, dl_device=None, copy=None)",
           "A capsule that shares the array's memory.", &export_capsule);
  type.def("__dlpack_device__(self)", "DLPack's numbers for the array's device.",
           [](Self self) { return place_of(self.array.device()); });
}

LAZYFIRE_BINDINGS(dlpack, m) {
  m.without_fallback().def("from_dlpack(x, /, *, device=None, copy=None)",
                           "An array over another library's memory.", &from_dlpack);
}

}  // namespace lazyfire::python
