#include "lazyfire/dims.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace lazyfire {
namespace {

// Intermediate layouts may have more axes than any array.
constexpr int spilled_capacity = 2 * max_rank;

// An operation on five axes makes and drops dozens of lists, so each thread keeps some blocks.
struct SpareBlocks {
  std::array<std::int64_t*, 64> blocks{};
  std::size_t count = 0;
  std::size_t capacity = 0;  ///< zero until the first allocation, and again once the thread ends
};

constinit thread_local SpareBlocks spare_blocks;

struct SpareKeeper {
  SpareKeeper() { spare_blocks.capacity = spare_blocks.blocks.size(); }
  ~SpareKeeper() {
    spare_blocks.capacity = 0;
    while (spare_blocks.count > 0) delete[] spare_blocks.blocks[--spare_blocks.count];
  }
};

std::int64_t* new_block() {
  thread_local const SpareKeeper keeper;
  return new std::int64_t[spilled_capacity];
}

}  // namespace

void Dims::release_heap() noexcept {
  SpareBlocks& spare = spare_blocks;
  if (spare.count < spare.capacity) {
    spare.blocks[spare.count++] = items_.heap;
  } else {
    delete[] items_.heap;
  }
}

void Dims::spill(const std::int64_t* values) {
  SpareBlocks& spare = spare_blocks;
  auto* heap = spare.count > 0 ? spare.blocks[--spare.count] : new_block();
  std::copy_n(values, size_, heap);
  items_.heap = heap;
  spilled_ = true;
}

void Dims::make_room() {
  if (!spilled_) spill(items_.local);
  if (size_ == spilled_capacity) {
    detail::fail<ValueError>("an array can have at most {} dimensions, found more than {}",
                             max_rank, spilled_capacity);
  }
}

void Dims::insert(int position, std::int64_t value) {
  push_back(value);
  std::rotate(begin() + position, end() - 1, end());
}

void Dims::erase(int position) {
  std::copy(begin() + position + 1, end(), begin() + position);
  pop_back();
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (int i = 0; i < dims.size(); ++i) text += (i > 0 ? ", " : "") + std::to_string(dims[i]);
  return text + (dims.size() == 1 ? ",)" : ")");
}

}  // namespace lazyfire
