#include "backend/cuda/gpu.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/backend.h"
#include "core/fail.h"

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

Queue open_queue(int device) {
  Queue queue;
  driver().retain_primary_context(&queue.context, device);
  const InContext current(queue.context);
  driver().create_stream(&queue.stream, 0);
  const PoolProperties properties{.device = device};
  driver().create_pool(&queue.pool, &properties);
  // By default a pool gives up its idle memory at every synchronisation.
  std::uint64_t kept = std::numeric_limits<std::uint64_t>::max();
  driver().set_pool_attribute(queue.pool, PoolAttribute::ReleaseThreshold, &kept);
  return queue;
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

Gpu::Gpu(Device device)
    : device_(device), traits_(inspect_gpu(device.index)), queue_(open_queue(traits_.handle)) {
  const InContext current(context());
  driver().create_event(&progress_, EventFlags::Untimed);
}

void Gpu::launch(Dispatch launch, Pace pace) {
  backlog_.launch(std::move(launch),
                  shared_on_devices.load(std::memory_order_relaxed) > 0 ? Pace::Now : pace);
}

void* Gpu::allocate(std::size_t bytes) {
  void* const used = backlog_.reuse(bytes);
  return used != nullptr ? used : allocate_fresh(bytes);
}

void* Gpu::allocate_fresh(std::size_t bytes) {
  const InContext current(context());
  const std::size_t rounded =
      (std::max<std::size_t>(bytes, 1) + allocation_unit - 1) / allocation_unit * allocation_unit;
  void* data = nullptr;
  DriverStatus status = driver().allocate.unchecked(&data, rounded, queue_.pool, stream());
  if (status == DriverStatus::OutOfMemory) {
    trim();
    status = driver().allocate.unchecked(&data, rounded, queue_.pool, stream());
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

void Gpu::admit(const Gpu& peer) {
  const InContext current(context());
  const std::scoped_lock lock(mutex_);
  const PoolAccess access{.device = peer.traits_.handle};
  if (std::ranges::count(admitted_, access.device) > 0) return;
  int is_linked = 0;
  driver().can_reach(&is_linked, access.device, traits_.handle);
  if (is_linked != 0) driver().open_pool(queue_.pool, &access, 1);
  admitted_.push_back(access.device);
}

void Gpu::lead(Stream from, const Gpu& follower) {
  const Scope scope(*this);
  const std::scoped_lock lock(mutex_);
  driver().record_event(progress_, from);
  const InContext theirs(follower.context());
  driver().wait_on_device(follower.stream(), progress_, 0);
}

void Gpu::follow(Stream other) {
  if (other != stream()) lead(other, *this);
}

void Gpu::copy_from(Gpu& source, void* to, const void* from, std::size_t bytes) {
  source.admit(*this);
  admit(source);
  source.lead(source.stream(), *this);
  const Scope scope(*this);
  driver().copy_between(to, context(), from, source.context(), bytes, stream());
  lead(stream(), source);  // which may go on to overwrite or free its side
}

void Gpu::synchronize() {
  const Scope scope(*this);
  driver().wait_for_stream(stream());
}

void Gpu::trim() {
  const Scope scope(*this);
  synchronize();
  driver().trim_pool(queue_.pool, 0);
}

DeviceInfo Gpu::info() const {
  const InContext current(context());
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
