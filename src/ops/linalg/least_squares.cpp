// Least squares, pseudo-inverses and ranks, from singular values.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/products.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/linalg/matrices.h"

namespace lazyfire::linalg {

using namespace detail;

namespace {

/// `ratio` times the largest of the descending `values`, shaped to compare with them.
Array relative_cutoff(const Array& values, Array ratio) {
  if (ratio.ndim() > 0) ratio = expand_dims(std::move(ratio), -1);
  return between(values, values.ndim() - 1, 0, 1) * std::move(ratio);
}

double default_ratio(const Array& a, DType dtype) {
  return static_cast<double>(std::max(rows_in(a), columns_in(a))) * epsilon_of(dtype);
}

/// Replaces a tall problem by a short one with the same solution, singular values and residuals:
/// the triangular factor of `a` and `b` side by side. No tall matrix of vectors is ever formed.
void shorten(Array& a, Array& b) {
  const std::int64_t unknowns = columns_in(a);
  const std::int64_t width = unknowns + columns_in(b);
  const bool pays = rows_in(a) > width && columns_in(b) <= std::max<std::int64_t>(unknowns, 8);
  if (!pays) return;
  // Joined as rows, the columns are already in LAPACK's order.
  Array joined = concatenate({transpose(std::move(a)), transpose(std::move(b))});
  const Array triangle = qr_triangle(transpose(std::move(joined)));
  a = between(triangle, 1, 0, unknowns);
  b = between(triangle, 1, unknowns);
}

}  // namespace

LstsqResult lstsq(Array a, Array b, std::optional<double> rcond) {
  const bool is_vector = b.ndim() == 1;
  if (a.ndim() != 2 || (b.ndim() != 2 && !is_vector) || a.shape()[0] != b.shape()[0]) {
    fail<LinAlgError>("lstsq: incompatible dimensions {} and {}", a.shape(), b.shape());
  }
  const Precision precision = precision_of("lstsq", a.dtype(), b.dtype());
  const DType real_result = real_type(precision.result);
  const bool is_overdetermined = rows_in(a) > columns_in(a);
  double ratio = rcond.value_or(default_ratio(a, float64));
  if (ratio <= 0 || ratio >= 1) ratio = epsilon_of(float64) / 2;  // as in LAPACK's gelsd

  a = as(std::move(a), precision.working);
  b = as(is_vector ? expand_dims(std::move(b), 1) : std::move(b), precision.working);
  shorten(a, b);
  auto [u, values, vh] = svd(a, false);
  const auto rank = count_nonzero(values > relative_cutoff(values, ratio)).item<std::int32_t>();
  Array coordinates =
      matmul(adjoint(between(u, 1, 0, rank)), b) / expand_dims(between(values, 0, 0, rank), 1);
  Array x = matmul(adjoint(between(vh, 0, 0, rank)), std::move(coordinates));

  Array residuals = empty({0}, real_result, a.device());
  if (is_overdetermined && rank == columns_in(a)) {
    residuals = as(sum(square(absolute(std::move(b) - matmul(std::move(a), x))), 0), real_result);
  }
  if (is_vector) x = squeeze(std::move(x), 1);
  return {as(std::move(x), precision.result), std::move(residuals), Scalar(rank),
          as(std::move(values), real_result)};
}

Array pinv(Array a, std::optional<Array> rcond, bool hermitian) {
  require_matrices("pinv", a);
  if (rows_in(a) == 0 || columns_in(a) == 0) {
    return empty(batch_shape(a, {columns_in(a), rows_in(a)}), a.dtype(), a.device());
  }
  Array ratio = rcond ? std::move(*rcond) : Array(default_ratio(a, a.dtype()));
  auto [u, values, vh] = svd(std::move(a), false, {.hermitian = hermitian});
  const Array cutoff = relative_cutoff(as(values, float64), std::move(ratio));
  Array reciprocals = where(values > cutoff, 1 / values, 0);
  return matmul(adjoint(std::move(vh)),
                adjoint(std::move(u) * expand_dims(std::move(reciprocals), -2)));
}

Array matrix_rank(Array a, std::optional<Array> tol, bool hermitian, std::optional<Array> rtol) {
  if (tol && rtol) fail<ValueError>("matrix_rank: tol and rtol cannot both be set");
  if (a.ndim() < 2) return as(any(std::move(a)), int64);
  Array ratio = rtol ? std::move(*rtol) : Array(default_ratio(a, a.dtype()));
  const Array values = svdvals(std::move(a), {.hermitian = hermitian});
  Array cutoff = tol ? expand_dims(std::move(*tol), -1) : relative_cutoff(values, std::move(ratio));
  return count_nonzero(values > std::move(cutoff), -1);
}

}  // namespace lazyfire::linalg
