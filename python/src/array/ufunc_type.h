// The ufuncs as Python objects.
#pragma once

#include "bind/binding.h"

namespace lazyfire {
class Ufunc;
}

namespace lazyfire::python {

/// Our counterpart of one of NumPy's ufuncs, or null.
PyObject* our_ufunc_for(PyObject* theirs);

/// Makes NumPy's counterpart of `ours` call it for our arrays.
void register_ufunc(Handle ours);

/// Converts `object`, an operand of `ufunc` whose other operand is `other`.
Array ufunc_operand(const Ufunc& ufunc, PyObject* object, PyObject* other);

}  // namespace lazyfire::python
