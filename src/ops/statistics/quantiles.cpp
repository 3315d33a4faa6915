// Medians and quantiles. The host works out which ranks are wanted; the device selects only those.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/internals.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/sorting.h"
#include "lazyfire/statistics.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"
#include "ops/sorting/rows.h"
#include "ops/statistics/weights.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::between;
using detail::fail;
using detail::pick;
using Method = QuantileMethod;

/// The data as a matrix with one row for each result.
struct Samples {
  Samples(std::string_view operation, Array x, const Axes& axes, bool keepdims)
      : folded(detail::axis_set(axes, operation, x.ndim())) {
    shape = detail::folded_shape(x.shape(), folded, keepdims);
    rows = matrix(std::move(x));
  }

  Array matrix(Array x) const {
    x = detail::axes_last(std::move(x), folded);
    const std::int64_t length = x.shape().back();
    return reshape(std::move(x), {shape.product(), length});
  }

  std::int64_t length() const { return rows.shape()[1]; }

  /// How many elements of each row count; one number if the rows agree.
  std::vector<std::int64_t> counts(bool skips_nan) const {
    if (!skips_nan || !is_inexact(rows.dtype())) return {length()};
    std::vector<std::int64_t> each = count_nonzero(!isnan(rows), 1).to_vector<std::int64_t>();
    if (std::equal(each.begin() + 1, each.end(), each.begin())) each.resize(1);
    return each;
  }

  /// From a matrix with one column for each quantile to the shape of the result.
  Array finish(Array columns, Dims leading) const {
    if (columns.shape()[1] > 1) columns = ascontiguousarray(transpose(std::move(columns)));
    for (const std::int64_t extent : shape) leading.push_back(extent);
    return detail::scalar_if_0d(reshape(std::move(columns), std::move(leading)));
  }

  /// The result if there are no rows, no quantiles or no elements.
  Array undefined(const Dims& leading, DType dtype) const {
    const Scalar nan = Scalar(std::numeric_limits<double>::quiet_NaN()).cast(dtype);
    return finish(full({shape.product(), leading.product()}, nan, dtype, rows.device()), leading);
  }

  std::uint64_t folded;
  Dims shape;  ///< of the result, for one quantile
  Array rows;
};

/// The two order statistics around each estimate: a row for each count, a column for each quantile.
struct Brackets {
  Dims shape;
  std::vector<std::int64_t> lower;
  std::vector<std::int64_t> upper;
};

/// The elements at the brackets. Unless NaN is skipped, a row that has one gives NaN.
std::pair<Array, Array> order_statistics(Array rows, const Brackets& brackets, bool skips_nan) {
  const bool spreads_nan = !skips_nan && is_inexact(rows.dtype());
  std::vector<std::int64_t> ranks = brackets.lower;
  ranks.insert(ranks.end(), brackets.upper.begin(), brackets.upper.end());
  if (spreads_nan) ranks.push_back(rows.shape()[1] - 1);
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());

  const Array ordered = detail::sort_rows(std::move(rows), ranks);
  const auto at = [&](const std::vector<std::int64_t>& positions) {
    Array values =
        pick(ordered, asarray(positions.data(), brackets.shape, int64, ordered.device()));
    if (!spreads_nan) return values;
    const Array last = between(ordered, 1, -1);
    return where(isnan(last), last, std::move(values));
  };
  return {at(brackets.lower), at(brackets.upper)};
}

bool is_discrete(Method method) {
  return method == Method::InvertedCdf || method == Method::ClosestObservation ||
         method == Method::Lower || method == Method::Higher || method == Method::Nearest;
}

/// Where quantile `q` lies among `n` sorted samples, counting from 0. It may be beyond the ends.
double quantile_position(Method method, double n, double q) {
  const auto plotting = [&](double alpha, double beta) {
    return n * q + (alpha + q * (1 - alpha - beta)) - 1;
  };
  const double linear = (n - 1) * q;
  const double step = n * q - 1;
  switch (method) {
    case Method::InvertedCdf: return std::ceil(step);
    case Method::AveragedInvertedCdf:
      return step == std::floor(step) ? step + 0.5 : std::ceil(step);
    case Method::ClosestObservation: return std::nearbyint(n * q) - 1;
    case Method::InterpolatedInvertedCdf: return plotting(0, 1);
    case Method::Hazen: return plotting(0.5, 0.5);
    case Method::Weibull: return plotting(0, 0);
    case Method::MedianUnbiased: return plotting(1 / 3.0, 1 / 3.0);
    case Method::NormalUnbiased: return plotting(3 / 8.0, 3 / 8.0);
    case Method::Lower: return std::floor(linear);
    case Method::Higher: return std::ceil(linear);
    case Method::Midpoint: return 0.5 * (std::floor(linear) + std::ceil(linear));
    case Method::Nearest: return std::nearbyint(linear);
    case Method::Linear: break;
  }
  return linear;
}

/// A matrix with a column for each of `quantiles`. `dtype` is that of the interpolation's weights.
Array estimate_quantiles(Samples& samples, const std::vector<double>& quantiles, Method method,
                         DType dtype, bool skips_nan) {
  const std::vector<std::int64_t> counts = samples.counts(skips_nan);
  Brackets brackets{{std::ssize(counts), std::ssize(quantiles)}, {}, {}};
  std::vector<double> fractions;
  for (const std::int64_t count : counts) {
    const std::int64_t last = std::max<std::int64_t>(count - 1, 0);
    for (const double q : quantiles) {
      const double position = quantile_position(method, static_cast<double>(count), q);
      const auto below = static_cast<std::int64_t>(std::floor(position));
      brackets.lower.push_back(std::clamp<std::int64_t>(below, 0, last));
      brackets.upper.push_back(
          std::clamp<std::int64_t>(is_discrete(method) ? below : below + 1, 0, last));
      fractions.push_back(position - std::floor(position));
    }
  }
  const auto [low, high] = order_statistics(std::move(samples.rows), brackets, skips_nan);
  if (is_discrete(method)) return low;

  // Measuring from the nearer end keeps the estimate monotonic and exact at both ends.
  const Array t = asarray(fractions.data(), brackets.shape, float64, low.device());
  const Array gap = high - low;
  return where(t >= 0.5, high - gap * as(1 - t, dtype), low + gap * as(t, dtype));
}

Array weighted_quantiles(const Samples& samples, Array weights, Array q, bool skips_nan) {
  if (any(weights < 0).item<bool>()) fail<ValueError>("quantile: weights must be non-negative");
  const Array order = argsort(samples.rows);
  const Array sorted = pick(samples.rows, order);
  weights = pick(as(std::move(weights), float64), order);
  if (skips_nan) weights = where(isnan(sorted), 0, std::move(weights));

  const Array running = cumsum(std::move(weights), 1);
  const Array total = between(running, 1, -1);
  const Array has_numbers = !isnan(between(sorted, 1, 0, 1));
  if (any(isnan(total / total) & has_numbers).item<bool>()) {
    fail<ValueError>("quantile: the weights include NaN or infinity, or are all zero");
  }
  // The first sample of some weight at which the distribution function reaches `q`.
  const DType precision = is_real_float(q.dtype()) ? q.dtype() : float64;
  const Array cdf = expand_dims(as(running / total, precision), 1);
  Array positions = count_nonzero((cdf < reshape(std::move(q), {-1, 1})) | (cdf == 0), 2);
  Array values = pick(sorted, minimum(as(std::move(positions), int64), samples.length() - 1));
  if (skips_nan) return values;
  const Array last = between(sorted, 1, -1);
  return where(isnan(last), last, std::move(values));
}

/// `whole` is the value of `q` that stands for all the data: 1 or 100.
Array quantiles_of(std::string_view operation, Array x, Array q, int whole, const Axes& axes,
                   QuantileOptions options, bool skips_nan) {
  if (is_complex(x.dtype()) || is_complex(q.dtype())) {
    fail<TypeError>("{}: expected real numbers, got {} and {}", operation, x.dtype(), q.dtype());
  }
  if (q.ndim() > 2) fail<ValueError>("{}: q has too many axes: {}", operation, q.shape());
  // A plain number leaves the precision to the data.
  const bool follows_data = detail::Internals::is_weak(q);
  if (whole != 1) {
    const DType fraction = is_inexact(q.dtype()) ? q.dtype() : float64;
    q = as(std::move(q), fraction) / whole;
  }
  const std::vector<double> quantiles = q.to_vector<double>();
  for (const double value : quantiles) {
    if (!(value >= 0 && value <= 1)) {
      fail<ValueError>("{}: q must be in the range [0, {}], not {}", operation, whole,
                       value * whole);
    }
  }
  Method method = options.method;
  if (method == Method::Linear && !is_inexact(q.dtype())) method = Method::Lower;
  const DType precision = detail::inexact_type(follows_data ? x.dtype() : q.dtype());
  DType result = follows_data ? precision : promote_types(x.dtype(), precision);
  if (is_discrete(method)) result = x.dtype();

  if (options.weights) {
    if (options.method != Method::InvertedCdf) {
      fail<ValueError>("{}: only the method 'inverted_cdf' supports weights", operation);
    }
    options.weights = broadcast_to(
        detail::aligned_weights(operation, std::move(*options.weights), x, axes), x.shape());
  }
  Samples samples(operation, std::move(x), axes, options.keepdims);
  if (samples.length() == 0 && !skips_nan) {
    fail<IndexError>("{}: an axis of length 0 has no quantiles", operation);
  }
  if (samples.length() == 0) {
    return samples.undefined(q.shape(), is_inexact(result) ? result : float64);
  }
  if (samples.rows.size() == 0 || quantiles.empty()) return samples.undefined(q.shape(), result);
  Array columns =
      options.weights
          ? weighted_quantiles(samples, samples.matrix(std::move(*options.weights)),
                               asarray(as(q, q.dtype()), {}, samples.rows.device()), skips_nan)
          : estimate_quantiles(samples, quantiles, method, precision, skips_nan);
  return samples.finish(as(std::move(columns), result), q.shape());
}

Array median_of(std::string_view operation, Array x, const Axes& axes, bool keepdims,
                bool skips_nan) {
  const DType result = detail::inexact_type(x.dtype());
  // NumPy flattens the folded axes if there are several, which leaves the others in C order.
  Dims order =
      axes.is_single() ? kept_order(detail::Internals::layout(x)) : detail::c_order(x.ndim());
  Samples samples(operation, std::move(x), axes, keepdims);
  if (samples.rows.size() == 0) return samples.undefined({}, result);

  const std::vector<std::int64_t> counts = samples.counts(skips_nan);
  Brackets brackets{{std::ssize(counts), 1}, {}, {}};
  for (const std::int64_t count : counts) {
    brackets.lower.push_back(std::max<std::int64_t>(count - 1, 0) / 2);
    brackets.upper.push_back(count / 2);
  }
  const auto [low, high] = order_statistics(std::move(samples.rows), brackets, skips_nan);
  const DType working = promote_types(result, float32);
  Array middle = (as(low, working) + as(high, working)) / 2;
  // A single middle element is the answer even where twice it would overflow.
  middle = as(where(low == high, as(low, working), std::move(middle)), result);
  if (!keepdims) order = detail::order_without(order, samples.folded);
  return detail::in_order(samples.finish(std::move(middle), {}), order);
}

}  // namespace

Array quantile(Array x, Array q, const Axes& axes, QuantileOptions options) {
  return quantiles_of("quantile", std::move(x), std::move(q), 1, axes, std::move(options), false);
}

Array percentile(Array x, Array q, const Axes& axes, QuantileOptions options) {
  return quantiles_of("percentile", std::move(x), std::move(q), 100, axes, std::move(options),
                      false);
}

Array nanquantile(Array x, Array q, const Axes& axes, QuantileOptions options) {
  return quantiles_of("nanquantile", std::move(x), std::move(q), 1, axes, std::move(options), true);
}

Array nanpercentile(Array x, Array q, const Axes& axes, QuantileOptions options) {
  return quantiles_of("nanpercentile", std::move(x), std::move(q), 100, axes, std::move(options),
                      true);
}

Array median(Array x, const Axes& axes, bool keepdims) {
  return median_of("median", std::move(x), axes, keepdims, false);
}

Array nanmedian(Array x, const Axes& axes, bool keepdims) {
  return median_of("nanmedian", std::move(x), axes, keepdims, true);
}

}  // namespace lazyfire
