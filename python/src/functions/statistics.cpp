// Averages, quantiles, correlation and histograms.
#include <cmath>
#include <string_view>
#include <utility>

#include "bind/binding.h"
#include "bind/engine.h"
#include "host/arguments.h"
#include "lazyfire/creation.h"
#include "lazyfire/statistics.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using detail::fail;
using OptionalArray = std::optional<Array>;

QuantileMethod quantile_method(std::string_view name) {
  return parse_choice<QuantileMethod>(
      "method", name,
      {"inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf",
       "hazen", "weibull", "linear", "median_unbiased", "normal_unbiased", "lower", "higher",
       "midpoint", "nearest"});
}

// `overwrite_input` is a permission, which these two have no use for.
template <auto function>
Result bound_quantile(Array a, Array q, const Axes& axis, Out out, bool /*overwrite_input*/,
                      std::string_view method, bool keepdims, OptionalArray weights) {
  const auto estimator = quantile_method(method);
  // NumPy's result then has the type of the data for some methods, and not for others.
  if (estimator != QuantileMethod::Linear && !is_inexact(q.dtype()) && !weights)
    refuse("a whole q with this method");
  const bool is_never_scalar = weights && (function == nanquantile || function == nanpercentile);
  Array result =
      function(std::move(a), std::move(q), axis, {estimator, keepdims, std::move(weights)});
  return out(is_never_scalar ? asarray(std::move(result)) : std::move(result));
}

template <auto function>
Result bound_median(Array a, const Axes& axis, Out out, bool /*overwrite_input*/, bool keepdims) {
  if (a.size() == 0 || is_complex(a.dtype())) refuse("a median of complex numbers, or of none");
  return out(function(std::move(a), axis, keepdims));
}

Bins axis_bins(Handle bins, Handle range) {
  Bins result{.range = range.as<std::optional<std::pair<Array, Array>>>()};
  if (bins.is_string()) {
    result.layout =
        parse_choice<BinRule>("a rule for bins", bins.as<std::string_view>(),
                              {"auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"});
  } else {
    result.layout = bins.as<Array>();
  }
  return result;
}

/// `layouts` has an entry for every axis.
std::vector<Bins> grid_bins(const std::vector<Object>& layouts, Handle range) {
  const std::vector<Object> ranges =
      range.is_none() ? std::vector(layouts.size(), none()) : range.items();
  if (ranges.size() != layouts.size()) {
    fail<ValueError>("range has {} entries, but there are {} axes", ranges.size(), layouts.size());
  }
  std::vector<Bins> bins;
  bins.reserve(layouts.size());
  for (const Object& layout : layouts) bins.push_back(axis_bins(layout, ranges[bins.size()]));
  return bins;
}

/// The entries of a list or an array, and none for a number.
std::vector<Object> bin_entries(Handle bins) {
  return bins.is_sequence() || bins.as<Array>().ndim() > 0 ? bins.items() : std::vector<Object>();
}

/// An array has a point in each row, but a list has a coordinate in each entry.
std::vector<Array> sample_coordinates(Handle sample) {
  Array points = sample.as<Array>();
  if (points.ndim() == 0) sample.reject("an array of points or a list of coordinates");
  if (points.ndim() > 2) fail<ValueError>("histogramdd: the sample has shape {}", points.shape());
  const int axis = points.ndim() == 2 && !sample.is_sequence() ? 1 : 0;
  return unstack(atleast_2d(std::move(points)), axis);
}

void bind_histograms(Scope m) {
  m.def("bincount(x, /, weights=None, minlength=0)",
        "How often each non-negative integer occurs, or the sum of its weights.",
        [](Handle x, OptionalArray weights, std::int64_t minlength) {
          Array values = x.as<Array>();
          if (values.size() == 0 && x.is_sequence()) values = to_array(x, int64);
          return bincount(std::move(values), std::move(weights), minlength);
        });
  m.def("histogram(a, bins=10, range=None, density=None, weights=None)",
        "The counts in each bin, and the edges of the bins.",
        [](Array a, Handle bins, Handle range, bool density, OptionalArray weights) {
          Histogram result =
              histogram(std::move(a), axis_bins(bins, range), density, std::move(weights));
          return std::pair(std::move(result.counts), std::move(result.edges[0]));
        });
  m.def(
      "histogram_bin_edges(a, bins=10, range=None, weights=None)",
      "The edges that `histogram` would use.",
      [](Array a, Handle bins, Handle range, OptionalArray weights) {
        if (!weights) return histogram_bin_edges(std::move(a), axis_bins(bins, range));
        // Weights never move an edge, but they have to be valid.
        return histogram(std::move(a), axis_bins(bins, range), false, std::move(weights)).edges[0];
      });
  m.def(
      "histogram2d(x, y, bins=10, range=None, density=None, weights=None)"
      " -> tuple[Array, Array, Array]",
      "The counts on a grid, and the edges along x and along y.",
      [](Array x, Array y, Handle bins, Handle range, bool density, OptionalArray weights) {
        std::vector<Object> layouts = bin_entries(bins);
        if (layouts.size() != 2) layouts.assign(2, Object(bins));
        const Histogram result = histogramdd(
            {std::move(x), std::move(y)}, grid_bins(layouts, range), density, std::move(weights));
        return std::vector{result.counts, result.edges[0], result.edges[1]};
      });
  m.def(
      "histogramdd(sample, bins=10, range=None, density=None, weights=None)"
      " -> tuple[Array, list[Array]]",
      "The counts on a grid, and a list of the edges along each axis.",
      [](Handle sample, Handle bins, Handle range, bool density, OptionalArray weights) {
        std::vector<Array> coordinates = sample_coordinates(sample);
        std::vector<Object> layouts = bin_entries(bins);
        if (layouts.empty()) layouts.assign(coordinates.size(), Object(bins));
        if (layouts.size() != coordinates.size()) {
          fail<ValueError>("histogramdd: bins has {} entries, but the sample has {} axes",
                           layouts.size(), coordinates.size());
        }
        Histogram result = histogramdd(std::move(coordinates), grid_bins(layouts, range), density,
                                       std::move(weights));
        return tuple_of({to_python(std::move(result.counts)), to_list(std::move(result.edges))});
      });
}

void bind_quantiles(Scope m) {
  m.def("median(a, axis=None, out=None, overwrite_input=False, keepdims=False)",
        "The median along the axes.", &bound_median<median>);
  m.def("nanmedian(a, axis=None, out=None, overwrite_input=False, keepdims=False)",
        "The median along the axes, skipping NaN.", &bound_median<nanmedian>);
  m.def(
      "quantile(a, q, axis=None, out=None, overwrite_input=False, method='linear', "
      "keepdims=False, *, weights=None)",
      "The quantiles `q`, from 0 to 1, along the axes.", &bound_quantile<quantile>);
  m.def(
      "nanquantile(a, q, axis=None, out=None, overwrite_input=False, method='linear', "
      "keepdims=False, *, weights=None)",
      "The quantiles `q`, from 0 to 1, skipping NaN.", &bound_quantile<nanquantile>);
  m.def(
      "percentile(a, q, axis=None, out=None, overwrite_input=False, method='linear', "
      "keepdims=False, *, weights=None)",
      "The percentiles `q`, from 0 to 100, along the axes.", &bound_quantile<percentile>);
  m.def(
      "nanpercentile(a, q, axis=None, out=None, overwrite_input=False, method='linear', "
      "keepdims=False, *, weights=None)",
      "The percentiles `q`, from 0 to 100, skipping NaN.", &bound_quantile<nanpercentile>);
}

void bind_moments(Scope m) {
  m.def("average(a, axis=None, weights=None, returned=False, *, keepdims=False)",
        "The weighted mean along the axes; with `returned`, also the sum of the weights.",
        [](Array a, const Axes& axis, OptionalArray weights, bool returned, bool keepdims) {
          const AverageOptions options{.keepdims = keepdims};
          if (!returned) return to_python(average(std::move(a), axis, std::move(weights), options));
          return to_python(average_and_weight(std::move(a), axis, std::move(weights), options));
        });
  m.def(
      "cov(m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, "
      "dtype=None)",
      "The covariance matrix of the variables in `m` and `y`.",
      [](Array x, OptionalArray y, bool rowvar, bool bias, std::optional<double> ddof,
         OptionalArray fweights, OptionalArray aweights, std::optional<DType> dtype) {
        if (ddof && *ddof != std::trunc(*ddof)) {
          fail<ValueError>("cov: ddof must be an integer, not {}", *ddof);
        }
        return cov(
            std::move(x), std::move(y),
            {rowvar, ddof.value_or(bias ? 0 : 1), std::move(fweights), std::move(aweights), dtype});
      });
  m.def("corrcoef(x, y=None, rowvar=True, *, dtype=None)",
        "Pearson's correlation coefficients of the variables in `x` and `y`.", corrcoef);
}

}  // namespace

LAZYFIRE_BINDINGS(statistics, m) {
  bind_moments(m);
  bind_quantiles(m);
  bind_histograms(m);
}

}  // namespace lazyfire::python
