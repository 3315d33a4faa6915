#include "backend/cuda/driver.h"

#include <pthread.h>

#include <atomic>

#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr int oldest_driver = 13000;

constexpr std::string_view fork_advice =
    "CUDA cannot be used in a process that was forked after its parent began to use it; start "
    "child processes with the 'spawn' or 'forkserver' method, or keep them on the CPU";

std::atomic<bool> driver_is_inherited = false;

int initialize_driver() {
  const Driver& api = driver();
  int version = 0;
  api.version(&version);
  if (version < oldest_driver) {
    fail<DeviceError>("the NVIDIA driver supports CUDA {}.{}, but lazyfire needs 13 (driver 580)",
                      version / 1000, version % 1000 / 10);
  }
  const DriverStatus status = api.initialize.unchecked(0);
  if (status == DriverStatus::NotInitialized) fail<DeviceError>("cuInit failed: {}", fork_advice);
  if (status != DriverStatus::Success) throw_failure(status, "cuInit");
  pthread_atfork(nullptr, nullptr, [] { driver_is_inherited = true; });
  int count = 0;
  api.device_count(&count);
  if (count == 0) fail<DeviceError>("the NVIDIA driver finds no GPU");
  return count;
}

}  // namespace

void throw_failure(DriverStatus status, const char* function) {
  const char* name = nullptr;
  const char* text = nullptr;
  const bool known = driver().error_name.unchecked(status, &name) == DriverStatus::Success &&
                     driver().error_text.unchecked(status, &text) == DriverStatus::Success;
  const std::string message =
      known ? fmt::format("{} failed: {} ({})", function, text, name)
            : fmt::format("{} failed with CUDA error {}", function, static_cast<int>(status));
  if (status == DriverStatus::OutOfMemory) throw MemoryError(message);
  throw DeviceError(message);
}

const Driver& driver() {
  static const Driver* const api = new Driver;  // arrays may be released during exit
  return *api;
}

int start_driver() {
  refuse_inherited_driver();
  static const int count = initialize_driver();
  return count;
}

bool inherited_driver() {
  return driver_is_inherited.load(std::memory_order_relaxed);
}

void refuse_inherited_driver() {
  if (inherited_driver()) fail<DeviceError>("{}", fork_advice);
}

}  // namespace lazyfire::detail::cuda_backend
