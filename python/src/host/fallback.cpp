#include "bind/array_object.h"

#include <algorithm>
#include <map>
#include <memory_resource>

#include "bind/callers.h"
#include "bind/engine.h"
#include "bind/fallback.h"
#include "bind/twin.h"
#include "host/host.h"
#include "host/host_mirror.h"
#include "host/numpy_arrays.h"
#include "host/plain_numbers.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/reduction.h"

namespace lazyfire::python {
namespace {

using Kind = Handling::Kind;

constexpr int deepest_list = 64;

struct Running {
  PyObject* function = nullptr;
  bool is_draw = false;
};
constinit thread_local Running running_in_numpy;

bool is_named(const Invocation& invocation, Py_ssize_t position, const char* name) {
  return position >= invocation.count &&
         PyUnicode_CompareWithASCIIString(
             PyTuple_GET_ITEM(invocation.names, position - invocation.count), name) == 0;
}

/// A list or a tuple with each item converted; the same object if no item changes.
template <class Convert>
Object with_items(Handle sequence, const Convert& convert) {
  Object changed;
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence.get()); ++i) {
    const Object item(Handle(PySequence_Fast_GET_ITEM(sequence.get(), i)));
    Object converted = convert(item);
    if (converted.get() == item.get()) continue;
    if (!changed) changed = Object::steal(PySequence_List(sequence.get()));
    checked(PyList_SetItem(changed.get(), i, converted.release()));
  }
  if (!changed) return Object(sequence);
  if (PyList_Check(sequence.get())) return changed;
  if (PyTuple_CheckExact(sequence.get())) return Object::steal(PyList_AsTuple(changed.get()));
  return call(sequence.attribute("_make"), {changed});
}

bool is_plain_sequence(PyObject* object) {
  return PyList_CheckExact(object) || PyTuple_CheckExact(object) ||
         (PyTuple_Check(object) && PyObject_HasAttrString(object, "_make") != 0);
}

/// NumPy's default types as ours. Integers that would not fit stay as they are.
Array in_default_type(Array x) {
  const detail::Settings& settings = detail::settings();
  DType dtype = x.dtype() == float64 ? settings.default_fp : x.dtype();
  if (x.dtype() == int64 && settings.default_ip == int32 &&
      all(astype(x, int32) == x).item<bool>()) {
    dtype = int32;
  }
  return dtype == x.dtype() ? std::move(x) : astype(std::move(x), dtype);
}

/// One call's way to NumPy and back.
class Crossing {
 public:
  // NOLINTNEXTLINE(*-member-init): `bytes_` is raw memory
  Crossing(const Invocation& invocation, Handling handling) : handling_(handling) {
    const std::span<PyObject* const> arguments = invocation.all();
    std::pmr::vector<Object> names(&room_);
    values_.reserve(arguments.size());
    for (Py_ssize_t i = 0; i < std::ssize(arguments); ++i) {
      const Handle argument = arguments[i];
      if (is_named(invocation, i, "device")) {
        named_device_ = argument.as<std::optional<Device>>();
        continue;
      }
      if (i >= invocation.count) {
        names.emplace_back(Handle(PyTuple_GET_ITEM(invocation.names, i - invocation.count)));
      }
      names_dtype_ |= PyType_Check(argument.get()) || PyArray_DescrCheck(argument.get()) ||
                      argument.is_string();
      values_.push_back(outward(argument, 0));
    }
    count_ = invocation.count;
    if (!names.empty()) {
      names_ = std::ssize(names) == PyTuple_GET_SIZE(invocation.names)
                   ? Object(Handle(invocation.names))
                   : tuple_of(names);
    }
  }

  Object run(PyObject* theirs) {
    const bool is_draw = handling_.kind == Kind::Draw || handling_.kind == Kind::Pick;
    const Running outer =
        std::exchange(running_in_numpy, {theirs, is_draw || is_drawing_in_numpy()});
    PyObject* answer = invoke(theirs);
    if (answer == nullptr && unwrap_array_likes()) answer = invoke(theirs);
    running_in_numpy = outer;
    Object result = Object::steal(answer);
    for (const HostMirror& mirror : mirrors_) mirror.write_back();
    if (handling_.kind == Kind::Fallback && result.get() != Py_NotImplemented) {
      detail::counters.host_fallbacks += 1;
    }
    return result;
  }

  Object inward(Object value, int depth = 0) {
    PyObject* object = value.get();
    if (const auto known = originals_.find(object); known != originals_.end()) return known->second;
    if (PyArray_CheckExact(object)) return adopted(std::move(value));
    if (is_plain_sequence(object) && depth < deepest_list) {
      return with_items(value, [&](const Object& item) { return inward(item, depth + 1); });
    }
    const std::optional<Scalar> number = numpy_scalar_value(object);
    if (!number || current_caller() != Caller::Standard) return value;
    return wrap(detail::jit::transfer(*number, result_device()));
  }

 private:
  PyObject* invoke(PyObject* theirs) {
    std::pmr::vector<PyObject*> values(&room_);
    values.reserve(values_.size());
    for (const Object& value : values_) values.push_back(value.get());
    return PyObject_Vectorcall(theirs, values.data(), count_, names_.get());
  }

  // A program's `__array__` now returns one of our arrays, which NumPy refuses. If that is why it
  // has raised, this replaces such objects by their arrays and returns true.
  bool unwrap_array_likes() noexcept {
    if (PyErr_ExceptionMatches(PyExc_ValueError) == 0) return false;
    return guarded_status([&] {
             Object error = take_exception();
             const Object unwrapped = call(import_from("lazyfire._protocols", "unwrap_array_likes"),
                                           {error, tuple_of(values_)});
             if (unwrapped.is_none()) raise_again(std::move(error));
             const std::vector<Object> items = unwrapped.items();
             values_.assign(items.begin(), items.end());
             return 1;
           }) == 1;
  }

  Object outward(Handle value, int depth) {
    PyObject* object = value.get();
    if (value.is_array()) return view_of(value);
    if (is_array_type(object)) return Object(Handle(as_object(&PyArray_Type)));
    if (PyObject* ufunc = numpy_ufunc_of(object)) return Object(Handle(ufunc));
    if (is_plain_sequence(object) && handling_.kind != Kind::Pick) {
      // NumPy would walk a list that holds itself for ever.
      if (depth == deepest_list) {
        detail::fail<ValueError>(
            "setting an array element with a sequence: lists nest more than {} deep", depth);
      }
      return with_items(value, [&](const Object& item) { return outward(item, depth + 1); });
    }
    if (PyArray_CheckExact(object)) originals_.emplace(object, value);
    return Object(value);
  }

  Object view_of(Handle array) {
    Object& view = views_[array.get()];
    if (view) return view;
    const Array& x = unwrap(array.get());
    if (x.ndim() > 0 || !x.device().is_cpu()) {
      if (device_.value_or(x.device()) != x.device()) {
        detail::fail<ValueError>("operands are on different devices, {} and {}; use to_device",
                                 *device_, x.device());
      }
      device_ = x.device();
    }
    view = share_with_numpy(x.device().is_cpu() ? x : mirrors_.emplace_back(x).array());
    originals_.emplace(view.get(), array);
    return view;
  }

  Device result_device() const {
    return named_device_.value_or(device_.value_or(handling_.device.value_or(default_device())));
  }

  Object adopted(Object host) {
    // A client of the Array API needs its namespace, and can do without a dtype's metadata.
    if (PyDataType_METADATA(PyArray_DESCR(as_numpy(host))) != nullptr &&
        PyArray_ISNUMBER(as_numpy(host)) && current_caller() == Caller::Standard) {
      host = call(host.attribute("view"), {host.attribute("dtype").attribute("str")});
    }
    if (!can_adopt(host) || (handling_.kind == Kind::Library && mirrors_.empty())) return host;
    if (std::optional<Array> ours = as_view_of_ours(host)) {
      for (const HostMirror& mirror : mirrors_) {
        if (std::optional<Array> view = mirror.original_of(*ours)) return wrap(*std::move(view));
      }
      if (handling_.kind != Kind::Library) return wrap(*std::move(ours));
    }
    if (handling_.kind == Kind::Library) return host;
    Array x = take_over(std::move(host), result_device());
    const bool creates = handling_.kind == Kind::Create || handling_.kind == Kind::Draw;
    return wrap(creates && !names_dtype_ ? in_default_type(std::move(x)) : std::move(x));
  }

  // The usual call allocates nothing.
  std::array<std::byte, 1024> bytes_;
  std::pmr::monotonic_buffer_resource room_{bytes_.data(), bytes_.size()};
  Handling handling_;
  std::pmr::vector<Object> values_{&room_};
  Py_ssize_t count_ = 0;
  Object names_;
  bool names_dtype_ = false;
  std::optional<Device> named_device_;
  std::optional<Device> device_;
  std::vector<HostMirror> mirrors_;
  std::pmr::map<PyObject*, Object> views_{&room_};      // of each of our arrays
  std::pmr::map<PyObject*, Object> originals_{&room_};  // of each array that NumPy was given
};

/// "numpy.fft.rfft", for the profile.
std::string label_of(PyObject* theirs) {
  return call(import_from("lazyfire._protocols", "label"), {theirs}).as<std::string>();
}

bool is_about_arguments() {
  return std::ranges::any_of(
      std::array{PyExc_NotImplementedError, PyExc_TypeError, PyExc_ValueError, PyExc_IndexError,
                 PyExc_OverflowError, PyExc_ZeroDivisionError, PyExc_AttributeError},
      [](PyObject* type) { return PyErr_ExceptionMatches(type) != 0; });
}

/// NumPy could only object to it, and so hide what is really wrong.
bool has_keyword_of_ours(const Invocation& invocation) {
  for (Py_ssize_t i = invocation.count; i < std::ssize(invocation.all()); ++i) {
    if (is_named(invocation, i, "descending")) return true;
  }
  return false;
}

// An integer may be the size of the result.
bool is_small_value(PyObject* value, std::int64_t elements, bool& has_array, int depth = 0) {
  if (is_array(value)) {
    has_array = true;
    return unwrap(value).size() <= elements && unwrap(value).device().is_cpu();
  }
  if (PyLong_CheckExact(value)) return python_integer(value).value_or(INT64_MAX) <= elements;
  if (!PyList_CheckExact(value) && !PyTuple_CheckExact(value)) {
    return value == Py_None || PyFloat_Check(value) || PyBool_Check(value) ||
           PyUnicode_CheckExact(value) || PyType_Check(value) || is_numpy_scalar(value, int64);
  }
  const std::span items(PySequence_Fast_ITEMS(value), PySequence_Fast_GET_SIZE(value));
  return depth < 2 && items.size() <= 16 &&
         std::ranges::all_of(
             items,
             [&](PyObject* item) { return is_small_value(item, elements, has_array, depth + 1); });
}

Handling handling_for_caller() {
  return {current_caller() == Caller::Library ? Kind::Library : Kind::Fallback};
}

}  // namespace

PyObject* call_numpy(PyObject* theirs, const Invocation& invocation, Handling handling) noexcept {
  return guarded([&] {
    Crossing crossing(invocation, handling);
    if (!detail::settings().kernel_profiler || handling.kind == Kind::Library) {
      return crossing.inward(crossing.run(theirs));
    }
    using detail::Activity;
    const std::string label = label_of(theirs);
    Object result;
    {
      const detail::TimedActivity timer(
          {handling.kind == Kind::Fallback ? Activity::Kind::Fallback : Activity::Kind::Library,
           label,
           cpu,
           detail::current_origin(),
           {}});
      result = crossing.run(theirs);
    }
    return crossing.inward(std::move(result));
  });
}

PyObject* leave_to_numpy(PyObject* theirs, const Invocation& invocation) noexcept {
  return call_numpy(theirs, invocation, handling_for_caller());
}

bool is_small_call(const Invocation& invocation, std::int64_t elements) noexcept {
  bool has_array = false;
  const auto is_small = [&](PyObject* value) { return is_small_value(value, elements, has_array); };
  if (!std::ranges::all_of(invocation.all(), is_small) || !has_array) return false;
  const detail::Settings& settings = detail::settings();  // an array exists, so this cannot throw
  return settings.compile == detail::Compile::Auto && !settings.debug && settings.device.is_cpu() &&
         settings.default_fp == float64 && settings.default_ip == int64 &&
         !has_keyword_of_ours(invocation) && current_caller() == Caller::Program;
}

PyObject* borrow_numpy_loop(PyObject* theirs, const Invocation& invocation) noexcept {
  return call_numpy(theirs, invocation, {Kind::Quicker});
}

PyObject* retry_in_numpy(PyObject* theirs, const Invocation& invocation) noexcept {
  if (theirs == nullptr || !is_about_arguments()) return nullptr;
  const bool is_refusal = PyErr_ExceptionMatches(PyExc_NotImplementedError) != 0;
  if (!is_refusal && has_keyword_of_ours(invocation)) return nullptr;
  return guarded([&] {
    Object ours = take_exception();
    if (is_final(ours)) raise_again(std::move(ours));
    if (PyObject* result = leave_to_numpy(theirs, invocation)) return Object::steal(result);
    if (is_refusal) throw PythonError();
    if (PyErr_ExceptionMatches(PyExc_MemoryError) != 0) {
      PyErr_Clear();
      raise_again(std::move(ours));
    }
    Object final = take_exception();
    const auto text = Object::steal(PyObject_Str(ours.get())).as<std::string>();
    if (text != Object::steal(PyObject_Str(final.get())).as<std::string>()) {
      call(final.attribute("add_note"), {to_python("lazyfire: " + text)});
    }
    raise_again(std::move(final));
  });
}

bool is_running_in_numpy(PyObject* theirs) {
  return running_in_numpy.function == theirs;
}

bool is_drawing_in_numpy() {
  return running_in_numpy.is_draw;
}

}  // namespace lazyfire::python
