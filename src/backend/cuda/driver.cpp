#include "backend/cuda/driver.h"

#include <pthread.h>

#include <atomic>

#include "core/fail.h"
#include "core/settings.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr int oldest_driver = 12000;

constexpr std::string_view fork_advice =
    "CUDA cannot be used in a process that was forked after its parent began to use it; start "
    "child processes with the 'spawn' or 'forkserver' method, or keep them on the CPU";

std::atomic<bool> driver_is_inherited = false;

int initialize_driver() {
  const Driver& api = driver();
  int version = 0;
  api.version(&version);
  if (version < oldest_driver) {
    fail<DeviceError>("the NVIDIA driver supports CUDA {}.{}, but lazyfire needs 12 (driver 525)",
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

void log_failure(DriverStatus status, const char* function) noexcept {
  if (status == DriverStatus::Success || status == DriverStatus::Deinitialized) return;
  try {
    throw_failure(status, function);
  } catch (const std::exception& error) {
    log(LogLevel::Error, error.what());
  }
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

InContext::InContext(Context context) {
  refuse_inherited_driver();
  Context current = nullptr;
  driver().current_context(&current);
  if (current == context) return;
  // Leaving it current would change the device that other libraries use on this thread.
  driver().push_context(context);
  pushed_ = true;
}

InContext::~InContext() {
  Context ours = nullptr;
  if (pushed_) log_failure(driver().pop_context.unchecked(&ours), "cuCtxPopCurrent");
}

void clean_up(Context context, FunctionRef<DriverStatus()> call, const char* function) noexcept {
  if (inherited_driver()) return;
  DriverStatus status = driver().push_context.unchecked(context);
  if (status == DriverStatus::Success) {
    status = call();
    Context ours = nullptr;
    log_failure(driver().pop_context.unchecked(&ours), "cuCtxPopCurrent");
  }
  log_failure(status, function);
}

}  // namespace lazyfire::detail::cuda_backend
