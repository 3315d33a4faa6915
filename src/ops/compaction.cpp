#include "ops/compaction.h"

#include <utility>

#include "core/sorter.h"
#include "ops/library.h"

namespace lazyfire::detail {

Array true_positions(Array mask, std::int64_t count) {
  Array positions = jit::uninitialized({count}, int64, mask.device());
  if (count == 0) return positions;
  const std::int64_t length = mask.size();
  const Array bytes = dense_input(std::move(mask));
  jit::call_library("nonzero", {&bytes}, {&positions}, static_cast<double>(length),
                    [&](Backend& device, std::span<void* const> data) {
                      device.sorter().true_positions(static_cast<const std::uint8_t*>(data[0]),
                                                     length, static_cast<std::int64_t*>(data[1]),
                                                     count);
                    });
  return positions;
}

}  // namespace lazyfire::detail
