// Stands in for the CUDA driver. Variables that begin with STAND_IN_ describe the machine: DEVICES,
// MEMORY (bytes), MULTIPROCESSORS, CAPABILITY (90 for 9.0) and DRIVER (13000 for CUDA 13.0).
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "module.h"

using namespace lazyfire::detail::cuda_backend;
using stand_in::Code;
using stand_in::current_gpu;
using stand_in::driver_call;
using stand_in::gpu_of;
using stand_in::machine;
using stand_in::option;
using stand_in::require;

LAZYFIRE_DRIVER_API(STAND_IN_DECLARES)

namespace {

struct Marker {
  stand_in::Gpu* owner = nullptr;
  bool is_timed = false;
  std::int64_t position = -1;  // in the queue; negative until it is recorded
  double time = 0;
};

/// The real NVRTC's machine code can be loaded, but cannot run.
struct LoadedImage {
  std::unique_ptr<stand_in::Module> module;
  stand_in::Kernel unrunnable;
};

stand_in::Gpu& gpu_at(int device) {
  require(machine().initialized, "cuInit has not been called", Code::NotInitialized);
  require(device >= 0 && device < std::ssize(machine().gpus), "no such device",
          Code::InvalidDevice);
  return machine().gpus[device];
}

int capability() {
  return static_cast<int>(option("CAPABILITY", 90));
}

Marker& marker_of(Event event) {
  require(event != nullptr, "there is no event", Code::InvalidHandle);
  return *reinterpret_cast<Marker*>(event);
}

void wait_until(stand_in::Gpu& gpu, std::int64_t position) {
  gpu.run_until(position);
  require(gpu.failure == 0, "the device has failed", static_cast<Code>(gpu.failure));
}

void require_device_range(const stand_in::Gpu& gpu, const void* address, std::size_t bytes) {
  require(stand_in::find_memory(gpu, address, bytes) != nullptr, "this is not the device's memory");
}

/// The driver would take pageable memory too, but would then wait.
void require_pinned(const void* host, std::size_t bytes) {
  const auto* const first = static_cast<const std::byte*>(host);
  auto block = machine().pinned.upper_bound(first);
  require(block != machine().pinned.begin(), "the host memory is not pinned");
  --block;
  require(first + bytes <= block->first + block->second, "the host memory is not pinned");
}

void check_architecture(std::string_view target) {
  const int built_for = std::atoi(target.data() + target.find('_') + 1);
  const bool compatible = target.starts_with("compute_") || built_for / 10 == capability() / 10;
  require(compatible && built_for <= capability(), "the image is for another GPU",
          Code::NoBinaryForGpu);
}

const char* name_of(DriverStatus status) {
  switch (static_cast<Code>(status)) {
    case Code::InvalidValue: return "CUDA_ERROR_INVALID_VALUE";
    case Code::OutOfMemory: return "CUDA_ERROR_OUT_OF_MEMORY";
    case Code::NoDevice: return "CUDA_ERROR_NO_DEVICE";
    case Code::InvalidImage: return "CUDA_ERROR_INVALID_IMAGE";
    case Code::IllegalAddress: return "CUDA_ERROR_ILLEGAL_ADDRESS";
    case Code::MisalignedAddress: return "CUDA_ERROR_MISALIGNED_ADDRESS";
    case Code::LaunchFailed: return "CUDA_ERROR_LAUNCH_FAILED";
    default: return nullptr;
  }
}

}  // namespace

extern "C" {

DriverStatus cuGetErrorName(DriverStatus status, const char** name) {
  *name = name_of(status);
  return *name != nullptr ? DriverStatus::Success : DriverStatus{1};
}

DriverStatus cuGetErrorString(DriverStatus /*status*/, const char** text) {
  *text = "refused by the stand-in";
  return DriverStatus::Success;
}

/// The real NVRTC asks for the driver's private cache, and manages without.
DriverStatus cuGetExportTable(const void** table, const void* /*id*/) {
  *table = nullptr;
  return static_cast<DriverStatus>(Code::InvalidValue);
}

DriverStatus cuDriverGetVersion(int* version) {
  return driver_call(__func__, [&] { *version = static_cast<int>(option("DRIVER", 13000)); });
}

DriverStatus cuInit(unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    if (machine().initialized) return;
    const std::int64_t count = option("DEVICES", 2);
    require(count > 0, "there is no GPU", Code::NoDevice);
    machine().gpus.resize(count);
    machine().capacity = option("MEMORY", std::int64_t{24} << 30);
    machine().initialized = true;
    pthread_atfork(nullptr, nullptr, [] { machine().forked = true; });
  });
}

DriverStatus cuDeviceGetCount(int* count) {
  return driver_call(__func__, [&] {
    gpu_at(0);
    *count = static_cast<int>(machine().gpus.size());
  });
}

DriverStatus cuDeviceGet(int* device, int ordinal) {
  return driver_call(__func__, [&] {
    gpu_at(ordinal);
    *device = ordinal;
  });
}

DriverStatus cuDeviceGetName(char* name, int room, int device) {
  return driver_call(__func__, [&] {
    gpu_at(device);
    std::snprintf(name, room, "CUDA stand-in %d", device);
  });
}

DriverStatus cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int device) {
  return driver_call(__func__, [&] {
    gpu_at(device);
    switch (attribute) {
      // A small GPU is busy with small arrays, so those reach the kernels meant for large ones.
      case DeviceAttribute::Multiprocessors:
        *value = static_cast<int>(option("MULTIPROCESSORS", 1));
        return;
      case DeviceAttribute::CapabilityMajor: *value = capability() / 10; return;
      case DeviceAttribute::CapabilityMinor: *value = capability() % 10; return;
      case DeviceAttribute::HasMemoryPools: *value = 1; return;
    }
    require(false, "this attribute is not simulated");
  });
}

DriverStatus cuDevicePrimaryCtxRetain(Context* context, int device) {
  return driver_call(__func__, [&] { *context = reinterpret_cast<Context>(&gpu_at(device)); });
}

DriverStatus cuCtxGetCurrent(Context* context) {
  return driver_call(__func__, [&] {
    const auto& stack = stand_in::contexts();
    *context = stack.empty() ? nullptr : reinterpret_cast<Context>(stack.back());
  });
}

DriverStatus cuCtxPushCurrent_v2(Context context) {
  return driver_call(__func__, [&] {
    require(context != nullptr, "there is no context", Code::InvalidContext);
    stand_in::contexts().push_back(reinterpret_cast<stand_in::Gpu*>(context));
  });
}

DriverStatus cuCtxPopCurrent_v2(Context* context) {
  return driver_call(__func__, [&] {
    require(!stand_in::contexts().empty(), "no context is current", Code::InvalidContext);
    *context = reinterpret_cast<Context>(stand_in::contexts().back());
    stand_in::contexts().pop_back();
  });
}

DriverStatus cuStreamCreate(Stream* stream, unsigned /*flags*/) {
  return driver_call(__func__, [&] { *stream = reinterpret_cast<Stream>(&current_gpu()); });
}

DriverStatus cuStreamSynchronize(Stream stream) {
  return driver_call(__func__, [&] { wait_until(gpu_of(stream), gpu_of(stream).issued()); });
}

DriverStatus cuEventCreate(Event* event, EventFlags flags) {
  return driver_call(__func__, [&] {
    *event = reinterpret_cast<Event>(new Marker{&current_gpu(), flags == EventFlags::Timed});
  });
}

DriverStatus cuEventRecord(Event event, Stream stream) {
  return driver_call(__func__, [&] {
    Marker& marker = marker_of(event);
    stand_in::Gpu& gpu = gpu_of(stream);
    require(marker.owner == &gpu, "the event belongs to another context", Code::InvalidHandle);
    gpu.enqueue([&marker] { marker.time = marker.owner->clock; });
    marker.position = gpu.issued();
  });
}

DriverStatus cuStreamWaitEvent(Stream stream, Event event, unsigned /*flags*/) {
  return driver_call(__func__, [&] {
    gpu_of(stream).enqueue([then = marker_of(event)] { then.owner->run_until(then.position); });
  });
}

DriverStatus cuEventSynchronize(Event event) {
  return driver_call(__func__,
                     [&] { wait_until(*marker_of(event).owner, marker_of(event).position); });
}

DriverStatus cuEventElapsedTime(float* milliseconds, Event first, Event last) {
  return driver_call(__func__, [&] {
    for (const Marker* marker : {&marker_of(first), &marker_of(last)}) {
      require(marker->is_timed && marker->position >= 0, "the event has no time",
              Code::InvalidHandle);
      require(marker->position <= marker->owner->finished, "it is not reached", Code::NotReady);
    }
    *milliseconds = static_cast<float>(1e3 * (marker_of(last).time - marker_of(first).time));
  });
}

DriverStatus cuMemGetInfo_v2(std::size_t* available, std::size_t* total) {
  return driver_call(__func__, [&] {
    *total = machine().capacity;
    *available = *total - current_gpu().used - current_gpu().cached;
  });
}

DriverStatus cuMemPoolCreate(Pool* pool, const PoolProperties* properties) {
  return driver_call(__func__, [&] {
    require(properties->allocation_type == 1 && properties->location_type == 1 &&
                properties->unused == decltype(properties->unused){},
            "these are not the properties of a pool of device memory");
    *pool = reinterpret_cast<Pool>(&gpu_at(properties->device));
  });
}

DriverStatus cuMemPoolSetAttribute(Pool pool, PoolAttribute attribute, void* value) {
  return driver_call(__func__, [&] {
    require(pool != nullptr && attribute == PoolAttribute::ReleaseThreshold && value != nullptr,
            "this attribute is not simulated");
  });
}

DriverStatus cuDeviceCanAccessPeer(int* is_linked, int device, int peer) {
  return driver_call(__func__, [&] { *is_linked = &gpu_at(device) != &gpu_at(peer) ? 1 : 0; });
}

DriverStatus cuMemPoolSetAccess(Pool pool, const PoolAccess* access, std::size_t count) {
  return driver_call(__func__, [&] {
    require(count == 1 && &gpu_at(access->device) != &current_gpu(pool), "one peer is expected");
  });
}

DriverStatus cuPointerGetAttribute(void* value, PointerAttribute /*attribute*/,
                                   const void* address) {
  return driver_call(__func__, [&] {
    const auto& gpus = machine().gpus;
    const auto owner = std::ranges::find_if(gpus, [&](const stand_in::Gpu& gpu) {
      return stand_in::find_memory(gpu, address, 1) != nullptr;
    });
    require(owner != gpus.end(), "this is no device's memory");
    *static_cast<int*>(value) = static_cast<int>(owner - gpus.begin());
  });
}

DriverStatus cuMemPoolTrimTo(Pool pool, std::size_t kept) {
  return driver_call(__func__, [&] {
    stand_in::Gpu& gpu = current_gpu(pool);
    if (gpu.queue.empty()) gpu.cached = std::min(gpu.cached, kept);
  });
}

DriverStatus cuMemAllocFromPoolAsync(void** address, std::size_t bytes, Pool pool, Stream stream) {
  return driver_call(__func__, [&] {
    current_gpu(pool);
    *address = stand_in::allocate(gpu_of(stream), bytes);
  });
}

DriverStatus cuMemFreeAsync(void* address, Stream stream) {
  return driver_call(__func__, [&] { stand_in::release(gpu_of(stream), address); });
}

DriverStatus cuMemHostAlloc(void** host, std::size_t bytes, unsigned /*flags*/) {
  return driver_call(__func__, [&] {
    current_gpu();
    *host = std::malloc(bytes);
    require(*host != nullptr, "the host is out of memory", Code::OutOfMemory);
    machine().pinned[static_cast<std::byte*>(*host)] = bytes;
  });
}

DriverStatus cuMemcpyHtoDAsync_v2(void* to, const void* host, std::size_t bytes, Stream stream) {
  return driver_call(__func__, [&] {
    stand_in::Gpu& gpu = gpu_of(stream);
    require_device_range(gpu, to, bytes);
    require_pinned(host, bytes);
    gpu.enqueue([=, &gpu] { std::memcpy(stand_in::resolve(gpu, to, bytes), host, bytes); });
  });
}

DriverStatus cuMemcpyDtoHAsync_v2(void* host, const void* from, std::size_t bytes, Stream stream) {
  return driver_call(__func__, [&] {
    stand_in::Gpu& gpu = gpu_of(stream);
    require_device_range(gpu, from, bytes);
    require_pinned(host, bytes);
    gpu.enqueue([=, &gpu] { std::memcpy(host, stand_in::resolve(gpu, from, bytes), bytes); });
  });
}

DriverStatus cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes, Stream stream) {
  return driver_call(__func__, [&] {
    stand_in::Gpu& gpu = gpu_of(stream);
    require_device_range(gpu, to, bytes);
    require_device_range(gpu, from, bytes);
    const auto [low, high] =
        std::minmax({reinterpret_cast<std::uintptr_t>(to), reinterpret_cast<std::uintptr_t>(from)});
    require(high - low >= bytes, "the ranges overlap");
    gpu.enqueue([=, &gpu] {
      std::memcpy(stand_in::resolve(gpu, to, bytes), stand_in::resolve(gpu, from, bytes), bytes);
    });
  });
}

DriverStatus cuMemcpyPeerAsync(void* to, Context target, const void* from, Context source,
                               std::size_t bytes, Stream stream) {
  return driver_call(__func__, [&] {
    gpu_of(stream).enqueue([=] {
      std::memcpy(stand_in::resolve(*reinterpret_cast<stand_in::Gpu*>(target), to, bytes),
                  stand_in::resolve(*reinterpret_cast<stand_in::Gpu*>(source), from, bytes), bytes);
    });
  });
}

DriverStatus cuMemsetD8Async(void* to, unsigned char value, std::size_t bytes, Stream stream) {
  return driver_call(__func__, [&] {
    stand_in::Gpu& gpu = gpu_of(stream);
    require_device_range(gpu, to, bytes);
    gpu.enqueue([=, &gpu] { std::memset(stand_in::resolve(gpu, to, bytes), value, bytes); });
  });
}

DriverStatus cuModuleLoadData(Module* module, const void* image) {
  return driver_call(__func__, [&] {
    auto loaded = std::make_unique<LoadedImage>();
    loaded->unrunnable.owner = &current_gpu();
    std::string_view text = static_cast<const char*>(image);
    if (!text.starts_with("\177ELF")) {
      require(text.starts_with(stand_in::image_tag), "this is no image", Code::InvalidImage);
      text.remove_prefix(stand_in::image_tag.size());
      check_architecture(text);
      loaded->module =
          std::make_unique<stand_in::Module>(current_gpu(), text.substr(text.find('\n') + 1));
    }
    *module = reinterpret_cast<Module>(loaded.release());
  });
}

DriverStatus cuModuleUnload(Module module) {
  return driver_call(__func__, [&] {
    const auto* const loaded = reinterpret_cast<LoadedImage*>(module);
    stand_in::Gpu& gpu = current_gpu(loaded->unrunnable.owner);
    wait_until(gpu, gpu.issued());
    delete loaded;
  });
}

DriverStatus cuModuleGetFunction(Function* function, Module module, const char* name) {
  return driver_call(__func__, [&] {
    auto* const loaded = reinterpret_cast<LoadedImage*>(module);
    stand_in::Kernel* const kernel =
        loaded->module ? loaded->module->find(name) : &loaded->unrunnable;
    require(kernel != nullptr, "there is no such kernel", Code::NotFound);
    *function = reinterpret_cast<Function>(kernel);
  });
}

DriverStatus cuFuncGetAttribute(int* value, FunctionAttribute attribute, Function function) {
  return driver_call(__func__, [&] {
    const auto& kernel = *reinterpret_cast<stand_in::Kernel*>(function);
    *value = attribute == FunctionAttribute::MostThreads ? kernel.most_threads : 32;
  });
}
}
