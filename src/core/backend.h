// What a device provides: memory, a compiler for the kernel IR, and its libraries.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/routines.h"
#include "lazyfire/device.h"

namespace lazyfire::detail {

class Blas;
class Compiler;
class DeviceTimer;
class HardwareCounters;

/// What the neutral layers may know about a kind of device.
struct Traits {
  /// Host code can address its memory, and its work is finished when the call returns.
  bool is_host = false;

  /// A dense copy of more bytes than this is faster as a kernel.
  std::int64_t largest_plain_copy = INT64_MAX;

  /// Reading a costly value back is faster than computing it again.
  bool rereads_cheaply = false;

  /// A kernel that walks long rows twice leaves much of the device idle with fewer rows than this.
  std::int64_t rows_to_occupy = 0;

  /// Its BLAS takes negative increments and batch strides.
  bool blas_steps_backwards = false;

  /// Its BLAS computes `a @ a.T` as one triangle.
  bool blas_has_syrk = false;

  /// Its BLAS has a `gemv_pair` that reads the matrix once, and follows `Gemv::scale`.
  bool blas_pairs_products = false;
};

/// One device. Work is ordered: each call sees the effects of the calls that returned before it.
/// Any thread may call, and except where noted several may at once.
class Backend {
 public:
  virtual ~Backend() = default;

  /// At least 16-byte aligned; throws MemoryError. Both are called under the graph lock.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data, std::size_t bytes) noexcept = 0;

  /// Like `allocate`, but only memory that is zero already and takes no room until it is written.
  /// Null if there is none, or if filling other memory would be better.
  virtual void* allocate_untouched(std::size_t /*bytes*/) { return nullptr; }

  /// The host memory is free for other use once these return.
  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;

  /// Between two disjoint ranges on this device.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

  /// From another device of this kind, in order with the work of both.
  virtual void copy_from(Backend& /*source*/, void* to, const void* from, std::size_t bytes) {
    copy(to, from, bytes);
  }

  virtual void synchronize() = 0;

  /// Puts all earlier work on the `stream`. Some may be held back, unless `shared_on_devices`.
  virtual void submit() {}

  /// Later work waits for what is now on another library's stream.
  virtual void follow(void* /*stream*/) {}

  virtual Compiler& compiler() = 0;
  virtual Blas& blas() = 0;
  virtual const RoutineTable& routines() = 0;

  /// Called as a product or a factorisation is recorded, on the program's thread and with its
  /// interpreter's lock, for libraries that cannot be opened safely beside its other threads.
  virtual void open_algebra() {}

  /// Null if work is finished when its call returns, so that the host's clock can time it.
  virtual DeviceTimer* timer() { return nullptr; }

  /// Null if this kind of device has none. Throws DeviceError, with the cause, if they are barred.
  virtual HardwareCounters* hardware_counters() { return nullptr; }

  /// The queue on which its work is ordered, if it has one that other code can use too.
  virtual void* stream() { return nullptr; }

  virtual DeviceInfo info() = 0;

  /// What a bug report needs to know about the device and its libraries, as "key: value" lines.
  virtual std::string describe() { return {}; }
};

/// How many buffers outside the host's memory have another owner.
extern std::atomic<int> shared_on_devices;

// These are defined in backend/registry.cpp, the only file that names a concrete backend.

extern const Traits traits_by_kind[];
inline const Traits& traits_of(Device device) {
  return traits_by_kind[static_cast<int>(device.kind)];
}

/// Opens the device on first use. Throws DeviceError, with the cause, if it is unusable.
Backend& backend(Device device);

/// A compiler that can plan and print kernels for this kind of device even if there is none.
Compiler& offline_compiler(Device::Kind kind);

/// How many devices of this kind are usable.
int device_count(Device::Kind kind);

/// The GPU whose memory this is. Throws ValueError if there is none.
Device device_holding(const void* address);

/// Waits for every device that has been opened.
void synchronize_devices();

}  // namespace lazyfire::detail
