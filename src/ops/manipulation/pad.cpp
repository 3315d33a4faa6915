// Padding: the array goes into the middle of the result, whose borders are then filled one axis
// after another. Each axis also pads the borders of the earlier ones, which fills the corners.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/statistics.h"
#include "lazyfire/views.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

template <class T>
void check_pad_setting(std::string_view what, const std::vector<Ends<T>>& list, int rank) {
  if (list.size() > 1 && list.size() != static_cast<std::size_t>(rank)) {
    fail<ValueError>("pad: {} has {} entries for {} axes", what, list.size(), rank);
  }
}

template <class T>
Ends<T> setting_for(const std::vector<Ends<T>>& list, int axis, const T& otherwise) {
  if (list.empty()) return {otherwise, otherwise};
  return list[list.size() == 1 ? 0 : static_cast<std::size_t>(axis)];
}

/// One end of an axis, seen so that the border comes after the `filled` entries that have values.
struct Border {
  Array line;
  int axis;
  std::int64_t filled;

  std::int64_t missing() const { return line.shape()[axis] - filled; }

  /// The last `count` filled entries, after skipping some; by default in reverse.
  Array last(std::int64_t count, std::int64_t skipped = 0, bool reversed = true) const {
    const std::int64_t end = filled - skipped;
    return narrowed(line, axis, reversed ? Steps{end - 1, count, -1} : Steps{end - count, count});
  }

  void extend(std::int64_t count, Array values) {
    values = astype(std::move(values), line.dtype(), false);
    jit::assign(narrowed(line, axis, {filled, count}), std::move(values));
    filled += count;
  }
};

Array edge_statistic(PadMode mode, Array values, int axis) {
  const DType type = values.dtype();
  if (mode == PadMode::Maximum) return max(std::move(values), axis, {.keepdims = true});
  if (mode == PadMode::Minimum) return min(std::move(values), axis, {.keepdims = true});
  Array middle = mode == PadMode::Mean ? mean(std::move(values), axis, {.keepdims = true})
                                       : median(std::move(values), axis, true);
  return is_integer(type) ? rint(std::move(middle)) : std::move(middle);
}

/// Repeats or mirrors whole periods of the original entries, doubling them each time.
void extend_periodically(Border& border, PadMode mode, bool odd) {
  const std::int64_t extent = border.filled;
  const std::int64_t skipped = mode == PadMode::Reflect ? 1 : 0;
  while (border.missing() > 0) {
    const std::int64_t available = border.filled - skipped;
    const std::int64_t count = std::min(available, border.missing());
    if (mode == PadMode::Wrap) {
      border.extend(count, border.last(count, available - count, false));
    } else if (extent == 1) {
      border.extend(border.missing(), border.last(1));
    } else {
      Array mirrored = border.last(count, skipped);
      border.extend(count, odd ? (2 * border.last(1)) - std::move(mirrored) : std::move(mirrored));
    }
  }
}

void fill_border(Border border, PadMode mode, const Array& value, std::int64_t stat_length,
                 bool odd) {
  const std::int64_t width = border.missing();
  if (width == 0) return;
  switch (mode) {
    case PadMode::Empty: break;
    case PadMode::Constant: border.extend(width, value); break;
    case PadMode::Edge: border.extend(width, border.last(1)); break;
    case PadMode::LinearRamp: {
      Array ramp = linspace(typed(value), squeeze(border.last(1), border.axis), width, false,
                            border.line.dtype());
      border.extend(width, moveaxis(flipud(std::move(ramp)), 0, border.axis));
      break;
    }
    case PadMode::Reflect:
    case PadMode::Symmetric:
    case PadMode::Wrap: extend_periodically(border, mode, odd); break;
    default: {
      // In the order of the original, on which the rounding of a mean depends.
      const bool reversed = border.line.strides()[border.axis] < 0;
      Array sample = border.last(std::min(stat_length, border.filled), 0, reversed);
      border.extend(width, edge_statistic(mode, std::move(sample), border.axis));
    }
  }
}

}  // namespace

Array pad(Array x, const std::vector<Ends<std::int64_t>>& widths, PadMode mode,
          const PadOptions& options) {
  x = typed(std::move(x));
  const int rank = x.ndim();
  check_pad_setting("pad_width", widths, rank);
  check_pad_setting("the list of values", options.values, rank);
  check_pad_setting("stat_length", options.stat_length, rank);
  const Dims inner = x.shape();
  Dims shape = inner;
  for (int axis = 0; axis < rank; ++axis) {
    const auto [before, after] = setting_for<std::int64_t>(widths, axis, 0);
    const auto lengths = setting_for<std::int64_t>(options.stat_length, axis, 1);
    if (std::min({before, after, lengths.before, lengths.after}) < 0) {
      fail<ValueError>("pad: widths and lengths cannot be negative, as they are for axis {}", axis);
    }
    if (std::min(lengths.before, lengths.after) == 0 &&
        (mode == PadMode::Maximum || mode == PadMode::Minimum)) {
      fail<ValueError>("pad: a stat_length of 0, as for axis {}, has no extreme", axis);
    }
    shape[axis] = checked_sum(checked_sum(before, after), inner[axis]);
    if (inner[axis] == 0 && shape[axis] > 0 && mode != PadMode::Constant &&
        mode != PadMode::Empty) {
      fail<ValueError>("pad: only a constant can extend the empty axis {}", axis);
    }
  }

  const Dims order = plain_order(Internals::layout(x));
  Array result =
      jit::turned(empty(permuted(dense_layout(shape), order).shape, x.dtype(), x.device()), order);
  if (result.size() == 0) return result;
  // The part of the result in which only the first `padded` axes have their borders.
  const auto region = [&](int padded) {
    Array part = result;
    for (int axis = padded; axis < rank; ++axis) {
      const std::int64_t before = setting_for<std::int64_t>(widths, axis, 0).before;
      part = narrowed(std::move(part), axis, {before, inner[axis]});
    }
    return part;
  };
  jit::assign(region(0), std::move(x));
  for (int axis = 0; axis < rank; ++axis) {
    const auto [before, after] = setting_for<std::int64_t>(widths, axis, 0);
    const Ends<Array> values = setting_for<Array>(options.values, axis, 0);
    const auto lengths = setting_for<std::int64_t>(options.stat_length, axis, INT64_MAX);
    const Array line = region(axis + 1);
    const std::int64_t extent = inner[axis];
    fill_border({narrowed(line, axis, {before + extent - 1, before + extent, -1}), axis, extent},
                mode, values.before, lengths.before, options.odd);
    fill_border({narrowed(line, axis, {before, extent + after}), axis, extent}, mode, values.after,
                lengths.after, options.odd);
  }
  return result;
}

}  // namespace lazyfire
