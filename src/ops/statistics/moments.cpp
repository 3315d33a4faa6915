// Weighted averages, covariance and correlation.
#include <algorithm>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/products.h"
#include "lazyfire/statistics.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/statistics/weights.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::fail;

/// The weighted average, and the sums of the weights, which broadcast to its shape.
std::pair<Array, Array> weighted_mean(Array x, const Axes& axes, Array weights, bool keepdims) {
  weights = detail::aligned_weights("average", std::move(weights), x, axes);
  DType dtype = promote_types(x.dtype(), weights.dtype());
  if (!is_inexact(x.dtype())) dtype = promote_types(dtype, float64);
  weights = as(std::move(weights), dtype);
  Array total = sum(weights, axes, {.keepdims = keepdims});
  if (any(total == 0).item<bool>()) {
    fail<ZeroDivisionError>("average: the weights sum to zero, so they cannot be normalised");
  }
  Array moment = sum(as(std::move(x), dtype) * std::move(weights), axes, {.keepdims = keepdims});
  return {std::move(moment) / total, total};
}

/// One variable to a row.
Array variable_rows(Array x, bool is_transposed, DType dtype) {
  if (x.ndim() > 2) fail<ValueError>("cov: shape {} has more than 2 dimensions", x.shape());
  x = atleast_2d(as(std::move(x), dtype));
  return is_transposed ? transpose(std::move(x)) : std::move(x);
}

Array observation_weights(std::string_view label, Array weights, std::int64_t observations) {
  if (weights.shape() != Dims{observations}) {
    fail<Error>("cov: {} of shape {} do not match {} observations", label, weights.shape(),
                observations);
  }
  weights = as(std::move(weights), float64);
  if (any(weights < 0).item<bool>()) fail<ValueError>("cov: {} cannot be negative", label);
  return weights;
}

}  // namespace

Array detail::aligned_weights(std::string_view operation, Array weights, const Array& x,
                              const Axes& axes) {
  const Dims chosen = detail::resolve_axes(axes, operation, x.ndim());
  if (weights.shape() == x.shape()) return weights;
  if (axes.is_all()) {
    fail<TypeError>(
        "{}: an axis must be given when the shapes of the array, {}, and of the "
        "weights, {}, differ",
        operation, x.shape(), weights.shape());
  }
  Dims expected;
  Dims leading;
  for (const std::int64_t axis : chosen) {
    leading.push_back(expected.size());
    expected.push_back(x.shape()[axis]);
  }
  if (weights.shape() != expected) {
    fail<ValueError>("{}: weights of shape {} do not match axes {} of shape {}", operation,
                     weights.shape(), chosen, x.shape());
  }
  while (expected.size() < x.ndim()) expected.push_back(1);
  return moveaxis(reshape(std::move(weights), std::move(expected)), leading, chosen);
}

Array average(Array x, const Axes& axes, std::optional<Array> weights, AverageOptions options) {
  if (!weights) return mean(std::move(x), axes, {.keepdims = options.keepdims});
  return weighted_mean(std::move(x), axes, std::move(*weights), options.keepdims).first;
}

std::pair<Array, Array> average_and_weight(Array x, const Axes& axes, std::optional<Array> weights,
                                           AverageOptions options) {
  Array result;
  Array total;
  if (weights) {
    std::tie(result, total) =
        weighted_mean(std::move(x), axes, std::move(*weights), options.keepdims);
  } else {
    std::int64_t count = 1;
    for (const std::int64_t axis : detail::resolve_axes(axes, "average", x.ndim()))
      count *= x.shape()[axis];
    result = mean(std::move(x), axes, {.keepdims = options.keepdims});
    total = Scalar(count).cast(result.dtype());
  }
  total = detail::scalar_if_0d(full(result.shape(), std::move(total), {}, result.device()));
  return {std::move(result), std::move(total)};
}

Array cov(Array x, std::optional<Array> y, CovOptions options) {
  const DType dtype = options.dtype.value_or(
      promote_types(promote_types(x.dtype(), y ? y->dtype() : float64), float64));
  const bool is_transposed = !options.rowvar && x.ndim() != 1;
  x = variable_rows(std::move(x), is_transposed, dtype);
  if (x.shape()[0] == 0) return empty({0, 0}, float64, x.device());
  if (y) {
    const bool has_columns = !options.rowvar && y->ndim() == 2 && y->shape()[0] != 1;
    x = concatenate({std::move(x), variable_rows(std::move(*y), has_columns, dtype)});
  }

  const std::int64_t observations = x.shape()[1];
  std::optional<Array> weights;
  Array freedom = Scalar(std::max(static_cast<double>(observations) - options.ddof, 0.0));
  if (options.fweights) {
    if (any(*options.fweights != round(*options.fweights)).item<bool>()) {
      fail<TypeError>("cov: fweights must be integers");
    }
    weights = observation_weights("fweights", std::move(*options.fweights), observations);
    freedom = maximum(sum(*weights) - options.ddof, 0.0);
  }
  if (options.aweights) {
    const Array analytic =
        observation_weights("aweights", std::move(*options.aweights), observations);
    weights = weights ? std::move(*weights) * analytic : analytic;
    const Array total = sum(*weights);
    freedom = maximum(total - options.ddof * sum(*weights * analytic) / total, 0.0);
  }

  // Centring keeps the order that the data have in memory; BLAS takes either.
  const bool is_columnar = x.strides()[0] == 1 && x.strides()[1] != 1;
  Array centre = average(x, 1, weights, {.keepdims = true});
  Array centred = is_columnar ? transpose(as(transpose(std::move(x)) - transpose(centre), dtype))
                              : as(std::move(x) - centre, dtype);
  Array other = weights ? centred * std::move(*weights) : centred;
  if (is_complex(dtype)) other = conjugate(std::move(other));
  Array products = matmul(std::move(centred), transpose(std::move(other)));
  const DType result = products.dtype();
  return squeeze(as(std::move(products) * (1 / std::move(freedom)), result));
}

Array corrcoef(Array x, std::optional<Array> y, bool rowvar, std::optional<DType> dtype) {
  Array c = cov(std::move(x), std::move(y), {.rowvar = rowvar, .dtype = dtype});
  if (c.ndim() == 0) return divide(c, c);
  const Array spread = sqrt(real(diagonal(c)));
  c = std::move(c) / expand_dims(spread, 1) / spread;
  // Rounding may have left the range.
  if (!is_complex(c.dtype())) return clip(std::move(c), -1, 1);
  return detail::jit::elementwise(detail::Op::Complex, c.dtype(), clip(real(c), -1, 1),
                                  clip(imag(c), -1, 1));
}

}  // namespace lazyfire
