#include "backend/cuda/backend.h"

#include <vector>

#include "backend/cuda/codegen/compiler.h"
#include "backend/cuda/cupti.h"
#include "backend/cuda/lib/cublas.h"
#include "backend/cuda/lib/cufft.h"
#include "backend/cuda/lib/cusolver.h"
#include "backend/cuda/lib/cusparse.h"
#include "backend/cuda/lib/sorter.h"
#include "backend/cuda/staging.h"
#include "core/fail.h"
#include "core/trace/instruments.h"

namespace lazyfire::detail::cuda_backend {
namespace {

class EventTimer final : public DeviceTimer {
 public:
  explicit EventTimer(Gpu& gpu) : gpu_(gpu) {}

  Event record() override {
    const Gpu::Scope scope(gpu_);
    const cuda_backend::Event event = take();
    driver().record_event(event, gpu_.stream());
    return event;
  }

  double elapsed(Event first, Event last) override {
    const Gpu::Scope scope(gpu_);
    driver().wait_for_event(static_cast<cuda_backend::Event>(last));
    float milliseconds = 0;
    driver().elapsed_milliseconds(&milliseconds, static_cast<cuda_backend::Event>(first),
                                  static_cast<cuda_backend::Event>(last));
    return milliseconds / 1e3;
  }

  void recycle(Event event) noexcept override {
    if (inherited_driver()) return;
    const std::scoped_lock lock(mutex_);
    spare_.push_back(static_cast<cuda_backend::Event>(event));
  }

 private:
  cuda_backend::Event take() {
    const std::scoped_lock lock(mutex_);
    cuda_backend::Event event = nullptr;
    if (spare_.empty()) {
      // With room for every event, recycling one cannot fail.
      if (++created_ > spare_.capacity()) spare_.reserve(2 * created_);
      driver().create_event(&event, EventFlags::Timed);
    } else {
      event = spare_.back();
      spare_.pop_back();
    }
    return event;
  }

  Gpu& gpu_;
  std::mutex mutex_;
  std::vector<cuda_backend::Event> spare_;
  std::size_t created_ = 0;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Device device) : gpu_(device) {
    routines_.merge(sorting_routines(gpu_, kernels_));
    routines_.merge(factorisation_routines(gpu_, blas_, kernels_));
    routines_.merge(fourier_routines(gpu_, kernels_));
    routines_.merge(sparse_routines(gpu_));
  }

  void* allocate(std::size_t bytes) override { return gpu_.allocate(bytes); }
  void release(void* data, std::size_t bytes) noexcept override { gpu_.release(data, bytes); }

  void upload(void* device, const void* host, std::size_t bytes) override {
    staging_.upload(device, host, bytes);
  }
  void download(void* host, const void* device, std::size_t bytes) override {
    staging_.download(host, device, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    const Gpu::Scope scope(gpu_);
    if (bytes != 0) driver().copy(to, from, bytes, gpu_.stream());
  }

  void copy_from(Backend& source, void* to, const void* from, std::size_t bytes) override {
    gpu_.copy_from(static_cast<CudaBackend&>(source).gpu_, to, from, bytes);
  }

  void submit() override { const Gpu::Scope scope(gpu_); }
  void follow(void* stream) override { gpu_.follow(static_cast<Stream>(stream)); }

  /// A forked child has no work of its own here, and may still want to wait for the CPU's.
  void synchronize() override {
    if (!inherited_driver()) gpu_.synchronize();
  }

  Compiler& compiler() override { return compiler_; }
  Blas& blas() override { return blas_; }
  const RoutineTable& routines() override { return routines_; }
  DeviceTimer* timer() override { return &timer_; }
  HardwareCounters* hardware_counters() override {
    if (!counters_) counters_ = open_counters(gpu_);
    return counters_.get();
  }
  void* stream() override {
    submit();
    return gpu_.stream();
  }
  DeviceInfo info() override { return gpu_.info(); }
  std::string describe() override { return gpu_.describe(); }

 private:
  Gpu gpu_;
  Staging staging_{gpu_};
  FixedKernels kernels_{gpu_};
  CudaCompiler compiler_{&gpu_};
  CudaBlas blas_{gpu_, kernels_};
  RoutineTable routines_;
  EventTimer timer_{gpu_};
  std::unique_ptr<HardwareCounters> counters_;
};

}  // namespace

std::unique_ptr<Backend> open(Device device) {
  try {
    return std::make_unique<CudaBackend>(device);
  } catch (const DeviceError& error) {
    fail<DeviceError>("cannot use device '{}': {}", device, error.what());
  }
}

Compiler& offline_compiler() {
  static CudaCompiler compiler(nullptr);
  return compiler;
}

Device device_holding(const void* address) {
  start_driver();
  int index = -1;
  const DriverStatus status =
      driver().pointer_attribute.unchecked(&index, PointerAttribute::DeviceIndex, address);
  if (status != DriverStatus::Success || index < 0) {
    fail<ValueError>("the address {} is not in the memory of a GPU", address);
  }
  return cuda(static_cast<std::uint8_t>(index));
}

int device_count() {
  int usable = 0;
  try {
    while (usable < start_driver()) {
      inspect_gpu(usable);
      ++usable;
    }
  } catch (const Error&) {
    return usable;  // opening the next one reports the cause
  }
  return usable;
}

}  // namespace lazyfire::detail::cuda_backend
