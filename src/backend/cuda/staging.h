// Transfers between ordinary host memory and a GPU, through page-locked buffers.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include "backend/cuda/gpu.h"

namespace lazyfire::detail::cuda_backend {

/// The host copies through one buffer while the GPU copies through another.
class Staging {
 public:
  explicit Staging(Gpu& gpu) : gpu_(gpu) {}

  /// Waits only if the GPU is a whole ring of buffers behind.
  void upload(void* device, const void* host, std::size_t bytes);
  void download(void* host, const void* device, std::size_t bytes);

 private:
  struct Buffer {
    std::byte* data = nullptr;
    Event idle = nullptr;  // reached once the GPU is done with the data
  };

  static Buffer& prepared(Buffer& buffer);

  Gpu& gpu_;
  std::mutex upload_mutex_;
  std::array<Buffer, 4> upload_ring_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;  // of the current buffer
  std::mutex download_mutex_;
  std::array<Buffer, 2> download_ring_;
};

}  // namespace lazyfire::detail::cuda_backend
