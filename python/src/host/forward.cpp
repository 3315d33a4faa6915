// NumPy's functions as ours: those that we lack, and those that we cover in part, in Python.
#include "bind/array_object.h"

#include <algorithm>

#include "bind/callers.h"
#include "bind/fallback.h"
#include "bind/twin.h"
#include "host/arguments.h"
#include "host/plain_numbers.h"

namespace lazyfire::python {
namespace {

struct Forwarder {
  Twin twin;
  PyObject* ours;  // tried first, if there is one; `attributes` owns it
  PyObject* bulk;  // the same for a call that names a large size, unless it returns NotImplemented
  Handling handling;
  bool is_method;
};

PyTypeObject* forwarder_type = nullptr;

Forwarder& as_forwarder(Handle object) {
  if (Py_TYPE(object.get()) != forwarder_type) object.reject("a forwarded function");
  return *reinterpret_cast<Forwarder*>(object.get());
}

// A rough guess: all the positive integers, multiplied.
bool names_large_size(const Invocation& invocation) {
  constexpr double large = 1 << 14;
  double product = 1;
  const auto include = [&](PyObject* item) {
    product *= static_cast<double>(std::max<std::int64_t>(plain_integer(item).value_or(1), 1));
  };
  for (PyObject* argument : invocation.all()) {
    if (!Handle(argument).is_sequence()) {
      include(argument);
    } else if (PySequence_Fast_GET_SIZE(argument) <= max_rank) {
      std::for_each_n(PySequence_Fast_ITEMS(argument), PySequence_Fast_GET_SIZE(argument), include);
    }
  }
  return product >= large;
}

PyObject* call_forwarder(PyObject* self, PyObject* const* given, std::size_t flagged_count,
                         PyObject* names) {
  const Forwarder& forwarder = *reinterpret_cast<Forwarder*>(self);
  const Invocation invocation{given, PyVectorcall_NARGS(flagged_count), names};
  PyObject* theirs = forwarder.twin.theirs;
  if (forwarder.ours != nullptr) {
    const Object ours{Handle(forwarder.ours)};
    return or_numpy(PyObject_Vectorcall(ours.get(), given, flagged_count, names), theirs,
                    invocation);
  }
  // NumPy's generators call their own methods, and pass the results to compiled code.
  const bool is_for_library =
      forwarder.is_method && (current_caller() == Caller::Library || is_drawing_in_numpy());
  if (forwarder.bulk != nullptr && !is_for_library && names_large_size(invocation)) {
    PyObject* result = PyObject_Vectorcall(forwarder.bulk, given, flagged_count, names);
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
  }
  return call_numpy(theirs, invocation,
                    is_for_library ? Handling{Handling::Kind::Library} : forwarder.handling);
}

PyObject* bind_forwarder(PyObject* self, PyObject* instance, PyObject* type) {
  const Forwarder& forwarder = *reinterpret_cast<Forwarder*>(self);
  return forwarder.is_method || binds(forwarder.twin.theirs)
             ? bind_to_instance(self, instance, type)
             : Py_NewRef(self);
}

void try_first(Handle function, Handle ours) {
  Forwarder& forwarder = as_forwarder(function);
  checked(PyDict_SetItemString(forwarder.twin.attributes, "_ours", ours.get()));
  forwarder.ours = ours.is_none() ? nullptr : ours.get();
}

Object make_forwarder(Object theirs, Object attributes, std::string_view kind,
                      std::optional<Device> device, bool is_method) {
  const auto handling = parse_choice<Handling::Kind>(
      "kind", kind, {"fallback", "library", "quicker", "create", "draw", "pick"});
  Object object = Object::steal(PyType_GenericAlloc(forwarder_type, 0));
  Forwarder& forwarder = as_forwarder(object);
  forwarder.twin.vectorcall = &call_forwarder;
  forwarder.twin.attributes = attributes.release();
  forwarder.twin.theirs = theirs.release();
  forwarder.handling = {handling, device};
  forwarder.is_method = is_method;
  return object;
}

}  // namespace

LAZYFIRE_BINDINGS(forward, m) {
  forwarder_type = make_twin_type("lazyfire._core._Forwarder", sizeof(Forwarder), 0,
                                  {slot(Py_tp_descr_get, &bind_forwarder)});
  const Scope type(as_object(forwarder_type));
  type.def("__reduce__(self)", "Pickles the function by name.",
           [](Handle self) { return self.attribute("__qualname__"); });
  type.def("__repr__(self)", "As for NumPy's function.",
           [](Handle self) { return Handle(as_twin(self.get()).theirs).repr(); });
  seal(forwarder_type);
  m.set("_Forwarder", as_object(forwarder_type));
  m.def("_forward(theirs, attributes, kind, device, is_method)",
        "A function that calls NumPy's, and has this dict of attributes.", &make_forwarder);
  m.def("_try_in_bulk(function, bulk)", "Offers a forwarded function's large calls to `bulk`.",
        [](Handle function, Handle bulk) {
          Forwarder& forwarder = as_forwarder(function);
          checked(PyDict_SetItemString(forwarder.twin.attributes, "_bulk", bulk.get()));
          forwarder.bulk = bulk.get();
        });
  m.def("_continue_stream(stream, state, shape, sampler)",
        "The later state and the values of one of NumPy's streams: the routine Draw.",
        [](int stream, Array state, const Dims& shape, std::int64_t sampler) {
          const std::int64_t words =
              stream < static_cast<int>(detail::Stream::TwisterUniform) ? 4 : 627;
          detail::check_shape(shape, float64);
          if (state.dtype() != uint64 || state.shape() != Dims{words} || shape.product() == 0) {
            throw ValueError("this is no state of that stream, or there is nothing to draw");
          }
          const detail::Call draw{
              detail::Routine::Draw, {stream, sampler}, 10 * static_cast<double>(shape.product())};
          return detail::jit::call_routine(draw, {&state, 1}, {{shape, float64}}, true);
        });
  m.def("_try_first(function, ours)",
        "Makes a forwarded function call NumPy's only if `ours` refuses; None undoes that.",
        &try_first);
}

}  // namespace lazyfire::python
