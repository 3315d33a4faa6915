#include "loops/run/lane_memory.h"

#include <algorithm>
#include <bit>

#include "core/graph.h"
#include "core/lock.h"
#include "jit/record/primitives.h"
#include "jit/record/sharing.h"
#include "lazyfire/elementwise.h"

namespace lazyfire::detail::loops {
namespace {

constexpr int storage_shift = 50;
constexpr const char* depends = "an iteration may use what another one writes";

std::uint64_t start_of_storage(std::size_t storage) {
  return (storage + 1) << storage_shift;
}

std::int64_t elements_behind(const Array& array) {
  const GraphLock lock;
  return Internals::storage(array)->value->bytes() / itemsize(array.dtype());
}

}  // namespace

std::uint64_t LaneMemory::address_of(const Array& array) {
  Storage* const storage = Internals::storage(array);
  {
    const GraphLock lock;
    if (is_shared(*storage->value)) throw Obstacle{"another library shares one of its arrays"};
  }
  auto known = std::ranges::find(storages_, storage, &Internals::storage);
  if (known == storages_.end()) known = storages_.insert(known, array);
  if (known->dtype() != array.dtype()) throw Obstacle{"it views one array as two types"};
  if (array.is_writeable()) *known = array;
  return start_of_storage(known - storages_.begin()) +
         Internals::layout(array).offset * itemsize(array.dtype());
}

LaneMemory::Access LaneMemory::locate(const Grid& grid, const Lanes& address) const {
  const std::size_t storage = ((address.offset + start_of_storage(0) / 2) >> storage_shift) - 1;
  if (storage >= storages_.size()) throw Obstacle{"which array it uses differs between iterations"};
  if (address.rest) return {storage, std::nullopt};
  const int size = itemsize(storages_[storage].dtype());
  const std::int64_t elements = elements_behind(storages_[storage]);
  Layout layout{
      {}, {}, static_cast<std::int64_t>(address.offset - start_of_storage(storage)) / size};
  for (int axis = 0; axis < most_axes; ++axis) {
    const std::int64_t stride = grid.shape[axis] > 1 ? address.steps[axis] / size : 0;
    if (std::abs(static_cast<double>(stride) * static_cast<double>(grid.shape[axis] - 1)) >
        static_cast<double>(elements)) {
      return {storage, std::nullopt};
    }
    layout.shape.push_back(stride != 0 ? grid.shape[axis] : 1);
    layout.strides.push_back(stride);
  }
  const Bounds span = bounds(layout);
  if (span.low < 0 || span.high >= elements) return {storage, std::nullopt};
  return {storage, std::move(layout)};
}

// Two accesses may meet only if each iteration meets itself.
LaneMemory::Access& LaneMemory::enlist(Access access, bool writes) {
  constexpr std::size_t most_accesses = 2048;
  if (accesses_.size() > most_accesses)
    throw Obstacle{"an inner loop in it is sequential and long"};
  Access* same = nullptr;
  for (Access& other : accesses_) {
    if (other.storage != access.storage) continue;
    if (other.layout == access.layout) {
      same = &other;
    } else if ((writes || other.stored) &&
               (!access.layout || !other.layout || may_overlap(*access.layout, *other.layout))) {
      throw Obstacle{depends, true};
    }
  }
  return same != nullptr ? *same : accesses_.emplace_back(std::move(access));
}

Lanes LaneMemory::load(const Grid& grid, const Lanes& address) {
  const Access& access = enlist(locate(grid, address), false);
  const Array& storage = storages_[access.storage];
  if (access.stored) return *access.stored;
  if (access.layout) return jit::copy(jit::view(storage, *access.layout));

  // An iteration that skips this load, or that exits before it, may have any address.
  const std::int64_t elements = elements_behind(storage);
  Lanes bytes = address;
  bytes.offset -= start_of_storage(access.storage);
  if (elements == 0 || bytes.constant()) return Array(Scalar().cast(storage.dtype()));
  const int shift = std::countr_zero(static_cast<unsigned>(itemsize(storage.dtype())));
  return jit::gather(jit::view(storage, {}), clip(grid.array(bytes) >> shift, 0, elements - 1));
}

void LaneMemory::store(const Grid& grid, const Lanes& address, const Lanes& value,
                       const Lanes& is_active) {
  Access place = locate(grid, address);
  if (!place.layout) throw Obstacle{"it writes at positions that are not evenly spaced"};
  if (place.layout->shape != grid.shape || !has_distinct_elements(*place.layout)) {
    throw Obstacle{depends, true};
  }
  const Lanes stored = is_active.is(true) ? value
                                          : grid.compute(Op::Where, value.dtype,
                                                         {is_active, value, load(grid, address)});
  enlist(std::move(place), true).stored = grid.array(stored);
}

void LaneMemory::commit() {
  for (Access& access : accesses_) {
    if (!access.stored) continue;
    jit::assign(jit::view(storages_[access.storage], access.layout.value()),
                *std::move(access.stored));
  }
}

}  // namespace lazyfire::detail::loops
