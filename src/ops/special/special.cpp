#include "lazyfire/special.h"

#include <cmath>
#include <utility>

#include "core/fail.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/ufunc/row.h"

#define LAZYFIRE_SPECIAL_UFUNCS(ROW)                                                         \
  ROW(erf, Erf, Doubled, "The error function.")                                              \
  ROW(erfc, Erfc, Doubled, "1 - erf(x), accurate for large x.")                              \
  ROW(erfinv, ErfInv, Promoted, "The inverse of erf.")                                       \
  ROW(ndtr, Ndtr, Doubled, "The standard normal distribution function.")                     \
  ROW(ndtri, Ndtri, Promoted, "The inverse of ndtr.")                                        \
  ROW(gamma, Gamma, Doubled, "The gamma function.")                                          \
  ROW(gammaln, GammaLn, Doubled, "log(abs(gamma(x)))")                                       \
  ROW(digamma, Digamma, Doubled, "The logarithmic derivative of gamma.", .aliases = {"psi"}) \
  ROW(expit, Expit, Doubled, "1 / (1 + exp(-x))")                                            \
  ROW(logit, Logit, Doubled, "log(x / (1 - x))")

namespace lazyfire::special {
namespace {

using detail::as;
using detail::Op;
using detail::UfuncRow;

constexpr detail::Types both_precisions = detail::types_between(float32, float64);

#define LAZYFIRE_SPECIAL_ROW(function, operation, search, text, ...)        \
  constexpr UfuncRow function##_row{.name = #function,                      \
                                    .summary = (text),                      \
                                    .op = Op::operation,                    \
                                    .types = both_precisions,               \
                                    .operands = UfuncRow::Operands::search, \
                                    __VA_ARGS__};
LAZYFIRE_SPECIAL_UFUNCS(LAZYFIRE_SPECIAL_ROW)
constexpr UfuncRow xlogy_row{.name = "xlogy",
                             .summary = "x * log(y), and 0 where x is 0.",
                             .nin = 2,
                             .op = Op::XLogY,
                             .types = both_precisions,
                             .operands = UfuncRow::Operands::Doubled};

#define LAZYFIRE_SPECIAL_OBJECT(function, ...) Ufunc(function##_row),
constexpr Ufunc special_ufuncs[] = {Ufunc(xlogy_row),
                                    LAZYFIRE_SPECIAL_UFUNCS(LAZYFIRE_SPECIAL_OBJECT)};

ReduceOptions keeping() {
  return {.keepdims = true};
}

}  // namespace

#define LAZYFIRE_SPECIAL_FUNCTION(function, ...) \
  Array function(Array x) {                      \
    return Ufunc(function##_row)(std::move(x));  \
  }
LAZYFIRE_SPECIAL_UFUNCS(LAZYFIRE_SPECIAL_FUNCTION)

Array xlogy(Array x, Array y) {
  return Ufunc(xlogy_row)(std::move(x), std::move(y));
}

std::span<const Ufunc> ufuncs() {
  return special_ufuncs;
}

Array softmax(Array x, const Axes& axes) {
  const Array powers = exp(x - max(x, axes, keeping()));
  x = {};
  return powers / sum(powers, axes, keeping());
}

Array log_softmax(Array x, const Axes& axes) {
  const Array peak = max(x, axes, keeping());
  const Array shifted = std::move(x) - where(isfinite(peak), peak, 0);
  return shifted - log(sum(exp(shifted), axes, keeping()));
}

// The largest terms are counted apart from the rest, so that a small rest is not rounded away.
SignedLog signed_logsumexp(Array x, const Axes& axes, std::optional<Array> weights, bool keepdims) {
  const DType dtype = detail::inexact_type(weights ? result_type(x, *weights) : x.dtype());
  if (is_complex(dtype)) detail::fail<NotImplementedError>("logsumexp: {} is not supported", dtype);
  x = atleast_1d(as(std::move(x), dtype));
  if (weights) {
    weights = as(*std::move(weights), dtype);
    x = where(*weights == 0, -INFINITY, std::move(x));
  }
  const std::uint64_t folded = detail::axis_set(axes, "logsumexp", x.ndim());
  const Dims shape = detail::folded_shape(x.shape(), folded, keepdims);
  const auto finished = [&](Array y) { return detail::scalar_if_0d(reshape(std::move(y), shape)); };
  if (x.size() == 0) {
    return {finished(full(shape, -INFINITY, dtype, x.device())),
            finished(full(shape, -1, dtype, x.device()))};
  }
  const auto total = [&](Array terms) {
    return sum(weights ? std::move(terms) * *weights : std::move(terms), axes, keeping());
  };
  const Array peak = max(x, axes, keeping());
  const Array largest = total(as(x == peak, dtype));
  const Array rest = total(where(x == peak, 0, exp(x - peak)));
  if (!weights) {
    return {finished(log1p(rest / largest) + log(largest) + peak),
            finished(where(peak == -INFINITY, 0, sign(largest + rest)))};
  }
  const Array whole = largest + rest;
  const Array logarithm =
      where(abs(rest) < abs(largest), log1p(rest / largest) + log(abs(largest)), log(abs(whole)));
  return {finished(logarithm + peak), finished(where(peak == -INFINITY, 0, sign(whole)))};
}

Array logsumexp(Array x, const Axes& axes, std::optional<Array> weights, bool keepdims) {
  const bool may_be_negative = weights.has_value() && x.size() > 0;
  auto [logarithm, sign] = signed_logsumexp(std::move(x), axes, std::move(weights), keepdims);
  if (!may_be_negative) return std::move(logarithm);
  return detail::scalar_if_0d(where(std::move(sign) < 0, NAN, std::move(logarithm)));
}

}  // namespace lazyfire::special
