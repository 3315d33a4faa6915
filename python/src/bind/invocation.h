// The arguments of a call, as Python passes them.
#pragma once

#include "bind/cpython.h"

#include <span>
#include <utility>

namespace lazyfire::python {

struct Invocation {
  PyObject* const* given;
  Py_ssize_t count;           ///< of the positional ones
  PyObject* names = nullptr;  ///< a tuple that names the rest

  std::span<PyObject* const> all() const {
    const Py_ssize_t named = names != nullptr ? PyTuple_GET_SIZE(names) : 0;
    return {given, static_cast<std::size_t>(count + named)};
  }
};

/// Python holds the `a * b` of `sum(a * b)` until the call returns. This tells the engine that such
/// an operand need not be stored, if the call has to evaluate it.
void mark_if_temporary(PyObject* object);

/// The same for the source of a write, which waits for its temporaries to go unless it is large or
/// its target is shared.
void mark_if_written_at_once(PyObject* target, PyObject* source);

/// Makes a call known to whatever turns its result into a number.
class RunningCall {
 public:
  explicit RunningCall(const Invocation& invocation)
      : outer_(std::exchange(innermost, &invocation)) {}
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall() { innermost = outer_; }

  static void mark_temporaries() {
    if (innermost == nullptr) return;
    for (PyObject* argument : innermost->all()) mark_if_temporary(argument);
  }

 private:
  static inline constinit thread_local const Invocation* innermost = nullptr;
  const Invocation* outer_;
};

}  // namespace lazyfire::python
