#include "ops/common/stencil.h"

#include <optional>
#include <utility>

#include "ops/common/shaping.h"

namespace lazyfire::detail {

Stencil::Stencil(Array padded, Dims window)
    : padded_(std::move(padded)), window_(std::move(window)), shape_(padded_.shape()) {
  for (int axis = 0; axis < shape_.size(); ++axis) shape_[axis] -= window_[axis] - 1;
}

Array Stencil::operator[](std::int64_t place) const {
  Layout layout = Internals::layout(padded_);
  layout.shape = shape_;
  for (int axis = shape_.size() - 1; axis >= 0; place /= window_[axis--]) {
    layout.offset += place % window_[axis] * layout.strides[axis];
  }
  return jit::view(padded_, std::move(layout));
}

// Each round folds blocks of `width` spans into the spans of the next, and takes those that are
// left over into the total. A round is one pass over memory, and folds about as many as that pays
// for.
Array fold_runs(Array padded, int axis, std::int64_t size, Array (*combine)(Array, Array)) {
  constexpr std::int64_t width = 8;
  const std::int64_t results = padded.shape()[axis] - size + 1;
  std::optional<Array> total;
  std::int64_t covered = 0;
  for (std::int64_t span = 1;; span *= width) {
    const bool is_last = size <= 2 * width;
    for (std::int64_t i = 0; i < (is_last ? size : size % width); ++i, covered += span) {
      Array next = narrowed(padded, axis, {covered, results});
      total = total ? combine(*std::move(total), std::move(next)) : std::move(next);
    }
    if (is_last) return std::move(total).value();
    const std::int64_t blocks = padded.shape()[axis] - (width - 1) * span;
    Array wider = narrowed(padded, axis, {0, blocks});
    for (std::int64_t i = 1; i < width; ++i) {
      wider = combine(std::move(wider), narrowed(padded, axis, {i * span, blocks}));
    }
    padded = std::move(wider);
    size /= width;
  }
}

}  // namespace lazyfire::detail
