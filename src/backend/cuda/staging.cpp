#include "backend/cuda/staging.h"

#include <algorithm>
#include <cstring>

namespace lazyfire::detail::cuda_backend {
namespace {

/// Long enough to hide the cost of a call, and short enough to overlap the two copies soon.
constexpr std::size_t staging_bytes = std::size_t{2} << 20;
constexpr std::size_t staging_alignment = 256;

}  // namespace

Staging::Buffer& Staging::prepared(Buffer& buffer) {
  if (buffer.idle == nullptr) driver().create_event(&buffer.idle, EventFlags::Untimed);
  if (buffer.data == nullptr) {
    void* data = nullptr;
    driver().allocate_pinned(&data, staging_bytes, 0);
    buffer.data = static_cast<std::byte*>(data);
  }
  return buffer;
}

void Staging::upload(void* device, const void* host, std::size_t bytes) {
  const Gpu::Scope scope(gpu_);
  const std::scoped_lock lock(upload_mutex_);
  for (std::size_t done = 0; done < bytes;) {
    if (used_ == staging_bytes) {
      const std::size_t next = (current_ + 1) % upload_ring_.size();
      driver().record_event(upload_ring_[current_].idle, gpu_.stream());
      if (upload_ring_[next].data != nullptr) driver().wait_for_event(upload_ring_[next].idle);
      current_ = next;
      used_ = 0;
    }
    std::byte* const staged = prepared(upload_ring_[current_]).data + used_;
    const std::size_t piece = std::min(bytes - done, staging_bytes - used_);
    std::memcpy(staged, static_cast<const std::byte*>(host) + done, piece);
    driver().upload(static_cast<std::byte*>(device) + done, staged, piece, gpu_.stream());
    used_ += (piece + staging_alignment - 1) / staging_alignment * staging_alignment;
    done += piece;
  }
}

void Staging::download(void* host, const void* device, std::size_t bytes) {
  const Gpu::Scope scope(gpu_);
  const std::scoped_lock lock(download_mutex_);
  const auto buffer_for = [&](std::size_t offset) -> Buffer& {
    return prepared(download_ring_[offset / staging_bytes % download_ring_.size()]);
  };
  const auto request = [&](std::size_t offset) {
    if (offset >= bytes) return;
    const Buffer& buffer = buffer_for(offset);
    driver().download(buffer.data, static_cast<const std::byte*>(device) + offset,
                      std::min(bytes - offset, staging_bytes), gpu_.stream());
    driver().record_event(buffer.idle, gpu_.stream());
  };
  request(0);
  for (std::size_t offset = 0; offset < bytes; offset += staging_bytes) {
    request(offset + staging_bytes);
    const Buffer& buffer = buffer_for(offset);
    driver().wait_for_event(buffer.idle);
    std::memcpy(static_cast<std::byte*>(host) + offset, buffer.data,
                std::min(bytes - offset, staging_bytes));
  }
}

}  // namespace lazyfire::detail::cuda_backend
