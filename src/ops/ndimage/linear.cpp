// Linear filters. They add in SciPy's order, since truncation to an integer can show the last bit.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"
#include "ops/ndimage/borders.h"
#include "ops/ndimage/linear.h"

namespace lazyfire {

using namespace detail;
using namespace detail::image;

namespace {

using Weights = std::vector<double>;

/// Whether each weight is that of its mirror image, times `sign`.
bool is_mirrored(const Weights& weights, double sign) {
  const std::size_t size = weights.size();
  for (std::size_t i = 0; i < size / 2; ++i) {
    if (!(std::abs(weights[size - 1 - i] - sign * weights[i]) <= DBL_EPSILON)) return false;
  }
  return size % 2 == 1;
}

Array correlate_axes(std::string_view name, Array x, std::span<const Reach> reaches,
                     std::span<const Weights> weights, const FilterOptions& options) {
  return by_parts(name, std::move(x), options.cval, options.dtype,
                  [&](Array part, double cval, DType dtype) {
                    const auto pass = [&](std::size_t i, Array padded) {
                      return correlate_line(std::move(padded), reaches[i].axis, weights[i]);
                    };
                    return filter_axes(name, std::move(part), reaches, cval, dtype, pass);
                  });
}

/// `filter(x, weights, cval, dtype)` for complex weights too.
template <class Filter>
Array with_any_weights(std::string_view name, Array x, const Array& weights,
                       const FilterOptions& options, const Filter& filter) {
  const auto by = [&](Array input, const Array& factors, std::optional<DType> wanted) {
    const Weights list = factors.to_vector<double>();
    return by_parts(name, std::move(input), options.cval, wanted,
                    [&](Array part, double cval, DType dtype) {
                      return filter(std::move(part), list, cval, dtype);
                    });
  };
  if (!is_complex(weights.dtype())) return by(std::move(x), weights, options.dtype);
  const DType dtype = options.dtype.value_or(promote_types(x.dtype(), complex64));
  if (!is_complex(dtype))
    fail<Error>("{}: the result for complex weights cannot be {}", name, dtype);
  if (!is_complex(x.dtype()) && options.cval.imag() != 0) {
    fail<ValueError>("{}: cval must be real for {}", name, x.dtype());
  }
  const DType each = is_complex(x.dtype()) ? dtype : real_type(dtype);
  Array re = by(x, real(weights), each);
  Array im = by(std::move(x), imag(weights), each);
  if (each != dtype) return jit::elementwise(Op::Complex, dtype, std::move(re), std::move(im));
  return jit::elementwise(Op::Complex, dtype, real(re) - imag(im), imag(re) + real(im));
}

/// The weights of a correlation that is the filter.
Array as_correlation(Array weights, std::span<Reach> reaches, bool convolves) {
  if (!convolves)
    return is_complex(weights.dtype()) ? conj(std::move(weights)) : std::move(weights);
  for (Reach& reach : reaches) reach.turn_round();
  return flip(std::move(weights));
}

Array filter_window(std::string_view name, Array x, Array weights, const FilterOptions& options,
                    bool convolves) {
  std::vector<Reach> reaches = reaches_of(name, x, options, weights.shape());
  if (options.mode.is_list) fail<Error>("{}: a sequence of modes is not supported", name);
  const auto filter = [&](Array part, const Weights& list, double cval, DType dtype) {
    if (options.mode.values[0] == Mode::Constant || options.mode.values[0] == Mode::GridConstant) {
      part = able_to_hold(std::move(part), cval);
    }
    const Stencil windows = windows_of(name, std::move(part), reaches, cval, float64);
    Array total = zeros(windows.shape(), float64, windows.device());
    for (std::int64_t place = 0; place < windows.size(); ++place) {
      if (std::abs(list[place]) > DBL_EPSILON)
        total = std::move(total) + windows[place] * list[place];
    }
    return stored_as(std::move(total), dtype);
  };
  return with_any_weights(name, std::move(x),
                          as_correlation(std::move(weights), reaches, convolves), options, filter);
}

Array filter_line(std::string_view name, Array x, Array weights, FilterOptions options,
                  bool convolves) {
  if (options.axes.is_all()) options.axes = -1;
  std::vector<Reach> reaches = reaches_of(name, x, options, weights.shape());
  if (reaches.size() != 1) fail<ValueError>("{}: {} is not one axis", name, options.axes.given());
  const auto filter = [&](Array part, const Weights& list, double cval, DType dtype) {
    return filter_axes(name, std::move(part), reaches, cval, dtype, [&](std::size_t, Array padded) {
      return correlate_line(std::move(padded), reaches[0].axis, list);
    });
  };
  return with_any_weights(name, std::move(x),
                          as_correlation(std::move(weights), reaches, convolves), options, filter);
}

/// As `numpy.sum` adds.
double pairwise_sum(std::span<const double> terms) {
  constexpr std::size_t lanes = 8;
  if (terms.size() > 128) {
    const std::size_t half = terms.size() / 2 / lanes * lanes;
    return pairwise_sum(terms.first(half)) + pairwise_sum(terms.subspan(half));
  }
  const std::size_t blocked = terms.size() / lanes * lanes;
  std::array<double, lanes> s{};
  for (std::size_t i = 0; i < blocked; ++i) s.at(i % lanes) += terms[i];
  double total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
  for (const double term : terms.subspan(blocked)) total += term;
  return total;
}

/// Each derivative of the bell is a polynomial times the bell.
Weights gaussian_weights(double sigma, std::int64_t order, std::int64_t radius) {
  const double variance = sigma * sigma;
  Weights weights(2 * radius + 1);
  for (std::int64_t x = -radius; x <= radius; ++x) {
    weights[radius - x] = std::exp(-0.5 / variance * static_cast<double>(x * x));
  }
  const double total = pairwise_sum(weights);
  Weights factor{1};
  for (std::int64_t derivative = 0; derivative < order; ++derivative) {
    Weights next(factor.size() + 1);
    for (std::size_t power = 0; power < factor.size(); ++power) {
      next[power + 1] += factor[power] * (1 / -variance);
      if (power > 0) next[power - 1] += factor[power] * static_cast<double>(power);
    }
    factor = std::move(next);
  }
  for (std::int64_t x = -radius; x <= radius; ++x) {
    double value = 0;
    double power = 1;
    for (const double term : factor)
      value += term * std::exchange(power, power * static_cast<double>(x));
    weights[radius - x] = value * (weights[radius - x] / total);
  }
  return weights;
}

Array edge_filter(std::string_view name, Array x, std::int64_t axis, const Weights& smoothing,
                  const FilterOptions& options) {
  std::vector<Reach> reaches = reaches_of(name, x, options);
  const auto across =
      std::ranges::find(reaches, normalize_axis(name, axis, x.ndim()), &Reach::axis);
  if (across == reaches.end()) {
    fail<ValueError>("{}: axis {} is not among {}", name, axis, options.axes.given());
  }
  std::rotate(reaches.begin(), across, across + 1);
  for (Reach& reach : reaches) reach.size = 3;
  std::vector<Weights> weights(reaches.size(), smoothing);
  weights[0] = {-1, 0, 1};
  return correlate_axes(name, std::move(x), reaches, weights, options);
}

}  // namespace

Array image::correlate_line(Array padded, int axis, const std::vector<double>& weights) {
  const std::int64_t last = std::ssize(weights) - 1;
  Dims window = Dims::filled(padded.ndim(), 1);
  window[axis] = last + 1;
  const Stencil x(as(std::move(padded), float64), window);
  const bool is_even = is_mirrored(weights, 1);
  if (!is_even && !is_mirrored(weights, -1)) {
    Array total = x[last] * weights[last];
    for (std::int64_t i = 0; i < last; ++i) total = std::move(total) + x[i] * weights[i];
    return total;
  }
  Array total = x[last / 2] * weights[last / 2];
  for (std::int64_t i = 0; i < last / 2; ++i) {
    total = std::move(total) + (is_even ? x[i] + x[last - i] : x[i] - x[last - i]) * weights[i];
  }
  return total;
}

namespace ndimage {

Array correlate(Array x, Array weights, const FilterOptions& options) {
  return filter_window("correlate", std::move(x), std::move(weights), options, false);
}

Array convolve(Array x, Array weights, const FilterOptions& options) {
  return filter_window("convolve", std::move(x), std::move(weights), options, true);
}

Array correlate1d(Array x, Array weights, const FilterOptions& options) {
  return filter_line("correlate1d", std::move(x), std::move(weights), options, false);
}

Array convolve1d(Array x, Array weights, const FilterOptions& options) {
  return filter_line("convolve1d", std::move(x), std::move(weights), options, true);
}

Array gaussian_filter(Array x, const Gaussian& gaussian, const FilterOptions& options) {
  constexpr std::string_view name = "gaussian_filter";
  const std::vector<Reach> all = reaches_of(name, x, options);
  const auto count = static_cast<int>(all.size());
  const auto sigmas = for_each_axis(name, "sigma", gaussian.sigma, count);
  const auto orders = for_each_axis(name, "order", gaussian.order, count);
  const auto radii = for_each_axis(name, "radius", gaussian.radius, count);
  std::vector<Reach> reaches;
  std::vector<Weights> weights;
  for (int i = 0; i < count; ++i) {
    if (!(sigmas[i] > 1e-15)) continue;
    const double radius = radii[i] ? static_cast<double>(radii[i].value_or(0))
                                   : std::trunc(gaussian.truncate * sigmas[i] + 0.5);
    if (!(radius >= 0 && radius < INT32_MAX) || orders[i] < 0) {
      fail<ValueError>("{}: a radius of {} or an order of {} is not possible", name, radius,
                       orders[i]);
    }
    weights.push_back(gaussian_weights(sigmas[i], orders[i], static_cast<std::int64_t>(radius)));
    reaches.push_back(all[i]);
    reaches.back().size = std::ssize(weights.back());
  }
  return correlate_axes(name, std::move(x), reaches, weights, options);
}

Array uniform_filter(Array x, const PerAxis<std::int64_t>& size, const FilterOptions& options) {
  constexpr std::string_view name = "uniform_filter";
  std::vector<Reach> reaches = reaches_of(name, x, options);
  const auto sizes = for_each_axis(name, "size", size, static_cast<int>(reaches.size()));
  for (std::size_t i = 0; i < sizes.size(); ++i) reaches[i].size = sizes[i];
  std::erase_if(reaches, [](const Reach& reach) { return reach.size <= 1; });
  const auto mean = [&](std::size_t i, Array padded) {
    return fold_runs(as(std::move(padded), float64), reaches[i].axis, reaches[i].size, add) /
           reaches[i].size;
  };
  return by_parts(name, std::move(x), options.cval, options.dtype,
                  [&](Array part, double cval, DType dtype) {
                    return filter_axes(name, std::move(part), reaches, cval, dtype, mean);
                  });
}

Array sobel(Array x, std::int64_t axis, const FilterOptions& options) {
  return edge_filter("sobel", std::move(x), axis, {1, 2, 1}, options);
}

Array prewitt(Array x, std::int64_t axis, const FilterOptions& options) {
  return edge_filter("prewitt", std::move(x), axis, {1, 1, 1}, options);
}

Array laplace(Array x, const FilterOptions& options) {
  constexpr std::string_view name = "laplace";
  std::vector<Reach> reaches = reaches_of(name, x, options);
  for (Reach& reach : reaches) reach.size = 3;
  const auto filter = [&](Array part, double cval, DType dtype) {
    if (reaches.empty()) return jit::copy(as(std::move(part), dtype));
    const Dims shape = part.shape();
    const Array padded = with_border(name, able_to_hold(std::move(part), cval), reaches, cval);
    std::optional<Array> total;
    for (const Reach& along : reaches) {
      Array line = padded;
      for (const Reach& other : reaches) {
        if (other.axis == along.axis) continue;
        line = narrowed(std::move(line), other.axis, {1 + other.origin, shape[other.axis]});
      }
      Array term = stored_as(correlate_line(std::move(line), along.axis, {1, -2, 1}), dtype);
      total = total ? *std::move(total) + std::move(term) : std::move(term);
    }
    return std::move(total).value();
  };
  return by_parts(name, std::move(x), options.cval, options.dtype, filter);
}

}  // namespace ndimage
}  // namespace lazyfire
