// Sums and folds over neighbours, as expressions of shifted views of a padded array.
//
// Whatever computes the input is fused into the padding, and whatever reads the result fuses with
// the stencil.
#pragma once

#include <cstdint>
#include <vector>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// The windows of one size in an array that has been padded for them.
class Stencil {
 public:
  Stencil(Array padded, Dims window);

  /// What each window has at this place, which counts in C order.
  Array operator[](std::int64_t place) const;

  /// The places in a window.
  std::int64_t size() const { return window_.product(); }

  /// Of the results.
  const Dims& shape() const { return shape_; }
  Device device() const { return padded_.device(); }

 private:
  Array padded_;
  Dims window_;
  Dims shape_;
};

/// Folds each run of `size` neighbours along an axis, by an associative function. The work grows
/// with the logarithm of the size.
Array fold_runs(Array padded, int axis, std::int64_t size, Array (*combine)(Array, Array));

}  // namespace lazyfire::detail
