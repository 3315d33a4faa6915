// The only file that names the concrete backends.

#include <array>
#include <atomic>
#include <limits>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/backend.h"
#include "core/backend.h"
#include "core/support/fork_safe.h"

namespace lazyfire::detail {
namespace {

constexpr std::size_t most_gpus = std::numeric_limits<decltype(Device::index)>::max() + 1;

/// They are never closed, since arrays may outlive every destructor.
constinit std::array<std::atomic<Backend*>, most_gpus> open_gpus{};

Backend& open_gpu(Device device) {
  struct Opening {};
  const Locked<Opening> one_at_a_time;
  std::atomic<Backend*>& slot = open_gpus[device.index];
  if (slot == nullptr) slot = cuda_backend::open(device).release();
  return *slot;
}

}  // namespace

constinit const Traits traits_by_kind[] = {cpu_backend::host_traits, cuda_backend::gpu_traits};

Backend& backend(Device device) {
  if (device.is_cpu()) return cpu_backend::host_backend();
  Backend* const open = open_gpus[device.index].load(std::memory_order_acquire);
  return open != nullptr ? *open : open_gpu(device);
}

Compiler& offline_compiler(Device::Kind kind) {
  return kind == Device::Kind::Cpu ? backend(cpu).compiler() : cuda_backend::offline_compiler();
}

int device_count(Device::Kind kind) {
  return kind == Device::Kind::Cpu ? 1 : cuda_backend::device_count();
}

Device device_holding(const void* address) {
  return cuda_backend::device_holding(address);
}

void synchronize_devices() {
  cpu_backend::host_backend().synchronize();
  for (const std::atomic<Backend*>& slot : open_gpus) {
    if (Backend* const open = slot.load(std::memory_order_acquire)) open->synchronize();
  }
}

}  // namespace lazyfire::detail
