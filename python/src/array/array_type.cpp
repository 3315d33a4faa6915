// The array type: its objects' lifetime, and how its parts are put together.
#include "bind/array_object.h"

#include <structmember.h>

#include "bind/callers.h"
#include "bind/engine.h"
#include "bind/fallback.h"
#include "host/host.h"
#include "lazyfire/elementwise.h"

namespace lazyfire::python {
namespace {

// Every object's type is `ndarray`. Its base, `Array`, has all that it does, and unlike it admits
// only our own arrays as instances.
PyTypeObject* base_type = nullptr;
PyTypeObject* array_type = nullptr;

// An expression makes and drops an object per operation. The GIL guards this list.
constexpr int spare_capacity = 64;
void* spare_objects[spare_capacity];
int spare_count = 0;

// A storage knows its owner without keeping it alive, so that a view costs no reference. This
// marks one whose owner has gone.
char departed_owner;

void claim_storage(ArrayObject* object) {
  detail::Storage* storage = detail::Internals::storage(object->array);
  if (storage != nullptr && storage->owner == nullptr) storage->owner = object;
}

void give_up_storage(ArrayObject* object) {
  detail::Storage* storage = detail::Internals::storage(object->array);
  if (storage != nullptr && storage->owner == object) storage->owner = &departed_owner;
}

PyObject* array_repr(PyObject* self) {
  return guarded([&] { return Object::steal(PyObject_Repr(to_numpy(unwrap(self)).get())); });
}

PyObject* array_str(PyObject* self) {
  return guarded([&] { return Object::steal(PyObject_Str(to_numpy(unwrap(self)).get())); });
}

PyObject* new_array(PyTypeObject* /*type*/, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    const Object construct = import_from("lazyfire._ndarray", "construct");
    return Object::steal(PyObject_Call(construct.get(), arguments, keywords));
  });
}

PyObject* make_object(ArrayObject* object) noexcept {
  object->weak_references = nullptr;
  object->is_protected = false;
  claim_storage(object);
  return PyObject_Init(&object->header, array_type);
}

[[gnu::noinline]] PyObject* complete_scalar(ArrayObject* object) noexcept {
  Array& scalar = object->array;
  PyObject* result = guarded([&] {
    if (current_caller() == Caller::Standard) {
      scalar = copy(std::move(scalar));
      return Object::steal(make_object(object));
    }
    if (!detail::Internals::is_constant(scalar)) RunningCall::mark_temporaries();
    return to_numpy_scalar(scalar.item());
  });
  if (result != &object->header) {
    scalar.~Array();
    recycle_array(object);
  }
  return result;
}

constexpr const char* array_doc =
    "An n-dimensional array that behaves like NumPy's, and is computed when it is read.";

}  // namespace

ArrayObject* allocate_array() noexcept {
  return static_cast<ArrayObject*>(spare_count > 0 ? spare_objects[--spare_count]
                                                   : PyObject_Malloc(sizeof(ArrayObject)));
}

void recycle_array(ArrayObject* object) noexcept {
  if (spare_count < spare_capacity) {
    spare_objects[spare_count++] = object;
  } else {
    PyObject_Free(object);
  }
}

PyObject* complete_array(ArrayObject* object) noexcept {
  return object->array.is_scalar() ? complete_scalar(object) : make_object(object);
}

bool is_array_type(PyObject* object) {
  return object == as_object(array_type) || object == as_object(base_type);
}

void mark_if_temporary(PyObject* object) {
  if (Py_REFCNT(object) == 1 && is_array(object)) detail::jit::mark_temporary(unwrap(object));
}

void mark_if_written_at_once(PyObject* target, PyObject* source) {
  constexpr std::int64_t worth_marking = 1 << 12;
  if (is_array(source) && unwrap(target).size() >= worth_marking) mark_if_temporary(source);
}

Object wrap(Array&& array) {
  return Object::steal(guarded_array([&] { return std::move(array); }));
}

void rebind(PyObject* object, Array&& array) noexcept {
  auto* holder = reinterpret_cast<ArrayObject*>(object);
  give_up_storage(holder);
  std::swap(holder->array, array);
  claim_storage(holder);
}

Object base_of(PyObject* object) {
  const Array& x = unwrap(object);
  detail::Storage* storage = detail::Internals::storage(x);
  if (storage->owner == object) return none();
  if (storage->owner != &departed_owner) {
    return Object(Handle(static_cast<PyObject*>(storage->owner)));
  }
  Object successor = wrap(detail::jit::whole_storage(x));
  storage->owner = successor.get();
  return successor;
}

void destroy_array(PyObject* self) {
  auto* object = reinterpret_cast<ArrayObject*>(self);
  PyTypeObject* type = Py_TYPE(self);
  give_up_storage(object);
  if (object->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  object->array.~Array();
  recycle_array(object);
  Py_DECREF(type);
}

void define_array_types(Scope module) {
  static PyMemberDef members[] = {
      {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references), READONLY, nullptr},
      {}};
  std::vector<PyType_Slot> slots = {slot(Py_tp_new, &new_array),
                                    slot(Py_tp_dealloc, &destroy_array),
                                    slot(Py_tp_repr, &array_repr),
                                    slot(Py_tp_str, &array_str),
                                    slot(Py_tp_hash, &PyObject_HashNotImplemented),
                                    slot(Py_tp_members, members),
                                    slot(Py_tp_doc, const_cast<char*>(array_doc))};
  add_operator_slots(slots);
  add_subscript_slots(slots);
  add_attribute_slots(slots);
  add_buffer_slots(slots);
  const unsigned long flags = Py_TPFLAGS_BASETYPE | (PyArray_Type.tp_flags & Py_TPFLAGS_SEQUENCE);
  base_type = make_type("lazyfire.Array", sizeof(ArrayObject), flags, slots);
  array_type = make_type(
      "lazyfire.ndarray", sizeof(ArrayObject), flags,
      {slot(Py_tp_dealloc, &destroy_array), slot(Py_tp_doc, const_cast<char*>(array_doc))},
      base_type);
  Py_SET_TYPE(array_type, make_metaclass());
  module.set("Array", as_object(base_type));
  module.set("ndarray", as_object(array_type));
}

void finish_array_types(Scope module) {
  const Scope type(as_object(base_type), as_object(&PyArray_Type));
  const Scope own = type.without_fallback();
  own.def("__format__(self, spec, /) -> str", "Formats as NumPy does.", [](Self self, Handle spec) {
    return Object::steal(PyObject_Format(to_numpy(self.array).get(), spec.get()));
  });
  add_methods(type, module);
  add_protocol_methods(own);
  add_dlpack_methods(own);
  module.def("_seal_arrays()", "Forbids further changes, once the package has added its methods.",
             [] {
               seal(base_type);
               seal(array_type);
             });
}

}  // namespace lazyfire::python
