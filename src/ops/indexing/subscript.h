// A subscript applied to an array: the view that its basic items select, and the arrays left over.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "jit/record/primitives.h"
#include "lazyfire/indexing.h"

namespace lazyfire::detail {

/// An integer array or a mask, with the axes that it indexes.
struct Selector {
  const Array* array = nullptr;
  Layout axes;         ///< their extents and strides
  int first_axis = 0;  ///< the number of the first of them
  int position = 0;    ///< how many axes of the view come before them
};

struct Subscript {
  /// Throws IndexError unless the items fit `x`. The values in index arrays are not checked yet.
  /// The view goes straight into `result`, which is empty: moving it would take as long again.
  Subscript(const Array& x, std::span<const Index> indices, Layout& result);

  Layout& view;  ///< without the axes that selectors index
  std::vector<Selector> selectors;

  /// Where among the axes of the view the selectors' joint shape goes.
  int position = 0;

  bool is_element = false;    ///< an integer for every axis, and nothing else
  bool is_lone_mask = false;  ///< a mask over every axis, and nothing else
  bool copies = false;        ///< has a 0-d array: it acts as an integer, but never gives a view
};

/// For subscripts with selectors.
Array read_selected(const Array& x, const Subscript& subscript);
void write_selected(const Array& x, const Subscript& subscript, Array values, Op combine);

/// The same for a few positions on the host. They decline any other subscript. `result` may own the
/// subscript's view.
bool try_read_few(const Array& x, const Subscript& subscript, Array& result);
bool try_write_few(const Array& x, const Subscript& subscript, const Array& values);

/// Folds `values`, converted to the type of `x`, into `x[indices]` so that repeated indices
/// accumulate. `op` is one that `jit::scatter` accepts for that type.
void combine_at(const Array& x, std::span<const Index> indices, Array values, Op op);

}  // namespace lazyfire::detail
