// Special functions of real numbers, as in `scipy.special`. They fuse like any other ufunc.
#pragma once

#include <optional>
#include <span>

#include "lazyfire/array.h"
#include "lazyfire/reduction.h"
#include "lazyfire/ufunc.h"

namespace lazyfire::special {

Array erf(Array x);
Array erfc(Array x);
Array erfinv(Array x);

/// The standard normal distribution function, and its inverse.
Array ndtr(Array x);
Array ndtri(Array p);

Array gamma(Array x);
/// log(abs(gamma(x)))
Array gammaln(Array x);
Array digamma(Array x);

/// 1 / (1 + exp(-x)), and its inverse.
Array expit(Array x);
Array logit(Array p);

/// x * log(y), and 0 where `x` is 0.
Array xlogy(Array x, Array y);

/// The functions above as objects.
std::span<const Ufunc> ufuncs();

Array softmax(Array x, const Axes& axes = {});
Array log_softmax(Array x, const Axes& axes = {});

/// log(sum(weights * exp(x))) without overflow, as its magnitude and the sign of the sum.
struct SignedLog {
  Array logarithm;
  Array sign;
};
SignedLog signed_logsumexp(Array x, const Axes& axes = {}, std::optional<Array> weights = {},
                           bool keepdims = false);

/// The same, with NaN for a negative sum.
Array logsumexp(Array x, const Axes& axes = {}, std::optional<Array> weights = {},
                bool keepdims = false);

}  // namespace lazyfire::special
