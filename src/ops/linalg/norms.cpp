// Norms and condition numbers.
#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/linalg/matrices.h"

namespace lazyfire::linalg {

using namespace detail;

namespace {

using Kind = NormOrder::Kind;

Array as_inexact(Array x) {
  const DType dtype = inexact_type(x.dtype());
  return as(std::move(x), dtype);
}

/// The largest of non-negative numbers, which is zero if there are none.
Array largest(Array x, const Axes& axes, bool keepdims = false) {
  ReduceOptions options{.keepdims = keepdims};
  if (x.size() == 0) options.initial = 0;
  return max(std::move(x), axes, std::move(options));
}

Array spectral_norm(Array x, NormOrder ord) {
  Array values = svdvals(std::move(x));
  if (ord.kind == Kind::Nuclear) return sum(std::move(values), -1);
  return ord.p > 0 ? largest(std::move(values), -1) : min(std::move(values), -1);
}

/// Over the last two axes.
Array norm_of_matrices(Array x, NormOrder ord) {
  if (ord.kind == Kind::Default || ord.kind == Kind::Frobenius) {
    return vector_norm(std::move(x), 2, {-2, -1});
  }
  const double size = std::abs(ord.p);
  if (ord.kind == Kind::Nuclear || size == 2) return spectral_norm(std::move(x), ord);
  if (size != 1 && !std::isinf(size)) {
    fail<ValueError>("norm: invalid norm order {} for matrices", ord.p);
  }
  Array sums = sum(absolute(std::move(x)), size == 1 ? -2 : -1);
  return ord.p > 0 ? largest(std::move(sums), -1) : min(std::move(sums), -1);
}

}  // namespace

Array vector_norm(Array x, double ord, const Axes& axes, bool keepdims) {
  x = as_inexact(std::move(x));
  const ReduceOptions options{.keepdims = keepdims};
  if (ord == 2) return sqrt(sum(squared_magnitude(std::move(x)), axes, options));
  if (ord == 0) {
    const DType dtype = real_type(x.dtype());
    return as(count_nonzero(std::move(x), axes, keepdims), dtype);
  }
  Array sizes = absolute(std::move(x));
  if (ord == 1) return sum(std::move(sizes), axes, options);
  if (std::isinf(ord)) {
    return ord > 0 ? largest(std::move(sizes), axes, keepdims)
                   : min(std::move(sizes), axes, options);
  }
  return power(sum(power(std::move(sizes), ord), axes, options), 1 / ord);
}

Array matrix_norm(Array x, NormOrder ord, bool keepdims) {
  return norm(std::move(x), ord, {-2, -1}, keepdims);
}

Array norm(Array x, NormOrder ord, const Axes& axes, bool keepdims) {
  if (ord.kind == Kind::Default && axes.is_all()) {
    return vector_norm(std::move(x), 2, axes, keepdims);
  }
  const Dims chosen = detail::resolve_axes(axes, "norm", x.ndim());
  if (chosen.size() == 1) {
    if (ord.kind == Kind::Frobenius || ord.kind == Kind::Nuclear) {
      fail<ValueError>("norm: invalid norm order '{}' for vectors",
                       ord.kind == Kind::Nuclear ? "nuc" : "fro");
    }
    return vector_norm(std::move(x), ord.p, chosen, keepdims);
  }
  if (chosen.size() != 2) {
    fail<ValueError>("norm: expected one axis or two, got {} of shape {}", chosen, x.shape());
  }
  Array result = norm_of_matrices(moveaxis(as_inexact(std::move(x)), chosen, {-2, -1}), ord);
  return keepdims ? expand_dims(std::move(result), chosen) : std::move(result);
}

Array cond(Array x, NormOrder p) {
  require_matrices("cond", x);
  if (rows_in(x) == 0 || columns_in(x) == 0) {
    fail<LinAlgError>("cond: not defined on the empty shape {}", x.shape());
  }
  Array ratio;
  if (p.kind == Kind::Default || (p.kind == Kind::Number && std::abs(p.p) == 2)) {
    const Array values = svdvals(x);
    ratio = p.p > 0 ? max(values, -1) / min(values, -1) : min(values, -1) / max(values, -1);
  } else {
    require_square("cond", x);
    const DType dtype = real_type(precision_of("cond", x.dtype()).result);
    ratio = as(matrix_norm(x, p) * matrix_norm(inverse_or_nan(x), p), dtype);
  }
  Array is_singular = isnan(ratio) & !any(isnan(std::move(x)), {-2, -1});
  return scalar_if_0d(
      where(std::move(is_singular), std::numeric_limits<double>::infinity(), std::move(ratio)));
}

}  // namespace lazyfire::linalg
