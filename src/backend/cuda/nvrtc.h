// Compiles CUDA C++ at run time.
#pragma once

#include <cstddef>
#include <string>

#include "backend/cuda/library.h"

namespace lazyfire::detail::cuda_backend {

enum class NvrtcStatus : int { Success = 0 };
[[noreturn]] void throw_failure(NvrtcStatus status, const char* function);

using NvrtcProgram = struct OpaqueNvrtcProgram*;

#define LAZYFIRE_NVRTC_API(ROW)                                                         \
  ROW(error_text, nvrtcGetErrorString, const char*(NvrtcStatus))                        \
  ROW(version, nvrtcVersion, NvrtcStatus(int*, int*))                                   \
  ROW(architecture_count, nvrtcGetNumSupportedArchs, NvrtcStatus(int*))                 \
  ROW(architectures, nvrtcGetSupportedArchs, NvrtcStatus(int*))                         \
  ROW(create, nvrtcCreateProgram,                                                       \
      NvrtcStatus(NvrtcProgram*, const char*, const char*, int, const char* const*,     \
                  const char* const*))                                                  \
  ROW(destroy, nvrtcDestroyProgram, NvrtcStatus(NvrtcProgram*))                         \
  ROW(compile, nvrtcCompileProgram, NvrtcStatus(NvrtcProgram, int, const char* const*)) \
  ROW(log_size, nvrtcGetProgramLogSize, NvrtcStatus(NvrtcProgram, std::size_t*))        \
  ROW(log, nvrtcGetProgramLog, NvrtcStatus(NvrtcProgram, char*))                        \
  ROW(cubin_size, nvrtcGetCUBINSize, NvrtcStatus(NvrtcProgram, std::size_t*))           \
  ROW(cubin, nvrtcGetCUBIN, NvrtcStatus(NvrtcProgram, char*))                           \
  ROW(ptx_size, nvrtcGetPTXSize, NvrtcStatus(NvrtcProgram, std::size_t*))               \
  ROW(ptx, nvrtcGetPTX, NvrtcStatus(NvrtcProgram, char*))

/// What to compile for: machine code, or PTX for a GPU that NVRTC does not know yet.
struct Target {
  int architecture = 0;  ///< 90 for sm_90
  bool as_ptx = false;
};

/// Throws DeviceError if NVRTC is missing or a GPU of this compute capability is too old for it.
Target choose_target(int capability);

/// An image for the driver to load.
std::string compile(const std::string& source, Target target);

/// Everything besides the source that decides what `compile` gives.
std::string compiler_identity(Target target);

/// NVRTC's version and path.
std::string describe_nvrtc();

}  // namespace lazyfire::detail::cuda_backend
