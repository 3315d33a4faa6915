// Borrowed and owned Python objects, without the cost of including Python.h.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

using PyObject = struct _object;  // NOLINT(bugprone-reserved-identifier): Python's own tag

namespace lazyfire::python {

/// Thrown when Python's error indicator is set already.
struct PythonError {};

/// Specialise this to pass another type between the languages; see binding.h.
template <class T>
struct Converter;

struct Call;
class Object;

/// A borrowed object. One that is an argument remembers its call, for error messages.
class Handle {
 public:
  Handle(PyObject* object, const Call* call = nullptr) : object_(object), call_(call) {}

  PyObject* get() const { return object_; }
  const Call* call() const { return call_; }

  bool is_none() const;
  bool is_ellipsis() const;
  bool is_string() const;
  bool is_bool() const;     ///< Python's or NumPy's
  bool is_integer() const;  ///< Python's, NumPy's, or a 0-d integer array
  bool is_number() const;   ///< any of those, a float or a 0-d array
  bool is_array() const;    ///< one of ours
  bool is_tuple() const;
  bool is_sequence() const;  ///< a tuple or a list

  template <class T>
  T as() const {
    return Converter<T>::from(*this);
  }

  /// Everything that iteration gives.
  std::vector<Object> items() const;
  Object attribute(const char* name) const;
  std::string repr() const;
  std::string_view type_name() const;

  /// Throws TypeError: "sum: axis must be <expected>, not 'a'".
  [[noreturn]] void reject(std::string_view expected) const;

  /// Throws NotImplementedError: "pad: mode='x' is not supported".
  [[noreturn]] void refuse() const;

 protected:
  PyObject* object_;
  const Call* call_;
};

/// An owned reference.
class Object : public Handle {
 public:
  Object() : Handle(nullptr) {}
  explicit Object(Handle borrowed);

  /// Takes over a new reference. Null means that Python has raised, and throws PythonError.
  static Object steal(PyObject* object);

  Object(const Object& other) : Object(Handle(other.object_, other.call_)) {}
  Object(Object&& other) noexcept : Handle(other.release(), other.call_) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    call_ = other.call_;
    return *this;
  }
  ~Object() {
    if (object_ != nullptr) drop();
  }

  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  void drop() noexcept;
};

Object none();

/// `module.name`, importing the module if need be.
Object import_from(const char* module, const char* name);

/// The exception in flight, which is then no longer raised.
Object take_exception() noexcept;
[[noreturn]] void raise_again(Object exception);

/// Whether this exception was a `detail::Final` in C++.
bool is_final(Handle exception);

/// Inside a catch block: raises the Python form of the exception in flight.
void raise_current_exception() noexcept;

}  // namespace lazyfire::python
