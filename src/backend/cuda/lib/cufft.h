// Fourier transforms on cuFFT.
#pragma once

#include <cstddef>

#include "backend/cuda/binary.h"
#include "core/routines.h"

namespace lazyfire::detail::cuda_backend {

enum class FourierStatus : int { Success = 0, AllocationFailed = 2 };
[[noreturn]] void throw_failure(FourierStatus status, const char* function);

using FourierHandle = int;
using FourierSize = long long;  // NOLINT(google-runtime-int): cuFFT's own type
enum class FourierKind : int {
  SingleComplex = 0x29,
  SingleFromReal = 0x2a,
  SingleToReal = 0x2c,
  DoubleComplex = 0x69,
  DoubleFromReal = 0x6a,
  DoubleToReal = 0x6c,
};
enum class FourierDirection : int { Forward = -1, Inverse = 1 };

#define LAZYFIRE_CUFFT_API(ROW)                                                               \
  ROW(create, cufftCreate, FourierStatus(FourierHandle*))                                     \
  ROW(destroy, cufftDestroy, FourierStatus(FourierHandle))                                    \
  ROW(set_auto_allocation, cufftSetAutoAllocation, FourierStatus(FourierHandle, int))         \
  ROW(make_plan, cufftMakePlanMany64,                                                         \
      FourierStatus(FourierHandle, int, FourierSize*, FourierSize*, FourierSize, FourierSize, \
                    FourierSize*, FourierSize, FourierSize, FourierKind, FourierSize,         \
                    std::size_t*))                                                            \
  ROW(set_stream, cufftSetStream, FourierStatus(FourierHandle, Stream))                       \
  ROW(set_work_area, cufftSetWorkArea, FourierStatus(FourierHandle, void*))                   \
  ROW(execute, cufftXtExec, FourierStatus(FourierHandle, void*, void*, FourierDirection))

RoutineTable fourier_routines(Gpu& gpu, FixedKernels& kernels);

}  // namespace lazyfire::detail::cuda_backend
