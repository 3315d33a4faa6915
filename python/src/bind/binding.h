// How a C++ function becomes a Python one with NumPy's signature.
//
//   LAZYFIRE_BINDINGS(reduction, m) {
//     m.def("max(a, axis=None, out=None, keepdims=False)", "The largest element along the axes.",
//           [](Array a, Axes axis, Out out, bool keepdims) {
//             return out(max(std::move(a), axis, keepdims));
//           })
//         .alias("amax");
//     m.submodule("linalg").def("slogdet(a, /) -> tuple[Array, Array]", "...", [](Array a) {
//       auto [sign, logarithm] = linalg::slogdet(std::move(a));
//       return named_tuple("SlogdetResult", "sign logabsdet", {to_python(sign),
//       to_python(logarithm)});
//     });
//   }
//
// Such a block, in namespace lazyfire::python of any file here, registers itself. Its names appear
// in `lazyfire._core` or a submodule and, unless they start with an underscore, in `__all__`; the
// package's modules import them with `*`. Methods such as `x.max()` are these same functions.
//
// The signature is Python's: `/`, `*`, `*args` (a tuple) and `**kwargs` (a dict) work, a default
// is any expression over NumPy's names, and `-> type` overrides the result's type in the stubs. The
// lambda captures nothing and takes the parameters in order. Parameters that it leaves off at the
// end, and those of type Unsupported, are refused unless they have their default. A call that is
// refused, or that raises over its arguments, goes to NumPy's function of the same name
// (fallback.h), so a function must do all its checks before it changes anything.
//
//   Parameter                 Accepts
//   Array                     ours; a Python number (weak); NumPy's plain arrays; lists of these
//   Target                    only ours, for a function that writes into it
//   Out                       None or an array to write to
//   std::vector<T>            any iterable; for Array, also the rows of one array
//   std::optional<T>          None as well
//   Omissible<T>              `...` as well, the default where None means something else
//   Dims, Axes                an integer or a sequence of them; Axes also None, for all
//   DType, Device, Scalar     what `numpy.dtype` takes; "cuda:1"; one number, with its own type
//   bool, int, std::int64_t, std::uint64_t, double, std::string, std::string_view
//   Handle                    anything: inspect it, then `.as<T>()`, `.reject()` or `.refuse()`
//
// A result is void, one of these value types, std::pair or std::vector (a tuple), or an Object.
// Classes are best written in Python, over functions whose names start with an underscore.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "bind/object.h"
#include "lazyfire/array.h"

namespace lazyfire {
class Axes;
}  // namespace lazyfire

namespace lazyfire::python {

/// A type as the stubs spell it. Each `$` stands for the next part.
struct Annotation {
  const char* as_parameter;
  const char* as_result;
  const Annotation* first = nullptr;
  const Annotation* second = nullptr;
};

struct Unsupported {};

/// An array that the caller will see change, so it cannot be a converted copy.
struct Target {
  const Array& array;
};

/// An array on its way to Python, which may be the caller's own `out` object.
struct Result {
  Object object;
};

/// NumPy's `out=`.
class Out {
 public:
  explicit Out(Handle target);

  /// Whether the caller gave an array.
  explicit operator bool() const { return target_ != nullptr; }
  DType dtype() const;
  bool is_dense() const;

  /// Returns `result` itself if there is no `out`. Otherwise writes it, and returns the caller's
  /// object. Refuses if the types differ.
  Result operator()(Array result) const;

 private:
  PyObject* target_ = nullptr;
};

#define LAZYFIRE_CONVERTER(Type, parameter_text, result_text)            \
  template <>                                                            \
  struct Converter<Type> {                                               \
    static constexpr Annotation annotation{parameter_text, result_text}; \
    static Type from(Handle object);                                     \
    static Object to(Type value);                                        \
  }

LAZYFIRE_CONVERTER(Array, "ArrayLike", "Array");
LAZYFIRE_CONVERTER(Axes, "ShapeLike | None", "Any");
LAZYFIRE_CONVERTER(Dims, "ShapeLike", "tuple[int, ...]");
LAZYFIRE_CONVERTER(DType, "DTypeLike", "numpy.dtype[Any]");
LAZYFIRE_CONVERTER(Device, "str", "str");
LAZYFIRE_CONVERTER(Scalar, "ArrayLike", "Array");
LAZYFIRE_CONVERTER(bool, "builtins.bool", "builtins.bool");
LAZYFIRE_CONVERTER(int, "SupportsIndex", "int");
LAZYFIRE_CONVERTER(std::int64_t, "SupportsIndex", "int");
LAZYFIRE_CONVERTER(std::uint64_t, "SupportsIndex", "int");
LAZYFIRE_CONVERTER(double, "SupportsFloat", "float");
LAZYFIRE_CONVERTER(std::string, "str", "str");
LAZYFIRE_CONVERTER(std::string_view, "str", "str");

template <>
struct Converter<void> {
  static constexpr Annotation annotation{"None", "None"};
};

template <>
struct Converter<Unsupported> {
  static constexpr Annotation annotation{"object", "None"};
  static Unsupported from(Handle /*object*/) { return {}; }
};

template <>
struct Converter<Target> {
  static constexpr Annotation annotation{"Array", "Array"};
  static Target from(Handle object);
};

template <>
struct Converter<Out> {
  static constexpr Annotation annotation{"Array | None", "Array"};
  static Out from(Handle object) { return Out(object); }
};

template <>
struct Converter<Result> {
  static constexpr Annotation annotation{"Array", "Array"};
  static Object to(Result result) { return std::move(result.object); }
};

template <>
struct Converter<Handle> {
  static constexpr Annotation annotation{"Any", "Any"};
  static Handle from(Handle object) { return object; }
  static Object to(Handle object) { return Object(object); }
};

template <>
struct Converter<Object> {
  static constexpr Annotation annotation{"Any", "Any"};
  static Object from(Handle object) { return Object(object); }
  static Object to(Object object) { return object; }
};

template <class T>
Object to_python(T value) {
  return Converter<T>::to(std::move(value));
}

Object tuple_of(std::span<const Object> items);
Object list_of(std::span<const Object> items);
inline Object tuple_of(std::initializer_list<Object> items) {
  return tuple_of(std::span(items.begin(), items.end()));
}
Object dict_of(std::initializer_list<std::pair<const char*, Object>> items);

/// An instance of the `collections.namedtuple` with this name and these space-separated fields.
Object named_tuple(const char* name, const char* fields, std::initializer_list<Object> items);

Object call(Handle callable, std::initializer_list<Handle> arguments);

template <class T>
struct Converter<std::optional<T>> {
  static constexpr Annotation annotation{"$ | None", "$ | None", &Converter<T>::annotation};
  static std::optional<T> from(Handle object) {
    if (object.is_none()) return std::nullopt;
    return Converter<T>::from(object);
  }
  static Object to(std::optional<T> value) { return value ? to_python(std::move(*value)) : none(); }
};

template <class T>
struct Omissible : std::optional<T> {};

template <class T>
struct Converter<Omissible<T>> {
  static constexpr Annotation annotation = Converter<T>::annotation;
  static Omissible<T> from(Handle object) {
    return {object.is_ellipsis() ? std::nullopt : std::optional(Converter<T>::from(object))};
  }
};

/// Refuses a container of arrays that is another library's, and so may decide for itself.
void require_plain_container(Handle object);

template <class T>
struct Converter<std::vector<T>> {
  static constexpr Annotation annotation{"Iterable[$]", "tuple[$, ...]", &Converter<T>::annotation};
  static std::vector<T> from(Handle object) {
    if constexpr (std::is_same_v<T, Array>) require_plain_container(object);
    const std::vector<Object> items = object.items();
    std::vector<T> values;
    values.reserve(items.size());
    for (const Object& item : items) values.push_back(Converter<T>::from(item));
    return values;
  }
  static Object to(std::vector<T> values) { return tuple_of(objects(std::move(values))); }

  static std::vector<Object> objects(std::vector<T> values) {
    std::vector<Object> items;
    items.reserve(values.size());
    for (T& value : values) items.push_back(to_python(std::move(value)));
    return items;
  }
};

/// For the functions that return a list in NumPy.
template <class T>
Object to_list(std::vector<T> values) {
  return list_of(Converter<std::vector<T>>::objects(std::move(values)));
}

template <class A, class B>
struct Converter<std::pair<A, B>> {
  static constexpr Annotation annotation{"Iterable[$ | $]", "tuple[$, $]",
                                         &Converter<A>::annotation, &Converter<B>::annotation};
  static std::pair<A, B> from(Handle object) {
    const std::vector<Object> items = object.items();
    if (items.size() != 2) object.reject("a pair");
    return {Converter<A>::from(items[0]), Converter<B>::from(items[1])};
  }
  static Object to(std::pair<A, B> pair) {
    return tuple_of({to_python(std::move(pair.first)), to_python(std::move(pair.second))});
  }
};

/// Hands the call to NumPy, for the reason given.
[[noreturn]] void refuse(std::string_view what);

/// As `numpy.asarray(object, dtype)`: never weak, and Python numbers go straight to `dtype`.
Array to_array(Handle object, std::optional<DType> dtype, std::optional<Device> device = {});

/// A function with its types erased. Functions of one C++ type share one `invoke`.
struct Erased {
  using Pointer = void (*)();

  Pointer pointer;
  Object (*invoke)(Pointer pointer, PyObject* const* values, const Call* call);
  std::span<const Annotation* const> types;  ///< the result's, then each parameter's
};

template <class Return, class... Parameters>
struct Eraser {
  using Pointer = Return (*)(Parameters...);

  static constexpr const Annotation* types[] = {
      &Converter<Return>::annotation, &Converter<std::remove_cvref_t<Parameters>>::annotation...};

  template <std::size_t... I>
  static Erased erase(Pointer function, std::index_sequence<I...> /*positions*/) {
    const auto invoke = [](Erased::Pointer erased, [[maybe_unused]] PyObject* const* values,
                           [[maybe_unused]] const Call* call) -> Object {
      const auto typed = reinterpret_cast<Pointer>(erased);
      if constexpr (std::is_void_v<Return>) {
        typed(Converter<std::remove_cvref_t<Parameters>>::from({values[I], call})...);
        return none();
      } else {
        return Converter<Return>::to(
            typed(Converter<std::remove_cvref_t<Parameters>>::from({values[I], call})...));
      }
    };
    return {reinterpret_cast<Erased::Pointer>(function), invoke, types};
  }
};

template <class Return, class... Parameters>
Erased erase(Return (*function)(Parameters...)) {
  return Eraser<Return, Parameters...>::erase(function, std::index_sequence_for<Parameters...>{});
}

/// A module, or a type whose methods take `self` as their first parameter.
class Scope {
 public:
  using Condition = bool (*)(const struct Invocation&);

  class Definition {
   public:
    Definition(PyObject* scope, PyObject* value) : scope_(scope), value_(value) {}

    /// Another name for the same object.
    Definition alias(const char* name) const;

    /// Such calls go to NumPy straight away. A refusal would first cost some microseconds.
    Definition unless(Condition is_for_numpy) const;

   private:
    PyObject* scope_;
    PyObject* value_;
  };

  /// A function falls back on the one of its name in `theirs`, NumPy's module or type.
  explicit Scope(PyObject* scope, PyObject* theirs = nullptr) : scope_(scope), theirs_(theirs) {}

  /// For functions that NumPy's could not stand in for.
  Scope without_fallback() const { return Scope(scope_); }

  /// For functions that only move data, and so are ours whatever NumPy's error state.
  Scope without_arithmetic() const {
    Scope plain = *this;
    plain.computes_ = false;
    return plain;
  }

  /// The texts must be literals: they are kept, and the signature is parsed at the first call.
  template <class Function>
  Definition def(const char* signature, const char* doc, Function function) const {
    return add(signature, doc, erase(+function));
  }

  /// A function with the signature and the body of another.
  Definition def_like(const char* name, Handle model) const;

  Definition set(const char* name, Handle value) const;

  /// `lazyfire._core.<name>`, made on first use.
  Scope submodule(const char* name, bool has_twin = true) const;

  PyObject* get() const { return scope_; }

 private:
  Definition add(const char* signature, const char* doc, const Erased& erased) const;
  Definition add(const char* name, const char* signature, Handle doc, const Erased& erased) const;

  PyObject* scope_;
  PyObject* theirs_;
  bool computes_ = true;
};

struct Registration {
  explicit Registration(void (*bind)(Scope)) noexcept;

  void (*bind)(Scope);
  const Registration* next;
};

/// Bindings that are defined in `Scope::without_arithmetic`.
#define LAZYFIRE_PLAIN_BINDINGS(group, scope)   \
  static void define_##group(Scope);            \
  LAZYFIRE_BINDINGS(group, whole) {             \
    define_##group(whole.without_arithmetic()); \
  }                                             \
  static void define_##group(Scope scope)

#define LAZYFIRE_BINDINGS(group, scope)                          \
  static void bind_##group(Scope);                               \
  static const Registration group##_registration(&bind_##group); \
  static void bind_##group(Scope scope)

}  // namespace lazyfire::python
