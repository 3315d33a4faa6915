// Compiled kernels, and how to launch them.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "backend/cuda/gpu.h"
#include "backend/cuda/source.h"

namespace lazyfire::detail::cuda_backend {

/// One `__global__` function on one GPU.
class Binary {
 public:
  /// `source` defines `entry_point(name)`. Nothing is compiled yet.
  Binary(Gpu& gpu, const std::string& name, std::string source)
      : gpu_(gpu),
        code_(std::make_shared<KernelCode>(gpu.queue(), gpu.device(), gpu.traits().target, name,
                                           std::move(source))) {}

  KernelCode& code() const { return *code_; }

  void launch(const Grid& grid, std::vector<std::uint64_t> parameters, Pace pace) const {
    gpu_.launch({code_, grid, std::move(parameters)}, pace);
  }

  /// These two are for parameters that are all pointers or integers.
  template <class... Args>
  void operator()(const Grid& grid, Args... arguments) const {
    launch(grid, words(arguments...), Pace::Now);
  }
  template <class... Args>
  static std::vector<std::uint64_t> words(Args... arguments) {
    return {word_of(arguments)...};
  }

  template <class T>
  static std::uint64_t word_of(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::uintptr_t>(value);
    } else {
      return static_cast<std::uint64_t>(value);
    }
  }

 private:
  Gpu& gpu_;
  std::shared_ptr<KernelCode> code_;
};

/// A kernel that is written by hand. In `text`, `$` is the function's name and `T` an element type.
struct FixedKernel {
  std::string_view name;
  std::string_view text;
};

/// Compiles each kernel on first use.
class FixedKernels {
 public:
  explicit FixedKernels(Gpu& gpu) : gpu_(gpu) {}

  const Binary& get(const FixedKernel& kernel, DType dtype);

 private:
  Gpu& gpu_;
  std::mutex mutex_;
  std::map<std::pair<std::string_view, DType>, Binary> compiled_;
};

/// A thread for each of `count` items.
constexpr Grid grid_for(std::int64_t count) {
  return {(count + default_block - 1) / default_block};
}

}  // namespace lazyfire::detail::cuda_backend
