// The steps of factorisations that NVIDIA's libraries lack. Operands are `Matrices`.
#pragma once

#include <cstdint>

#include "backend/cuda/binary.h"
#include "core/routines.h"

namespace lazyfire::detail::cuda_backend {

/// Fills a device array with addresses that are `step` bytes apart.
void list_addresses(FixedKernels& kernels, void** list, const void* first, std::int64_t step,
                    int count);

enum class Turn : std::uint8_t { None, Transpose, Adjoint };

/// Each matrix of `to` becomes the top left corner of the turned one in `from`.
void copy_corners(FixedKernels& kernels, const Call::Operand& to, const Call::Operand& from,
                  Turn turn);

/// The routine FormQ for many small matrices.
void form_small_q(Gpu& gpu, FixedKernels& kernels, const Call& call);

}  // namespace lazyfire::detail::cuda_backend
