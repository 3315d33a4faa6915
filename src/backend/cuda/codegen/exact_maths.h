// CUDA's maths functions may be an ULP or more off even where the result is a whole number, which
// `floor` or a cast would turn into an error of one. These wrappers are exact there.
#pragma once

#include <string>

#include "backend/cuda/source.h"
#include "core/op.h"

namespace lazyfire::detail::cuda_backend {

/// The name of the function to call for `op` on a real float type: a wrapper, or CUDA's own.
std::string maths_function(Source& source, Op op, DType dtype);

}  // namespace lazyfire::detail::cuda_backend
