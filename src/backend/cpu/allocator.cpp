#include "backend/cpu/allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "backend/cpu/address_space.h"
#include "core/embedding.h"
#include "core/fail.h"

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr std::size_t page_bytes = 4 << 10;
constexpr std::size_t huge_page_bytes = 2 << 20;
constexpr std::size_t largest_small_block = 64 << 10;
constexpr std::size_t small_cache_limit = 32 << 20;
constexpr std::size_t large_cache_blocks = 128;

// Live and cached blocks together exceed the peak of the live ones by this, or by a quarter.
constexpr std::size_t least_headroom = 64 << 20;

// Under a limit, arrays leave this much address space for the compiler and the rest of the program.
constexpr std::int64_t address_space_margin = 32 << 20;
constexpr std::size_t heap_bytes_between_looks = 1 << 20;
constexpr std::size_t bookkeeping_per_array = 512;

constexpr std::size_t round_up_bytes(std::size_t bytes, std::size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

struct SizeClass {
  std::size_t index;
  std::size_t capacity;
};

/// One class for each count of cache lines up to eight, then four for each doubling.
constexpr SizeClass size_class(std::size_t bytes) {
  const std::size_t last_line = (std::max<std::size_t>(bytes, 1) - 1) / CachingAllocator::alignment;
  const auto shift = static_cast<std::size_t>(std::bit_width(last_line | 4)) - 3;
  const std::size_t steps = last_line >> shift;
  return {4 * shift + steps, ((steps + 1) << shift) * CachingAllocator::alignment};
}

[[noreturn]] void report_exhaustion(std::size_t bytes) {
  fail<MemoryError>("cannot allocate {} bytes of host memory", bytes);
}

/// A large block has an extra page, for its header and its offset. A mapping is cut to size, so it
/// must be whole pages of the largest size that systems use.
std::size_t reserved_bytes(std::size_t capacity) {
  const std::size_t bytes = capacity + page_bytes;
  return bytes < huge_page_bytes ? bytes : round_up_bytes(bytes, 16 * page_bytes);
}

void* reserve_pages(std::size_t bytes) {
  if (bytes < huge_page_bytes) return std::aligned_alloc(page_bytes, bytes);
  void* const mapped = mmap(nullptr, bytes + huge_page_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t before = round_up_bytes(address, huge_page_bytes) - address;
  std::byte* const base = static_cast<std::byte*>(mapped) + before;
  if (before != 0) munmap(mapped, before);
  munmap(base + bytes, huge_page_bytes - before);
  madvise(base, bytes, MADV_HUGEPAGE);
  return base;
}

void return_pages(void* base, std::size_t bytes) {
  if (bytes < huge_page_bytes) {
    std::free(base);
  } else {
    munmap(base, bytes);
  }
}

}  // namespace

CachingAllocator::CachingAllocator(std::size_t cache_limit) : cache_limit_(cache_limit) {
  static_assert(size_class(largest_small_block).index + 1 == small_classes);
  large_.reserve(large_cache_blocks);  // so that `release` never allocates
}

void* CachingAllocator::allocate(std::size_t bytes) {
  if (bytes > largest_small_block) return allocate_large(bytes);
  const auto [index, capacity] = size_class(bytes);
  FreeBlock* const block = small_[index];
  if (block == nullptr) return allocate_small(capacity);
  small_[index] = block->next;
  small_cached_ -= capacity;
  return block;
}

void* CachingAllocator::allocate_untouched(std::size_t bytes) {
  return bytes >= huge_page_bytes && find_large(bytes) == large_.rend() ? allocate_large(bytes)
                                                                        : nullptr;
}

void CachingAllocator::release(void* data, std::size_t bytes) noexcept {
  if (bytes <= largest_small_block) {
    // Starting afresh keeps sizes that are no longer in use from filling the cache.
    if (small_cached_ >= small_cache_limit) empty_small_cache();
    const auto [index, capacity] = size_class(bytes);
    small_[index] = new (data) FreeBlock{small_[index]};
    small_cached_ += capacity;
    return;
  }
  LargeBlock* const block = static_cast<LargeBlock*>(data) - 1;
  large_live_ -= block->capacity;
  // Other libraries cannot empty our cache, so it takes only a part of what a limit leaves.
  const std::size_t limit = std::min({cache_limit_, static_cast<std::size_t>(spare_bytes_ / 4),
                                      host_cache_limit.load(std::memory_order_relaxed)});
  if (block->capacity > limit) {
    return_pages(block->base, reserved_bytes(block->capacity));
    return;
  }
  shrink_large_cache(limit - block->capacity, large_cache_blocks - 1);
  large_.push_back(block);
  large_cached_ += block->capacity;
}

void CachingAllocator::empty_cache() noexcept {
  empty_small_cache();
  shrink_large_cache(0, 0);
}

void* CachingAllocator::allocate_small(std::size_t capacity) {
  if (heap_grew_too_far(capacity)) report_exhaustion(capacity);
  if (void* const data = std::aligned_alloc(alignment, capacity)) return data;
  empty_cache();
  if (void* const data = std::aligned_alloc(alignment, capacity)) return data;
  report_exhaustion(capacity);
}

void* CachingAllocator::allocate_large(std::size_t bytes) {
  if (bytes > SIZE_MAX / 4) report_exhaustion(bytes);
  LargeBlock* block = reuse_large(bytes);
  if (block == nullptr) {
    // Rounding up lets an array that grows a little each step use the same blocks. Pages that are
    // never touched cost nothing.
    const std::size_t step = std::clamp(std::bit_floor(bytes) / 8, page_bytes, 8 * huge_page_bytes);
    const std::size_t capacity = round_up_bytes(bytes, step);
    const std::size_t live = large_live_ + capacity;
    const std::size_t peak = std::max(large_peak_, live);
    shrink_large_cache(peak - live + std::max(least_headroom, large_peak_ / 4), large_cache_blocks);
    if (capacity < huge_page_bytes && heap_grew_too_far(capacity)) report_exhaustion(bytes);
    block = create_large(capacity);
    if (block == nullptr) {
      empty_cache();
      block = create_large(capacity);
    }
    if (block == nullptr) report_exhaustion(bytes);
  }
  large_live_ += block->capacity;
  large_peak_ = std::max(large_peak_, large_live_);
  return block + 1;
}

/// The most recently freed block that fits closely, which is the likeliest to be in a CPU cache.
auto CachingAllocator::find_large(std::size_t bytes) -> std::vector<LargeBlock*>::reverse_iterator {
  return std::find_if(large_.rbegin(), large_.rend(), [bytes](const LargeBlock* block) {
    return block->capacity >= bytes && block->capacity - bytes <= bytes / 4;
  });
}

CachingAllocator::LargeBlock* CachingAllocator::reuse_large(std::size_t bytes) {
  const auto found = find_large(bytes);
  if (found == large_.rend()) return nullptr;
  LargeBlock* const block = *found;
  large_.erase(std::next(found).base());
  large_cached_ -= block->capacity;
  return block;
}

CachingAllocator::LargeBlock* CachingAllocator::create_large(std::size_t capacity) {
  const std::size_t bytes = reserved_bytes(capacity);
  if (bytes >= huge_page_bytes &&
      std::cmp_less(look_at_address_space() - address_space_margin, bytes)) {
    return nullptr;
  }
  void* const base = reserve_pages(bytes);
  if (base == nullptr) return nullptr;
  // Arrays that start at the same place in a page compete for cache sets, and their loads wait on
  // unrelated stores. Steps of 25 lines in 64, near the golden ratio, spread them evenly.
  const std::size_t offset = (1 + large_created_++ * 25 % (page_bytes / alignment)) * alignment;
  return new (static_cast<std::byte*>(base) + offset - sizeof(LargeBlock))
      LargeBlock{base, capacity};
}

void CachingAllocator::shrink_large_cache(std::size_t bytes, std::size_t blocks) noexcept {
  while (large_cached_ > bytes || large_.size() > blocks) {
    const LargeBlock oldest = *large_.front();
    large_.erase(large_.begin());
    large_cached_ -= oldest.capacity;
    return_pages(oldest.base, reserved_bytes(oldest.capacity));
  }
}

std::int64_t CachingAllocator::look_at_address_space() {
  heap_bytes_since_look_ = 0;
  return spare_bytes_ = spare_address_space().value_or(INT64_MAX);
}

/// `malloc` may have free memory that no limit shows, so it is judged by what it has done: it may
/// go on for as long as it maps no more.
bool CachingAllocator::heap_grew_too_far(std::size_t bytes) {
  heap_bytes_since_look_ += bytes + bookkeeping_per_array;
  if (heap_bytes_since_look_ < heap_bytes_between_looks) return false;
  const std::int64_t least = std::min(spare_bytes_, address_space_margin);
  if (look_at_address_space() >= least) return false;
  const bool had_cache = cached_bytes() > heap_bytes_between_looks;
  empty_cache();
  return !had_cache;
}

void CachingAllocator::empty_small_cache() noexcept {
  for (FreeBlock*& head : small_) {
    while (head != nullptr) std::free(std::exchange(head, head->next));
  }
  small_cached_ = 0;
}

}  // namespace lazyfire::detail::cpu_backend
