// What we lack, NumPy does. Our arrays go to it as writeable views, so that what it changes and
// what it returns views of need no lists, and its numeric results become ours without a copy.
#pragma once

#include <optional>

#include "bind/invocation.h"
#include "lazyfire/device.h"

namespace lazyfire::python {

struct Handling {
  enum class Kind : std::uint8_t {
    Fallback,  ///< is counted
    Library,   ///< for a caller that knows only NumPy, and so gets NumPy's arrays
    Quicker,   ///< we have the function, but NumPy's is the better one for this call
    Create,    ///< makes an array, of a default type unless it names another
    Draw,      ///< the same, of random numbers
    Pick,      ///< picks or shuffles at random; a list stays the caller's own object
  };

  Kind kind = Kind::Fallback;
  std::optional<Device> device = std::nullopt;  ///< of the results, if no argument has one
};

/// Calls one of NumPy's functions. Like a slot, returns a new reference, or null with an exception.
PyObject* call_numpy(PyObject* theirs, const Invocation& invocation, Handling handling) noexcept;

/// The same for an operator, a method or a protocol of an array, which any caller may reach.
PyObject* leave_to_numpy(PyObject* theirs, const Invocation& invocation) noexcept;

/// Whether the arguments are our arrays on the CPU and plain values, none beyond this size, under
/// options that NumPy would honour.
bool is_small_call(const Invocation& invocation, std::int64_t elements) noexcept;
PyObject* borrow_numpy_loop(PyObject* theirs, const Invocation& invocation) noexcept;

/// For when our function has raised, before changing anything. If that was over its arguments,
/// NumPy decides: it may take them, and otherwise its exception is raised, with ours as a note.
PyObject* retry_in_numpy(PyObject* theirs, const Invocation& invocation) noexcept;

/// `ours` unless it is null, and then the outcome of `retry_in_numpy`.
inline PyObject* or_numpy(PyObject* ours, PyObject* theirs, const Invocation& invocation) noexcept {
  return ours != nullptr ? ours : retry_in_numpy(theirs, invocation);
}

/// Whether this thread is inside a draw that came from here.
bool is_drawing_in_numpy();

/// Whether this thread is inside a call of `theirs` that came from here.
bool is_running_in_numpy(PyObject* theirs);

}  // namespace lazyfire::python
