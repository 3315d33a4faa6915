#include "ops/ndimage/spline.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"
#include "ops/ndimage/borders.h"
#include "ops/ndimage/linear.h"

namespace lazyfire::detail::image {
namespace {

using ndimage::SplineOptions;

/// SciPy extends the input by this much before it fits a spline, in the modes that have no exact
/// fit.
constexpr std::int64_t spline_margin = 12;

/// The coefficients of the cubic spline through the samples. The exact filter is recursive, but its
/// response falls below the rounding error within a radius that a stencil can cover.
Array cubic_coefficients(std::string_view name, Array x, std::vector<Reach> reaches, Mode mode) {
  constexpr int radius = 28;
  std::vector<double> weights(2 * radius + 1);
  for (int k = -radius; k <= radius; ++k) {
    constexpr double pole = -0.2679491924311227065;  // sqrt(3) - 2
    weights[radius + k] = std::numbers::sqrt3 * std::pow(pole, std::abs(k));
  }
  for (Reach& reach : reaches) {
    reach.size = std::ssize(weights);
    reach.mode = mode == Mode::Reflect || mode == Mode::Nearest ? Mode::Reflect
                 : mode == Mode::GridWrap                       ? Mode::Wrap
                                                                : Mode::Mirror;
  }
  std::erase_if(reaches, [&](const Reach& reach) { return x.shape()[reach.axis] == 1; });
  return filter_axes(name, std::move(x), reaches, 0, float64, [&](std::size_t i, Array padded) {
    return correlate_line(std::move(padded), reaches[i].axis, weights);
  });
}

/// The equivalent position within a sample of the input, or for `Nearest` within two.
Array brought_inside(const Array& c, std::int64_t extent, Mode mode) {
  const auto n = static_cast<double>(extent);
  if (mode == Mode::Nearest) return clip(c, -2, n + 1);  // every tap is then at the edge
  const auto if_outside = [&](Array below, Array above) {
    return where(c < 0, std::move(below), where(c > n - 1, std::move(above), c));
  };
  if (extent == 1) return if_outside(0, 0);
  const bool turns = mode == Mode::Mirror || mode == Mode::Reflect;
  const double period = (turns ? 2 : 1) * (mode == Mode::Mirror || mode == Mode::Wrap ? n - 1 : n);
  const Array rest = c - period * trunc(c / period);
  switch (mode) {
    case Mode::Mirror:
      return if_outside(where(rest <= 1 - n, rest + period, -rest),
                        where(rest >= n, period - rest, rest));
    case Mode::Reflect:
      return if_outside(where(rest < -n, rest + period, -rest - 1),
                        where(rest >= n, period - rest - 1, rest));
    case Mode::Wrap: return if_outside(c + period * (trunc(-c / period) + 1), rest);
    default: return if_outside(c + period * (trunc((-1 - c) / period) + 1), rest);
  }
}

/// The index of the sample that stands at `i`, which is at most three beyond the end that it can
/// pass.
Array sample_at(Array i, std::int64_t extent, Mode mode, bool may_be_low) {
  const std::int64_t last = extent - 1;
  if (extent == 1 || mode == Mode::Nearest || mode == Mode::GridConstant) {
    return clip(std::move(i), 0, last);
  }
  for (int round = 0; round < (extent < 4 ? 3 : 1); ++round) {
    if (mode == Mode::GridWrap) {
      i = where(i < 0, i + extent, where(i > last, i - extent, i));
    } else if (mode == Mode::Reflect) {
      i = maximum(i, -1 - i);
      i = minimum(i, 2 * last + 1 - i);
    } else {
      if (may_be_low || round > 0) i = abs(std::move(i));
      i = minimum(i, 2 * last - i);
    }
  }
  return i;
}

std::vector<Array> spline_weights(const Array& y, int order) {
  const Array z = 1 - y;
  if (order == 1) return {z, 1 - z};
  const auto inner = [](const Array& t) { return (t * t * (t - 2) * 3 + 4) / 6; };
  std::vector<Array> weights{z * z * z / 6, inner(y), inner(z)};
  weights.push_back(1 - weights[0] - weights[1] - weights[2]);
  return weights;
}

class Sampler {
 public:
  Sampler(Array x, double cval, const SplineOptions& options)
      : x_(std::move(x)), cval_(cval), order_(options.order), mode_(options.mode) {
    const Bounds span = bounds(Internals::layout(x_));
    index_type_ = span.high - span.low < INT32_MAX / 4 && x_.size() < INT32_MAX / 4 ? int32 : int64;
  }

  void add_axis(const Coordinate& coordinate, std::int64_t margin) {
    const std::size_t axis = axes_.size();
    const std::int64_t extent = x_.shape()[static_cast<int>(axis)];
    const std::int64_t stride = extent == 1 ? 0 : x_.strides()[static_cast<int>(axis)];
    std::vector<Tap>& taps = axes_.emplace_back();
    if (coordinate.is_exact) return taps.push_back({as(coordinate.position, index_type_) * stride});

    Array c = as(coordinate.position, float64);
    if (margin > 0) c = std::move(c) + margin;
    if (mode_ != Mode::Constant && mode_ != Mode::GridConstant)
      c = brought_inside(c, extent, mode_);
    // This also catches NaN, and numbers too large to bring inside.
    const int slack = mode_ == Mode::Constant
                          ? 0
                          : (mode_ == Mode::GridConstant || mode_ == Mode::Nearest ? 3 : 1);
    Array is_near = (c >= -slack) & (c <= extent - 1 + slack);
    c = where(is_near, std::move(c), 0);
    is_inside_ = is_inside_ ? *std::move(is_inside_) & std::move(is_near) : std::move(is_near);

    const Array below = floor(order_ == 0 ? c + 0.5 : c);
    const Array start = as(below, index_type_);
    const std::vector<Array> weights =
        order_ == 0 ? std::vector<Array>() : spline_weights(c - below, order_);
    for (int k = 0; k <= order_; ++k) {
      const int step = k - order_ / 2;
      const Array i = step == 0 ? start : start + step;
      const bool is_safe = slack == 0 && step == 0;
      Tap tap{(is_safe ? i : sample_at(i, extent, mode_, step < slack)) * stride};
      if (order_ > 0) tap.weight = weights[k];
      if (mode_ == Mode::GridConstant) tap.exists = (i >= 0) & (i < extent);
      taps.push_back(std::move(tap));
    }
  }

  Array total() && {
    std::vector<const Tap*> path;
    add_terms(path, std::nullopt);
    axes_.clear();
    Array sum = std::move(total_).value();
    return is_inside_ ? where(*std::move(is_inside_), std::move(sum), cval_) : std::move(sum);
  }

 private:
  struct Tap {
    Array offset;
    std::optional<Array> weight = std::nullopt;
    std::optional<Array> exists = std::nullopt;
  };

  void add_terms(std::vector<const Tap*>& path, const std::optional<Array>& offset) {
    if (path.size() < axes_.size()) {
      for (const Tap& tap : axes_[path.size()]) {
        path.push_back(&tap);
        add_terms(path, offset ? *offset + tap.offset : tap.offset);
        path.pop_back();
      }
      return;
    }
    Array first = jit::view(x_, {{}, {}, Internals::layout(x_).offset});
    Array term = as(jit::gather(std::move(first), as(offset.value(), int64)), float64);
    for (const Tap* tap : path) {
      if (tap->exists) term = where(*tap->exists, std::move(term), cval_);
    }
    for (const Tap* tap : path) {
      if (tap->weight) term = std::move(term) * *tap->weight;
    }
    total_ = total_ ? *std::move(total_) + std::move(term) : std::move(term);
  }

  Array x_;
  double cval_;
  int order_;
  Mode mode_;
  DType index_type_;
  std::vector<std::vector<Tap>> axes_;
  std::optional<Array> is_inside_;
  std::optional<Array> total_;
};

/// Integers are rounded half away from zero, and clipped.
Array rounded_to(Array values, DType dtype) {
  if (!is_integer(dtype)) return stored_as(std::move(values), dtype);
  const bool has_sign = is_signed_integer(dtype);
  const double limit = std::ldexp(1, 8 * itemsize(dtype) - (has_sign ? 1 : 0));
  values = clip(values + copysign(0.5, values), has_sign ? -limit : 0, std::nextafter(limit, 0));
  return stored_as(std::move(values), dtype);
}

}  // namespace

void check_spline(std::string_view name, const Array& x, const SplineOptions& options) {
  const int order = options.order;
  if (order < 0 || order > 5) fail<Error>("{}: there is no spline of order {}", name, order);
  if (order == 2 || order > 3) {
    fail<NotImplementedError>("{}: order {} is not supported, only 0, 1 and 3", name, order);
  }
  if (x.ndim() == 0) fail<Error>("{}: the input needs at least one axis", name);
}

Array resample(std::string_view name, Array x, std::vector<Coordinate> coordinates,
               const Dims& shape, const SplineOptions& options) {
  check_shape(shape, float64);
  if (x.size() == 0 && shape.product() > 0) {
    fail<ValueError>("{}: an input of shape {} has nothing to sample", name, x.shape());
  }
  const bool fits = options.prefilter && options.order > 1;
  const bool has_margin =
      fits && (options.mode == Mode::Nearest || options.mode == Mode::GridConstant);
  std::vector<Reach> reaches;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!coordinates[axis].is_exact)
      reaches.push_back({axis, options.mode, 0, 2 * spline_margin + 1});
  }
  int parts_left = is_complex(x.dtype()) ? 2 : 1;
  const auto sample = [&](Array part, double cval, DType dtype) {
    if (shape.product() == 0) return empty(shape, dtype, part.device());
    if (has_margin) part = with_border(name, std::move(part), reaches, cval);
    if (fits) part = cubic_coefficients(name, std::move(part), reaches, options.mode);
    Sampler sampler(std::move(part), cval, options);
    for (const Coordinate& along : coordinates)
      sampler.add_axis(along, has_margin ? spline_margin : 0);
    if (--parts_left == 0) coordinates.clear();  // or a cut would store them
    return in_c_order(rounded_to(std::move(sampler).total(), dtype));
  };
  return by_parts(name, std::move(x), options.cval, options.dtype, sample);
}

}  // namespace lazyfire::detail::image
