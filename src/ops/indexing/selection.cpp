// The functions that select or write elements by index or by condition.
#include <utility>

#include "core/fail.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/masked_write.h"
#include "ops/common/offsets.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

// Up to this many choices, computing all of them costs less than storing them for a gather.
constexpr std::size_t select_chain_limit = 8;

/// Booleans count as 0 and 1 here, unlike in a subscript.
Array integer_indices(std::string_view operation, Array indices, Device device) {
  if (is_inexact(indices.dtype())) {
    fail<TypeError>("{}: indices must be integers, not {}", operation, indices.dtype());
  }
  if (indices.dtype() == bool_) indices = astype(std::move(indices), int64);
  return Internals::is_constant(indices) ? std::move(indices)
                                         : jit::transfer(std::move(indices), device);
}

/// The first element of `x`, from which flat offsets count.
Array origin_of(Array x) {
  Layout layout{{}, {}, Internals::layout(x).offset};
  return jit::view(std::move(x), std::move(layout));
}

/// `x` with one axis replaced by `count` of length one, for offsets to stretch.
Array window_along(Array x, int axis, int count) {
  Layout layout = Internals::layout(x);
  layout.shape.erase(axis);
  layout.strides.erase(axis);
  for (int i = 0; i < count; ++i) {
    layout.shape.insert(axis, 1);
    layout.strides.insert(axis, 0);
  }
  check_shape(layout.shape, x.dtype());
  return jit::view(std::move(x), std::move(layout));
}

/// Where `take_along_axis` reads and `put_along_axis` writes.
struct AlongAxis {
  Dims shape;
  Array window;
  Array offsets;
};

AlongAxis along_axis(std::string_view operation, Array x, Array indices,
                     std::optional<std::int64_t> axis) {
  const int along = axis ? normalize_axis(operation, *axis, x.ndim()) : 0;
  if (!is_integer(indices.dtype())) {
    fail<IndexError>("{}: indices must be integers, not {}", operation, indices.dtype());
  }
  if (indices.ndim() != (axis ? x.ndim() : 1)) {
    fail<ValueError>("{}: indices of shape {} must have {} dimensions", operation, indices.shape(),
                     axis ? x.ndim() : 1);
  }
  indices = jit::transfer(std::move(indices), x.device());
  if (!axis) {
    Dims shape = indices.shape();
    Array offsets =
        flat_offsets(checked_positions(std::move(indices), 0, x.size()), Internals::layout(x));
    return {std::move(shape), origin_of(std::move(x)), std::move(offsets)};
  }
  Array window = window_along(x, along, 1);
  std::optional<Dims> shape = broadcast(window.shape(), indices.shape());
  if (!shape) {
    fail<IndexError>("{}: indices of shape {} do not broadcast against shape {} off axis {}",
                     operation, indices.shape(), x.shape(), along);
  }
  if (shape->product() == 0) return {std::move(*shape), {}, {}};
  Array positions = checked_positions(std::move(indices), along, x.shape()[along]);
  return {std::move(*shape), std::move(window), scaled(std::move(positions), x.strides()[along])};
}

/// A condition with as many elements as `x`, in its shape.
Array mask_for(std::string_view operation, const Array& x, Array mask) {
  if (mask.size() != x.size()) {
    fail<ValueError>("{}: mask and data must be the same size, not {} and {}", operation,
                     mask.size(), x.size());
  }
  return reshape(astype(std::move(mask), bool_, false), x.shape());
}

}  // namespace

Array take(Array x, Array indices, std::optional<std::int64_t> axis, IndexMode mode) {
  x = typed(std::move(x));
  indices = integer_indices("take", std::move(indices), x.device());
  if (x.ndim() == 0) x = flattened(std::move(x));
  const DType type = x.dtype();
  const Device device = x.device();
  Array window;
  Array offsets;
  if (axis) {
    const int along = normalize_axis("take", *axis, x.ndim());
    const int after = x.ndim() - 1 - along;
    window = window_along(x, along, indices.ndim());
    Array positions = checked_positions(std::move(indices), along, x.shape()[along], mode);
    offsets = framed(scaled(std::move(positions), x.strides()[along]), 0, after);
  } else {
    window = origin_of(x);
    offsets = flat_offsets(checked_positions(std::move(indices), 0, x.size(), mode),
                           Internals::layout(x));
  }
  if (window.size() == 0 || offsets.size() == 0) {
    return jit::uninitialized(broadcast_shapes({window.shape(), offsets.shape()}), type, device);
  }
  return jit::gather(std::move(window), std::move(offsets));
}

Array take_along_axis(Array x, Array indices, std::optional<std::int64_t> axis) {
  const DType type = x.dtype();
  const Device device = x.device();
  const Dims order = agreed_order(Internals::layout(indices));
  auto [shape, window, offsets] =
      along_axis("take_along_axis", std::move(x), std::move(indices), axis);
  if (shape.product() == 0) return jit::uninitialized(shape, type, device);
  return in_order(jit::gather(std::move(window), std::move(offsets)), order);
}

void put_along_axis(const Array& x, Array indices, Array values, std::optional<std::int64_t> axis) {
  jit::require_writeable(x);
  auto [shape, window, offsets] = along_axis("put_along_axis", x, std::move(indices), axis);
  values = assignable(std::move(values), x.dtype());
  if (values.ndim() > 0) values = stretched_to("put_along_axis", std::move(values), shape);
  if (shape.product() > 0) jit::scatter(window, std::move(offsets), std::move(values), Op::Copy);
}

void put(const Array& x, Array indices, Array values, IndexMode mode) {
  jit::require_writeable(x);
  indices = flattened(integer_indices("put", std::move(indices), x.device()));
  values = assignable(std::move(values), x.dtype());
  const std::int64_t count = indices.size();
  if (count == 0 || (values.size() == 0 && x.size() > 0)) return;
  Array positions = checked_positions(std::move(indices), 0, x.size(), mode);
  if (values.ndim() > 0) values = cycled(std::move(values), count);
  jit::scatter(origin_of(x), flat_offsets(std::move(positions), Internals::layout(x)),
               std::move(values), Op::Copy);
}

void putmask(const Array& x, Array mask, Array values) {
  jit::require_writeable(x);
  mask = mask_for("putmask", x, std::move(mask));
  values = assignable(std::move(values), x.dtype());
  if (values.size() == 0) return;
  if (values.ndim() > 0 && values.shape() != x.shape()) {
    values = reshape(cycled(std::move(values), x.size()), x.shape());
  }
  write_where(x, std::move(mask), std::move(values));
}

void place(const Array& x, Array mask, Array values) {
  jit::require_writeable(x);
  mask = mask_for("place", x, std::move(mask));
  if (values.size() != 1) {
    const std::int64_t count = true_count(mask);
    if (count == 0) return;
    if (values.size() == 0) fail<ValueError>("place: cannot fill {} elements from none", count);
    values = cycled(std::move(values), count);
  } else if (values.ndim() > 1) {
    values = flattened(std::move(values));
  }
  setitem(x, {std::move(mask)}, std::move(values));
}

Array compress(Array condition, Array x, std::optional<std::int64_t> axis) {
  if (condition.ndim() != 1) {
    fail<ValueError>("compress: the condition must be a vector, not of shape {}",
                     condition.shape());
  }
  const int along = axis_or_flatten("compress", x, axis);
  const std::int64_t length = condition.size();
  if (length > x.shape()[along])
    return take(std::move(x), flatnonzero(std::move(condition)), along);
  std::vector<Index> subscript(static_cast<std::size_t>(along));
  subscript.emplace_back(astype(std::move(condition), bool_, false));
  return in_c_order(getitem(narrowed(std::move(x), along, {0, length}), subscript));
}

Array extract(Array condition, Array x) {
  return compress(flattened(std::move(condition)), std::move(x));
}

Array choose(Array which, std::vector<Array> choices, IndexMode mode) {
  if (choices.empty()) fail<ValueError>("choose: needs at least one choice");
  which = integer_indices("choose", typed(std::move(which)), choices.front().device());
  const auto count = static_cast<std::int64_t>(choices.size());
  const DType type = result_type(choices);
  std::vector<Dims> shapes{which.shape()};
  for (Array& choice : choices) {
    shapes.push_back(choice.shape());
    choice = astype(std::move(choice), type, false);
  }
  const Dims shape = broadcast_shapes(shapes);
  if (shape.product() == 0) return jit::uninitialized(shape, type, which.device());
  if (mode == IndexMode::Raise) {
    if (const Bounds range = index_range(which); range.low < 0 || range.high >= count) {
      fail<ValueError>("choose: invalid entry {} for {} choices",
                       range.low < 0 ? range.low : range.high, count);
    }
  } else {
    which = checked_positions(std::move(which), 0, count, mode);
  }

  if (choices.size() > select_chain_limit) {
    Array table = stack(broadcast_arrays(std::move(choices)));
    const std::int64_t stride = table.strides()[0];
    return jit::gather(getitem(table, {0, ellipsis}),
                       scaled(astype(std::move(which), int64, false), stride));
  }
  Array result = zero_of(type);
  for (std::int64_t i = 0; i < count; ++i) {
    Array& choice = choices[static_cast<std::size_t>(i)];
    result = where(which == i, std::move(choice), std::move(result));
  }
  return in_c_order(std::move(result));
}

Array select(std::vector<Array> conditions, std::vector<Array> choices, Array otherwise) {
  if (conditions.size() != choices.size() || conditions.empty()) {
    fail<ValueError>("select: needs one choice for each of at least one condition, not {} for {}",
                     choices.size(), conditions.size());
  }
  choices.push_back(std::move(otherwise));
  const DType type = result_type(choices);
  Array result = astype(std::move(choices.back()), type, false);
  for (std::size_t i = conditions.size(); i-- > 0;) {
    if (conditions[i].dtype() != bool_) {
      fail<TypeError>("select: condition {} must be boolean, not {}", i, conditions[i].dtype());
    }
    result = where(std::move(conditions[i]), astype(std::move(choices[i]), type, false),
                   std::move(result));
  }
  return asarray(in_c_order(std::move(result)));
}

}  // namespace lazyfire
