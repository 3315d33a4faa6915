// Window functions, and the Bessel function that Kaiser's needs.
#include <algorithm>
#include <numbers>
#include <utility>

#include "core/fail.h"
#include "core/settings.h"
#include "core/support/function_ref.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/sampled.h"
#include "ops/common/along.h"

namespace lazyfire {
namespace {

using detail::as;
using std::numbers::pi;

/// Samples `shape` from -1 to 1.
Array sample_window(std::int64_t length, detail::FunctionRef<Array(const Array&)> shape) {
  if (length <= 1) return ones({std::max<std::int64_t>(length, 0)});
  const auto last = static_cast<double>(length - 1);
  return as(shape((2 * arange(length, float64) - last) / last), detail::settings().default_fp);
}

/// `1 + r(1) t (1 + r(2) t (...))`: a series in which term `k` is the one before times `r(k) t`.
Array nested_series(const Array& t, int terms, double (*ratio)(double k)) {
  Array total = 1.0;
  for (int k = terms; k > 0; --k) total = 1 + std::move(total) * (ratio(k) * t);
  return total;
}

}  // namespace

Array bartlett(std::int64_t length) {
  return sample_window(length, [](const Array& t) { return 1 - absolute(t); });
}

Array blackman(std::int64_t length) {
  return sample_window(
      length, [](const Array& t) { return 0.42 + 0.5 * cos(pi * t) + 0.08 * cos(2 * pi * t); });
}

Array hamming(std::int64_t length) {
  return sample_window(length, [](const Array& t) { return 0.54 + 0.46 * cos(pi * t); });
}

Array hanning(std::int64_t length) {
  return sample_window(length, [](const Array& t) { return 0.5 + 0.5 * cos(pi * t); });
}

Array kaiser(std::int64_t length, double beta) {
  return sample_window(length,
                       [beta](const Array& t) { return i0(beta * sqrt(1 - t * t)) / i0(beta); });
}

Array i0(Array x) {
  if (is_complex(x.dtype())) detail::fail<TypeError>("i0: not supported for {}", x.dtype());
  const DType dtype = detail::inexact_type(x.dtype());
  x = absolute(as(std::move(x), float64));

  // Every term of both series is positive, so nothing cancels. At the crossover each has reached
  // double precision with these many terms.
  constexpr double crossover = 20;
  Array near = nested_series(square(x / 2), 36, [](double k) { return 1 / (k * k); });
  Array far = exp(x) / sqrt(2 * pi * x) * nested_series(1 / x, 24, [](double k) {
                return (2 * k - 1) * (2 * k - 1) / (8 * k);
              });
  return as(where(x <= crossover, std::move(near), std::move(far)), dtype);
}

}  // namespace lazyfire
