// Binary search, and what is built on it.
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "jit/record/calls.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/reduction.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"

namespace lazyfire {
namespace {

namespace jit = detail::jit;
using detail::as;
using detail::between;
using detail::fail;
using detail::pick;

/// The type in which the routine searches for values of `dtype`.
DType search_type(DType dtype) {
  if (itemsize(dtype) >= 4) return dtype;
  return dtype == float16 ? float32 : int32;
}

Array search_real(Array x, Array values, Side side) {
  const DType dtype = search_type(promote_types(x.dtype(), values.dtype()));
  const double depth = std::log2(static_cast<double>(x.size()) + 1);
  const Dims shape = values.shape();
  detail::Call call{detail::Routine::Search,
                    {side == Side::Right ? 1 : 0},
                    16 * static_cast<double>(values.size()) * depth};
  std::array inputs{as(std::move(x), dtype), as(std::move(values), dtype)};
  return jit::call_routine(std::move(call), inputs, {{shape, int64}})[0];
}

/// Sorts the values in among `x`, where stability decides the side, and counts what precedes each.
Array search_complex(Array x, const Array& values, Side side) {
  const std::int64_t length = x.size();
  const std::int64_t count = values.size();
  const std::int64_t first = side == Side::Left ? 0 : length;
  Array needles = reshape(values, {-1});
  const Array order = argsort(side == Side::Left ? concatenate({std::move(needles), std::move(x)})
                                                 : concatenate({std::move(x), std::move(needles)}));
  Array preceding = cumsum((order < first) | (order >= first + count), 0, int64);
  Array places = between(argsort(order), 0, first, first + count);
  return reshape(pick(std::move(preceding), std::move(places)), values.shape());
}

/// One number in the type of the vector, if that holds it exactly, so that the vector need not be
/// converted.
Array in_type_if_exact(Array value, DType dtype) {
  if (value.ndim() > 0 || value.dtype() == dtype || is_complex(value.dtype())) return value;
  const std::optional<Scalar> number = jit::peek(value);
  if (!number) return value;
  const Scalar narrow = number->cast(dtype);
  const auto exact = number->as<double>();
  return narrow.as<double>() == exact && std::abs(exact) < 0x1p53 ? Array(narrow)
                                                                  : std::move(value);
}

Array apply_sorter(Array x, Array sorter) {
  if (!is_integer(sorter.dtype())) {
    fail<TypeError>("searchsorted: sorter must hold integers, not {}", sorter.dtype());
  }
  if (sorter.shape() != x.shape()) {
    fail<ValueError>("searchsorted: sorter has shape {}, not {}", sorter.shape(), x.shape());
  }
  sorter = as(std::move(sorter), int64);
  if (any((sorter < 0) | (sorter >= x.size())).item<bool>()) {
    fail<ValueError>("searchsorted: sorter has an index outside [0, {})", x.size());
  }
  return pick(std::move(x), std::move(sorter));
}

/// Up to this many test elements, comparing with each of them in one kernel is fastest.
constexpr std::int64_t few_candidates = 32;

/// Membership by a table with a flag for every integer in the candidates' range, if that is short.
std::optional<Array> isin_by_table(const Array& elements, const Array& candidates) {
  const Array lowest = min(candidates);
  const Array highest = max(candidates);
  const auto low = lowest.item<std::int64_t>();
  const auto high = highest.item<std::int64_t>();
  const std::uint64_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  if (range > 8 * static_cast<std::uint64_t>(elements.size() + candidates.size())) return {};

  // One more flag, always false, stands for everything out of range.
  const auto outside = static_cast<std::int64_t>(range) + 1;
  Array table = zeros({outside + 1}, bool_, elements.device());
  jit::scatter(between(table, 0, 0, 1), candidates - low, Scalar(true), detail::Op::Copy);
  return pick(std::move(table),
              where((elements >= low) & (elements <= high), elements - low, outside));
}

Array contains(Array candidates, Array elements) {
  if (candidates.size() <= few_candidates) {
    Array columns = detail::laid_along(std::move(candidates), 0, elements.ndim() + 1);
    return any(std::move(columns) == std::move(elements), 0);
  }
  const bool are_integers = !is_inexact(elements.dtype()) && !is_inexact(candidates.dtype());
  const DType common = promote_types(elements.dtype(), candidates.dtype());
  if (are_integers && (common == uint64 || common == float64)) {
    // As int64 the same bits mean the same number, unless one is negative and the other unsigned.
    const bool mixed = common == float64;
    elements = as(std::move(elements), int64);
    Array found = contains(as(std::move(candidates), int64), elements);
    return mixed ? std::move(found) & (std::move(elements) >= 0) : std::move(found);
  }
  if (are_integers) {
    elements = as(std::move(elements), int64);
    candidates = as(std::move(candidates), int64);
    if (std::optional<Array> found = isin_by_table(elements, candidates)) return std::move(*found);
  }
  Array sorted = sort(std::move(candidates));
  Array nearest = minimum(searchsorted(sorted, elements), sorted.size() - 1);
  return pick(std::move(sorted), std::move(nearest)) == std::move(elements);
}

}  // namespace

Array searchsorted(Array x, Array values, Side side, std::optional<Array> sorter) {
  if (x.ndim() != 1) fail<ValueError>("searchsorted: expected a vector, got shape {}", x.shape());
  if (sorter) x = apply_sorter(std::move(x), std::move(*sorter));
  values = in_type_if_exact(std::move(values), x.dtype());
  values = detail::beside("searchsorted", std::move(values), x);
  if (x.size() == 0 || values.size() == 0) {
    return detail::scalar_if_0d(zeros(values.shape(), int64, x.device()));
  }
  const bool has_complex = is_complex(x.dtype()) || is_complex(values.dtype());
  return detail::scalar_if_0d(has_complex ? search_complex(std::move(x), values, side)
                                          : search_real(std::move(x), std::move(values), side));
}

Array digitize(Array x, Array bins, bool right) {
  if (is_complex(x.dtype()) || is_complex(bins.dtype())) {
    fail<TypeError>("digitize: expected real numbers, got {} and {}", x.dtype(), bins.dtype());
  }
  if (bins.ndim() != 1) {
    fail<ValueError>("digitize: bins must be a vector, not of shape {}", bins.shape());
  }
  if (any(isnan(bins)).item<bool>()) fail<NotImplementedError>("digitize: a bin edge is NaN");
  const Side side = right ? Side::Left : Side::Right;
  if (!any(between(bins, 0, 0, -1) > between(bins, 0, 1)).item<bool>()) {
    return searchsorted(std::move(bins), std::move(x), side);
  }
  if (any(between(bins, 0, 0, -1) < between(bins, 0, 1)).item<bool>()) {
    fail<ValueError>("digitize: bins must be monotonically increasing or decreasing");
  }
  const std::int64_t count = bins.size();
  return count - searchsorted(flip(std::move(bins)), std::move(x), side);
}

Array isin(Array elements, Array test_elements, IsinOptions options) {
  if (elements.is_scalar()) elements = detail::beside("isin", std::move(elements), test_elements);
  Array candidates = reshape(detail::beside("isin", std::move(test_elements), elements), {-1});
  Array found = contains(std::move(candidates), std::move(elements));
  found = detail::in_c_order(std::move(found));
  return asarray(options.invert ? logical_not(std::move(found)) : std::move(found));
}

}  // namespace lazyfire
