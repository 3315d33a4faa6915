// The part of the CUDA driver API that we use, declared here so that building needs no toolkit.
// test/cuda/declarations.cpp checks every such table against NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backend/cuda/library.h"

namespace lazyfire::detail::cuda_backend {

enum class DriverStatus : int {
  Success = 0,
  OutOfMemory = 2,
  NotInitialized = 3,
  Deinitialized = 4,
};

/// MemoryError for OutOfMemory, else DeviceError.
[[noreturn]] void throw_failure(DriverStatus status, const char* function);

using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Pool = struct OpaquePool*;

enum class DeviceAttribute : int {
  Multiprocessors = 16,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  HasMemoryPools = 115,
};
enum class FunctionAttribute : int { MostThreads = 0, Registers = 4 };
enum class PoolAttribute : int { ReleaseThreshold = 4 };
enum class EventFlags : unsigned { Timed = 0, Untimed = 2 };

struct PoolProperties {
  int allocation_type = 1;  // pinned: never migrated
  int handle_types = 0;
  int location_type = 1;  // a device
  int device = 0;
  std::array<std::uint64_t, 9> unused{};
};

// Each row is: our name, the exported symbol, its type. Device addresses are written as pointers.
#define LAZYFIRE_DRIVER_API(ROW)                                                                   \
  ROW(error_name, cuGetErrorName, DriverStatus(DriverStatus, const char**))                        \
  ROW(error_text, cuGetErrorString, DriverStatus(DriverStatus, const char**))                      \
  ROW(initialize, cuInit, DriverStatus(unsigned))                                                  \
  ROW(version, cuDriverGetVersion, DriverStatus(int*))                                             \
  ROW(device_count, cuDeviceGetCount, DriverStatus(int*))                                          \
  ROW(device, cuDeviceGet, DriverStatus(int*, int))                                                \
  ROW(device_name, cuDeviceGetName, DriverStatus(char*, int, int))                                 \
  ROW(device_attribute, cuDeviceGetAttribute, DriverStatus(int*, DeviceAttribute, int))            \
  ROW(retain_primary_context, cuDevicePrimaryCtxRetain, DriverStatus(Context*, int))               \
  ROW(current_context, cuCtxGetCurrent, DriverStatus(Context*))                                    \
  ROW(push_context, cuCtxPushCurrent_v2, DriverStatus(Context))                                    \
  ROW(pop_context, cuCtxPopCurrent_v2, DriverStatus(Context*))                                     \
  ROW(create_stream, cuStreamCreate, DriverStatus(Stream*, unsigned))                              \
  ROW(wait_for_stream, cuStreamSynchronize, DriverStatus(Stream))                                  \
  ROW(create_event, cuEventCreate, DriverStatus(Event*, EventFlags))                               \
  ROW(record_event, cuEventRecord, DriverStatus(Event, Stream))                                    \
  ROW(wait_for_event, cuEventSynchronize, DriverStatus(Event))                                     \
  ROW(elapsed_milliseconds, cuEventElapsedTime_v2, DriverStatus(float*, Event, Event))             \
  ROW(memory_info, cuMemGetInfo_v2, DriverStatus(std::size_t*, std::size_t*))                      \
  ROW(create_pool, cuMemPoolCreate, DriverStatus(Pool*, const PoolProperties*))                    \
  ROW(set_pool_attribute, cuMemPoolSetAttribute, DriverStatus(Pool, PoolAttribute, void*))         \
  ROW(trim_pool, cuMemPoolTrimTo, DriverStatus(Pool, std::size_t))                                 \
  ROW(allocate, cuMemAllocFromPoolAsync, DriverStatus(void**, std::size_t, Pool, Stream))          \
  ROW(release, cuMemFreeAsync, DriverStatus(void*, Stream))                                        \
  ROW(allocate_pinned, cuMemHostAlloc, DriverStatus(void**, std::size_t, unsigned))                \
  ROW(upload, cuMemcpyHtoDAsync_v2, DriverStatus(void*, const void*, std::size_t, Stream))         \
  ROW(download, cuMemcpyDtoHAsync_v2, DriverStatus(void*, const void*, std::size_t, Stream))       \
  ROW(copy, cuMemcpyDtoDAsync_v2, DriverStatus(void*, const void*, std::size_t, Stream))           \
  ROW(fill, cuMemsetD8Async, DriverStatus(void*, unsigned char, std::size_t, Stream))              \
  ROW(load_module, cuModuleLoadData, DriverStatus(Module*, const void*))                           \
  ROW(unload_module, cuModuleUnload, DriverStatus(Module))                                         \
  ROW(find_function, cuModuleGetFunction, DriverStatus(Function*, Module, const char*))            \
  ROW(function_attribute, cuFuncGetAttribute, DriverStatus(int*, FunctionAttribute, Function))     \
  ROW(launch, cuLaunchKernel,                                                                      \
      DriverStatus(Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                   Stream, void**, void**))

struct Driver {
  Library library{"libcuda.so.1", "it comes with NVIDIA's GPU driver, 580 or later"};
  LAZYFIRE_DRIVER_API(LAZYFIRE_CUDA_ENTRY)
};

/// Loads the driver on first use, without initialising it.
const Driver& driver();

/// Initialises the driver on first use and counts its devices, of which there is at least one.
/// Throws DeviceError with the cause otherwise.
int start_driver();

/// Whether this process was forked from one that had started the driver. CUDA cannot work in it.
bool inherited_driver();

/// Throws DeviceError if `inherited_driver`.
void refuse_inherited_driver();

}  // namespace lazyfire::detail::cuda_backend
