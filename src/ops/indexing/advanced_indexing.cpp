// Subscripts with integer arrays and masks. The arrays become one lazy array of element offsets,
// so a gather fuses into its consumer and a scatter takes its producer fused.
#include <algorithm>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "core/order.h"
#include "jit/record/memory.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/masked_write.h"
#include "ops/common/offsets.h"
#include "ops/common/shaping.h"
#include "ops/indexing/subscript.h"

namespace lazyfire::detail {
namespace {

// A masked write visits every element, and a scatter only those selected. The scatter needs the
// mask counted, which pays once each entry of the mask stands for more elements than this.
constexpr std::int64_t blend_limit = 16;

bool is_mask(const Selector& selector) {
  return selector.array->dtype() == bool_;
}

/// The shape to which the selectors broadcast. A mask counts as the vector of its true positions.
Dims joint_shape(const Subscript& subscript) {
  Dims joint;
  for (const Selector& selector : subscript.selectors) {
    const Array& array = *selector.array;
    const Dims shape = is_mask(selector) ? Dims{true_count(array)} : array.shape();
    std::optional<Dims> wider = broadcast(joint, shape);
    if (!wider) {
      fail<IndexError>(
          "shape mismatch: indexing arrays could not be broadcast together with shapes {} {}",
          joint, shape);
    }
    joint = std::move(*wider);
  }
  if (subscript.view.rank() + joint.size() > max_rank) {
    fail<IndexError>("the result of indexing would have more than {} dimensions", max_rank);
  }
  return joint;
}

/// `dims` with `inner` inserted before entry `position`.
Dims with_inserted(Dims dims, int position, const Dims& inner) {
  for (int i = 0; i < inner.size(); ++i) dims.insert(position + i, inner[i]);
  return dims;
}

Layout with_inserted(const Layout& layout, int position, const Layout& inner) {
  return {with_inserted(layout.shape, position, inner.shape),
          with_inserted(layout.strides, position, inner.strides), layout.offset};
}

Layout unit_axes(int count) {
  return {Dims::filled(count, 1), Dims::filled(count, 0), 0};
}

/// Drops leading axes of length one, which assignment allows beyond the rank of its target.
Array without_leading_ones(Array values, int rank) {
  if (values.ndim() <= rank) return values;
  Layout layout = Internals::layout(values);
  while (layout.rank() > rank && layout.shape[0] == 1) {
    layout.shape.erase(0);
    layout.strides.erase(0);
  }
  return jit::view(std::move(values), std::move(layout));
}

Array selector_offsets(const Selector& selector, Device device) {
  Array array = jit::transfer(*selector.array, device);
  if (!is_mask(selector)) {
    return scaled(checked_positions(std::move(array), selector.first_axis, selector.axes.shape[0]),
                  selector.axes.strides[0]);
  }
  if (array.ndim() == 0) return jit::fill({1}, std::int64_t{0}, device);
  return flat_offsets(jit::true_positions(std::move(array), true_count(*selector.array)),
                      selector.axes);
}

/// The sum of the selectors' offsets, lined up with the result's axes. Checks their range.
Array joint_offsets(const Subscript& subscript, Device device) {
  std::optional<Array> total;
  for (const Selector& selector : subscript.selectors) {
    Array offsets = selector_offsets(selector, device);
    total = total ? std::move(*total) + std::move(offsets) : std::move(offsets);
  }
  const int after = subscript.view.rank() - subscript.position;
  return framed(std::move(total).value_or(Array()), 0, after);
}

/// The elements at offset zero, with axes of length one for the offsets to stretch.
Array window_of(const Array& x, const Subscript& subscript, const Dims& joint) {
  return jit::view(x, with_inserted(subscript.view, subscript.position, unit_axes(joint.size())));
}

/// NumPy puts the selectors' axes outermost in memory, wherever they stand in the shape, and keeps
/// the order of the others. Only if those hold one element do the selectors' own orders count.
Dims selection_order(const Subscript& subscript, const Dims& joint) {
  std::vector<const Layout*> selectors;
  for (const Selector& selector : subscript.selectors) {
    if (subscript.view.size() == 1 && !is_mask(selector)) {
      selectors.push_back(&Internals::layout(*selector.array));
    }
  }
  Dims order = agreed_order(selectors, joint.size());
  for (std::int64_t& axis : order) axis += subscript.position;
  for (const std::int64_t axis : memory_order(subscript.view)) {
    order.push_back(axis < subscript.position ? axis : axis + joint.size());
  }
  return order;
}

/// Writes through a lone mask as a `where`, if every selected entry gets the same values.
bool try_blend(const Array& x, const Subscript& subscript, Array& values) {
  const Selector& selector = subscript.selectors.front();
  if (subscript.selectors.size() > 1 || !is_mask(selector)) return false;
  if (selector.array->shape() != selector.axes.shape) return false;
  if (subscript.view.size() > blend_limit && selector.axes.rank() > 0) return false;

  const Dims one_entry = with_inserted(subscript.view.shape, subscript.position, {1});
  std::optional<Layout> entry = stretched(Internals::layout(values), one_entry);
  if (!entry) return false;
  if (values.ndim() > 0) {
    entry->shape.erase(subscript.position);
    entry->strides.erase(subscript.position);
    values = jit::view(std::move(values),
                       with_inserted(*entry, selector.position, unit_axes(selector.axes.rank())));
  }
  const Array target =
      jit::view(x, with_inserted(subscript.view, selector.position, selector.axes));
  Array mask = framed(jit::transfer(*selector.array, x.device()), 0,
                      subscript.view.rank() - selector.position);
  write_where(target, std::move(mask), std::move(values));
  return true;
}

}  // namespace

void write_where(const Array& target, Array mask, Array values) {
  if (jit::try_assign_where(target, mask, values)) return;
  const auto fitted = [&](Array x) {
    x = without_leading_ones(std::move(x), target.ndim());
    if (Internals::is_constant(x)) x = jit::fill({}, Internals::constant(x), target.device());
    return broadcast_to(std::move(x), target.shape());
  };
  mask = fitted(std::move(mask));
  if (!Internals::is_constant(values)) values = extract(mask, fitted(std::move(values)));
  put(target, flatnonzero(std::move(mask)), std::move(values));
}

Array read_selected(const Array& x, const Subscript& subscript) {
  const Dims joint = joint_shape(subscript);
  const Dims shape = with_inserted(subscript.view.shape, subscript.position, joint);
  check_shape(shape, x.dtype());
  if (joint.product() == 0) return jit::uninitialized(shape, x.dtype(), x.device());
  Array offsets = joint_offsets(subscript, x.device());
  if (shape.product() == 0) return jit::uninitialized(shape, x.dtype(), x.device());
  Array window = window_of(x, subscript, joint);
  const Dims order = selection_order(subscript, joint);
  if (std::ranges::is_sorted(order)) return jit::gather(std::move(window), std::move(offsets));
  return jit::turned(jit::gather(jit::turned(std::move(window), order),
                                 jit::turned(with_rank(std::move(offsets), shape.size()), order)),
                     inverse_permutation(order));
}

void write_selected(const Array& x, const Subscript& subscript, Array values, Op combine) {
  const Selector& first = subscript.selectors.front();
  if (combine == Op::Copy) {
    if (subscript.is_lone_mask && values.ndim() > 1) {
      fail<TypeError>(
          "assignment through a mask of shape {} takes a number or a vector, not an "
          "array of shape {}",
          first.array->shape(), values.shape());
    }
    if (try_blend(x, subscript, values)) return;
  }
  const Dims joint = joint_shape(subscript);
  const Dims shape = with_inserted(subscript.view.shape, subscript.position, joint);
  check_shape(shape, x.dtype());
  if (combine == Op::Copy) values = without_leading_ones(std::move(values), shape.size());
  if (!stretched(Internals::layout(values), shape)) {
    fail<ValueError>(
        "shape mismatch: value array of shape {} could not be broadcast to indexing result of "
        "shape {}",
        values.shape(), shape);
  }
  if (joint.product() == 0) return;
  Array offsets = joint_offsets(subscript, x.device());
  if (shape.product() == 0) return;
  jit::scatter(window_of(x, subscript, joint), std::move(offsets), std::move(values), combine);
}

}  // namespace lazyfire::detail
