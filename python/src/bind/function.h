// Signatures, and the calls that are matched against them.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "bind/binding.h"

namespace lazyfire::python {

inline constexpr int max_parameters = 16;
using ArgumentValues = std::array<PyObject*, max_parameters>;

/// A parsed parameter list, in the order written. Its objects live as long as the process.
struct Signature {
  std::string function;
  bool is_private = false;        ///< the package wraps it, so it cannot fall back on NumPy itself
  PyObject* prototype = nullptr;  ///< a Python function with the same parameters
  ArgumentValues names{};
  ArgumentValues defaults{};  ///< null where there is none
  int count = 0;
  int positional_only = 0;
  int positional = 0;
  int rest = -1;      ///< where `*args` is
  int keywords = -1;  ///< where `**kwargs` is
  std::uint32_t unsupported = 0;

  /// This many positional arguments, and nothing else, need no further checks.
  int plain_from = 0;
  int plain_to = 0;
};

struct Call {
  const Signature* signature;
  PyObject* const* values;

  /// The first of our arrays among the arguments, or directly inside one.
  const Array* find_array() const;

  /// The parameter that has this value, or null.
  const char* parameter_name(PyObject* value) const;
};

void define_function_type(Scope module);

/// Runs every LAZYFIRE_BINDINGS block.
void run_registrations(Scope module);

}  // namespace lazyfire::python
