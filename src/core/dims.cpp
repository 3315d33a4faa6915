#include "lazyfire/dims.h"

#include <algorithm>

#include "core/fail.h"

namespace lazyfire {
namespace {

// Intermediate layouts may have more axes than any array.
constexpr int spilled_capacity = 2 * max_rank;

}  // namespace

void Dims::spill(const std::int64_t* values) {
  auto* heap = new std::int64_t[spilled_capacity];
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
