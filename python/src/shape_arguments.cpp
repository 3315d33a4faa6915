#include "shape_arguments.h"

#include <algorithm>

#include "core/fail.h"
#include "core/internals.h"
#include "core/layout.h"
#include "lazyfire/creation.h"

namespace lazyfire::python {

Dims axes_in_order(const Array& x, std::string_view order) {
  const detail::Layout& layout = detail::Internals::layout(x);
  Dims rows_first;
  for (int axis = 0; axis < x.ndim(); ++axis) rows_first.push_back(axis);
  if (order != "A" && order != "K")
    return is_column_major(order) ? reversed(rows_first) : rows_first;
  if (detail::is_dense(layout)) return rows_first;
  if (detail::is_dense(detail::permuted(layout, reversed(rows_first)))) return reversed(rows_first);
  return order == "A" ? rows_first : detail::memory_order(layout);
}

bool is_column_major(std::string_view order) {
  if (order == "F" || order == "f") return true;
  if (order == "C" || order == "c") return false;
  detail::fail<ValueError>("order '{}' is not permitted here", order);
}

Dims reversed(Dims dims) {
  std::reverse(dims.begin(), dims.end());
  return dims;
}

Array to_indices(Handle object) {
  auto indices = object.as<Array>();
  return indices.size() == 0 && object.is_sequence() ? empty(indices.shape(), int64) : indices;
}

Array values_for(const Array& target, Handle values) {
  return values.is_array() ? values.as<Array>() : to_array(values, target.dtype(), target.device());
}

}  // namespace lazyfire::python
