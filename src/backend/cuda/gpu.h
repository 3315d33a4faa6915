// One GPU: its context, the stream on which all of our work is ordered, and its memory pool.
#pragma once

#include <cstddef>
#include <string>

#include "backend/cuda/driver.h"
#include "backend/cuda/nvrtc.h"
#include "core/support/function_ref.h"
#include "lazyfire/device.h"

namespace lazyfire::detail::cuda_backend {

/// What can be learnt about a GPU without creating its context.
struct GpuTraits {
  int handle = 0;
  int capability = 0;  ///< 90 for 9.0
  int multiprocessors = 0;
  Target target;
};

/// Throws DeviceError, with the cause, unless this GPU exists and can run our kernels.
GpuTraits inspect_gpu(int index);

/// Lives until the process ends. It uses the primary context, as PyTorch, CuPy and JAX do, and its
/// stream takes turns with their default one, so memory can be shared with them in either
/// direction.
class Gpu {
 public:
  /// Makes the context current on this thread for a while. Calls to the driver need one.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    bool pushed_ = false;
  };

  explicit Gpu(Device device);

  Device device() const { return device_; }
  const GpuTraits& traits() const { return traits_; }
  Context context() const { return context_; }
  Stream stream() const { return stream_; }

  /// Both are ordered with the stream, and so do not wait.
  void* allocate(std::size_t bytes);
  void release(void* data) noexcept;

  /// Makes a call that cannot throw. A failure is logged, unless the process is ending.
  void clean_up(FunctionRef<DriverStatus()> call, const char* function) const noexcept;

  void synchronize();

  /// Waits, then hands the pool's idle memory back to the driver.
  void trim();

  DeviceInfo info() const;
  std::string describe() const;

 private:
  Device device_;
  GpuTraits traits_;
  Context context_ = nullptr;
  Stream stream_ = nullptr;
  Pool pool_ = nullptr;
};

/// Device memory for the work that is enqueued during its lifetime.
class Scratch {
 public:
  Scratch(Gpu& gpu, std::size_t bytes)
      : gpu_(gpu), data_(bytes == 0 ? nullptr : gpu.allocate(bytes)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != nullptr) gpu_.release(data_);
  }

  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  Gpu& gpu_;
  void* data_;
};

}  // namespace lazyfire::detail::cuda_backend
