#include "backend/cuda/kernel_code.h"

#include <utility>

#include "core/settings.h"
#include "core/support/background.h"
#include "core/support/disk_cache.h"
#include "core/support/hash.h"

namespace lazyfire::detail::cuda_backend {

/// What the driver loads. Making it needs no context, and a thread that does may outlive the code.
class KernelCode::Image final : public Chore {
 public:
  Image(Device device, Target target, std::string label, std::string source)
      : device_(device), target_(target), label_(std::move(label)), source_(std::move(source)) {}

  bool is_ready() const { return is_ready_.load(std::memory_order_acquire); }

  const std::string& bytes() {
    const std::scoped_lock lock(mutex_);
    if (is_ready()) return bytes_;
    bytes_ =
        jit::find_or_compile(label_, device_, source_, digest(compiler_identity(target_) + source_),
                             [&] { return compile(source_, target_); });
    source_ = std::string();
    is_ready_.store(true, std::memory_order_release);
    return bytes_;
  }

  // Whatever goes wrong here goes wrong again in `load`, and is reported then.
  void perform() noexcept override {
    try {
      bytes();
    } catch (const std::exception& error) {
      log(LogLevel::Debug, error.what());
    }
  }

 private:
  Device device_;
  Target target_;
  std::string label_;
  std::string source_;
  std::mutex mutex_;
  std::string bytes_;
  std::atomic<bool> is_ready_ = false;
};

// Reports use the kernel's own name, without the prefix of its symbol.
KernelCode::KernelCode(Queue queue, Device device, Target target, const std::string& name,
                       std::string source)
    : queue_(queue),
      entry_(entry_point(name)),
      image_(std::make_shared<Image>(
          device, target, name.starts_with("lf_") ? name.substr(3) : name, std::move(source))) {}

KernelCode::~KernelCode() {
  if (loaded_.module == nullptr) return;
  clean_up(
      queue_.context,
      [&] {
        const DriverStatus status = driver().wait_for_stream.unchecked(queue_.stream);
        return status == DriverStatus::Success ? driver().unload_module.unchecked(loaded_.module)
                                               : status;
      },
      "cuModuleUnload");
}

void KernelCode::compile_in_background() {
  offer_chore(image_, settings().cpu_max_num_threads - 1);
}

bool KernelCode::is_compiled() const {
  return image_->is_ready();
}

const KernelCode::Loaded& KernelCode::load() {
  if (is_loaded_.load(std::memory_order_acquire)) return loaded_;
  const InContext current(queue_.context);
  const std::scoped_lock lock(mutex_);
  if (is_loaded_) return loaded_;
  const Driver& api = driver();
  if (loaded_.module == nullptr) {
    Module module = nullptr;
    api.load_module(&module, image_->bytes().data());
    loaded_.module = module;
  }
  api.find_function(&loaded_.function, loaded_.module, entry_.c_str());
  api.function_attribute(&loaded_.registers, FunctionAttribute::Registers, loaded_.function);
  api.function_attribute(&loaded_.most_threads, FunctionAttribute::MostThreads, loaded_.function);
  is_loaded_.store(true, std::memory_order_release);
  return loaded_;
}

KernelNode Dispatch::node() const {
  thread_local std::vector<void*> addresses;
  addresses.clear();
  // The driver only reads through these.
  for (const std::uint64_t& word : parameters)
    addresses.push_back(const_cast<std::uint64_t*>(&word));
  return {.function = code->load().function,
          .grid = {static_cast<unsigned>(grid.blocks), 1, 1},
          .block = {static_cast<unsigned>(grid.width), static_cast<unsigned>(grid.height), 1},
          .parameters = addresses.data()};
}

}  // namespace lazyfire::detail::cuda_backend
