// Who is calling, and whether NumPy has to do the work for them.
#pragma once

#include <cstdint>

namespace lazyfire::python {

/// What the running Python code expects of an array. `lazyfire._callers` decides, file by file.
enum class Caller : std::uint8_t {
  Program,   ///< gets our arrays and NumPy's scalars
  Wrapper,   ///< the same, but holds our arrays knowingly, so they do not pose as NumPy's
  Standard,  ///< has asked for the Array API namespace, which has 0-d arrays instead of scalars
  Library,   ///< knows only NumPy, and may pass any result to compiled code
};

Caller current_caller() noexcept;

/// Whether the running Python function looks for `__array__` on its arguments.
bool caller_converts_arrays() noexcept;

/// Whether NumPy's error state asks to hear of floating-point errors, which kernels do not detect.
bool watches_floating_point() noexcept;

/// Whether an operator or a method of ours has to leave its arithmetic to NumPy.
inline bool numpy_must_compute() noexcept {
  return current_caller() == Caller::Library || watches_floating_point();
}

}  // namespace lazyfire::python
