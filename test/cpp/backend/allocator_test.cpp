#include "backend/cpu/allocator.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <set>
#include <vector>

#include "lazyfire/error.h"

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

TEST(Allocator, BlocksAreAlignedDisjointAndReused) {
  CachingAllocator allocator(64 * mebibyte);
  for (std::size_t bytes = 1; bytes < 8 * mebibyte; bytes += bytes / 7 + 1) {
    auto* const first = static_cast<char*>(allocator.allocate(bytes));
    auto* const second = static_cast<char*>(allocator.allocate(bytes));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % CachingAllocator::alignment, 0U);
    std::memset(first, 1, bytes);
    std::memset(second, 2, bytes);
    EXPECT_EQ(first[0] + first[bytes - 1], 2);
    allocator.release(first, bytes);
    allocator.release(second, bytes);
    EXPECT_EQ(allocator.allocate(bytes), second);
    allocator.release(second, bytes);
  }
}

TEST(Allocator, CacheIsBounded) {
  CachingAllocator allocator(10 * mebibyte);
  for (const std::size_t bytes : {3 * mebibyte, 20 * mebibyte, std::size_t{50'000}}) {
    std::vector<void*> blocks(100 * mebibyte / bytes);
    for (void*& block : blocks) block = allocator.allocate(bytes);
    for (void* block : blocks) allocator.release(block, bytes);
    EXPECT_LE(allocator.cached_bytes(), (bytes > mebibyte ? 10 : 43) * mebibyte);
  }
}

TEST(Allocator, CacheDoesNotPileUpSizesThatAreNeverUsedTogether) {
  CachingAllocator allocator(SIZE_MAX);
  for (std::size_t bytes = 100 * mebibyte; bytes <= 800 * mebibyte; bytes *= 2) {
    allocator.release(allocator.allocate(bytes), bytes);
  }
  EXPECT_LE(allocator.cached_bytes(), 1000 * mebibyte);
}

TEST(Allocator, LargeBlocksStartAtDifferentPlacesInAPage) {
  CachingAllocator allocator(0);
  std::set<std::uintptr_t> offsets;
  for (int i = 0; i < 16; ++i) {
    void* const block = allocator.allocate(4 * mebibyte);
    offsets.insert(reinterpret_cast<std::uintptr_t>(block) % 4096);
    allocator.release(block, 4 * mebibyte);
  }
  EXPECT_EQ(offsets.size(), 16U);
}

TEST(Allocator, EmptiesItsCacheBeforeReportingExhaustion) {
  CachingAllocator allocator(64 * mebibyte);
  allocator.release(allocator.allocate(mebibyte), mebibyte);
  allocator.release(allocator.allocate(100), 100);
  EXPECT_THROW(allocator.allocate(std::size_t{1} << 60), MemoryError);
  EXPECT_EQ(allocator.cached_bytes(), 0U);
  EXPECT_THROW(allocator.allocate(SIZE_MAX), MemoryError);
}

}  // namespace
}  // namespace lazyfire::detail::cpu_backend
