// Finding a nest's inputs in the running Python frame, and assigning its variables there.
#pragma once

#include "bind/cpython.h"

#include <span>

#include "nests/tree.h"

namespace lazyfire::python {

/// A Path in the form that Python's lookups take.
struct Route {
  loops::Path path;
  Object name;
  bool is_local = false;
  bool is_assigned = false;  ///< by the nest, or it is found through such a variable
};

class Namespace {
 public:
  /// Of the innermost Python frame.
  explicit Namespace(std::span<const Object> operands);
  Namespace(const Namespace&) = delete;
  Namespace& operator=(const Namespace&) = delete;
  ~Namespace() { drop_snapshot(); }

  Route route(const loops::Path& path) const;

  /// Null if there is no such object, or if finding it might run the program's code.
  Object find(const Route& route, std::span<const Object> earlier);

  /// Assignments of local variables take effect together, at `commit`.
  void assign(const Route& variable, Handle value);
  void commit();

  /// The next lookup sees what has happened since the last.
  void drop_snapshot() noexcept;

 private:
  PyObject* locals();

  std::span<const Object> operands_;
  PyFrameObject* frame_;
  Object locals_;
};

/// The function behind a bound method, or else the object itself.
PyObject* function_of(PyObject* callable);

}  // namespace lazyfire::python
