#include "lazyfire/reduction.h"

#include <cmath>

#include "core/fail.h"
#include "core/settings.h"
#include "jit/record/memory.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/ufunc.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"
#include "ops/ufunc/fold.h"

namespace lazyfire {
namespace {

using detail::convert;
using detail::fail;
using detail::Op;
using detail::squared_magnitude;
using detail::UfuncRow;
namespace folding = detail::folding;

// How many elements each result has seen: a plain number, or with a mask an array.
Array count_taking_part(const Array& x, std::uint64_t axes, const ReduceOptions& options) {
  if (!options.where) return detail::folded_count(x.shape(), axes);
  return fold(folding::add, broadcast_to(detail::as_mask("mean", *options.where), x.shape()), axes,
              {.dtype = int64, .keepdims = options.keepdims});
}

// NumPy divides in double precision. That rounds as float32 does if float32 holds the count.
Array divide_by_count(Array total, Array count) {
  const DType dtype = total.dtype();
  const bool is_exact = dtype == float32 && detail::Internals::is_constant(count) &&
                        count.item<float>() == count.item<double>();
  convert(count, is_exact ? float32 : float64);
  Array result = std::move(total) / std::move(count);
  convert(result, dtype);
  return result;
}

void prepare_moment(std::string_view operation, const Array& x, ReduceOptions& options) {
  if (options.initial) fail<TypeError>("{} takes no initial value", operation);
  if (!options.dtype && !is_inexact(x.dtype())) options.dtype = detail::settings().default_fp;
}

Array mean_over(Array x, std::uint64_t axes, ReduceOptions options) {
  Array count = count_taking_part(x, axes, options);
  return divide_by_count(fold(folding::add, std::move(x), axes, std::move(options)),
                         std::move(count));
}

bool is_decided_early(const Array& x, const Axes& axes, const ReduceOptions& options, bool by) {
  return axes.is_all() && !options.keepdims && !options.where && !options.initial &&
         !options.dtype && detail::jit::find_near_start(x, by);
}

Array position_of_extreme(Op op, Array x, std::optional<std::int64_t> axis, bool keepdims) {
  if (const auto early =
          axis || keepdims ? std::nullopt : detail::jit::find_near_start(x, op == Op::ArgMax)) {
    return detail::Internals::placed_constant(*early, cpu);
  }
  const std::string_view operation = info(op).name;
  const std::uint64_t axes = detail::folded_axes(operation, axis, x.ndim());
  if (detail::folded_count(x.shape(), axes) == 0) {
    fail<ValueError>("attempt to get {} of an empty sequence, of shape {}", operation, x.shape());
  }
  const Dims shape = detail::folded_shape(x.shape(), axes, keepdims);
  const Scalar first = std::int64_t{0};
  if (x.ndim() == 0) return detail::constant_beside(x, first);
  if (x.size() == 0) return detail::jit::fill(shape, first, x.device());
  if (is_complex(x.dtype())) {
    const UfuncRow& row = op == Op::ArgMin ? folding::minimum : folding::maximum;
    x = isnan(x) | (x == fold(row, x, axes, {.keepdims = true}));
    op = Op::ArgMax;
  }
  if (itemsize(x.dtype()) < 4)
    convert(x, x.dtype() == float16 ? float32 : int32);  // as wide as positions
  Array positions = detail::jit::reduce(op, std::move(x), axes);
  return detail::in_c_order(keepdims ? reshape(std::move(positions), shape) : std::move(positions));
}

Array cumulate(std::string_view operation, const UfuncRow& row, Array x,
               std::optional<std::int64_t> axis, std::optional<DType> dtype, bool include_initial) {
  if (x.ndim() == 0 || (!axis && x.ndim() > 1)) x = ravel(std::move(x));
  const int along = detail::normalize_axis(operation, axis.value_or(0), x.ndim());
  Array result = running_fold(row, std::move(x), along, dtype);
  if (!include_initial) return result;
  const Dims order = kept_order(detail::Internals::layout(result));
  Dims shape = result.shape();
  shape[along] = 1;
  const Scalar identity = Ufunc(row).identity().value_or(0).cast(result.dtype());
  std::vector<Array> pieces;
  pieces.push_back(detail::jit::fill(shape, identity, result.device()));
  pieces.push_back(std::move(result));
  return detail::in_order(concatenate(std::move(pieces), along), order);
}

void require_axis(std::string_view operation, const Array& x, std::optional<std::int64_t> axis) {
  if (!axis && x.ndim() > 1) {
    fail<ValueError>("{}: an array of shape {} needs an axis", operation, x.shape());
  }
}

}  // namespace

Array sum(Array x, const Axes& axes, ReduceOptions options) {
  const std::uint64_t folded = detail::folded_axes("sum", axes, x.ndim());
  return fold(folding::add, std::move(x), folded, std::move(options));
}

Array prod(Array x, const Axes& axes, ReduceOptions options) {
  const std::uint64_t folded = detail::folded_axes("prod", axes, x.ndim());
  return fold(folding::multiply, std::move(x), folded, std::move(options));
}

Array min(Array x, const Axes& axes, ReduceOptions options) {
  const std::uint64_t folded = detail::folded_axes("min", axes, x.ndim());
  return fold(folding::minimum, std::move(x), folded, std::move(options));
}

Array max(Array x, const Axes& axes, ReduceOptions options) {
  const std::uint64_t folded = detail::folded_axes("max", axes, x.ndim());
  return fold(folding::maximum, std::move(x), folded, std::move(options));
}

Array any(Array x, const Axes& axes, ReduceOptions options) {
  if (is_decided_early(x, axes, options, true))
    return detail::Internals::placed_constant(true, cpu);
  const std::uint64_t folded = detail::folded_axes("any", axes, x.ndim());
  return fold(folding::logical_or, std::move(x), folded, std::move(options));
}

Array all(Array x, const Axes& axes, ReduceOptions options) {
  if (is_decided_early(x, axes, options, false))
    return detail::Internals::placed_constant(false, cpu);
  const std::uint64_t folded = detail::folded_axes("all", axes, x.ndim());
  return fold(folding::logical_and, std::move(x), folded, std::move(options));
}

Array mean(Array x, const Axes& axes, ReduceOptions options) {
  const std::uint64_t folded = detail::axis_set(axes, "mean", x.ndim());
  prepare_moment("mean", x, options);
  const bool widened = !options.dtype && x.dtype() == float16;
  if (widened) options.dtype = float32;
  Array result = mean_over(std::move(x), folded, std::move(options));
  if (widened) convert(result, float16);
  return result;
}

Array var(Array x, const Axes& axes, double ddof, ReduceOptions options,
          std::optional<Array> mean) {
  const std::uint64_t folded = detail::axis_set(axes, "var", x.ndim());
  prepare_moment("var", x, options);
  Array divisor = maximum(astype(count_taking_part(x, folded, options), float64, false) - ddof, 0);
  Array centre =
      mean ? std::move(*mean)
           : mean_over(x, folded,
                       {.dtype = options.dtype, .keepdims = true, .where = options.where});
  Array squares = squared_magnitude(std::move(x) - std::move(centre));
  return divide_by_count(fold(folding::add, std::move(squares), folded, std::move(options)),
                         std::move(divisor));
}

Array stddev(Array x, const Axes& axes, double ddof, ReduceOptions options,
             std::optional<Array> mean) {
  Array variance = var(std::move(x), axes, ddof, std::move(options), std::move(mean));
  const DType dtype = variance.dtype();
  return astype(sqrt(std::move(variance)), dtype, false);
}

Array ptp(Array x, const Axes& axes, bool keepdims) {
  Array highest = max(x, axes, {.keepdims = keepdims});
  return std::move(highest) - min(std::move(x), axes, {.keepdims = keepdims});
}

Array count_nonzero(Array x, const Axes& axes, bool keepdims) {
  convert(x, bool_);
  const DType narrowest = x.size() <= INT32_MAX ? int32 : int64;
  Array count = sum(std::move(x), axes, {.dtype = narrowest, .keepdims = keepdims});
  convert(count, detail::settings().default_ip);
  return count;
}

Array argmin(Array x, std::optional<std::int64_t> axis, bool keepdims) {
  return position_of_extreme(Op::ArgMin, std::move(x), axis, keepdims);
}

Array argmax(Array x, std::optional<std::int64_t> axis, bool keepdims) {
  return position_of_extreme(Op::ArgMax, std::move(x), axis, keepdims);
}

Array cumsum(Array x, std::optional<std::int64_t> axis, std::optional<DType> dtype) {
  return cumulate("cumsum", folding::add, std::move(x), axis, dtype, false);
}

Array cumprod(Array x, std::optional<std::int64_t> axis, std::optional<DType> dtype) {
  return cumulate("cumprod", folding::multiply, std::move(x), axis, dtype, false);
}

Array cumulative_sum(Array x, std::optional<std::int64_t> axis, std::optional<DType> dtype,
                     bool include_initial) {
  require_axis("cumulative_sum", x, axis);
  return cumulate("cumulative_sum", folding::add, std::move(x), axis, dtype, include_initial);
}

Array cumulative_prod(Array x, std::optional<std::int64_t> axis, std::optional<DType> dtype,
                      bool include_initial) {
  require_axis("cumulative_prod", x, axis);
  return cumulate("cumulative_prod", folding::multiply, std::move(x), axis, dtype, include_initial);
}

bool allclose(Array a, Array b, Array rtol, Array atol, bool equal_nan) {
  return all(isclose(std::move(a), std::move(b), std::move(rtol), std::move(atol), equal_nan))
      .item<bool>();
}

bool array_equal(Array a, Array b, bool equal_nan) {
  if (a.shape() != b.shape()) return false;
  if (!equal_nan) return array_equiv(std::move(a), std::move(b));
  return all((a == b) | (isnan(a) & isnan(b))).item<bool>();
}

bool array_equiv(Array a, Array b) {
  if (!detail::broadcast(a.shape(), b.shape())) return false;
  convert(a, result_type(a));
  convert(b, result_type(b));
  return all(std::move(a) == std::move(b)).item<bool>();
}

}  // namespace lazyfire
