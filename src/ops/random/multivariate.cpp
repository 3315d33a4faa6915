// Distributions over vectors.
#include <bit>

#include "core/fail.h"
#include "core/settings.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/products.h"
#include "lazyfire/runtime.h"
#include "lazyfire/views.h"
#include "ops/random/draw.h"

namespace lazyfire::random {
namespace {

Dims with_last_axis(Dims shape, std::int64_t extent) {
  shape.push_back(extent);
  return shape;
}

// `factor` such that `factor.T @ factor` is `cov`.
Array covariance_factor(const Array& cov, const CovarianceOptions& options) {
  using Method = CovarianceOptions::Method;
  using Check = CovarianceOptions::Check;
  if (options.method == Method::Cholesky) return transpose(linalg::cholesky(cov));
  Array factor;
  bool valid = true;
  if (options.method == Method::Svd) {
    const auto [u, s, vh] = linalg::svd(cov);
    factor = expand_dims(sqrt(s), 1) * vh;
    valid = options.check_valid == Check::Ignore ||
            allclose(matmul(transpose(factor), factor), cov, options.tol, options.tol);
  } else {
    const auto [values, vectors] = linalg::eigh(cov);
    factor = transpose(vectors * sqrt(abs(values)));
    valid = options.check_valid == Check::Ignore || !holds_anywhere(values < -options.tol);
  }
  if (valid) return factor;
  const std::string problem =
      "multivariate_normal: covariance is not symmetric positive-semidefinite";
  if (options.check_valid == Check::Raise) throw ValueError(problem);
  detail::warn(problem);
  return factor;
}

Array evaluated_vector(Array x) {
  x = ravel(std::move(x));
  eval(x);
  return x;
}

// Shares `counts` out among the `width` outcomes in each row of `weights`, a power of two. Halving
// takes log2(width) binomial draws, where going outcome by outcome would take `width` of them.
Array split_counts(Draw& draw, Array counts, Array weights, std::int64_t width) {
  if (width == 1) return counts;
  const Array left = getitem(weights, {slice(0, {}, 2)});
  const Array both = evaluated_vector(left + getitem(weights, {slice(1, {}, 2)}));
  counts = evaluated_vector(split_counts(draw, std::move(counts), both, width / 2));
  draw.resize(counts.shape());
  const Array share = evaluated_vector(where(both > 0.0, left / both, 0.0));
  const Array first = evaluated_vector(binomial_counts(draw, counts, share));
  return ravel(stack({first, counts - first}, 1));
}

}  // namespace

Array Generator::multivariate_normal(Array mean, Array cov, Size size, CovarianceOptions options) {
  const Checks checks("multivariate_normal");
  mean = checks.real(std::move(mean));
  cov = checks.real(std::move(cov));
  if (mean.ndim() != 1 || cov.shape() != Dims{mean.size(), mean.size()}) {
    detail::fail<ValueError>(
        "multivariate_normal: mean must have shape (n,) and cov (n, n), not {} and {}",
        mean.shape(), cov.shape());
  }
  Array factor = covariance_factor(cov, options);
  Draw draw(*this, "multivariate_normal", with_last_axis(size.value_or(Dims()), mean.size()),
            {&mean});
  return draw.reals(std::move(mean) + matmul(draw.normal(), std::move(factor)));
}

Array Generator::multinomial(Array n, Array pvals, Size size) {
  const Checks checks("multinomial");
  if (pvals.ndim() == 0 || pvals.shape().back() == 0) {
    detail::fail<ValueError>(
        "multinomial: pvals needs a last axis that is not empty, but has shape {}", pvals.shape());
  }
  n = checks.count("n", std::move(n));
  pvals = checks.probability("pvals", std::move(pvals));
  // The last outcome takes whatever the others leave.
  const std::int64_t outcomes = pvals.shape().back();
  const Array others = getitem(pvals, {ellipsis, slice(0, -1)});
  const Array taken = sum(others, -1);
  checks.refuse(taken > 1 + 1e-12, "sum(pvals[:-1]) > 1.0", taken);
  Draw draw(*this, "multinomial", size, {&n, &taken});
  const Dims shape = draw.shape();
  if (shape.product() == 0) {
    return draw.integers(zeros(with_last_axis(shape, outcomes), int64, pvals.device()));
  }

  const auto width = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(outcomes)));
  const Array padding =
      zeros(with_last_axis(taken.shape(), width - outcomes), float64, pvals.device());
  const Array last = asarray(maximum(1.0 - taken, 0.0), {}, pvals.device());
  Array weights = concatenate({others, expand_dims(last, -1), padding}, -1);
  weights = evaluated_vector(broadcast_to(std::move(weights), with_last_axis(shape, width)));
  Array counts = evaluated_vector(full(shape, std::move(n), float64, pvals.device()));
  counts = reshape(split_counts(draw, std::move(counts), std::move(weights), width),
                   with_last_axis(shape, width));
  return draw.integers(getitem(counts, {ellipsis, slice(0, outcomes)}));
}

Array Generator::dirichlet(Array alpha, Size size) {
  if (alpha.ndim() != 1) {
    detail::fail<ValueError>("dirichlet: alpha must be a vector, but has shape {}", alpha.shape());
  }
  alpha = Checks("dirichlet").non_negative("alpha", std::move(alpha));
  Draw draw(*this, "dirichlet", with_last_axis(size.value_or(Dims()), alpha.size()), {&alpha});
  if (!holds_anywhere(alpha != 0.0))
    return draw.reals(zeros(draw.shape(), float64, alpha.device()));
  GammaParts parts = gamma_parts(draw, alpha);
  Array weights = std::move(parts.base);
  if (parts.log_factor) {
    const Array& exponent = *parts.log_factor;
    weights = std::move(weights) * exp(exponent - max(exponent, -1, {.keepdims = true}));
  }
  return draw.reals(weights / sum(weights, -1, {.keepdims = true}));
}

}  // namespace lazyfire::random
