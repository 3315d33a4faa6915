// The array's properties.
#include "bind/array_object.h"

#include "bind/callers.h"
#include "bind/engine.h"
#include "host/cuda_interface.h"
#include "host/host.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using Getter = Object (*)(Self);
using Setter = void (*)(Self, Handle);

struct Property {
  const char* name;
  const char* doc;
  Getter get;
  Setter set = nullptr;
};

PyObject* get_property(PyObject* self, void* property) {
  return guarded([&] { return static_cast<Property*>(property)->get({self, unwrap(self)}); });
}

int set_property(PyObject* self, PyObject* value, void* closure) {
  return guarded_status([&] {
    const Property& property = *static_cast<Property*>(closure);
    if (value == nullptr) {
      raise(PyExc_AttributeError, std::string("cannot delete attribute ") + property.name);
    }
    property.set({self, unwrap(self)}, value);
    return 0;
  });
}

void assign_all(Array target, Handle value) {
  checked(PyObject_SetItem(wrap(std::move(target)).get(), Py_Ellipsis, value.get()));
}

void set_shape(Self self, Handle shape) {
  Array reshaped = reshape(self.array, shape.as<Dims>());
  if (detail::Internals::storage(reshaped) != detail::Internals::storage(self.array)) {
    raise(PyExc_AttributeError, "this shape needs a copy; use reshape()");
  }
  self.array = std::move(reshaped);
}

Object get_strides(Self self) {
  Dims strides = self.array.strides();
  for (std::int64_t& stride : strides) stride *= itemsize(self.array.dtype());
  return to_python(std::move(strides));
}

void set_imaginary_part(Self self, Handle value) {
  if (!is_complex(self.array.dtype())) throw TypeError("a real array has no imaginary part to set");
  assign_all(imag(self.array), value);
}

void set_dtype(Self self, Handle dtype) {
  self.array = view(self.array, dtype.as<DType>());
}

Object get_flat(Self self) {
  if (current_caller() == Caller::Library && self.array.device().is_cpu()) {
    return share_with_numpy(self.array).attribute("flat");
  }
  return call(import_from("lazyfire._attributes", "FlatIterator"), {self.object});
}

/// A view, in the form that the caller can use.
template <Array (*make)(Array)>
Object get_view(Self self) {
  Array part = make(self.array);
  const bool is_for_library = current_caller() == Caller::Library && part.device().is_cpu();
  return is_for_library ? share_with_numpy(part) : wrap(std::move(part));
}

/// One of NumPy's attributes that give out the address of the elements.
Object with_address(Self self, const char* name) {
  if (!self.array.device().is_cpu()) {
    raise(PyExc_AttributeError, "an array on " + self.array.device().name() + " has no " + name);
  }
  detail::jit::export_for_good(self.array);
  return share_with_numpy(self.array).attribute(name);
}

// `isinstance` asks this when the type itself does not match, and libraries that have never heard
// of us then take the paths that they take for NumPy's arrays. A function that can convert us
// is told the truth, so that what it stores, as in a pandas index, is NumPy's.
Object get_class(Self self) {
  const Caller caller = current_caller();
  const bool poses =
      caller == Caller::Library ? !caller_converts_arrays() : caller != Caller::Wrapper;
  return Object(Handle(as_object(poses ? &PyArray_Type : Py_TYPE(self.object))));
}

Property array_properties[] = {
    {"shape", "The extent of each axis.", [](Self self) { return to_python(self.array.shape()); },
     &set_shape},
    {"dtype", "The type of the elements, a `numpy.dtype`.",
     [](Self self) { return to_python(self.array.dtype()); }, &set_dtype},
    {"ndim", "The number of axes.", [](Self self) { return to_python(self.array.ndim()); }},
    {"size", "The number of elements.", [](Self self) { return to_python(self.array.size()); }},
    {"itemsize", "The bytes in one element.",
     [](Self self) { return to_python(itemsize(self.array.dtype())); }},
    {"nbytes", "The bytes in all elements.",
     [](Self self) { return to_python(self.array.nbytes()); }},
    {"strides", "The step along each axis, in bytes.", &get_strides},
    {"device", "Where the array lives: 'cpu', 'cuda' or 'cuda:1'.",
     [](Self self) { return to_python(self.array.device()); }},
    {"base", "The array that this one is a view of, or None.",
     [](Self self) { return base_of(self.object); }},
    {"T", "A view with the axes reversed.", &get_view<transpose>},
    {"mT", "A view with the last two axes swapped.", &get_view<matrix_transpose>},
    {"real", "A view of the real parts.", &get_view<real>,
     [](Self self, Handle value) { assign_all(real(self.array), value); }},
    {"imag", "A view of the imaginary parts.", &get_view<imag>, &set_imaginary_part},
    {"flat", "The elements in C order, to iterate over, index or assign to.", &get_flat,
     [](Self self, Handle value) {
       call(import_from("lazyfire._attributes", "fill_flat"), {self.object, value});
     }},
    {"flags", "Whether the array is contiguous and writeable.",
     [](Self self) { return call(import_from("lazyfire._attributes", "Flags"), {self.object}); }},
    {"data", "A `memoryview` of the elements.",
     [](Self self) { return Object::steal(PyMemoryView_FromObject(self.object)); }},
    {"ctypes", "The array as `ctypes` needs it.",
     [](Self self) { return with_address(self, "ctypes"); }},
    {"__array_interface__", "The address and the layout of the elements.",
     [](Self self) { return with_address(self, "__array_interface__"); }},
    {"__cuda_array_interface__",
     "The same for an array on a GPU, with the stream that orders its work.",
     [](Self self) { return describe_cuda_array(self.array); }},
    {"__class__", "NumPy's array type, for `isinstance`.", &get_class},
};

}  // namespace

void add_attribute_slots(std::vector<PyType_Slot>& slots) {
  static PyGetSetDef definitions[std::size(array_properties) + 1] = {};
  PyGetSetDef* next = definitions;
  for (Property& property : array_properties) {
    *next++ = {property.name, &get_property, property.set != nullptr ? &set_property : nullptr,
               property.doc, &property};
  }
  slots.push_back(slot(Py_tp_getset, definitions));
}

}  // namespace lazyfire::python
