// Discrete Fourier transforms, as in `numpy.fft`. float32 and float16 give single precision.
#pragma once

#include <cstdint>
#include <optional>

#include "lazyfire/array.h"
#include "lazyfire/reduction.h"

namespace lazyfire::fft {

/// Which direction is divided by the length. `Ortho` divides both by its root.
enum class Norm : std::uint8_t { Backward, Ortho, Forward };

/// The length of the signal, to which the input is cut or padded with zeros.
using Length = std::optional<std::int64_t>;

Array fft(Array x, Length n = {}, std::int64_t axis = -1, Norm norm = {});
Array ifft(Array x, Length n = {}, std::int64_t axis = -1, Norm norm = {});

/// Between a real signal and the first `n / 2 + 1` terms of its spectrum.
Array rfft(Array x, Length n = {}, std::int64_t axis = -1, Norm norm = {});
Array irfft(Array x, Length n = {}, std::int64_t axis = -1, Norm norm = {});

/// Between the first half of a Hermitian signal and its real spectrum.
Array hfft(Array x, Length n = {}, std::int64_t axis = -1, Norm norm = {});
Array ihfft(Array x, Length n = {}, std::int64_t axis = -1, Norm norm = {});

/// A length for each axis, or -1 for the one that it has. Without axes they are the last ones.
using Lengths = std::optional<Dims>;

Array fftn(Array x, const Lengths& lengths = {}, const Axes& axes = {}, Norm norm = {});
Array ifftn(Array x, const Lengths& lengths = {}, const Axes& axes = {}, Norm norm = {});

/// The last of the axes is the one that is halved.
Array rfftn(Array x, const Lengths& lengths = {}, const Axes& axes = {}, Norm norm = {});
Array irfftn(Array x, const Lengths& lengths = {}, const Axes& axes = {}, Norm norm = {});

Array fft2(Array x, const Lengths& lengths = {}, const Axes& axes = {-2, -1}, Norm norm = {});
Array ifft2(Array x, const Lengths& lengths = {}, const Axes& axes = {-2, -1}, Norm norm = {});
Array rfft2(Array x, const Lengths& lengths = {}, const Axes& axes = {-2, -1}, Norm norm = {});
Array irfft2(Array x, const Lengths& lengths = {}, const Axes& axes = {-2, -1}, Norm norm = {});

/// The frequency of each term, in cycles for each unit of `spacing`.
Array fftfreq(std::int64_t n, double spacing = 1, std::optional<Device> device = {});
Array rfftfreq(std::int64_t n, double spacing = 1, std::optional<Device> device = {});

/// Moves the term of frequency zero to the middle, and back.
Array fftshift(Array x, const Axes& axes = {});
Array ifftshift(Array x, const Axes& axes = {});

/// The least length from `target` on with no prime factor above 11, or for a real signal above 5.
std::int64_t next_fast_len(std::int64_t target, bool real = false);

}  // namespace lazyfire::fft
