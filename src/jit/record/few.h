// Moving a few elements in host memory, which takes less time than recording the move would.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>

#include "core/backend.h"
#include "core/internals.h"
#include "core/settings.h"

namespace lazyfire::detail::jit {

inline constexpr std::int64_t few_elements = 256;

inline bool are_few(std::int64_t elements, Device device) {
  return elements <= few_elements && device.is_cpu() && settings().compile == Compile::Auto &&
         !settings().debug;
}

inline void copy_element(char* to, const char* from, int size) {
  if (size == 8) {
    std::memcpy(to, from, 8);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, size);
  }
}

/// Calls `visit` with the offset of each element, in C order.
template <class Visit>
void for_each_offset(const Layout& layout, const Visit& visit, int axis, std::int64_t offset) {
  const std::int64_t extent = layout.shape[axis];
  const std::int64_t stride = layout.strides[axis];
  if (axis == layout.rank() - 1) {
    for (std::int64_t i = 0; i < extent; ++i) visit(offset + i * stride);
    return;
  }
  for (std::int64_t i = 0; i < extent; ++i)
    for_each_offset(layout, visit, axis + 1, offset + i * stride);
}

template <class Visit>
void for_each_offset(const Layout& layout, const Visit& visit) {
  if (layout.rank() == 0) return visit(layout.offset);
  for_each_offset(layout, visit, 0, layout.offset);
}

/// A new array in C order, in host memory.
Array new_in_memory(const Dims& shape, DType dtype, char*& memory);

/// `x[positions]`, if both are vectors in memory and the positions are few and valid.
std::optional<Array> take_few(const Array& x, const Array& positions);

// These take arrays in host memory, and need the graph lock. An address is that of the storage's
// first element, and lasts until anything else is evaluated.

/// Evaluates `x`, which is no constant.
const char* memory_to_read(const Array& x);

/// Null unless `x` may be written this instant: it is in memory, and nothing is waiting to read it.
char* memory_to_write(const Array& x);

/// Evaluates `x`, and copies its elements in C order.
void read_few(const Array& x, void* elements);

}  // namespace lazyfire::detail::jit
