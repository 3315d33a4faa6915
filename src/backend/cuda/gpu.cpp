#include "backend/cuda/gpu.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/fail.h"
#include "core/settings.h"

namespace lazyfire::detail::cuda_backend {
namespace {

/// Atomics on small elements touch the whole word around them, which has to be ours.
constexpr std::size_t allocation_unit = 16;

int attribute_of(int device, DeviceAttribute which) {
  int value = 0;
  driver().device_attribute(&value, which, device);
  return value;
}

double gibibytes(std::size_t bytes) {
  return static_cast<double>(bytes) / 0x1p30;
}

void log_failure(DriverStatus status, const char* function) noexcept {
  if (status == DriverStatus::Success || status == DriverStatus::Deinitialized) return;
  try {
    throw_failure(status, function);
  } catch (const std::exception& error) {
    log(LogLevel::Error, error.what());
  }
}

}  // namespace

GpuTraits inspect_gpu(int index) {
  const int count = start_driver();
  if (index >= count) fail<DeviceError>("this machine has {} GPU{}", count, count == 1 ? "" : "s");
  GpuTraits traits;
  driver().device(&traits.handle, index);
  traits.capability = 10 * attribute_of(traits.handle, DeviceAttribute::CapabilityMajor) +
                      attribute_of(traits.handle, DeviceAttribute::CapabilityMinor);
  traits.multiprocessors = attribute_of(traits.handle, DeviceAttribute::Multiprocessors);
  traits.target = choose_target(traits.capability);
  if (attribute_of(traits.handle, DeviceAttribute::HasMemoryPools) == 0) {
    fail<DeviceError>("it does not support stream-ordered memory pools");
  }
  return traits;
}

Gpu::Scope::Scope(const Gpu& gpu) {
  refuse_inherited_driver();
  Context current = nullptr;
  driver().current_context(&current);
  if (current == gpu.context_) return;
  // Leaving it current would change the device that other libraries use on this thread.
  driver().push_context(gpu.context_);
  pushed_ = true;
}

Gpu::Scope::~Scope() {
  Context ours = nullptr;
  if (pushed_) log_failure(driver().pop_context.unchecked(&ours), "cuCtxPopCurrent");
}

Gpu::Gpu(Device device) : device_(device), traits_(inspect_gpu(device.index)) {
  const Driver& api = driver();
  api.retain_primary_context(&context_, traits_.handle);
  const Scope scope(*this);
  api.create_stream(&stream_, 0);
  const PoolProperties properties{.device = traits_.handle};
  api.create_pool(&pool_, &properties);
  // By default a pool gives up its idle memory at every synchronisation.
  std::uint64_t kept = std::numeric_limits<std::uint64_t>::max();
  api.set_pool_attribute(pool_, PoolAttribute::ReleaseThreshold, &kept);
}

void* Gpu::allocate(std::size_t bytes) {
  const Scope scope(*this);
  const std::size_t rounded =
      (std::max<std::size_t>(bytes, 1) + allocation_unit - 1) / allocation_unit * allocation_unit;
  void* data = nullptr;
  DriverStatus status = driver().allocate.unchecked(&data, rounded, pool_, stream_);
  if (status == DriverStatus::OutOfMemory) {
    trim();
    status = driver().allocate.unchecked(&data, rounded, pool_, stream_);
  }
  if (status == DriverStatus::Success) return data;
  std::size_t available = 0;
  std::size_t total = 0;
  driver().memory_info(&available, &total);
  if (status != DriverStatus::OutOfMemory && bytes <= total) {
    throw_failure(status, "cuMemAllocFromPoolAsync");
  }
  fail<MemoryError>(
      "cannot allocate {} bytes ({:.2f} GiB) on {}, which has {:.2f} of {:.2f} GiB free", bytes,
      gibibytes(bytes), device_, gibibytes(available), gibibytes(total));
}

void Gpu::release(void* data) noexcept {
  clean_up([&] { return driver().release.unchecked(data, stream_); }, "cuMemFreeAsync");
}

void Gpu::clean_up(FunctionRef<DriverStatus()> call, const char* function) const noexcept {
  if (inherited_driver()) return;
  DriverStatus status = driver().push_context.unchecked(context_);
  if (status == DriverStatus::Success) {
    status = call();
    Context ours = nullptr;
    log_failure(driver().pop_context.unchecked(&ours), "cuCtxPopCurrent");
  }
  log_failure(status, function);
}

void Gpu::synchronize() {
  const Scope scope(*this);
  driver().wait_for_stream(stream_);
}

void Gpu::trim() {
  const Scope scope(*this);
  synchronize();
  driver().trim_pool(pool_, 0);
}

DeviceInfo Gpu::info() const {
  const Scope scope(*this);
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, traits_.handle);
  std::size_t available = 0;
  std::size_t total = 0;
  driver().memory_info(&available, &total);
  return {name.data(), static_cast<std::int64_t>(total), static_cast<std::int64_t>(available)};
}

std::string Gpu::describe() const {
  const auto [name, total, available] = info();
  int version = 0;
  driver().version(&version);
  return fmt::format(
      "name: {}\ncompute capability: {}.{}\nmultiprocessors: {}\nmemory: {:.1f} GiB, {:.1f} free\n"
      "driver: CUDA {}.{}\nNVRTC: {}\n",
      name, traits_.capability / 10, traits_.capability % 10, traits_.multiprocessors,
      gibibytes(total), gibibytes(available), version / 1000, version % 1000 / 10,
      describe_nvrtc());
}

}  // namespace lazyfire::detail::cuda_backend
