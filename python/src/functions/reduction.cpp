// Sums, extremes, moments and running folds.

#include "lazyfire/reduction.h"
#include "bind/array_object.h"
#include "bind/binding.h"
#include "bind/invocation.h"
#include "host/arguments.h"
#include "host/order.h"
#include "host/plain_numbers.h"
#include "lazyfire/statistics.h"

namespace lazyfire::python {
namespace {

using OptionalAxis = std::optional<std::int64_t>;

// NumPy's default, True, selects everything.
std::optional<Array> reduction_mask(Handle where) {
  if (where.is_bool() && where.as<bool>()) return std::nullopt;
  return where.as<Array>();
}

// NumPy warns of these, with messages that programs filter by.
void refuse_if_empty(const Array& a) {
  if (a.size() == 0) refuse("a statistic of no elements");
}

template <auto function>
Result bound_total(Array a, const Axes& axis, std::optional<DType> dtype, Out out, bool keepdims,
                   Omissible<Array> initial, Handle where) {
  return out(function(std::move(a), axis,
                      {dtype, keepdims, fold_start(std::move(initial)), reduction_mask(where)}));
}

template <auto function>
Result bound_extreme(Array a, const Axes& axis, Out out, bool keepdims, Omissible<Array> initial,
                     Handle where) {
  return out(
      function(std::move(a), axis,
               {std::nullopt, keepdims, fold_start(std::move(initial)), reduction_mask(where)}));
}

template <auto function>
Result bound_truth(Array a, const Axes& axis, Out out, bool keepdims, Handle where) {
  return bound_extreme<function>(std::move(a), axis, out, keepdims, {}, where);
}

template <auto function>
Result bound_mean(Array a, const Axes& axis, std::optional<DType> dtype, Out out, bool keepdims,
                  Handle where) {
  refuse_if_empty(a);
  return out(function(std::move(a), axis, {dtype, keepdims, std::nullopt, reduction_mask(where)}));
}

template <auto function>
Result bound_spread(Array a, const Axes& axis, std::optional<DType> dtype, Out out, double ddof,
                    bool keepdims, Handle where, std::optional<Array> mean,
                    std::optional<double> correction) {
  refuse_if_empty(a);
  if (correction && ddof != 0) throw ValueError("ddof and correction cannot both be given");
  return out(function(std::move(a), axis, correction.value_or(ddof),
                      {dtype, keepdims, std::nullopt, reduction_mask(where)}, std::move(mean)));
}

template <auto function>
Result bound_position(Array a, OptionalAxis axis, Out out, bool keepdims) {
  return out(function(std::move(a), axis, keepdims));
}

template <auto function>
Result bound_running(Array a, OptionalAxis axis, std::optional<DType> dtype, Out out) {
  return out(function(std::move(a), axis, dtype));
}

template <auto function>
Result bound_cumulative(Array a, OptionalAxis axis, std::optional<DType> dtype, Out out,
                        bool include_initial) {
  return out(function(std::move(a), axis, dtype, include_initial));
}

}  // namespace

/// Kernels widen such elements to the size of a position. If there is nothing to fuse, NumPy's loop
/// takes four times as many at once.
bool searches_narrow_rows(const Invocation& invocation) {
  if (invocation.count < 1 || !is_array(invocation.given[0])) return false;
  const Array& x = unwrap(invocation.given[0]);
  const bool has_axis = invocation.all().size() > 1;
  if (has_axis) {
    const auto axis = python_integer(invocation.all()[1]);
    if (axis != -1 && axis != x.ndim() - 1) return false;
  }
  return itemsize(x.dtype()) < 4 && x.dtype() != float16 && x.device().is_cpu() && x.ndim() > 0 &&
         x.shape().back() >= 64 && has_order(x, Order::C) && detail::jit::is_evaluated(x);
}

LAZYFIRE_BINDINGS(reduction, m) {
  m.def("sum(a, axis=None, dtype=None, out=None, keepdims=False, initial=..., where=True)",
        "The sum along the axes.", &bound_total<sum>);
  m.def("prod(a, axis=None, dtype=None, out=None, keepdims=False, initial=..., where=True)",
        "The product along the axes.", &bound_total<prod>);
  m.def("min(a, axis=None, out=None, keepdims=False, initial=..., where=True)",
        "The smallest element along the axes.", &bound_extreme<min>)
      .alias("amin");
  m.def("max(a, axis=None, out=None, keepdims=False, initial=..., where=True)",
        "The largest element along the axes.", &bound_extreme<max>)
      .alias("amax");
  m.def("any(a, axis=None, out=None, keepdims=False, *, where=True)",
        "Whether some element along the axes is true.", &bound_truth<any>);
  m.def("all(a, axis=None, out=None, keepdims=False, *, where=True)",
        "Whether every element along the axes is true.", &bound_truth<all>);
  m.def("ptp(a, axis=None, out=None, keepdims=False)", "The largest element less the smallest.",
        [](Array a, const Axes& axis, Out out, bool keepdims) {
          return out(ptp(std::move(a), axis, keepdims));
        });
  m.def("count_nonzero(a, axis=None, *, keepdims=False)", "How many elements are not zero.",
        &count_nonzero);

  m.def("mean(a, axis=None, dtype=None, out=None, keepdims=False, *, where=True)",
        "The arithmetic mean along the axes.", &bound_mean<mean>);
  m.def(
      "var(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, mean=None, "
      "correction=None)",
      "The variance along the axes.", &bound_spread<var>);
  m.def(
      "std(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, mean=None, "
      "correction=None)",
      "The standard deviation along the axes.", &bound_spread<stddev>);

  m.def("argmin(a, axis=None, out=None, *, keepdims=False)",
        "The first position of the smallest element.", &bound_position<argmin>)
      .unless(searches_narrow_rows);
  m.def("argmax(a, axis=None, out=None, *, keepdims=False)",
        "The first position of the largest element.", &bound_position<argmax>)
      .unless(searches_narrow_rows);

  m.def("cumsum(a, axis=None, dtype=None, out=None)",
        "The running sum along an axis, or of the flattened array.", &bound_running<cumsum>);
  m.def("cumprod(a, axis=None, dtype=None, out=None)",
        "The running product along an axis, or of the flattened array.", &bound_running<cumprod>);
  m.def("cumulative_sum(x, /, *, axis=None, dtype=None, out=None, include_initial=False)",
        "The running sum along an axis.", &bound_cumulative<cumulative_sum>);
  m.def("cumulative_prod(x, /, *, axis=None, dtype=None, out=None, include_initial=False)",
        "The running product along an axis.", &bound_cumulative<cumulative_prod>);
}

LAZYFIRE_BINDINGS(nan_reduction, m) {
  m.def("nansum(a, axis=None, dtype=None, out=None, keepdims=False, initial=..., where=True)",
        "The sum, skipping NaN.", &bound_total<nansum>);
  m.def("nanprod(a, axis=None, dtype=None, out=None, keepdims=False, initial=..., where=True)",
        "The product, skipping NaN.", &bound_total<nanprod>);
  m.def("nanmin(a, axis=None, out=None, keepdims=False, initial=..., where=True)",
        "The smallest element, skipping NaN.", &bound_extreme<nanmin>);
  m.def("nanmax(a, axis=None, out=None, keepdims=False, initial=..., where=True)",
        "The largest element, skipping NaN.", &bound_extreme<nanmax>);
  m.def("nanmean(a, axis=None, dtype=None, out=None, keepdims=False, *, where=True)",
        "The arithmetic mean, skipping NaN.", &bound_mean<nanmean>);
  m.def(
      "nanvar(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, "
      "mean=None, correction=None)",
      "The variance, skipping NaN.", &bound_spread<nanvar>);
  m.def(
      "nanstd(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, "
      "mean=None, correction=None)",
      "The standard deviation, skipping NaN.", &bound_spread<nanstd>);
  m.def("nanargmin(a, axis=None, out=None, *, keepdims=False)",
        "The first position of the smallest element, skipping NaN.", &bound_position<nanargmin>);
  m.def("nanargmax(a, axis=None, out=None, *, keepdims=False)",
        "The first position of the largest element, skipping NaN.", &bound_position<nanargmax>);
  m.def("nancumsum(a, axis=None, dtype=None, out=None)", "The running sum, skipping NaN.",
        &bound_running<nancumsum>);
  m.def("nancumprod(a, axis=None, dtype=None, out=None)", "The running product, skipping NaN.",
        &bound_running<nancumprod>);
}

}  // namespace lazyfire::python
