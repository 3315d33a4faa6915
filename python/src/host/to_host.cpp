// Our arrays as host memory: the buffer protocol and NumPy views.
#include "bind/array_object.h"

#include <memory>

#include "bind/engine.h"
#include "host/host.h"
#include "host/numpy_arrays.h"

namespace lazyfire::python {
namespace {

namespace jit = detail::jit;
using Access = jit::Export::Access;

constexpr const char* view_capsule = "lazyfire.array";

static_assert(std::is_same_v<std::int64_t, Py_ssize_t>, "Dims serve as Python's extents");

constexpr const char* buffer_formats[detail::dtype_count] = {"?", "b", "h", "i", "l", "B",  "H",
                                                             "I", "L", "e", "f", "d", "Zf", "Zd"};

/// What one consumer needs for as long as it holds the memory.
struct HostView {
  HostView(Array array, Access access)
      : memory(std::move(array), access),
        shape(memory.array().shape()),
        strides(memory.array().strides()) {
    for (std::int64_t& stride : strides) stride *= itemsize(memory.array().dtype());
  }

  jit::Export memory;
  Dims shape;
  Dims strides;
};

bool satisfies_request(const Array& x, int flags) {
  const auto wants = [&](int flag) { return (flags & flag) == flag; };
  if (wants(PyBUF_C_CONTIGUOUS) || !wants(PyBUF_STRIDES)) return has_order(x, Order::C);
  if (wants(PyBUF_F_CONTIGUOUS)) return has_order(x, Order::Fortran);
  return !wants(PyBUF_ANY_CONTIGUOUS) || has_order(x, Order::C) || has_order(x, Order::Fortran);
}

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  buffer->obj = nullptr;
  return guarded_status([&] {
    const Array& x = unwrap(self);
    if (!x.device().is_cpu()) raise(PyExc_BufferError, "the array is on " + x.device().name());
    if ((flags & PyBUF_WRITABLE) != 0 && !x.is_writeable()) {
      raise(PyExc_ValueError, "buffer source array is read-only");
    }
    if (!satisfies_request(x, flags)) raise(PyExc_ValueError, "ndarray is not contiguous");

    std::unique_ptr<HostView> view;
    try {
      view = std::make_unique<HostView>(x, Access::Write);
    } catch (const detail::Interrupted&) {
      // NumPy swallows errors here and tries `__array__` next, which must not miss the Ctrl-C.
      PyErr_SetInterrupt();
      throw;
    }
    const bool has_shape = (flags & PyBUF_ND) != 0;
    *buffer = {};
    buffer->buf = view->memory.data();
    buffer->len = x.nbytes();
    buffer->itemsize = itemsize(x.dtype());
    buffer->readonly = x.is_writeable() ? 0 : 1;
    buffer->ndim = has_shape ? view->shape.size() : 1;
    if ((flags & PyBUF_FORMAT) != 0) {
      buffer->format = const_cast<char*>(buffer_formats[static_cast<int>(x.dtype())]);
    }
    if (has_shape && !view->shape.empty()) {
      buffer->shape = view->shape.begin();
      if ((flags & PyBUF_STRIDES) == PyBUF_STRIDES) buffer->strides = view->strides.begin();
    }
    buffer->obj = Py_NewRef(self);
    buffer->internal = view.release();
    return 0;
  });
}

void release_buffer(PyObject* /*self*/, Py_buffer* buffer) {
  delete static_cast<HostView*>(buffer->internal);
}

void release_view_capsule(PyObject* capsule) {
  delete static_cast<HostView*>(PyCapsule_GetPointer(capsule, view_capsule));
}

Object numpy_view(const Array& x, Access access) {
  auto view = std::make_unique<HostView>(jit::transfer(x, cpu), access);
  Object owner = Object::steal(PyCapsule_New(view.get(), view_capsule, &release_view_capsule));
  const HostView& held = *view.release();
  auto* descriptor = reinterpret_cast<PyArray_Descr*>(Py_NewRef(numpy_dtype(x.dtype())));
  const int flags = access == Access::Write && x.is_writeable() ? NPY_ARRAY_WRITEABLE : 0;
  Object array = Object::steal(PyArray_NewFromDescr(&PyArray_Type, descriptor, held.shape.size(),
                                                    held.shape.begin(), held.strides.begin(),
                                                    held.memory.data(), flags, nullptr));
  checked(PyArray_SetBaseObject(as_numpy(array), owner.release()));
  return array;
}

/// The export on which a NumPy array rests, if it is one of ours.
const HostView* export_behind(Handle host) {
  PyObject* base = host.get();
  while (base != nullptr && PyArray_Check(base)) base = PyArray_BASE(as_numpy(base));
  if (base == nullptr) return nullptr;
  if (PyCapsule_IsValid(base, view_capsule) != 0) {
    return static_cast<HostView*>(PyCapsule_GetPointer(base, view_capsule));
  }
  if (!PyMemoryView_Check(base)) return nullptr;
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(base);
  const bool is_ours = buffer.obj != nullptr && is_array(buffer.obj);
  return is_ours ? static_cast<HostView*>(buffer.internal) : nullptr;
}

}  // namespace

Object to_numpy(const Array& x) {
  return numpy_view(x, Access::Read);
}

Object share_with_numpy(const Array& x) {
  return numpy_view(x, Access::Write);
}

std::optional<Array> as_view_of_ours(Handle host) {
  const HostView* exported = export_behind(host);
  if (exported == nullptr || PyArray_SIZE(as_numpy(host)) == 0) return std::nullopt;
  const Array& base = exported->memory.array();
  const auto dtype = host.attribute("dtype").as<DType>();
  const std::int64_t offset =
      detail::Internals::layout(base).offset * itemsize(base.dtype()) +
      (PyArray_BYTES(as_numpy(host)) - static_cast<const char*>(exported->memory.data()));
  if (offset % itemsize(dtype) != 0) return std::nullopt;
  detail::Layout layout = layout_of(host, dtype);
  layout.offset = offset / itemsize(dtype);
  Array view = jit::view(base, std::move(layout), dtype);
  if (!PyArray_ISWRITEABLE(as_numpy(host))) detail::Internals::mark_read_only(view);
  return view;
}

void add_buffer_slots(std::vector<PyType_Slot>& slots) {
  slots.push_back(slot(Py_bf_getbuffer, &get_buffer));
  slots.push_back(slot(Py_bf_releasebuffer, &release_buffer));
}

}  // namespace lazyfire::python
