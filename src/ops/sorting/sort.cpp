// Sorting and partitioning along any axis.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"
#include "ops/sorting/keys.h"
#include "ops/sorting/rows.h"

namespace lazyfire {
namespace {

using detail::fail;

/// Moves the chosen axis of `x` to the end, and says where it was.
int move_axis_last(std::string_view operation, Array& x, std::optional<std::int64_t> axis) {
  if (!axis) x = detail::flattened(std::move(x));
  const int position = detail::normalize_axis(operation, axis.value_or(0), x.ndim());
  if (position != x.ndim() - 1) x = swapaxes(std::move(x), position, -1);
  return position;
}

/// Positions are in C order, and values in that of the array that they came from.
Array move_axis_back(Array rows, int position, const std::optional<Dims>& order = {}) {
  if (position != rows.ndim() - 1) rows = swapaxes(std::move(rows), position, -1);
  return order ? detail::in_order(std::move(rows), *order) : detail::in_c_order(std::move(rows));
}

std::vector<std::int64_t> distinct_ranks(std::string_view operation, std::vector<std::int64_t> kth,
                                         const Array& rows) {
  const std::int64_t length = rows.shape().back();
  for (std::int64_t& rank : kth) {
    if (rows.size() > 0 && (rank < -length || rank >= length)) {
      fail<ValueError>("{}: kth {} is out of bounds for an axis of length {}", operation, rank,
                       length);
    }
    if (rank < 0) rank += length;
  }
  std::sort(kth.begin(), kth.end());
  kth.erase(std::unique(kth.begin(), kth.end()), kth.end());
  return kth;
}

}  // namespace

Array sort(Array x, std::optional<std::int64_t> axis, SortOptions options) {
  const Dims layout = kept_order(detail::Internals::layout(x));
  const int position = move_axis_last("sort", x, axis);
  if (options.stable && is_real_float(x.dtype())) {
    Array order = detail::order_rows(detail::comparison_keys(x, options.descending));
    return move_axis_back(detail::pick(std::move(x), std::move(order)), position, layout);
  }
  return move_axis_back(detail::sort_rows(std::move(x), {}, options.descending), position, layout);
}

Array argsort(Array x, std::optional<std::int64_t> axis, SortOptions options) {
  x = atleast_1d(std::move(x));
  const int position = move_axis_last("argsort", x, axis);
  std::vector<Array> keys = detail::comparison_keys(std::move(x), options.descending);
  return move_axis_back(detail::order_rows(std::move(keys)), position);
}

Array partition(Array x, const std::vector<std::int64_t>& kth, std::optional<std::int64_t> axis) {
  const Dims layout = kept_order(detail::Internals::layout(x));
  const int position = move_axis_last("partition", x, axis);
  const std::vector<std::int64_t> ranks = distinct_ranks("partition", kth, x);
  return move_axis_back(detail::sort_rows(std::move(x), ranks), position, layout);
}

Array argpartition(Array x, const std::vector<std::int64_t>& kth,
                   std::optional<std::int64_t> axis) {
  x = atleast_1d(std::move(x));
  const int position = move_axis_last("argpartition", x, axis);
  const std::vector<std::int64_t> ranks = distinct_ranks("argpartition", kth, x);
  std::vector<Array> keys = detail::comparison_keys(std::move(x), false);
  return move_axis_back(detail::order_rows(std::move(keys), ranks), position);
}

Array lexsort(std::vector<Array> keys, std::int64_t axis) {
  if (keys.empty()) fail<TypeError>("lexsort: there must be at least one key");
  const Dims shape = keys[0].shape();
  for (const Array& key : keys) {
    if (key.shape() != shape) {
      fail<ValueError>("lexsort: keys of shapes {} and {} differ", shape, key.shape());
    }
  }
  if (shape.empty() && (axis == 0 || axis == -1)) return Scalar(std::int64_t{0});

  std::vector<Array> integers;
  int position = 0;
  for (Array& key : keys) {
    position = move_axis_last("lexsort", key, axis);
    for (Array& part : detail::comparison_keys(std::move(key), false)) {
      integers.push_back(std::move(part));
    }
  }
  return move_axis_back(detail::order_rows(std::move(integers)), position);
}

}  // namespace lazyfire
