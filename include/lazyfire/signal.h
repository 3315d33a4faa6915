// Convolution in several dimensions, as in `scipy.signal`.
#pragma once

#include <cstdint>

#include "lazyfire/array.h"
#include "lazyfire/reduction.h"
#include "lazyfire/sampled.h"

namespace lazyfire::signal {

/// What lies beyond the edges of the first operand: `fill`, its other side, or its mirror image.
enum class Boundary : std::uint8_t { Fill, Wrap, Symmetric };

/// Direct sums, in the type that the two matrices have in common. `Same` has the shape of `a`.
Array convolve2d(Array a, Array b, ConvolveMode mode = ConvolveMode::Full, Boundary boundary = {},
                 Array fill = 0);
Array correlate2d(Array a, Array b, ConvolveMode mode = ConvolveMode::Full, Boundary boundary = {},
                  Array fill = 0);

/// Through Fourier transforms, which is quicker unless one operand is small. Other axes broadcast.
Array fftconvolve(Array a, Array b, ConvolveMode mode = ConvolveMode::Full, const Axes& axes = {});

}  // namespace lazyfire::signal
