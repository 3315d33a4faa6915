// The only file that names the concrete backends.

#include "backend/cpu/cpu_backend.h"
#include "core/backend.h"
#include "core/fail.h"

namespace lazyfire::detail {

Backend& backend(Device device) {
  if (device.is_cpu()) return cpu_backend::host_backend();
  fail<DeviceError>("device '{}' is not available", device);
}

Compiler& offline_compiler(Device::Kind kind) {
  return backend(Device{kind}).compiler();
}

int device_count(Device::Kind kind) {
  return kind == Device::Kind::Cpu ? 1 : 0;
}

void synchronize_devices() {}

}  // namespace lazyfire::detail
