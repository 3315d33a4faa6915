// One kernel's machine code on one GPU, and a launch of it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backend/cuda/driver.h"
#include "backend/cuda/nvrtc.h"
#include "lazyfire/device.h"

namespace lazyfire::detail::cuda_backend {

/// The function for the kernel called `name`. The prefix sets ours apart in NVIDIA's tools.
inline std::string entry_point(const std::string& name) {
  return "lf_" + name;
}

/// Where work runs, and gets its memory.
struct Queue {
  Context context = nullptr;
  Stream stream = nullptr;
  Pool pool = nullptr;
};

class KernelCode {
 public:
  struct Loaded {
    Module module = nullptr;
    Function function = nullptr;
    int registers = 0;
    int most_threads = 0;
  };

  /// `source` defines `entry_point(name)`.
  KernelCode(Queue queue, Device device, Target target, const std::string& name,
             std::string source);
  KernelCode(const KernelCode&) = delete;
  KernelCode& operator=(const KernelCode&) = delete;
  ~KernelCode();

  void compile_in_background();

  /// Whether `load` would not have to wait for the compiler.
  bool is_compiled() const;

  /// On first use, takes the code from another thread or from the disk cache, or compiles it.
  const Loaded& load();

 private:
  class Image;

  Queue queue_;
  std::string entry_;
  std::shared_ptr<Image> image_;
  std::mutex mutex_;
  std::atomic<bool> is_loaded_ = false;
  Loaded loaded_;
};

inline constexpr int default_block = 256;

struct Grid {
  std::int64_t blocks = 1;
  int width = default_block;
  int height = 1;

  friend bool operator==(const Grid&, const Grid&) = default;
};

/// A parameter that is narrower than its word takes the low bytes.
struct Dispatch {
  std::shared_ptr<KernelCode> code;
  Grid grid;
  std::vector<std::uint64_t> parameters;

  friend bool operator==(const Dispatch&, const Dispatch&) = default;

  /// As the driver wants it. It stays valid until this thread asks for another.
  KernelNode node() const;
};

}  // namespace lazyfire::detail::cuda_backend
