#include "lazyfire/views.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/fail.h"
#include "jit/record/memory.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

Array laid_out(Array x, Layout layout) {
  if (x.is_scalar()) {
    x = typed(std::move(x));
    if (layout.rank() == 0) return x;
  }
  return jit::view(std::move(x), std::move(layout));
}

Array read_only_view(Array x, Layout layout) {
  Array result = laid_out(std::move(x), std::move(layout));
  Internals::mark_read_only(result);
  return result;
}

void require_axes(std::string_view operation, const Array& x, int rank) {
  if (x.ndim() < rank) {
    fail<ValueError>("{}: the array must have at least {} dimensions, but has shape {}", operation,
                     rank, x.shape());
  }
}

/// Works out the unknown extent, if there is one, and checks that the shape fits `x`.
Dims completed_shape(const Array& x, const Dims& requested) {
  Dims shape = requested;
  std::int64_t* unknown = nullptr;
  for (std::int64_t& extent : shape) {
    if (extent >= 0) continue;
    if (unknown != nullptr) {
      fail<ValueError>("reshape: can only specify one unknown dimension, not {}", requested);
    }
    unknown = &extent;
    extent = 1;
  }
  check_shape(shape, x.dtype());
  const std::int64_t known = shape.product();
  if (unknown != nullptr && known > 0) *unknown = x.size() / known;
  if (shape.product() != x.size() || (unknown != nullptr && known == 0)) {
    fail<ValueError>("cannot reshape array of size {} into shape {}", x.size(), requested);
  }
  return shape;
}

std::vector<Array> split_axis(std::string_view operation, const Array& x, const Cuts& cuts,
                              std::int64_t axis, bool evenly) {
  const int along = normalize_axis(operation, axis, x.ndim());
  const std::int64_t extent = x.shape()[along];
  std::vector<Array> pieces;
  std::int64_t start = 0;
  const auto cut = [&](std::int64_t stop) {
    pieces.push_back(narrowed(x, along, resolve({start, stop}, extent)));
    start = stop;
  };
  if (!cuts.sections) {
    for (const std::int64_t position : cuts.positions) cut(position);
    cut(extent);
    return pieces;
  }
  const std::int64_t sections = *cuts.sections;
  if (evenly && sections == 0) fail<ZeroDivisionError>("{}: cannot make 0 sections", operation);
  if (sections <= 0) {
    fail<ValueError>("{}: the number of sections must be positive, not {}", operation, sections);
  }
  if (evenly && extent % sections != 0) {
    fail<ValueError>("{}: {} elements do not result in an equal division into {} sections",
                     operation, extent, sections);
  }
  pieces.reserve(static_cast<std::size_t>(sections));
  for (std::int64_t i = 0; i < sections; ++i) {
    cut(start + (extent / sections) + (i < extent % sections ? 1 : 0));
  }
  return pieces;
}

}  // namespace

Array reshape(Array x, Dims shape, std::optional<bool> copy) {
  shape = completed_shape(x, shape);
  if (copy != true) {
    if (std::optional<Layout> layout = reshaped(Internals::layout(x), shape)) {
      return laid_out(std::move(x), std::move(*layout));
    }
    if (copy == false) {
      fail<ValueError>("reshape: shape {} with strides {} cannot become {} without a copy",
                       x.shape(), x.strides(), shape);
    }
  }
  return jit::view(jit::copy(typed(std::move(x))), dense_layout(shape));
}

Array ravel(Array x) {
  if (!is_dense(Internals::layout(x))) return flatten(std::move(x));
  Layout layout{{x.size()}, {1}, Internals::layout(x).offset};
  return laid_out(std::move(x), std::move(layout));
}

Array flatten(Array x) {
  const std::int64_t size = x.size();
  return reshape(std::move(x), {size}, true);
}

Array transpose(Array x) {
  if (x.is_scalar()) return typed(std::move(x));
  Layout& layout = Internals::layout(x);
  std::reverse(layout.shape.begin(), layout.shape.end());
  std::reverse(layout.strides.begin(), layout.strides.end());
  return x;
}

Array transpose(Array x, const Dims& axes) {
  if (axes.size() != x.ndim()) {
    fail<ValueError>("transpose: axes {} don't match an array of shape {}", axes, x.shape());
  }
  Layout layout = permuted(Internals::layout(x), detail::resolve_axes(axes, "transpose", x.ndim()));
  return laid_out(std::move(x), std::move(layout));
}

Array permute_dims(Array x, const Dims& axes) {
  return transpose(std::move(x), axes);
}

Array matrix_transpose(Array x) {
  require_axes("matrix_transpose", x, 2);
  return swapaxes(std::move(x), -2, -1);
}

Array swapaxes(Array x, std::int64_t axis1, std::int64_t axis2) {
  const int first = normalize_axis("swapaxes", axis1, x.ndim());
  const int second = normalize_axis("swapaxes", axis2, x.ndim());
  Layout layout = Internals::layout(x);
  std::swap(layout.shape[first], layout.shape[second]);
  std::swap(layout.strides[first], layout.strides[second]);
  return jit::view(std::move(x), std::move(layout));
}

Array moveaxis(Array x, const Axes& source, const Axes& destination) {
  const Dims from = detail::resolve_axes(source, "moveaxis", x.ndim());
  const Dims to = detail::resolve_axes(destination, "moveaxis", x.ndim());
  if (from.size() != to.size()) {
    fail<ValueError>("moveaxis: source {} and destination {} must have the same length", from, to);
  }
  Dims order = Dims::filled(x.ndim(), -1);
  for (int i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  const std::uint64_t moved = detail::axis_set(source, "moveaxis", x.ndim());
  int next = 0;
  for (std::int64_t& axis : order) {
    if (axis >= 0) continue;
    while (has_axis(moved, next)) ++next;
    axis = next++;
  }
  return transpose(std::move(x), order);
}

Array squeeze(Array x, const Axes& axes) {
  // NumPy lets a single axis of 0 or -1 stand for a 0-d array's missing one.
  const std::uint64_t chosen =
      detail::axis_set(axes, "squeeze", axes.is_single() ? std::max(x.ndim(), 1) : x.ndim());
  if (x.is_scalar()) return typed(std::move(x));
  Layout layout = Internals::layout(x);
  for (int axis = x.ndim() - 1; axis >= 0; --axis) {
    if (!has_axis(chosen, axis)) continue;
    if (layout.shape[axis] == 1) {
      layout.shape.erase(axis);
      layout.strides.erase(axis);
    } else if (!axes.is_all()) {
      fail<ValueError>("squeeze: axis {} of shape {} does not have length one", axis, x.shape());
    }
  }
  return jit::view(std::move(x), std::move(layout));
}

Array expand_dims(Array x, const Axes& axes) {
  if (axes.is_all()) fail<TypeError>("expand_dims: an axis is required");
  const int rank = x.ndim() + axes.given().size();
  if (rank > max_rank) check_shape(Dims::filled(rank, 1), x.dtype());
  const std::uint64_t added = detail::axis_set(axes, "expand_dims", rank);
  Layout layout = Internals::layout(x);
  for (int axis = 0; axis < rank; ++axis) {
    if (!has_axis(added, axis)) continue;
    layout.shape.insert(axis, 1);
    layout.strides.insert(axis, 0);
  }
  return laid_out(std::move(x), std::move(layout));
}

Array flip(Array x, const Axes& axes) {
  Layout layout = Internals::layout(x);
  for (const std::int64_t axis : detail::resolve_axes(axes, "flip", x.ndim())) {
    if (layout.shape[axis] < 2) continue;
    layout.offset += (layout.shape[axis] - 1) * layout.strides[axis];
    layout.strides[axis] = -layout.strides[axis];
  }
  return laid_out(std::move(x), std::move(layout));
}

Array fliplr(Array x) {
  require_axes("fliplr", x, 2);
  return flip(std::move(x), 1);
}

Array flipud(Array x) {
  require_axes("flipud", x, 1);
  return flip(std::move(x), 0);
}

Array rot90(Array x, std::int64_t k, const Dims& axes) {
  if (axes.size() != 2) fail<ValueError>("rot90: needs two axes, not {}", axes);
  const Dims plane = detail::resolve_axes(axes, "rot90", x.ndim());
  switch (((k % 4) + 4) % 4) {
    case 0: return x;
    case 1: return swapaxes(flip(std::move(x), plane[1]), plane[0], plane[1]);
    case 2: return flip(std::move(x), plane);
    default: return swapaxes(flip(std::move(x), plane[0]), plane[0], plane[1]);
  }
}

Dims broadcast_shapes(const std::vector<Dims>& shapes) {
  Dims result;
  for (const Dims& shape : shapes) {
    check_shape(shape, bool_);
    std::optional<Dims> joint = broadcast(result, shape);
    if (!joint) {
      fail<ValueError>("shape mismatch: shapes {} and {} cannot be broadcast to a single shape",
                       result, shape);
    }
    result = std::move(*joint);
  }
  check_shape(result, bool_);
  return result;
}

Array broadcast_to(Array x, const Dims& shape) {
  check_shape(shape, x.dtype());
  Array result = stretched_to("broadcast_to", typed(std::move(x)), shape);
  Internals::mark_read_only(result);
  return result;
}

std::vector<Array> broadcast_arrays(std::vector<Array> arrays) {
  std::vector<Dims> shapes;
  shapes.reserve(arrays.size());
  for (const Array& array : arrays) shapes.push_back(array.shape());
  const Dims shape = broadcast_shapes(shapes);
  for (Array& array : arrays) {
    if (array.shape() != shape) {
      array = broadcast_to(std::move(array), shape);
    } else if (array.is_scalar()) {
      array = jit::copy(typed(std::move(array)));
    }
  }
  return arrays;
}

Array diagonal(Array x, std::int64_t offset, std::int64_t axis1, std::int64_t axis2) {
  require_axes("diagonal", x, 2);
  const int down = normalize_axis("diagonal", axis1, x.ndim());
  const int across = normalize_axis("diagonal", axis2, x.ndim());
  if (down == across) fail<ValueError>("diagonal: axis1 and axis2 cannot both be {}", down);
  Layout layout = Internals::layout(x);
  offset = std::clamp(offset, -layout.shape[down], layout.shape[across]);
  const std::int64_t row = std::max<std::int64_t>(-offset, 0);
  const std::int64_t column = std::max<std::int64_t>(offset, 0);
  const std::int64_t count = std::min(layout.shape[down] - row, layout.shape[across] - column);
  if (count > 0) layout.offset += (row * layout.strides[down]) + (column * layout.strides[across]);
  const std::int64_t stride = layout.strides[down] + layout.strides[across];
  for (const int axis : {std::max(down, across), std::min(down, across)}) {
    layout.shape.erase(axis);
    layout.strides.erase(axis);
  }
  layout.shape.push_back(count);
  layout.strides.push_back(stride);
  return read_only_view(std::move(x), std::move(layout));
}

Array atleast_1d(Array x) {
  return with_rank(std::move(x), 1);
}

Array atleast_2d(Array x) {
  return with_rank(std::move(x), 2);
}

Array atleast_3d(Array x) {
  return x.ndim() >= 3 ? std::move(x) : framed(atleast_2d(std::move(x)), 0, 1);
}

Array sliding_window_view(Array x, const Dims& window_shape, const Axes& axes) {
  constexpr std::string_view operation = "sliding_window_view";
  const Dims along = axes.is_all() ? detail::resolve_axes(axes, operation, x.ndim()) : axes.given();
  if (along.size() != window_shape.size()) {
    fail<ValueError>("{}: window {} does not match axes {}", operation, window_shape, along);
  }
  Layout layout = Internals::layout(x);
  for (int i = 0; i < along.size(); ++i) {
    const int axis = normalize_axis(operation, along[i], x.ndim());
    if (window_shape[i] < 0 || window_shape[i] > layout.shape[axis]) {
      fail<ValueError>("{}: window {} does not fit in shape {}", operation, window_shape,
                       x.shape());
    }
    layout.shape[axis] -= window_shape[i] - 1;
    layout.shape.push_back(window_shape[i]);
    layout.strides.push_back(x.strides()[axis]);
  }
  check_shape(layout.shape, x.dtype());
  return read_only_view(std::move(x), std::move(layout));
}

Array as_strided(Array x, const Dims& shape, const Dims& strides) {
  if (shape.size() != strides.size()) {
    fail<ValueError>("as_strided: strides {} do not match shape {}", strides, shape);
  }
  check_shape(shape, x.dtype());
  if (x.is_scalar()) x = jit::copy(typed(std::move(x)));
  Layout layout{shape, Dims::filled(shape.size(), 0), Internals::layout(x).offset};
  if (layout.size() == 0) return jit::view(std::move(x), dense_layout(shape));

  // Elements that the axes may still cover, before the first one and after it.
  std::int64_t before = layout.offset;
  std::int64_t after = (jit::whole_storage(x).nbytes() / itemsize(x.dtype())) - 1 - layout.offset;
  bool fits = before >= 0 && after >= 0;
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    const std::int64_t steps = shape[axis] - 1;
    if (steps == 0) continue;
    const std::int64_t stride = layout.strides[axis] = strides[axis];
    fits = stride >= -before / steps && stride <= after / steps;
    if (fits) (stride < 0 ? before : after) -= std::abs(stride) * steps;
  }
  if (!fits) {
    fail<ValueError>("as_strided: shape {} with strides of {} elements leaves the array's memory",
                     shape, strides);
  }
  if (!has_distinct_elements(layout)) return read_only_view(std::move(x), std::move(layout));
  return jit::view(std::move(x), std::move(layout));
}

std::vector<Array> unstack(const Array& x, std::int64_t axis) {
  require_axes("unstack", x, 1);
  const Array rows = moveaxis(x, axis, 0);
  std::vector<Array> pieces;
  pieces.reserve(static_cast<std::size_t>(rows.shape()[0]));
  for (std::int64_t i = 0; i < rows.shape()[0]; ++i) {
    if (i == 0 || rows.ndim() == 1) {
      pieces.push_back(getitem(rows, {i}));
    } else {
      detail::Internals::layout(pieces.emplace_back(pieces[0])).offset += i * rows.strides()[0];
    }
  }
  return pieces;
}

std::vector<Array> split(const Array& x, const Cuts& cuts, std::int64_t axis) {
  return split_axis("split", x, cuts, axis, true);
}

std::vector<Array> array_split(const Array& x, const Cuts& cuts, std::int64_t axis) {
  return split_axis("array_split", x, cuts, axis, false);
}

std::vector<Array> hsplit(const Array& x, const Cuts& cuts) {
  require_axes("hsplit", x, 1);
  return split_axis("hsplit", x, cuts, x.ndim() > 1 ? 1 : 0, true);
}

std::vector<Array> vsplit(const Array& x, const Cuts& cuts) {
  require_axes("vsplit", x, 2);
  return split_axis("vsplit", x, cuts, 0, true);
}

std::vector<Array> dsplit(const Array& x, const Cuts& cuts) {
  require_axes("dsplit", x, 3);
  return split_axis("dsplit", x, cuts, 2, true);
}

Array ascontiguousarray(Array x) {
  x = atleast_1d(std::move(x));
  return is_dense(Internals::layout(x)) ? std::move(x) : jit::copy(std::move(x));
}

Array asfortranarray(Array x) {
  return transpose(ascontiguousarray(transpose(std::move(x))));
}

Array view(Array x, DType dtype) {
  x = typed(std::move(x));
  Layout layout = Internals::layout(x);
  const int old_size = itemsize(x.dtype());
  const int new_size = itemsize(dtype);
  if (old_size != new_size) {
    const bool dense_rows =
        x.ndim() > 0 && (layout.strides.back() == 1 || layout.shape.back() == 1 || x.size() == 0);
    if (!dense_rows || (layout.shape.back() * old_size) % new_size != 0) {
      fail<ValueError>(
          "view: the last axis must be contiguous and hold whole {} elements, but "
          "the {} array has shape {} and strides {}",
          dtype, x.dtype(), x.shape(), x.strides());
    }
    const auto rescale = [&](std::int64_t& elements, bool matters) {
      if (matters && (elements * old_size) % new_size != 0) {
        fail<NotImplementedError>("view: these {} elements are not aligned for {}; copy them first",
                                  x.dtype(), dtype);
      }
      elements = elements * old_size / new_size;
    };
    rescale(layout.offset, x.size() > 0);
    for (int axis = 0; axis + 1 < x.ndim(); ++axis) {
      rescale(layout.strides[axis], x.size() > 0 && layout.shape[axis] > 1);
    }
    rescale(layout.shape.back(), true);
    layout.strides.back() = 1;
  }
  const bool scalar = x.is_scalar();
  Array result = jit::view(std::move(x), std::move(layout), dtype);
  return scalar ? getitem(result, {}) : std::move(result);
}

}  // namespace lazyfire
