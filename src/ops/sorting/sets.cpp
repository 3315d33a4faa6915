// Distinct values, and arrays as sets.
#include <utility>

#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/reduction.h"
#include "lazyfire/runtime.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"

namespace lazyfire {
namespace {

using detail::between;
using detail::flattened;
using detail::pick;

Array flags(std::int64_t count, bool value, Device device) {
  return detail::jit::fill({count}, value, device);
}

/// Where each run of equal items starts in `sorted`: a vector, or a matrix whose items are columns.
Array starts_run(const Array& sorted, bool equal_nan) {
  const int axis = sorted.ndim() - 1;
  if (sorted.shape()[axis] == 0) return flags(0, true, sorted.device());
  const Array before = between(sorted, axis, 0, -1);
  const Array after = between(sorted, axis, 1);
  Array differs = before != after;
  if (axis > 0) {
    differs = any(std::move(differs), 0);
  } else if (equal_nan && is_inexact(sorted.dtype())) {
    differs = std::move(differs) & !isnan(before);  // only NaN follows NaN
  }
  return concatenate({flags(1, true, sorted.device()), std::move(differs)});
}

/// The stable order of the elements of a vector, or of the columns of a matrix.
Array item_order(const Array& items) {
  if (items.ndim() == 1) return argsort(items);
  if (items.size() == 0) return detail::jit::iota({items.shape()[1]}, int64, items.device());
  return lexsort(unstack(flip(items, 0)));
}

UniqueResult distinct_items(Array items, const UniqueOptions& options) {
  const std::int64_t length = items.shape().back();
  const Device device = items.device();
  Array order;
  if (options.return_index || options.return_inverse || items.ndim() > 1) {
    order = item_order(items);
    items = pick(std::move(items), order);
  } else {
    items = sort(std::move(items));
  }
  eval(items);
  const Array is_start = starts_run(items, options.equal_nan);
  const Array starts = flatnonzero(is_start);

  UniqueResult result;
  result.values = pick(std::move(items), starts);
  if (options.return_index) result.indices = pick(order, starts);
  if (options.return_inverse) {
    result.inverse_indices = empty({length}, int64, device);
    if (length > 0) {
      detail::jit::scatter(between(result.inverse_indices, 0, 0, 1), std::move(order),
                           cumsum(is_start, 0, int64) - 1, detail::Op::Copy);
    }
  }
  if (options.return_counts) {
    const Array bounds = concatenate({starts, detail::jit::fill({1}, length, device)});
    result.counts = between(bounds, 0, 1) - between(bounds, 0, 0, -1);
  }
  return result;
}

UniqueResult distinct_slices(Array x, int axis, const UniqueOptions& options) {
  x = moveaxis(std::move(x), axis, 0);
  Dims shape = x.shape();
  const std::int64_t count = shape[0];
  shape[0] = 1;
  UniqueResult result =
      distinct_items(transpose(reshape(std::move(x), {count, shape.product()})), options);
  shape[0] = result.values.shape()[1];
  Array slices = reshape(transpose(std::move(result.values)), std::move(shape));
  result.values = detail::jit::copy(moveaxis(std::move(slices), 0, axis));
  return result;
}

Array distinct_vector(Array x, bool assume_unique) {
  return assume_unique ? flattened(std::move(x)) : unique(std::move(x));
}

/// The positions in `sorted` of the first of two equal neighbours.
Array repeat_positions(const Array& sorted) {
  return flatnonzero(between(sorted, 0, 0, -1) == between(sorted, 0, 1));
}

/// Both operands' distinct values in one ascending vector, so that shared ones appear twice.
Array merged_sets(Array a, Array b, bool assume_unique) {
  Array merged = sort(concatenate({distinct_vector(std::move(a), assume_unique),
                                   distinct_vector(std::move(b), assume_unique)}));
  eval(merged);
  return merged;
}

}  // namespace

Array unique(Array x) {
  return unique(std::move(x), {}).values;
}

UniqueResult unique(Array x, const UniqueOptions& options) {
  if (options.axis) {
    const int axis = detail::normalize_axis("unique", *options.axis, x.ndim());
    if (x.ndim() > 1) {
      UniqueResult result = distinct_slices(std::move(x), axis, options);
      result.values =
          moveaxis(detail::in_c_order(moveaxis(std::move(result.values), axis, 0)), 0, axis);
      return result;
    }
  }
  Dims shape = x.shape();
  UniqueResult result = distinct_items(flattened(std::move(x)), options);
  if (options.return_inverse) {
    result.inverse_indices = reshape(std::move(result.inverse_indices), std::move(shape));
  }
  return result;
}

Array unique_values(Array x) {
  return unique(std::move(x), {.equal_nan = false}).values;
}

UniqueResult unique_counts(Array x) {
  return unique(std::move(x), {.return_counts = true, .equal_nan = false});
}

UniqueResult unique_inverse(Array x) {
  return unique(std::move(x), {.return_inverse = true, .equal_nan = false});
}

UniqueResult unique_all(Array x) {
  return unique(
      std::move(x),
      {.return_index = true, .return_inverse = true, .return_counts = true, .equal_nan = false});
}

Array union1d(Array a, Array b) {
  return unique(concatenate({flattened(std::move(a)), flattened(std::move(b))}));
}

Array intersect1d(Array a, Array b, bool assume_unique) {
  const Array merged = merged_sets(std::move(a), std::move(b), assume_unique);
  return pick(merged, repeat_positions(merged));
}

Intersection intersect1d_indices(Array a, Array b, bool assume_unique) {
  const auto with_indices = [assume_unique](Array x) {
    if (!assume_unique) return unique(std::move(x), {.return_index = true});
    UniqueResult result;
    result.indices = detail::jit::iota({x.size()}, int64, x.device());
    result.values = flattened(std::move(x));
    return result;
  };
  const UniqueResult first = with_indices(std::move(a));
  const UniqueResult second = with_indices(std::move(b));
  const Array values = concatenate({first.values, second.values});
  const Array order = argsort(values);
  const Array origins = pick(concatenate({first.indices, second.indices}), order);
  const Array merged = pick(values, order);
  const Array shared = repeat_positions(merged);
  return {pick(merged, shared), pick(origins, shared), pick(origins, shared + 1)};
}

Array setdiff1d(Array a, Array b, bool assume_unique) {
  const Array values = distinct_vector(std::move(a), assume_unique);
  return pick(values, flatnonzero(isin(values, std::move(b), {.invert = true})));
}

Array setxor1d(Array a, Array b, bool assume_unique) {
  const Array merged = merged_sets(std::move(a), std::move(b), assume_unique);
  const Array bounds = concatenate({starts_run(merged, false), flags(1, true, merged.device())});
  return pick(merged, flatnonzero(between(bounds, 0, 0, -1) & between(bounds, 0, 1)));
}

}  // namespace lazyfire
