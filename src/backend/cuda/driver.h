// The part of the CUDA driver API that we use, declared here so that building needs no toolkit.
// test/cuda/declarations.cpp checks every such table against NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backend/cuda/library.h"
#include "core/support/function_ref.h"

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
using Graph = struct OpaqueGraph*;
using GraphNode = struct OpaqueGraphNode*;
using RunnableGraph = struct OpaqueRunnableGraph*;

enum class DeviceAttribute : int {
  Multiprocessors = 16,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  HasMemoryPools = 115,
};
enum class FunctionAttribute : int { MostThreads = 0, Registers = 4 };
enum class PoolAttribute : int { ReleaseThreshold = 4 };
enum class PointerAttribute : int { DeviceIndex = 9 };
enum class EventFlags : unsigned { Timed = 0, Untimed = 2 };

struct PoolProperties {
  int allocation_type = 1;  // pinned: never migrated
  int handle_types = 0;
  int location_type = 1;  // a device
  int device = 0;
  std::array<std::uint64_t, 9> unused{};
};

struct PoolAccess {
  int location_type = 1;  // a device
  int device = 0;
  int rights = 3;  // to read and to write
};

/// A launch, as a node of a graph.
struct KernelNode {
  Function function = nullptr;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  std::array<void*, 3> unused{};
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
  ROW(wait_on_device, cuStreamWaitEvent, DriverStatus(Stream, Event, unsigned))                    \
  ROW(create_event, cuEventCreate, DriverStatus(Event*, EventFlags))                               \
  ROW(record_event, cuEventRecord, DriverStatus(Event, Stream))                                    \
  ROW(wait_for_event, cuEventSynchronize, DriverStatus(Event))                                     \
  ROW(elapsed_milliseconds, cuEventElapsedTime, DriverStatus(float*, Event, Event))                \
  ROW(memory_info, cuMemGetInfo_v2, DriverStatus(std::size_t*, std::size_t*))                      \
  ROW(create_pool, cuMemPoolCreate, DriverStatus(Pool*, const PoolProperties*))                    \
  ROW(set_pool_attribute, cuMemPoolSetAttribute, DriverStatus(Pool, PoolAttribute, void*))         \
  ROW(can_reach, cuDeviceCanAccessPeer, DriverStatus(int*, int, int))                              \
  ROW(open_pool, cuMemPoolSetAccess, DriverStatus(Pool, const PoolAccess*, std::size_t))           \
  ROW(pointer_attribute, cuPointerGetAttribute,                                                    \
      DriverStatus(void*, PointerAttribute, const void*))                                          \
  ROW(trim_pool, cuMemPoolTrimTo, DriverStatus(Pool, std::size_t))                                 \
  ROW(allocate, cuMemAllocFromPoolAsync, DriverStatus(void**, std::size_t, Pool, Stream))          \
  ROW(release, cuMemFreeAsync, DriverStatus(void*, Stream))                                        \
  ROW(allocate_pinned, cuMemHostAlloc, DriverStatus(void**, std::size_t, unsigned))                \
  ROW(upload, cuMemcpyHtoDAsync_v2, DriverStatus(void*, const void*, std::size_t, Stream))         \
  ROW(download, cuMemcpyDtoHAsync_v2, DriverStatus(void*, const void*, std::size_t, Stream))       \
  ROW(copy, cuMemcpyDtoDAsync_v2, DriverStatus(void*, const void*, std::size_t, Stream))           \
  ROW(copy_between, cuMemcpyPeerAsync,                                                             \
      DriverStatus(void*, Context, const void*, Context, std::size_t, Stream))                     \
  ROW(fill, cuMemsetD8Async, DriverStatus(void*, unsigned char, std::size_t, Stream))              \
  ROW(load_module, cuModuleLoadData, DriverStatus(Module*, const void*))                           \
  ROW(unload_module, cuModuleUnload, DriverStatus(Module))                                         \
  ROW(find_function, cuModuleGetFunction, DriverStatus(Function*, Module, const char*))            \
  ROW(function_attribute, cuFuncGetAttribute, DriverStatus(int*, FunctionAttribute, Function))     \
  ROW(create_graph, cuGraphCreate, DriverStatus(Graph*, unsigned))                                 \
  ROW(destroy_graph, cuGraphDestroy, DriverStatus(Graph))                                          \
  ROW(add_node, cuGraphAddKernelNode_v2,                                                           \
      DriverStatus(GraphNode*, Graph, const GraphNode*, std::size_t, const KernelNode*))           \
  ROW(make_runnable, cuGraphInstantiateWithFlags,                                                  \
      DriverStatus(RunnableGraph*, Graph, unsigned long long))                                     \
  ROW(destroy_runnable, cuGraphExecDestroy, DriverStatus(RunnableGraph))                           \
  ROW(update_node, cuGraphExecKernelNodeSetParams_v2,                                              \
      DriverStatus(RunnableGraph, GraphNode, const KernelNode*))                                   \
  ROW(launch_graph, cuGraphLaunch, DriverStatus(RunnableGraph, Stream))                            \
  ROW(launch, cuLaunchKernel,                                                                      \
      DriverStatus(Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                   Stream, void**, void**))

struct Driver {
  Library library{"libcuda.so.1", "it comes with NVIDIA's GPU driver, 525 or later"};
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

/// Makes a context current on this thread for a while. Calls to the driver need one.
class InContext {
 public:
  explicit InContext(Context context);
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext();

 private:
  bool pushed_ = false;
};

/// Makes a call that cannot throw. A failure is logged, unless the process is ending.
void clean_up(Context context, FunctionRef<DriverStatus()> call, const char* function) noexcept;

}  // namespace lazyfire::detail::cuda_backend
