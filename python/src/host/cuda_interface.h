// `__cuda_array_interface__`, by which CuPy, Numba, PyTorch and others share a GPU's memory.
#pragma once

#include <optional>

#include "bind/binding.h"

namespace lazyfire::python {

/// Raises AttributeError for an array on the CPU.
Object describe_cuda_array(const Array& x);

/// An array over the memory of another library's, or nothing if `object` is no such array.
std::optional<Array> borrow_cuda_array(Handle object);

}  // namespace lazyfire::python
