// Host memory for arrays. Fresh memory costs a page fault per page, so freed blocks are kept.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace lazyfire::detail::cpu_backend {

/// Not thread-safe: the graph lock guards it.
class CachingAllocator {
 public:
  static constexpr std::size_t alignment = 64;

  /// Keeps at most `cache_limit` bytes of freed large blocks.
  explicit CachingAllocator(std::size_t cache_limit);
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;
  ~CachingAllocator() { empty_cache(); }

  /// Throws MemoryError if the system refuses even after the cache has been emptied.
  void* allocate(std::size_t bytes);
  /// Newly mapped pages, or null if the array is small or a cached block would do.
  void* allocate_untouched(std::size_t bytes);

  void release(void* data, std::size_t bytes) noexcept;

  void empty_cache() noexcept;
  std::size_t cached_bytes() const { return small_cached_ + large_cached_; }

 private:
  static constexpr std::size_t small_classes = 36;

  struct FreeBlock {
    FreeBlock* next;
  };

  /// Sits just before the data of a large block.
  struct LargeBlock {
    void* base;
    std::size_t capacity;
  };

  void* allocate_small(std::size_t capacity);
  void* allocate_large(std::size_t bytes);
  std::vector<LargeBlock*>::reverse_iterator find_large(std::size_t bytes);
  LargeBlock* reuse_large(std::size_t bytes);
  LargeBlock* create_large(std::size_t capacity);
  void shrink_large_cache(std::size_t bytes, std::size_t blocks) noexcept;
  void empty_small_cache() noexcept;
  std::int64_t look_at_address_space();
  bool heap_grew_too_far(std::size_t bytes);

  std::array<FreeBlock*, small_classes> small_{};
  std::size_t small_cached_ = 0;

  std::vector<LargeBlock*> large_;  // from the least recently freed
  std::size_t large_cached_ = 0;
  std::size_t large_live_ = 0;
  std::size_t large_peak_ = 0;
  std::size_t large_created_ = 0;
  std::size_t cache_limit_;

  std::int64_t spare_bytes_ = INT64_MAX;  // of address space, at the last look
  std::size_t heap_bytes_since_look_ = 0;
};

}  // namespace lazyfire::detail::cpu_backend
