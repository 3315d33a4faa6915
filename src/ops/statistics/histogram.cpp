// Counting into bins: one scatter, with the choice of bin fused into it.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/runtime.h"
#include "lazyfire/sorting.h"
#include "lazyfire/statistics.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/offsets.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::between;
using detail::fail;
using detail::pick;
using Range = std::pair<Array, Array>;

/// The sum of `weights`, or else the count, at each of `length` valid int64 positions.
Array tally(Array positions, std::optional<Array> weights, std::int64_t length) {
  Array values = weights ? std::move(*weights) : Array(Scalar(std::int64_t{1}));
  Array totals = zeros({length}, values.dtype(), positions.device());
  if (positions.size() > 0) {
    detail::jit::scatter(between(totals, 0, 0, 1), std::move(positions), std::move(values),
                         detail::Op::Add, true);
  }
  return totals;
}

Array histogram_data(Array x) {
  if (is_complex(x.dtype())) fail<TypeError>("histogram: expected real numbers, got {}", x.dtype());
  const DType dtype = x.dtype() == bool_ ? uint8 : x.dtype();
  return reshape(as(std::move(x), dtype), {-1});
}

Range extremes_of(const Array& x) {
  const Array low = min(x);
  const Array high = max(x);
  eval(low, high);
  return {low.item(), high.item()};
}

Range outer_edges(const Array& x, const std::optional<Range>& given) {
  Range range = given ? *given : x.size() == 0 ? Range{0, 1} : extremes_of(x);
  const auto first = range.first.item<double>();
  const auto last = range.second.item<double>();
  if (first > last || !std::isfinite(first) || !std::isfinite(last)) {
    fail<ValueError>("histogram: the range [{}, {}] is not {}", first, last,
                     first > last ? "ascending" : "finite");
  }
  if (first == last) return {range.first - 0.5, range.second + 0.5};
  return range;
}

/// The number of bins with the least cross-validated squared error.
double stone_bins(const Array& x, const Range& range) {
  const auto n = static_cast<double>(x.size());
  const auto most = std::max<std::int64_t>(100, static_cast<std::int64_t>(std::sqrt(n)));
  double best_bins = 1;
  double best_error = std::numeric_limits<double>::infinity();
  for (std::int64_t bins = 1; bins <= most; ++bins) {
    const Array power = sum(square(histogram(x, {Array(bins), range}).counts / n));
    const double error = (2 - (n + 1) * power.item<double>()) * static_cast<double>(bins);
    if (error < best_error) {
      best_error = error;
      best_bins = static_cast<double>(bins);
    }
  }
  return best_bins;
}

double doane_bins(const Array& x) {
  const auto n = static_cast<double>(x.size());
  const Array z = (x - mean(x)) / stddev(x);
  const Array skewness = mean(z * z * z);
  const double error = std::sqrt(6 * (n - 2) / ((n + 1) * (n + 3)));
  return 1 + std::log2(n) + std::log2(1 + std::abs(skewness.item<double>()) / error);
}

/// Zero if the rule has no answer.
double bin_width(BinRule rule, const Array& x, const Range& range) {
  if (x.size() == 0) return 0;
  const auto n = static_cast<double>(x.size());
  const auto [low, high] = extremes_of(x);
  const double spread = high.item<double>() - low.item<double>();
  if (spread == 0) return 0;
  const double by_root = spread / std::sqrt(n);
  const double by_sturges = spread / (std::log2(n) + 1);
  const auto by_quartiles = [&] {
    const std::vector<double> quartiles =
        quantile(x, asarray({0.25, 0.75}, float64, cpu)).to_vector<double>();
    return 2 * (quartiles[1] - quartiles[0]) * std::pow(n, -1.0 / 3);
  };
  switch (rule) {
    case BinRule::Sqrt: return by_root;
    case BinRule::Sturges: return by_sturges;
    case BinRule::Rice: return spread / (2 * std::pow(n, 1.0 / 3));
    case BinRule::Scott:
      return std::cbrt(24 * std::sqrt(std::numbers::pi) / n) * stddev(x).item<double>();
    case BinRule::Stone: return spread / stone_bins(x, range);
    case BinRule::Doane: return n > 2 ? spread / doane_bins(x) : 0;
    case BinRule::FreedmanDiaconis: return by_quartiles();
    case BinRule::Auto: break;
  }
  return std::min(std::max(by_quartiles(), by_root / 2), by_sturges);
}

std::int64_t bins_by_rule(BinRule rule, Array x, const Range& range, bool is_clipped) {
  if (is_clipped) x = extract((x >= range.first) & (x <= range.second), x);
  double width = bin_width(rule, x, range);
  if (width == 0) return 1;
  if (is_integer(x.dtype())) width = std::max(width, 1.0);
  const double count =
      std::ceil((range.second.item<double>() - range.first.item<double>()) / width);
  if (!(count < 0x1p60)) fail<ValueError>("histogram: {} bins are too many", count);
  return static_cast<std::int64_t>(count);
}

/// The bins along one axis.
struct Binning {
  Array edges;
  bool is_uniform = false;

  std::int64_t count() const { return std::max<std::int64_t>(edges.size() - 1, 0); }
};

Binning listed_bins(const Array& edges) {
  if (edges.ndim() != 1) {
    fail<ValueError>("histogram: bin edges must be a vector, not of shape {}", edges.shape());
  }
  if (any(between(edges, 0, 0, -1) > between(edges, 0, 1)).item<bool>()) {
    fail<ValueError>("histogram: bin edges must increase monotonically");
  }
  return {edges};
}

/// With `follows_data`, the type of `x` takes part in that of the edges.
Binning choose_bins(const Array& x, const Bins& bins, bool follows_data) {
  const Array* given = std::get_if<Array>(&bins.layout);
  if (given != nullptr && given->ndim() > 0) return listed_bins(*given);
  if (given != nullptr && is_inexact(given->dtype())) {
    fail<TypeError>("histogram: the number of bins must be an integer, not {}", given->dtype());
  }
  const Range range = outer_edges(x, bins.range);
  const std::int64_t count = given != nullptr ? given->item<std::int64_t>()
                                              : bins_by_rule(std::get<BinRule>(bins.layout), x,
                                                             range, bins.range.has_value());
  if (count < 1 || count == INT64_MAX) fail<ValueError>("histogram: cannot make {} bins", count);

  const Array operands[] = {range.first, range.second, follows_data ? x : range.first};
  const DType common = result_type(operands);
  Array edges = linspace(range.first, range.second, count + 1, true,
                         is_inexact(common) ? common : float64, x.device());
  if (any(between(edges, 0, 0, -1) >= between(edges, 0, 1)).item<bool>()) {
    fail<ValueError>("histogram: too many bins for the range: {} cannot all have a width", count);
  }
  return {std::move(edges), true};
}

/// The bin of each element. It is arbitrary where `is_inside` is false.
Array bin_of(const Array& x, const Binning& binning) {
  const Array& edges = binning.edges;
  const std::int64_t last = binning.count() - 1;
  if (!binning.is_uniform) return minimum(searchsorted(edges, x, Side::Right) - 1, last);

  // Arithmetic comes within one bin. The edges as they were rounded decide the rest.
  const Array first = as(edges(0), float64);
  const Array scale = static_cast<double>(last + 1) / (as(edges(-1), float64) - first);
  const Array estimate = (as(x, float64) - first) * scale;
  const DType narrow = last < INT32_MAX ? int32 : int64;  // vector units convert to int32 faster
  const Array guess = as(as(where(estimate > 0, minimum(estimate, last), 0), narrow), int64);
  const Array moved = guess - (x < pick(edges, guess)) + (x >= pick(between(edges, 0, 1), guess));
  return minimum(moved, last);
}

Array is_inside(const Array& x, const Binning& binning) {
  return (x >= binning.edges(0)) & (x <= binning.edges(-1));
}

/// The totals over the grid of `axes`, accumulated in the widest type of the weights' kind.
Array count_into(const std::vector<Array>& coordinates, const std::vector<Binning>& axes,
                 std::optional<Array> weights) {
  if (weights) {
    const DType given = weights->dtype();
    const DType wide = is_inexact(given) ? promote_types(given, float64) : int64;
    weights = as(reshape(std::move(*weights), {-1}), wide);
  }
  Dims shape;
  for (const Binning& binning : axes) shape.push_back(binning.count());
  detail::check_shape(shape, complex128);
  const std::int64_t cells = shape.product();
  if (cells == 0) return zeros(shape, weights ? weights->dtype() : int64, coordinates[0].device());

  Array cell = bin_of(coordinates[0], axes[0]);
  Array counted = is_inside(coordinates[0], axes[0]);
  for (std::size_t i = 1; i < axes.size(); ++i) {
    cell = std::move(cell) * axes[i].count() + bin_of(coordinates[i], axes[i]);
    counted = std::move(counted) & is_inside(coordinates[i], axes[i]);
  }
  // One more cell takes everything that lies outside.
  const Array totals =
      tally(where(std::move(counted), std::move(cell), cells), std::move(weights), cells + 1);
  return reshape(between(totals, 0, 0, cells), std::move(shape));
}

Histogram finish_histogram(Array counts, std::vector<Binning> axes, bool density) {
  Histogram result{counts, {}};
  for (Binning& binning : axes) {
    if (density) {
      Array widths = as(between(binning.edges, 0, 1) - between(binning.edges, 0, 0, -1), float64);
      const auto axis = static_cast<int>(result.edges.size());
      result.counts = result.counts / detail::laid_along(std::move(widths), axis, counts.ndim());
    }
    result.edges.push_back(std::move(binning.edges));
  }
  if (density) result.counts = result.counts / sum(std::move(counts));
  return result;
}

}  // namespace

Array bincount(Array x, std::optional<Array> weights, std::int64_t minlength) {
  if (x.ndim() != 1) fail<ValueError>("bincount: expected a vector, got shape {}", x.shape());
  if (is_inexact(x.dtype())) fail<TypeError>("bincount: expected integers, got {}", x.dtype());
  if (minlength < 0) fail<ValueError>("bincount: minlength {} is negative", minlength);
  if (x.size() == 0) return zeros({minlength}, int64, x.device());
  if (weights) {
    if (weights->shape() != x.shape()) {
      fail<ValueError>("bincount: the weights have shape {}, not {}", weights->shape(), x.shape());
    }
    weights = astype(std::move(*weights), float64, false, Casting::Safe);
  }
  x = as(std::move(x), int64);
  const detail::Bounds range = detail::index_range(x);
  if (range.low < 0 || range.high == INT64_MAX) {
    fail<ValueError>("bincount: cannot count the value {}", range.low < 0 ? range.low : range.high);
  }
  return tally(std::move(x), std::move(weights), std::max(range.high + 1, minlength));
}

Array histogram_bin_edges(Array x, const Bins& bins) {
  return choose_bins(histogram_data(std::move(x)), bins, true).edges;
}

Histogram histogram(Array x, const Bins& bins, bool density, std::optional<Array> weights) {
  if (weights && weights->shape() != x.shape()) {
    fail<ValueError>("histogram: the weights have shape {}, not {}", weights->shape(), x.shape());
  }
  if (weights && std::holds_alternative<BinRule>(bins.layout)) {
    fail<TypeError>("histogram: no rule chooses the number of bins for weighted data");
  }
  const DType dtype = weights ? weights->dtype() : int64;
  x = histogram_data(std::move(x));
  std::vector<Binning> axes{choose_bins(x, bins, true)};
  Array counts = as(count_into({std::move(x)}, axes, std::move(weights)), dtype);
  return finish_histogram(std::move(counts), std::move(axes), density);
}

Histogram histogramdd(std::vector<Array> coordinates, const std::vector<Bins>& bins, bool density,
                      std::optional<Array> weights) {
  if (coordinates.empty() || (bins.size() != 1 && bins.size() != coordinates.size())) {
    fail<ValueError>("histogramdd: bins for {} axes do not match a sample with {}", bins.size(),
                     coordinates.size());
  }
  const Dims shape{coordinates[0].size()};
  if (weights && weights->shape() != shape) {
    fail<ValueError>("histogramdd: the weights have shape {}, not {}", weights->shape(), shape);
  }
  if (weights) weights = astype(std::move(*weights), float64, false, Casting::Safe);
  const DType common = result_type(coordinates);
  std::vector<Binning> axes;
  for (Array& x : coordinates) {
    if (x.shape() != shape) {
      fail<ValueError>("histogramdd: coordinates have shape {}, not {}", x.shape(), shape);
    }
    x = histogram_data(as(std::move(x), common));
    axes.push_back(choose_bins(x, bins[bins.size() == 1 ? 0 : axes.size()], false));
  }
  Array counts = as(count_into(coordinates, axes, std::move(weights)), float64);
  return finish_histogram(std::move(counts), std::move(axes), density);
}

}  // namespace lazyfire
