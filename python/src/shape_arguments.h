// Arguments that the bindings of creation, views, manipulation and indexing have in common.
#pragma once

#include <string_view>

#include "binding.h"

namespace lazyfire::python {

/// The axes of `x` from slowest to fastest under NumPy's `order`: "C", "F", "A" or "K".
Dims axes_in_order(const Array& x, std::string_view order);

/// Whether `order`, which must be "C" or "F", is the latter.
bool is_column_major(std::string_view order);

Dims reversed(Dims dims);

/// An array of indices. An empty list counts as integers, although `asarray` makes it float.
Array to_indices(Handle object);

/// Python values convert straight to the type of the array that they go into.
Array values_for(const Array& target, Handle values);

}  // namespace lazyfire::python
