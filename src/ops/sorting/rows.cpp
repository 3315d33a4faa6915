#include "ops/sorting/rows.h"

#include <cmath>
#include <utility>

#include "jit/record/calls.h"
#include "jit/record/primitives.h"
#include "ops/common/along.h"
#include "ops/sorting/keys.h"

namespace lazyfire::detail {
namespace {

using Ranks = std::span<const std::int64_t>;

// `whole` without ranks, and `partial` with them.
Call sorting(Routine whole, Routine partial, const Array& keys, Ranks ranks) {
  const double depth = std::log2(static_cast<double>(keys.shape().back()) + 1);
  return {ranks.empty() ? whole : partial,
          {ranks.begin(), ranks.end()},
          8 * static_cast<double>(keys.size()) * depth};
}

Array order_by_key(Array keys, Ranks ranks) {
  if (keys.size() == 0) return jit::uninitialized(keys.shape(), int64, keys.device());
  Call call = sorting(Routine::Argsort, Routine::Argpartition, keys, ranks);
  return jit::call_routine(std::move(call), {&keys, 1}, {{keys.shape(), int64}})[1];
}

}  // namespace

Array sort_rows(Array x, std::span<const std::int64_t> ranks, bool descending) {
  const DType dtype = x.dtype();
  if (x.size() == 0) return jit::copy(std::move(x));
  if (is_complex(dtype)) {
    Array order = order_rows(comparison_keys(x, descending));
    return pick(std::move(x), std::move(order));
  }
  Array keys = encode_keys(std::move(x), descending);
  Call call = sorting(Routine::Sort, Routine::Partition, keys, ranks);
  keys = jit::call_routine(std::move(call), {&keys, 1}, {})[0];
  return decode_keys(std::move(keys), dtype, descending);
}

Array order_rows(std::vector<Array> keys, std::span<const std::int64_t> ranks) {
  if (keys.size() == 1) return order_by_key(std::move(keys[0]), ranks);
  Array order = order_by_key(std::move(keys[0]), {});
  for (std::size_t i = 1; i < keys.size(); ++i) {
    Array refinement = order_by_key(pick(std::move(keys[i]), order), {});
    order = pick(std::move(order), std::move(refinement));
  }
  return order;
}

}  // namespace lazyfire::detail
