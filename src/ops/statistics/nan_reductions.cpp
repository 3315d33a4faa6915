// Reductions that skip NaN. Replacing it is elementwise, so each is still one pass over the data.
#include <limits>
#include <utility>

#include "core/fail.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/statistics.h"
#include "ops/common/along.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::fail;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Array replace_nan(Array x, double value) {
  if (!is_inexact(x.dtype())) return x;
  Array missing = isnan(x);
  return where(std::move(missing), value, std::move(x));
}

/// How many numbers take part in each result.
Array count_numbers(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return sum(!isnan(x), axes,
             {.dtype = int64, .keepdims = options.keepdims, .where = options.where});
}

void require_inexact(std::string_view operation, const ReduceOptions& options) {
  if (options.dtype && !is_inexact(*options.dtype)) {
    fail<TypeError>("{}: the array is inexact, so dtype must be, but it is {}", operation,
                    *options.dtype);
  }
}

Array divide_keeping_type(Array total, Array count) {
  const DType dtype = total.dtype();
  return as(std::move(total) / as(std::move(count), float64), dtype);
}

Array nan_extreme(Array x, const Axes& axes, ReduceOptions options, bool is_max) {
  const auto extreme = is_max ? max : min;
  if (!is_inexact(x.dtype())) return extreme(std::move(x), axes, std::move(options));
  const double neutral = is_max ? -infinity : infinity;
  Array has_number = any(!isnan(x), axes, {.keepdims = options.keepdims, .where = options.where});
  if (options.initial) {
    has_number = std::move(has_number) | !isnan(*options.initial);
    options.initial = where(isnan(*options.initial), neutral, *options.initial);
  }
  Array result = extreme(replace_nan(std::move(x), neutral), axes, std::move(options));
  return detail::scalar_if_0d(where(std::move(has_number), std::move(result), not_a_number));
}

Array nan_arg_extreme(Array x, std::optional<std::int64_t> axis, bool keepdims, bool is_max) {
  const auto extreme = is_max ? argmax : argmin;
  if (!is_inexact(x.dtype()) || x.size() == 0) return extreme(std::move(x), axis, keepdims);
  if (any(all(isnan(x), axis)).item<bool>()) {
    fail<ValueError>("{}: All-NaN slice encountered", is_max ? "nanargmax" : "nanargmin");
  }
  return extreme(replace_nan(std::move(x), is_max ? -infinity : infinity), axis, keepdims);
}

}  // namespace

Array nansum(Array x, const Axes& axes, ReduceOptions options) {
  return sum(replace_nan(std::move(x), 0), axes, std::move(options));
}

Array nanprod(Array x, const Axes& axes, ReduceOptions options) {
  return prod(replace_nan(std::move(x), 1), axes, std::move(options));
}

Array nanmin(Array x, const Axes& axes, ReduceOptions options) {
  return nan_extreme(std::move(x), axes, std::move(options), false);
}

Array nanmax(Array x, const Axes& axes, ReduceOptions options) {
  return nan_extreme(std::move(x), axes, std::move(options), true);
}

Array nanargmin(Array x, std::optional<std::int64_t> axis, bool keepdims) {
  return nan_arg_extreme(std::move(x), axis, keepdims, false);
}

Array nanargmax(Array x, std::optional<std::int64_t> axis, bool keepdims) {
  return nan_arg_extreme(std::move(x), axis, keepdims, true);
}

Array nancumsum(Array x, std::optional<std::int64_t> axis, std::optional<DType> dtype) {
  return cumsum(replace_nan(std::move(x), 0), axis, dtype);
}

Array nancumprod(Array x, std::optional<std::int64_t> axis, std::optional<DType> dtype) {
  return cumprod(replace_nan(std::move(x), 1), axis, dtype);
}

Array nanmean(Array x, const Axes& axes, ReduceOptions options) {
  if (!is_inexact(x.dtype())) return mean(std::move(x), axes, std::move(options));
  require_inexact("nanmean", options);
  if (options.initial) fail<TypeError>("nanmean takes no initial value");
  Array count = count_numbers(x, axes, options);
  return divide_keeping_type(nansum(std::move(x), axes, std::move(options)), std::move(count));
}

Array nanvar(Array x, const Axes& axes, double ddof, ReduceOptions options,
             std::optional<Array> mean) {
  if (!is_inexact(x.dtype())) {
    return var(std::move(x), axes, ddof, std::move(options), std::move(mean));
  }
  require_inexact("nanvar", options);
  if (options.initial) fail<TypeError>("nanvar takes no initial value");
  if (!mean) {
    mean = nanmean(x, axes, {.dtype = options.dtype, .keepdims = true, .where = options.where});
  }
  Array squares =
      detail::squared_magnitude(where(isnan(x), 0, as(x - std::move(*mean), x.dtype())));
  const Array count = as(count_numbers(x, axes, options), float64);
  Array freedom = where(count > ddof, count - ddof, not_a_number);
  return divide_keeping_type(sum(std::move(squares), axes, std::move(options)), std::move(freedom));
}

Array nanstd(Array x, const Axes& axes, double ddof, ReduceOptions options,
             std::optional<Array> mean) {
  if (!is_inexact(x.dtype())) {
    return stddev(std::move(x), axes, ddof, std::move(options), std::move(mean));
  }
  return sqrt(nanvar(std::move(x), axes, ddof, std::move(options), std::move(mean)));
}

}  // namespace lazyfire
