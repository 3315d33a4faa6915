// The arguments of a call, as Python passes them.
#pragma once

#include "bind/cpython.h"
#include "bind/engine.h"

#include <climits>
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

/// Makes a call known to whatever turns its result into a number, and to the steps that meet shared
/// memory (jit/record/sharing.h).
class RunningCall {
 public:
  explicit RunningCall(const Invocation& invocation)
      : invocation_(invocation), outer_(std::exchange(innermost, this)) {}
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall() { innermost = outer_; }

  static void mark_temporaries() {
    if (innermost == nullptr) return;
    for (PyObject* argument : innermost->invocation_.all()) mark_if_temporary(argument);
  }

  /// Not if the call has run the program's own code, which could write to the memory next.
  static bool may_postpone() {
    if (innermost == nullptr || innermost->depth_ != python_depth()) return false;
    return innermost->has_postponed_ = true;
  }

  /// Runs `body`, and then what it has postponed.
  template <class Body>
  Object run(const Body& body) {
    depth_ = python_depth();
    Object result;
    try {
      result = body();
    } catch (...) {
      if (has_postponed_) detail::jit::finish_postponed();
      throw;
    }
    if (has_postponed_) detail::jit::finish_postponed();
    return result;
  }

 private:
  static int python_depth() {
#if PY_VERSION_HEX >= 0x030C0000
    return PyThreadState_Get()->py_recursion_remaining;
#else
    return PyThreadState_Get()->recursion_remaining;
#endif
  }

  static inline constinit thread_local RunningCall* innermost = nullptr;
  const Invocation& invocation_;
  RunningCall* outer_;
  int depth_ = INT_MIN;
  bool has_postponed_ = false;
};

}  // namespace lazyfire::python
