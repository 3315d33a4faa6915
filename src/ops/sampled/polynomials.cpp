// Evaluating, combining, solving and fitting polynomials.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/products.h"
#include "lazyfire/runtime.h"
#include "lazyfire/sampled.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/linalg/matrices.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::between;
using detail::fail;

void check_fit(const Array& x, const Array& y, std::int64_t degree, const PolyfitOptions& options) {
  if (degree < 0 || degree >= INT32_MAX) fail<ValueError>("polyfit: invalid degree {}", degree);
  if (x.ndim() != 1 || x.size() == 0) {
    fail<TypeError>("polyfit: x must be a non-empty vector, not of shape {}", x.shape());
  }
  if (y.ndim() < 1 || y.ndim() > 2 || y.shape()[0] != x.size()) {
    fail<TypeError>("polyfit: y of shape {} does not match {} points", y.shape(), x.size());
  }
  if (options.weights && options.weights->shape() != x.shape()) {
    fail<TypeError>("polyfit: weights of shape {} do not match {} points", options.weights->shape(),
                    x.size());
  }
  if (options.covariance == PolyfitOptions::Covariance::Scaled && x.size() <= degree + 1) {
    fail<ValueError>("polyfit: {} points are too few to scale the covariance of {} coefficients",
                     x.size(), degree + 1);
  }
}

Array coefficient_vector(std::string_view operation, Array p) {
  p = atleast_1d(std::move(p));
  if (p.ndim() != 1) fail<ValueError>("{}: expected a vector, got shape {}", operation, p.shape());
  return p;
}

// Both with as many coefficients as the longer has.
std::pair<Array, Array> aligned_terms(std::string_view operation, Array a, Array b) {
  a = coefficient_vector(operation, std::move(a));
  b = coefficient_vector(operation, std::move(b));
  Array& shorter = a.size() < b.size() ? a : b;
  shorter = pad(shorter, {{std::max(a.size(), b.size()) - shorter.size(), 0}});
  return {std::move(a), std::move(b)};
}

// From the first term that `counts`, or else only the last term.
Array from_leading_term(const Array& p, Array counts) {
  if (p.size() == 0) return zeros({1}, p.dtype(), p.device());
  const std::vector<std::int64_t> terms = flatnonzero(std::move(counts)).to_vector<std::int64_t>();
  return between(p, 0, terms.empty() ? -1 : terms.front());
}

}  // namespace

Array polyval(Array p, Array x) {
  if (p.ndim() == 0) fail<TypeError>("polyval: the coefficients must be a sequence");
  eval(p);
  x = as(x, x.dtype());  // a plain number keeps its own type
  Array y = zeros_like(x);
  for (Array& coefficient : unstack(p)) y = std::move(y) * x + std::move(coefficient);
  return y;
}

Array polyder(Array p, std::int64_t m) {
  if (p.ndim() == 0) fail<TypeError>("polyder: the coefficients must be a sequence");
  if (m < 0) fail<ValueError>("polyder: the order must be non-negative, not {}", m);
  for (m = std::min(m, p.shape()[0] + 1); m > 0; --m) {
    p = between(p, 0, 0, -1) * arange(p.shape()[0] - 1, 0, -1, int64, p.device());
  }
  return p;
}

Array polyint(Array p, std::int64_t m, std::optional<Array> constants) {
  if (m < 0) fail<ValueError>("polyint: the order must be non-negative, not {}", m);
  p = coefficient_vector("polyint", std::move(p));
  const Array k = coefficient_vector("polyint", constants.value_or(zeros({1}, {}, p.device())));
  if (k.size() != 1 && k.size() < m) {
    fail<ValueError>("polyint: {} constants are too few for order {}", k.size(), m);
  }
  for (std::int64_t i = 0; i < m; ++i) {
    const Array constant = k(k.size() == 1 ? 0 : i);
    p = concatenate(
        {p / arange(p.size(), 0, -1, int64, p.device()), full({1}, constant, {}, p.device())});
  }
  return p;
}

Array polyadd(Array a, Array b) {
  auto [left, right] = aligned_terms("polyadd", std::move(a), std::move(b));
  return std::move(left) + std::move(right);
}

Array polysub(Array a, Array b) {
  auto [left, right] = aligned_terms("polysub", std::move(a), std::move(b));
  return std::move(left) - std::move(right);
}

Array polymul(Array a, Array b) {
  a = coefficient_vector("polymul", std::move(a));
  b = coefficient_vector("polymul", std::move(b));
  return convolve(from_leading_term(a, a), from_leading_term(b, b));
}

std::pair<Array, Array> polydiv(Array u, Array v) {
  u = coefficient_vector("polydiv", std::move(u)) + 0.0;
  v = coefficient_vector("polydiv", std::move(v)) + 0.0;
  const Array scale = 1.0 / v(0);
  const std::int64_t steps = u.size() - v.size() + 1;
  const Array rest = astype(u, result_type(u, v));
  Array quotient = zeros({std::max<std::int64_t>(steps, 1)}, rest.dtype(), rest.device());
  for (std::int64_t i = 0; i < steps; ++i) {
    const Array term = scale * rest(i);
    quotient(i) = term;
    rest(slice(i, i + v.size())) -= term * v;
  }
  return {std::move(quotient), from_leading_term(rest, !isclose(rest, 0, 1e-14))};
}

Array poly(Array zeros) {
  if (zeros.ndim() == 2 && zeros.shape()[0] == zeros.shape()[1] && zeros.size() > 0) {
    zeros = linalg::eigvals(std::move(zeros));
  }
  zeros = coefficient_vector("poly", std::move(zeros));
  if (zeros.size() == 0) return 1.0;
  const DType dtype = zeros.dtype() >= float32 ? zeros.dtype() : float64;
  zeros = as(std::move(zeros), dtype);
  Array p = eye(1, zeros.size() + 1, 0, dtype, zeros.device())(0);
  for (std::int64_t i = 0; i < zeros.size(); ++i) {
    p(slice(1, {})) -= zeros(i) * between(p, 0, 0, -1);
  }
  const bool is_real = is_complex(dtype) && array_equal(sort(zeros), sort(conjugate(zeros)));
  return is_real ? copy(real(std::move(p))) : std::move(p);
}

Array roots(Array p) {
  p = coefficient_vector("roots", std::move(p));
  const Device device = p.device();
  const std::vector<std::int64_t> terms = flatnonzero(p).to_vector<std::int64_t>();
  if (terms.empty()) return empty({0}, float64, device);

  const std::int64_t degree = terms.back() - terms.front();
  const std::int64_t at_zero = p.size() - 1 - terms.back();
  if (degree == 0) return zeros({at_zero}, float64, device);
  const DType dtype = is_inexact(p.dtype()) ? p.dtype() : float64;
  p = as(between(p, 0, terms.front(), terms.back() + 1), dtype);
  Array top = expand_dims(-between(p, 0, 1) / p(0), 0);
  Array values =
      linalg::eigvals(concatenate({std::move(top), eye(degree - 1, degree, 0, dtype, device)}));
  Array trivial = zeros({at_zero}, values.dtype(), device);
  return concatenate({std::move(values), std::move(trivial)});
}

PolynomialFit polyfit(Array x, Array y, std::int64_t degree, PolyfitOptions options) {
  check_fit(x, y, degree, options);
  const std::int64_t points = x.size();
  const int rank = y.ndim();
  const double rcond =
      options.rcond.value_or(static_cast<double>(points) * detail::epsilon_of(x.dtype()));

  // One power to a row, which is LAPACK's layout for the transpose.
  const DType dtype = promote_types(x.dtype(), float64);
  x = as(std::move(x), dtype);
  std::vector<Array> powers(static_cast<std::size_t>(degree) + 1, ones_like(x));
  for (std::size_t i = powers.size() - 1; i > 0; --i) powers[i - 1] = powers[i] * x;
  Array design = stack(std::move(powers));
  if (options.weights) {
    design = std::move(design) * *options.weights;
    y = std::move(y) * detail::laid_along(std::move(*options.weights), 0, rank);
  }

  // Columns of one length condition the system far better.
  const Array scale = linalg::vector_norm(design, 2, 1);
  design = std::move(design) / expand_dims(scale, 1);
  linalg::LstsqResult solution = linalg::lstsq(transpose(design), std::move(y), rcond);
  PolynomialFit fit{std::move(solution.x) / detail::laid_along(scale, 0, rank),
                    std::move(solution.residuals),
                    std::move(solution.rank),
                    std::move(solution.singular_values),
                    rcond,
                    {}};
  if (options.covariance == PolyfitOptions::Covariance::None) return fit;

  Array covariance = linalg::inv(matmul(design, transpose(design))) / outer(scale, scale);
  if (rank == 2) covariance = expand_dims(std::move(covariance), 2);
  if (options.covariance == PolyfitOptions::Covariance::Scaled) {
    covariance = std::move(covariance) * (fit.residuals / (points - degree - 1));
  }
  fit.covariance = std::move(covariance);
  return fit;
}

}  // namespace lazyfire
