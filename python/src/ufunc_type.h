// The ufuncs as Python objects.
#pragma once

#include "binding.h"

namespace lazyfire {
class Ufunc;
}

namespace lazyfire::python {

/// Converts `object`, an operand of `ufunc` whose other operand is `other`.
Array ufunc_operand(const Ufunc& ufunc, PyObject* object, PyObject* other);

}  // namespace lazyfire::python
