// Python's subscripts as lists of Index.
#pragma once

#include <vector>

#include "bind/binding.h"
#include "lazyfire/indexing.h"

namespace lazyfire::python {

/// One item of a subscript of `target`, whose device any index array goes to.
Index to_index(PyObject* item, const Array& target);

/// What stands between the brackets: one item, or a tuple of them.
std::vector<Index> to_subscript(Handle key, const Array& target);

}  // namespace lazyfire::python
