// Reading a subscript, and basic indexing.
#include "lazyfire/indexing.h"
#include "jit/record/primitives.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "ops/common/offsets.h"
#include "ops/common/shaping.h"
#include "ops/indexing/subscript.h"

namespace lazyfire {

using namespace detail;

namespace {

/// How many axes the items index; an ellipsis stands for the rest.
int axes_indexed(const Array& x, std::span<const Index> indices) {
  std::int64_t count = 0;
  int ellipses = 0;
  for (const Index& index : indices) {
    if (index.kind() == Index::Kind::Ellipsis) {
      if (++ellipses > 1) fail<IndexError>("an index can only have a single ellipsis ('...')");
    } else if (index.kind() == Index::Kind::Array) {
      const DType type = index.array().dtype();
      if (is_inexact(type)) {
        fail<IndexError>("arrays used as indices must be of integer or boolean type, not {}", type);
      }
      count += type == bool_ ? index.array().ndim() : 1;
    } else if (index.kind() != Index::Kind::NewAxis) {
      ++count;
    }
  }
  if (count > x.ndim()) {
    fail<IndexError>("too many indices for array: array is {}-dimensional, but {} were indexed",
                     x.ndim(), count);
  }
  return static_cast<int>(count);
}

bool acts_as_integer(const Array& index) {
  return index.ndim() == 0 && index.dtype() != bool_;
}

[[gnu::noinline]] Selector selector_at(const Layout& layout, int axis, const Array& array,
                                       int position) {
  Selector selector{&array, {}, axis, position};
  const bool is_mask = array.dtype() == bool_;
  for (int i = 0; i < (is_mask ? array.ndim() : 1); ++i) {
    const std::int64_t extent = layout.shape[axis + i];
    // NumPy lets an empty axis of a mask stand for any length.
    if (is_mask && array.shape()[i] != extent && array.shape()[i] != 0) {
      fail<IndexError>(
          "boolean index did not match indexed array along axis {}; size of axis is {} but size of "
          "corresponding boolean axis is {}",
          axis + i, extent, array.shape()[i]);
    }
    selector.axes.shape.push_back(extent);
    selector.axes.strides.push_back(layout.strides[axis + i]);
  }
  return selector;
}

/// Whether no slice, ellipsis or new axis comes between the arrays and the integers.
bool selectors_are_adjacent(std::span<const Index> indices) {
  const auto selects = [](const Index& index) {
    return index.kind() == Index::Kind::Array || index.kind() == Index::Kind::Integer;
  };
  const auto first = std::find_if(indices.begin(), indices.end(), selects);
  return std::none_of(std::find_if_not(first, indices.end(), selects), indices.end(), selects);
}

/// Where the element is, if the items are a plain integer for every axis.
std::optional<std::int64_t> element_offset(const Array& x, std::span<const Index> indices) {
  if (std::ssize(indices) != x.ndim()) return std::nullopt;
  for (const Index& index : indices) {
    if (index.kind() != Index::Kind::Integer) return std::nullopt;
  }
  std::int64_t offset = Internals::layout(x).offset;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    offset += checked_position(indices[axis].integer(), axis, x.shape()[axis]) * x.strides()[axis];
  }
  return offset;
}

/// A 0-d view of the storage of `x`, which must have one.
[[gnu::always_inline]] inline Array point_view(const Array& x, std::int64_t offset = 0) {
  retain(Internals::storage(x));
  Array result = Internals::adopt(Internals::storage(x), x.dtype(), x.device());
  Internals::layout(result).offset = offset;
  if (!x.is_writeable()) Internals::mark_read_only(result);
  return result;
}

[[gnu::noinline]] Array read_uncommon(const Array& x, const Subscript& subscript) {
  if (!subscript.selectors.empty()) return read_selected(x, subscript);
  if (subscript.is_element) return x.is_scalar() ? x : jit::element(x, subscript.view.offset);
  Array part = jit::view(x, subscript.view);
  return subscript.copies ? jit::copy(std::move(part)) : std::move(part);
}

/// Turns `result`, a `point_view` of `x`, into `x[indices]`. Returns whether that is a view.
bool read_into(Array& result, const Array& x, std::span<const Index> indices) {
  const Subscript subscript(x, indices, Internals::layout(result));
  if (subscript.selectors.empty() && !subscript.is_element && !subscript.copies) return true;
  if (subscript.selectors.empty() || !try_read_few(x, subscript, result)) {
    result = read_uncommon(x, subscript);
  }
  return false;
}

[[gnu::noinline]] Array read_from_scalar(const Array& x, std::span<const Index> indices) {
  Layout layout;
  return read_uncommon(x, Subscript(x, indices, layout));
}

/// `x[i]` of a matrix or a stack, which is also each step of an iteration.
Array row_view(const Array& x, std::int64_t index) {
  const Layout& layout = Internals::layout(x);
  const std::int64_t position = checked_position(index, 0, layout.shape[0]);
  Array row = point_view(x, layout.offset + position * layout.strides[0]);
  for (int axis = 1; axis < layout.rank(); ++axis) {
    Internals::layout(row).shape.push_back(layout.shape[axis]);
    Internals::layout(row).strides.push_back(layout.strides[axis]);
  }
  return row;
}

Array read_from_storage(const Array& x, std::span<const Index> indices) {
  Array result = point_view(x);
  read_into(result, x, indices);
  return result;
}

}  // namespace

detail::Subscript::Subscript(const Array& x, std::span<const Index> indices, Layout& result)
    : view(result) {
  const Layout& layout = Internals::layout(x);
  const int unnamed = x.ndim() - axes_indexed(x, indices);
  view.offset = layout.offset;
  int axis = 0;
  std::size_t integers = 0;
  const auto pick = [&](std::int64_t index) {
    view.offset += checked_position(index, axis, layout.shape[axis]) * layout.strides[axis];
    ++axis;
    ++integers;
  };
  const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
    view.shape.push_back(extent);
    view.strides.push_back(stride);
  };
  const auto keep_until = [&](int end) {
    for (; axis < end; ++axis) add_axis(layout.shape[axis], layout.strides[axis]);
  };

  for (const Index& index : indices) {
    switch (index.kind()) {
      case Index::Kind::Integer: pick(index.integer()); break;
      case Index::Kind::Slice: {
        const Steps steps = resolve(index.slice(), layout.shape[axis]);
        view.offset += steps.first * layout.strides[axis];
        add_axis(steps.count, steps.step * layout.strides[axis]);
        ++axis;
        break;
      }
      case Index::Kind::NewAxis:
        if (view.rank() <= max_rank) add_axis(1, 0);
        break;
      case Index::Kind::Ellipsis: keep_until(axis + unnamed); break;
      case Index::Kind::Array:
        if (acts_as_integer(index.array())) {
          copies = copies || !index.array().is_scalar();
          pick(index.array().item<std::int64_t>());
        } else {
          selectors.push_back(selector_at(layout, axis, index.array(), view.rank()));
          axis += selectors.back().axes.rank();
        }
        break;
    }
  }
  keep_until(x.ndim());
  if (view.rank() > max_rank) {
    fail<IndexError>("the result of indexing would have more than {} dimensions", max_rank);
  }
  is_element = integers == indices.size() && view.rank() == 0;
  if (selectors.empty()) return;
  is_lone_mask = indices.size() == 1 && view.rank() == 0 && indices[0].array().dtype() == bool_;
  if (selectors_are_adjacent(indices)) position = selectors.front().position;
}

Array getitem(const Array& x, std::span<const Index> indices) {
  if (indices.size() == 1 && x.ndim() > 1 && indices[0].kind() == Index::Kind::Integer) {
    return row_view(x, indices[0].integer());
  }
  if (x.is_scalar()) return read_from_scalar(x, indices);
  if (const auto offset = element_offset(x, indices)) return jit::element(x, *offset);
  return read_from_storage(x, indices);
}

void setitem(const Array& x, std::span<const Index> indices, Array values) {
  jit::require_writeable(x);
  Array target = point_view(x);
  const Subscript subscript(x, indices, Internals::layout(target));
  if (values.dtype() != x.dtype()) values = assignable(std::move(values), x.dtype());
  if (!subscript.selectors.empty()) {
    if (!try_write_few(x, subscript, values))
      write_selected(x, subscript, std::move(values), Op::Copy);
    return;
  }
  if (subscript.is_element && values.ndim() > 0) {
    fail<ValueError>("setting an array element with a sequence, of shape {}", values.shape());
  }
  jit::assign(target, std::move(values));
}

void detail::combine_at(const Array& x, std::span<const Index> indices, Array values, Op op) {
  jit::require_writeable(x);
  Array target = point_view(x);
  const Subscript subscript(x, indices, Internals::layout(target));
  values = assignable(std::move(values), x.dtype());
  if (subscript.selectors.empty()) {
    jit::assign(target, jit::elementwise(op, x.dtype(), Array(target), std::move(values)));
  } else {
    write_selected(x, subscript, std::move(values), op);
  }
}

Indexed::Indexed(const Array& base, std::span<const Index> indices) {
  if (base.is_scalar()) {
    Array::operator=(read_from_scalar(base, indices));
  } else if (const auto offset = element_offset(base, indices)) {
    Array::operator=(jit::element(base, *offset));
    base_ = point_view(base, *offset);
    return;
  } else {
    Array::operator=(point_view(base));
    if (read_into(*this, base, indices)) return;
  }
  base_ = base;
  indices_.assign(indices.begin(), indices.end());
}

Indexed& Indexed::operator=(Array other) & {
  Array::operator=(std::move(other));
  base_.reset();
  indices_.clear();
  return *this;
}

// NOLINTNEXTLINE(misc-unconventional-assign-operator)
void Indexed::operator=(Array values) && {
  if (base_) {
    Array::operator=({});  // or else the write would have to compute what was read
    setitem(*base_, indices_, std::move(values));
  } else {
    setitem(*this, {ellipsis}, std::move(values));
  }
}

void Indexed::update(Array& (*operation)(Array&, Array), Array values) {
  Array current = std::move(static_cast<Array&>(*this));
  operation(current, std::move(values));
  if (base_) setitem(*base_, indices_, std::move(current));
}

#define LAZYFIRE_INDEXED_UPDATE(symbol)                   \
  void Indexed::operator symbol(Array values)&& {         \
    update(lazyfire::operator symbol, std::move(values)); \
  }
LAZYFIRE_INDEXED_UPDATE(+=)
LAZYFIRE_INDEXED_UPDATE(-=)
LAZYFIRE_INDEXED_UPDATE(*=)
LAZYFIRE_INDEXED_UPDATE(/=)
LAZYFIRE_INDEXED_UPDATE(%=)
LAZYFIRE_INDEXED_UPDATE(&=)
LAZYFIRE_INDEXED_UPDATE(|=)
LAZYFIRE_INDEXED_UPDATE(^=)
LAZYFIRE_INDEXED_UPDATE(<<=)
LAZYFIRE_INDEXED_UPDATE(>>=)
#undef LAZYFIRE_INDEXED_UPDATE

}  // namespace lazyfire
