#include "bind/array_object.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <unordered_map>

#include "array/subscript.h"
#include "array/ufunc_type.h"
#include "bind/callers.h"
#include "bind/engine.h"
#include "bind/fallback.h"
#include "bind/twin.h"
#include "host/arguments.h"
#include "host/host.h"
#include "lazyfire/creation.h"
#include "lazyfire/special.h"
#include "lazyfire/ufunc.h"

namespace lazyfire::python {
namespace {

struct UfuncObject {
  Twin twin;
  const Ufunc* ufunc;
  PyObject* general_call;  // made at the first call that needs it
  bool has_scipy_twin;
  int plain_count;  // how many arguments make a call that needs no parsing; -1 if none does
};

PyTypeObject* ufunc_type = nullptr;

std::unordered_map<PyObject*, PyObject*>& ufuncs_by_counterpart() {
  static auto* const table = new std::unordered_map<PyObject*, PyObject*>;
  return *table;
}

}  // namespace

template <>
struct Converter<Ufunc> {
  static constexpr Annotation annotation{"_Ufunc", "_Ufunc"};
  static const Ufunc& from(Handle object) {
    if (Py_TYPE(object.get()) != ufunc_type) object.reject("a ufunc");
    return *reinterpret_cast<UfuncObject*>(object.get())->ufunc;
  }
};

namespace {

using detail::fail;

/// An integer beyond 64 bits, for the ufuncs that can take one beside an integer array.
std::optional<double> huge_integer(const Ufunc& ufunc, PyObject* object) {
  int sign = 0;
  PyLong_AsLongLongAndOverflow(object, &sign);
  if (sign == 0) return std::nullopt;
  PyLong_AsUnsignedLongLong(object);
  if (PyErr_Occurred() == nullptr) return std::nullopt;
  PyErr_Clear();
  const std::string_view name = ufunc.name();
  if (name == "divide") return Handle(object).as<double>();
  const bool compares = name.ends_with("equal") || name == "less" || name == "greater";
  return compares ? std::optional(sign * std::numeric_limits<double>::infinity()) : std::nullopt;
}

/// NumPy 2.5 changed the sign that `nextafter` gives from one float16 zero to the other.
bool depends_on_version(const Ufunc& ufunc) {
  return ufunc.name() == "nextafter";
}

std::optional<Array> where_mask(Handle where) {
  if (where.get() == Py_True) return std::nullopt;
  return where.as<Array>();
}

/// The objects that a call writes to, one for each result; None where it makes a new array.
class Outputs {
 public:
  Outputs(const Ufunc& ufunc, std::vector<Object> positional, Handle keyword)
      : targets_(std::move(positional)) {
    const auto count = static_cast<std::size_t>(ufunc.nout());
    if (!keyword.is_none() && keyword.get() != Py_Ellipsis) {
      if (!targets_.empty()) fail<TypeError>("{}: out is given twice", ufunc.name());
      if (!keyword.is_tuple() && count > 1) keyword.reject("a tuple of arrays");
      targets_ = keyword.is_tuple() ? keyword.items() : std::vector{Object(keyword)};
      if (targets_.size() != count) {
        fail<ValueError>("{}: out needs {} entries, not {}", ufunc.name(), count, targets_.size());
      }
    }
    wants_arrays_ = keyword.get() == Py_Ellipsis;
    targets_.resize(count, none());
  }

  /// A NumPy array gets a stand-in of ours, which `finish` copies back.
  void prepare(UfuncOptions& options, std::span<const Array> inputs) const {
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      const Object& target = targets_[i];
      const Out out(target);
      if (!out) continue;
      if (target.is_array()) {
        options.out.at(i) = unwrap(target.get());
        continue;
      }
      const Device device = (inputs.front().is_scalar() ? inputs.back() : inputs.front()).device();
      options.out.at(i) = options.where
                              ? to_array(target, std::nullopt, device)
                              : empty(target.attribute("shape").as<Dims>(), out.dtype(), device);
    }
  }

  Object finish(std::vector<Array> results) {
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      if (wants_arrays_) results[i] = asarray(std::move(results[i]));
      if (!targets_[i].is_array()) targets_[i] = Out(targets_[i])(std::move(results[i])).object;
    }
    return targets_.size() == 1 ? targets_[0] : tuple_of(targets_);
  }

 private:
  std::vector<Object> targets_;
  bool wants_arrays_ = false;
};

Object call_with_options(const Ufunc& ufunc, Handle arguments, Handle out, Handle where,
                         std::string_view casting, Handle order, std::optional<DType> dtype,
                         bool /*subok: a subclass goes to NumPy*/) {
  std::vector<Object> items = arguments.items();
  const int count = static_cast<int>(items.size());
  if (count < ufunc.nin() || count > ufunc.nin() + ufunc.nout()) {
    fail<TypeError>("{}() takes from {} to {} positional arguments but {} were given", ufunc.name(),
                    ufunc.nin(), ufunc.nin() + ufunc.nout(), count);
  }
  const Order wanted = parse_order(order, Order::Keep);
  Outputs outputs(ufunc, {items.begin() + ufunc.nin(), items.end()}, out);

  std::vector<Array> inputs;
  inputs.reserve(static_cast<std::size_t>(ufunc.nin()));
  for (int i = 0; i < ufunc.nin(); ++i) {
    const Object& other = items[ufunc.nin() - 1 - i];
    inputs.push_back(other.is_array() ? ufunc_operand(ufunc, items[i].get(), other.get())
                                      : items[i].as<Array>());
  }
  if (depends_on_version(ufunc) && dtype.value_or(result_type(inputs[0], inputs[1])) == float16) {
    refuse("nextafter in float16");
  }
  UfuncOptions options{
      .where = where_mask(where), .dtype = dtype, .casting = parse_casting(casting)};
  outputs.prepare(options, inputs);

  const auto is_transposed = [](const Array& x) {
    return detail::is_transposed(detail::Internals::layout(x));
  };
  if (wanted == Order::Fortran ||
      (wanted != Order::Keep && std::ranges::any_of(inputs, is_transposed))) {
    order.refuse();
  }
  return outputs.finish(ufunc.call(std::move(inputs), std::move(options)));
}

// One for each ufunc, so that errors about its arguments carry the ufunc's name.
Object make_general_call(const Ufunc& ufunc) {
  static auto& signatures = *new std::deque<std::string>;
  const std::string name(ufunc.name());
  signatures.push_back(name +
                       "(self, /, *args, out=None, where=True, casting='same_kind', order='K', "
                       "dtype=None, subok=True, signature=None)");
  const Object holder = Object::steal(PyModule_New("lazyfire._core"));
  checked(PyObject_SetAttrString(holder.get(), "__all__", Object::steal(PyList_New(0)).get()));
  Scope(holder.get()).def(signatures.back().c_str(), "", &call_with_options);
  return holder.attribute(name.c_str());
}

PyObject* apply_ufunc(UfuncObject& object, const Invocation& invocation) {
  PyObject* const* given = invocation.given;
  if (invocation.names != nullptr || invocation.count != object.plain_count) {
    return guarded([&] {
      if (object.general_call == nullptr) {
        object.general_call = make_general_call(*object.ufunc).release();
      }
      const Object method = Object::steal(PyMethod_New(object.general_call, &object.twin.header));
      return Object::steal(
          PyObject_Vectorcall(method.get(), given, invocation.count, invocation.names));
    });
  }
  const Ufunc& ufunc = *object.ufunc;
  if (object.plain_count == 1)
    return guarded_array([&] { return ufunc(to_operand(given[0], nullptr)); });
  return guarded_array([&] {
    return ufunc(ufunc_operand(ufunc, given[0], given[1]),
                 ufunc_operand(ufunc, given[1], given[0]));
  });
}

/// A special function is hundreds of instructions, which SciPy's loop is quicker to start on.
bool is_small_for_scipy(const Invocation& invocation) {
  constexpr std::int64_t worth_a_kernel = 512;
  const auto is_number = [](PyObject* value) {
    return !is_array(value) && Handle(value).is_number();
  };
  return std::ranges::all_of(invocation.all(), is_number) ||
         is_small_call(invocation, worth_a_kernel);
}

PyObject* call_ufunc(PyObject* self, PyObject* const* given, std::size_t flagged_count,
                     PyObject* names) {
  UfuncObject& object = *reinterpret_cast<UfuncObject*>(self);
  const Invocation invocation{given, PyVectorcall_NARGS(flagged_count), names};
  const std::span inputs(given, std::min<std::size_t>(invocation.count, object.ufunc->nin()));
  if (object.twin.theirs != nullptr &&
      (!std::ranges::all_of(inputs, is_plain) || watches_floating_point())) {
    return leave_to_numpy(object.twin.theirs, invocation);
  }
  if (object.has_scipy_twin && is_small_for_scipy(invocation)) {
    return borrow_numpy_loop(object.twin.theirs, invocation);
  }
  return or_numpy(apply_ufunc(object, invocation), object.twin.theirs, invocation);
}

enum class Folding : std::uint8_t { Reduce, Accumulate, Reduceat, At };

/// Kernels fold by a few functions only. The others would take a launch for each step, so on the
/// CPU NumPy's own loop is quicker, and its order gives its bits. For `at` it is worth a trip from
/// a GPU too, since each repeat of an index would take a pass over them all.
template <Folding how>
bool is_numpys_fold(const Invocation& invocation) {
  if (invocation.count < 1 || Py_TYPE(invocation.given[0]) != ufunc_type) return false;
  const std::string_view name = Converter<Ufunc>::from(invocation.given[0]).name();
  const auto arguments = invocation.all();
  const auto found = std::ranges::find_if(arguments, is_array);
  const Array* x = found != arguments.end() ? &unwrap(*found) : nullptr;
  if (x == nullptr) return default_device().is_cpu();
  if (!x->device().is_cpu() && how != Folding::At) return false;
  const DType dtype = x->dtype();
  if (how == Folding::Reduceat) {
    constexpr std::int64_t long_segment = 1 << 15;
    const Py_ssize_t count = invocation.count > 2 ? PyObject_Size(invocation.given[2]) : 0;
    if (count < 0) PyErr_Clear();
    if (count < 1 || x->size() / count < long_segment) return true;
  }
  if (name == "add" || (name == "subtract" && how == Folding::At)) {
    return how == Folding::At && dtype == float16;
  }
  if (name == "multiply") return how == Folding::At && (dtype == float16 || is_complex(dtype));
  if (name == "minimum" || name == "maximum") {
    return is_complex(dtype) || (how == Folding::At && dtype == float16);
  }
  if (name == "fmin" || name == "fmax") {
    return is_complex(dtype) || (how != Folding::Reduce && is_inexact(dtype));
  }
  if (name.starts_with("logical_")) return how == Folding::At && dtype != bool_;
  return name != "bitwise_and" && name != "bitwise_or" && name != "bitwise_xor";
}

void add_ufunc_methods(Scope type) {
  type.def(
          "reduce(self, array, axis=0, dtype=None, out=None, keepdims=False, initial=..., "
          "where=True)",
          "Folds the axes with this function.",
          [](const Ufunc& self, Array array, const Axes& axis, std::optional<DType> dtype, Out out,
             bool keepdims, Omissible<Array> initial, Handle where) {
            return out(
                self.reduce(std::move(array), axis,
                            {dtype, keepdims, fold_start(std::move(initial)), where_mask(where)}));
          })
      .unless(is_numpys_fold<Folding::Reduce>);
  type.def("accumulate(self, array, axis=0, dtype=None, out=None)",
           "The running fold along an axis.",
           [](const Ufunc& self, Array array, std::int64_t axis, std::optional<DType> dtype,
              Out out) { return out(self.accumulate(std::move(array), axis, dtype)); })
      .unless(is_numpys_fold<Folding::Accumulate>);
  type.def("reduceat(self, array, indices, axis=0, dtype=None, out=None)",
           "Folds the stretches of an axis that start at the indices.",
           [](const Ufunc& self, Array array, Array indices, std::int64_t axis,
              std::optional<DType> dtype, Out out) {
             return out(self.reduceat(std::move(array), std::move(indices), axis, dtype));
           })
      .unless(is_numpys_fold<Folding::Reduceat>);
  type.def("outer(self, A, B, /, *, out=None, where=True, casting='same_kind', dtype=None)",
           "Applies the function to every pair of an element of `A` and one of `B`.",
           [](const Ufunc& self, Array a, Array b, Handle out, Handle where,
              std::string_view casting, std::optional<DType> dtype) {
             Outputs outputs(self, {}, out);
             UfuncOptions options{
                 .where = where_mask(where), .dtype = dtype, .casting = parse_casting(casting)};
             outputs.prepare(options, {&a, 1});
             return outputs.finish(self.outer(std::move(a), std::move(b), std::move(options)));
           });
  type.def("at(self, a, indices, b=None, /)",
           "Updates `a[indices]` in place, once for each time that an element is named.",
           [](const Ufunc& self, Target a, Handle indices, std::optional<Array> b) {
             if (b && is_inexact(b->dtype()) && result_type(a.array, *b) != a.array.dtype()) {
               refuse("at with an operand that is wider than its target");
             }
             self.at(a.array, to_subscript(indices, a.array), std::move(b));
           })
      .unless(is_numpys_fold<Folding::At>);
  type.without_fallback().def("__reduce__(self)", "Pickles the ufunc by name.",
                              [](const Ufunc& self) { return self.name(); });
  type.without_fallback().def("__repr__(self)", "The ufunc's name.", [](const Ufunc& self) {
    return fmt::format("<ufunc '{}'>", self.name());
  });
}

PyObject* get_ufunc_signature(PyObject* self, void* /*closure*/) {
  return guarded(
      [&] { return call(import_from("lazyfire._protocols", "ufunc_signature"), {self}); });
}

PyObject* get_ufunc_class(PyObject* self, void* /*closure*/) {
  PyObject* const theirs = as_twin(self).theirs;
  return Py_NewRef(as_object(Py_TYPE(theirs != nullptr ? theirs : self)));
}

Object make_ufunc(const Ufunc& ufunc, std::string_view module) {
  Object result = Object::steal(PyType_GenericAlloc(ufunc_type, 0));
  UfuncObject& object = *reinterpret_cast<UfuncObject*>(result.get());
  object.twin.vectorcall = &call_ufunc;
  const Object numpy = Object::steal(PyImport_ImportModule("numpy"));
  object.twin.theirs = find_counterpart(numpy, std::string(ufunc.name()).c_str());
  object.twin.attributes = dict_of({{"__name__", to_python(ufunc.name())},
                                    {"__qualname__", to_python(ufunc.name())},
                                    {"__module__", to_python(module)},
                                    {"__doc__", to_python(ufunc.summary())},
                                    {"nin", to_python(ufunc.nin())},
                                    {"nout", to_python(ufunc.nout())}})
                               .release();
  object.ufunc = &ufunc;
  object.plain_count = ufunc.nout() == 1 && !depends_on_version(ufunc) ? ufunc.nin() : -1;
  register_ufunc(result);
  return result;
}

}  // namespace

PyObject* numpy_ufunc_of(PyObject* object) {
  return Py_TYPE(object) == ufunc_type ? as_twin(object).theirs : nullptr;
}

PyObject* our_ufunc_for(PyObject* theirs) {
  const auto found = ufuncs_by_counterpart().find(theirs);
  return found != ufuncs_by_counterpart().end() ? found->second : nullptr;
}

void register_ufunc(Handle ours) {
  if (PyObject* theirs = as_twin(ours.get()).theirs) ufuncs_by_counterpart()[theirs] = ours.get();
}

Array ufunc_operand(const Ufunc& ufunc, PyObject* object, PyObject* other) {
  if (is_array(object)) return unwrap(object);
  const Array* peer = is_array(other) ? &unwrap(other) : nullptr;
  if (PyLong_CheckExact(object) && (peer == nullptr || !is_inexact(peer->dtype()))) {
    if (const std::optional<double> value = huge_integer(ufunc, object)) return *value;
  }
  return to_operand(object, peer);
}

LAZYFIRE_BINDINGS(ufunc_type, m) {
  static PyGetSetDef properties[] = {
      {"__signature__", &get_ufunc_signature, nullptr, nullptr, nullptr},
      {"__class__", &get_ufunc_class, nullptr, nullptr, nullptr},
      {}};
  ufunc_type = make_twin_type(
      "lazyfire._core._Ufunc", sizeof(UfuncObject), 0,
      {slot(Py_tp_getset, properties),
       slot(Py_tp_doc, const_cast<char*>("A function that works element by element."))});
  add_ufunc_methods(Scope(as_object(ufunc_type), import_from("numpy", "ufunc").release()));
  seal(ufunc_type);
  m.set("_Ufunc", as_object(ufunc_type));

  const auto define = [](const Scope& scope, std::span<const Ufunc> all, std::string_view module) {
    for (const Ufunc& ufunc : all) {
      const Scope::Definition definition =
          scope.set(std::string(ufunc.name()).c_str(), make_ufunc(ufunc, module));
      for (const std::string_view alias : ufunc.aliases())
        definition.alias(std::string(alias).c_str());
    }
  };
  define(m, ufuncs(), "lazyfire");
  define(m.submodule("special", false), special::ufuncs(), "lazyfire.scipy.special");
  m.def("_pair_ufunc(ours, theirs)", "Gives a special function SciPy's ufunc as its twin.",
        [](Handle ours, Object theirs) {
          if (Py_TYPE(ours.get()) != ufunc_type) ours.reject("a ufunc");
          UfuncObject& object = *reinterpret_cast<UfuncObject*>(ours.get());
          object.twin.theirs = theirs.release();
          object.has_scipy_twin = true;
          register_ufunc(ours);
        });
}

}  // namespace lazyfire::python
