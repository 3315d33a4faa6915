// Differences, derivatives and integrals of samples.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/layout.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/sampled.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::between;
using detail::fail;

Array forward_steps(const Array& x, int axis) {
  return between(x, axis, 1) - between(x, axis, 0, -1);
}

/// A number becomes one layer of `x` along `axis`.
Array as_layer(Array end, const Array& x, int axis) {
  if (end.ndim() > 0) return end;
  return broadcast_to(detail::beside("diff", std::move(end), x),
                      detail::folded_shape(x.shape(), std::uint64_t{1} << axis, true));
}

/// A number, or else the steps between the coordinates, laid along `axis`.
Array steps_of(Array spacing, const Array& f, int axis) {
  if (spacing.ndim() == 0) return as(spacing, result_type(spacing, f));
  if (spacing.shape() != Dims{f.shape()[axis]}) {
    fail<ValueError>("gradient: coordinates of shape {} do not match axis {} of shape {}",
                     spacing.shape(), axis, f.shape());
  }
  if (!is_inexact(spacing.dtype())) spacing = as(std::move(spacing), float64);
  Array steps = forward_steps(spacing, 0);
  if (all(steps == steps(0)).item<bool>()) return steps(0);
  return detail::laid_along(std::move(steps), axis, f.ndim());
}

/// The slope at the middle of a parabola through three neighbours.
Array interior_slopes(const Array& f, const Array& steps, int axis) {
  const Array before = between(f, axis, 0, -2);
  const Array after = between(f, axis, 2);
  if (steps.ndim() == 0) return (after - before) / (2.0 * steps);
  const Array h1 = between(steps, axis, 0, -1);
  const Array h2 = between(steps, axis, 1);
  return -h2 / (h1 * (h1 + h2)) * before + (h2 - h1) / (h1 * h2) * between(f, axis, 1, -1) +
         h1 / (h2 * (h1 + h2)) * after;
}

/// The slope at the start of a line or a parabola through the first samples.
Array leading_slope(const Array& f, const Array& steps, int axis, int order) {
  const auto at = [axis](const Array& x, int i) {
    return x.ndim() == 0 ? x : between(x, axis, i, i + 1);
  };
  const Array h1 = at(steps, 0);
  if (order == 1) return (at(f, 1) - at(f, 0)) / h1;
  const Array h2 = at(steps, 1);
  return -(2.0 * h1 + h2) / (h1 * (h1 + h2)) * at(f, 0) + (h1 + h2) / (h1 * h2) * at(f, 1) -
         h1 / (h2 * (h1 + h2)) * at(f, 2);
}

Array slopes_along(const Array& f, const Array& steps, int axis, int order) {
  const Array mirrored = steps.ndim() == 0 ? steps : flip(steps, axis);
  return concatenate({as(leading_slope(f, steps, axis, order), f.dtype()),
                      as(interior_slopes(f, steps, axis), f.dtype()),
                      as(0 - leading_slope(flip(f, axis), mirrored, axis, order), f.dtype())},
                     axis);
}

}  // namespace

Array diff(Array x, std::int64_t n, std::int64_t axis, std::optional<Array> prepend,
           std::optional<Array> append) {
  if (n == 0) return x;
  if (n < 0) fail<ValueError>("diff: the order must be non-negative, not {}", n);
  if (x.ndim() == 0) fail<ValueError>("diff: the array must be at least one-dimensional");
  const int along = detail::normalize_axis("diff", axis, x.ndim());
  if (prepend || append) {
    std::vector<Array> pieces{x};
    if (prepend) pieces.insert(pieces.begin(), as_layer(std::move(*prepend), x, along));
    if (append) pieces.push_back(as_layer(std::move(*append), x, along));
    x = concatenate(std::move(pieces), along);
  }
  for (n = std::min(n, x.shape()[along] + 1); n > 0; --n) {
    x = x.dtype() == bool_ ? between(x, along, 1) != between(x, along, 0, -1)
                           : forward_steps(x, along);
  }
  return x;
}

Array ediff1d(Array x, std::optional<Array> to_end, std::optional<Array> to_begin) {
  x = forward_steps(reshape(std::move(x), {-1}), 0);
  if (!to_begin && !to_end) return x;
  const auto converted = [&x](Array end) {
    end = reshape(detail::beside("ediff1d", std::move(end), x), {-1});
    return astype(std::move(end), x.dtype(), false, Casting::SameKind);
  };
  std::vector<Array> pieces{x};
  if (to_begin) pieces.insert(pieces.begin(), converted(std::move(*to_begin)));
  if (to_end) pieces.push_back(converted(std::move(*to_end)));
  return concatenate(std::move(pieces));
}

std::vector<Array> gradient(Array f, std::vector<Array> spacings, const Axes& axes,
                            int edge_order) {
  const Dims chosen = detail::resolve_axes(axes, "gradient", f.ndim());
  const auto count = static_cast<std::size_t>(chosen.size());
  if (spacings.empty()) spacings.emplace_back(1.0);
  if (spacings.size() == 1 && spacings[0].ndim() == 0) spacings.resize(count, Array(spacings[0]));
  if (spacings.size() != count) {
    fail<TypeError>("gradient: got {} spacings for {} axes", spacings.size(), count);
  }
  if (edge_order != 1 && edge_order != 2) {
    fail<ValueError>("gradient: edge_order must be 1 or 2, not {}", edge_order);
  }
  const DType dtype = detail::inexact_type(f.dtype());
  if (is_integer(f.dtype())) f = as(std::move(f), dtype);

  std::vector<Array> slopes;
  for (const std::int64_t chosen_axis : chosen) {
    const auto axis = static_cast<int>(chosen_axis);
    if (f.shape()[axis] <= edge_order) {
      fail<ValueError>("gradient: axis {} of shape {} needs at least {} elements", axis, f.shape(),
                       edge_order + 1);
    }
    const Array steps = steps_of(std::move(spacings[slopes.size()]), f, axis);
    slopes.push_back(slopes_along(f, steps, axis, edge_order));
  }
  return slopes;
}

Array trapezoid(Array y, std::optional<Array> x, Array dx, std::int64_t axis) {
  const int along = detail::normalize_axis("trapezoid", axis, y.ndim());
  if (x && x->ndim() == 1) {
    dx = detail::laid_along(diff(std::move(*x)), along, y.ndim());
  } else if (x) {
    dx = diff(std::move(*x), 1, axis);
  }
  return sum(std::move(dx) * (between(y, along, 1) + between(y, along, 0, -1)) / 2.0, axis);
}

Array unwrap(Array p, std::optional<Array> discont, std::int64_t axis, Array period) {
  const Array steps = diff(p, 1, axis);
  const int along = detail::normalize_axis("unwrap", axis, p.ndim());
  const DType dtype = result_type(steps, period);
  const auto length = period.item<double>();
  const auto whole = period.item<std::int64_t>();
  const Array half = is_inexact(dtype) ? Array(length / 2) : Array(whole >> 1);

  // The equivalent step in [-half, half). Exactly half a period keeps its direction.
  Array shortest = remainder(as(steps, dtype) + half, std::move(period)) - half;
  if (is_inexact(dtype) || whole % 2 == 0) {
    shortest = where((shortest == -half) & (steps > 0), half, shortest);
  }
  Array is_small = absolute(steps) < discont.value_or(length / 2);
  Array shifts = cumsum(where(std::move(is_small), 0, std::move(shortest) - steps), along);
  return concatenate(
      {as(between(p, along, 0, 1), dtype), as(between(p, along, 1) + std::move(shifts), dtype)},
      along);
}

}  // namespace lazyfire
