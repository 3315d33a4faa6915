// Compiled kernels, and how to launch them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>

#include "backend/cuda/gpu.h"
#include "backend/cuda/source.h"

namespace lazyfire::detail::cuda_backend {

inline constexpr int default_block = 256;

struct Grid {
  std::int64_t blocks = 1;
  int width = default_block;
  int height = 1;
};

/// The function for the kernel called `name`. The prefix sets ours apart in NVIDIA's tools.
inline std::string entry_point(const std::string& name) {
  return "lf_" + name;
}

/// One `__global__` function, loaded on one GPU.
class Binary {
 public:
  /// Compiles `source`, which defines `entry_point(name)`, unless the disk cache has it.
  Binary(Gpu& gpu, const std::string& name, const std::string& source);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  ~Binary();

  int registers() const { return registers_; }
  int most_threads() const { return most_threads_; }

  /// Enqueues it, with the address of each parameter's value.
  void launch(const Grid& grid, void** parameters) const;

  /// For parameters that are all pointers or integers.
  template <class... Args>
  void operator()(const Grid& grid, Args... arguments) const {
    std::array<std::uint64_t, sizeof...(Args)> words = {word_of(arguments)...};
    std::array<void*, sizeof...(Args)> addresses{};
    for (std::size_t i = 0; i < words.size(); ++i) addresses[i] = &words[i];
    launch(grid, addresses.data());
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
  Module module_ = nullptr;
  Function function_ = nullptr;
  int registers_ = 0;
  int most_threads_ = 0;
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
  std::map<std::string, Binary> compiled_;
};

/// A thread for each of `count` items.
constexpr Grid grid_for(std::int64_t count) {
  return {(count + default_block - 1) / default_block};
}

}  // namespace lazyfire::detail::cuda_backend
