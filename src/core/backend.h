// What a device provides: memory, a compiler for the kernel IR, and its libraries.
#pragma once

#include <cstddef>
#include <string>

#include "lazyfire/device.h"

namespace lazyfire::detail {

class Blas;
class Compiler;
class DeviceTimer;
class HardwareCounters;
class Lapack;
class Sorter;

/// One device. Work is ordered: each call sees the effects of the calls that returned before it.
/// Any thread may call, and except where noted several may at once.
class Backend {
 public:
  virtual ~Backend() = default;

  /// At least 16-byte aligned; throws MemoryError. Both are called under the graph lock.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data, std::size_t bytes) noexcept = 0;

  /// The host memory is free for other use once these return.
  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;

  /// Between two disjoint ranges on this device.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

  virtual void synchronize() = 0;

  virtual Compiler& compiler() = 0;
  virtual Blas& blas() = 0;
  virtual Lapack& lapack() = 0;
  virtual Sorter& sorter() = 0;

  /// Null if work is finished when its call returns, so that the host's clock can time it.
  virtual DeviceTimer* timer() { return nullptr; }

  /// Null if this kind of device has none. Throws DeviceError, with the cause, if they are barred.
  virtual HardwareCounters* hardware_counters() { return nullptr; }

  /// What a bug report needs to know about the device and its libraries, as "key: value" lines.
  virtual std::string describe() { return {}; }
};

// These are defined in backend/registry.cpp, the only file that names a concrete backend.

/// Opens the device on first use. Throws DeviceError, with the cause, if it is unusable.
Backend& backend(Device device);

/// A compiler that can plan and print kernels for this kind of device even if there is none.
Compiler& offline_compiler(Device::Kind kind);

/// How many devices of this kind are usable.
int device_count(Device::Kind kind);

/// Waits for every device that has been opened.
void synchronize_devices();

}  // namespace lazyfire::detail
