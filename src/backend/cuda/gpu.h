// One GPU: its context, the stream on which all of our work is ordered, and its memory pool.
#pragma once

#include <cstddef>
#include <string>

#include "backend/cuda/backlog.h"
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
  /// For direct use of the stream: the context is current, and earlier launches are in it.
  class Scope {
   public:
    explicit Scope(Gpu& gpu) : current_(gpu.context()) { gpu.backlog_.flush(); }

   private:
    InContext current_;
  };

  explicit Gpu(Device device);

  Device device() const { return device_; }
  const GpuTraits& traits() const { return traits_; }
  Queue queue() const { return queue_; }
  Context context() const { return queue_.context; }
  Stream stream() const { return queue_.stream; }

  void launch(Dispatch launch, Pace pace);

  /// These are ordered with the work, and so do not wait. Only fresh memory is fit for a `Scope`
  /// that is open already.
  void* allocate(std::size_t bytes);
  void* allocate_fresh(std::size_t bytes);
  void release(void* data, std::size_t bytes) noexcept { backlog_.release(data, bytes); }

  /// Copies from another GPU, in order with the work of both. It goes over the link between them
  /// if there is one.
  void copy_from(Gpu& source, void* to, const void* from, std::size_t bytes);

  /// Later work waits for what another stream of this GPU has queued.
  void follow(Stream other);

  void synchronize();

  /// Waits, then hands the pool's idle memory back to the driver.
  void trim();

  DeviceInfo info() const;
  std::string describe() const;

 private:
  void admit(const Gpu& peer);
  void lead(Stream from, const Gpu& follower);

  Device device_;
  GpuTraits traits_;
  Queue queue_;
  Backlog backlog_{queue_};
  std::mutex mutex_;  // guards the rest
  Event progress_ = nullptr;
  std::vector<int> admitted_;
};

/// Device memory for the work that is enqueued during its lifetime.
class Scratch {
 public:
  Scratch(Gpu& gpu, std::size_t bytes)
      : gpu_(gpu), bytes_(bytes), data_(bytes == 0 ? nullptr : gpu.allocate_fresh(bytes)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != nullptr) gpu_.release(data_, bytes_);
  }

  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  Gpu& gpu_;
  std::size_t bytes_;
  void* data_;
};

}  // namespace lazyfire::detail::cuda_backend
