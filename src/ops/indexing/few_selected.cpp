// Subscripts with a few positions in host memory, which are carried out at once.
#include <algorithm>
#include <array>

#include "core/lock.h"
#include "core/order.h"
#include "jit/record/few.h"
#include "ops/common/offsets.h"
#include "ops/indexing/subscript.h"

namespace lazyfire::detail {
namespace {

using jit::few_elements;

// Whole rows move quickly, so there may be more elements than positions.
constexpr std::int64_t most_moved_bytes = 1 << 13;

// Where the selected parts start. They come first in the result, in C order.
class Selection {
 public:
  Selection(const Array& x,
            const Subscript& subscript)  // NOLINT(*-member-init): read up to `count_`
      : view_(subscript.view), size_(itemsize(x.dtype())), part_(view_.size()) {
    const Array& first = *subscript.selectors.front().array;
    const bool is_lone_mask = subscript.selectors.size() == 1 && first.dtype() == bool_;
    is_possible_ = jit::are_few(first.size(), x.device()) && !x.is_scalar() &&
                   subscript.position == 0 && !is_transposed(view_) && first.ndim() > 0 &&
                   part_ > 0 && part_ <= most_moved_bytes / size_ && first.size() > 0;
    for (const Selector& selector : subscript.selectors) {
      const Array& array = *selector.array;
      is_possible_ &= array.device().is_cpu() && !is_transposed(Internals::layout(array)) &&
                      (is_lone_mask ? array.shape() == selector.axes.shape
                                    : array.dtype() != bool_ && array.shape() == first.shape());
    }
    if (!is_possible_) return;
    if (is_lone_mask) {
      add_mask(subscript.selectors.front());
      shape_.push_back(count_);
    } else {
      shape_ = first.shape();
      count_ = first.size();
      std::fill_n(starts_.begin(), count_, 0);
      for (const Selector& selector : subscript.selectors) add_positions(selector);
    }
    for (const std::int64_t extent : view_.shape) shape_.push_back(extent);
    is_possible_ = count_ > 0 && bytes() <= most_moved_bytes && shape_.size() <= max_rank;
  }

  bool is_possible() const { return is_possible_; }
  const Dims& shape() const { return shape_; }
  std::int64_t bytes() const { return count_ * part_ * size_; }

  /// Calls `move(byte offset in the storage, bytes)` for runs of elements, in order.
  template <class Move>
  void for_each_run(const Move& move) const {
    const bool is_one_run = is_dense(view_);
    for (std::int64_t i = 0; i < count_; ++i) {
      if (is_one_run) {
        move((view_.offset + starts_[i]) * size_, static_cast<int>(part_) * size_);
        continue;
      }
      jit::for_each_offset(view_, [&](std::int64_t at) { move((at + starts_[i]) * size_, size_); });
    }
  }

 private:
  void add_mask(const Selector& selector) {
    std::array<char, few_elements> flags;  // NOLINT(*-member-init)
    jit::read_few(*selector.array, flags.data());
    const char* flag = flags.data();
    jit::for_each_offset(selector.axes, [&](std::int64_t offset) {
      starts_[count_] = offset;
      count_ += *flag++ != 0 ? 1 : 0;
    });
  }

  void add_positions(const Selector& selector) {
    const Array& array = *selector.array;
    const char* const memory = jit::memory_to_read(array);
    const DType dtype = array.dtype();
    const std::int64_t extent = selector.axes.shape[0];
    const std::int64_t stride = selector.axes.strides[0];
    std::int64_t* start = starts_.data();
    jit::for_each_offset(Internals::layout(array), [&](std::int64_t offset) {
      const std::int64_t index =
          dtype == int64
              ? reinterpret_cast<const std::int64_t*>(memory)[offset]
              : Scalar::load(dtype, memory + offset * itemsize(dtype)).as<std::int64_t>();
      *start++ += checked_position(index, selector.first_axis, extent) * stride;
    });
  }

  const Layout& view_;
  const int size_;
  const std::int64_t part_;
  bool is_possible_;
  std::int64_t count_ = 0;
  Dims shape_;
  std::array<std::int64_t, few_elements> starts_;
};

}  // namespace

bool try_read_few(const Array& x, const Subscript& subscript, Array& result) {
  const GraphLock lock;
  const Selection selection(x, subscript);
  if (!selection.is_possible()) return false;
  const char* const memory = jit::memory_to_read(x);
  char* next = nullptr;
  Array selected = jit::new_in_memory(selection.shape(), x.dtype(), next);
  selection.for_each_run([&](std::int64_t at, int bytes) {
    jit::copy_element(std::exchange(next, next + bytes), memory + at, bytes);
  });
  result = std::move(selected);
  return true;
}

bool try_write_few(const Array& x, const Subscript& subscript, const Array& values) {
  if (!values.device().is_cpu() && !Internals::is_constant(values)) return false;
  if (subscript.is_lone_mask && values.ndim() != 1) return false;  // a number blends in, lazily
  const GraphLock lock;
  const Selection selection(x, subscript);
  if (!selection.is_possible() || (values.ndim() > 0 && values.shape() != selection.shape())) {
    return false;
  }
  std::array<char, most_moved_bytes> copies;  // NOLINT(*-member-init)
  jit::read_few(values, copies.data());
  const int size = itemsize(x.dtype());
  for (std::int64_t at = size; values.ndim() == 0 && at < selection.bytes(); at += size) {
    jit::copy_element(&copies[at], copies.data(), size);
  }
  jit::memory_to_read(x);
  char* const memory = jit::memory_to_write(x);
  if (memory == nullptr) return false;
  const char* next = copies.data();
  selection.for_each_run([&](std::int64_t at, int bytes) {
    jit::copy_element(memory + at, std::exchange(next, next + bytes), bytes);
  });
  return true;
}

}  // namespace lazyfire::detail
