// What the Python module offers to other extensions. Use it through pybind11.h.
#pragma once

#include <exception>

#include "lazyfire/array.h"

struct _object;  // NOLINT(bugprone-reserved-identifier): Python's own tag

namespace lazyfire::detail {

/// The functions need the GIL, and set Python's error when they fail.
struct PythonApi {
  static constexpr const char* capsule = "lazyfire._core._C_API";

  Device (*witness)();  ///< `default_device`, which tells which copy of the library the module has
  bool (*from_python)(_object* object, bool converts, Array* result);
  _object* (*to_python)(Array* array);
  void (*raise)(const std::exception_ptr& error);
};

}  // namespace lazyfire::detail
