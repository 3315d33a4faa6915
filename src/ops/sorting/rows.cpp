#include "ops/sorting/rows.h"

#include <cmath>
#include <utility>

#include "core/sorter.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "ops/common/along.h"
#include "ops/sorting/keys.h"

namespace lazyfire::detail {
namespace {

Sorter::Rows rows_of(const Array& keys) {
  return {keys.dtype(), keys.size() / keys.shape().back(), keys.shape().back()};
}

double sorting_work(const Sorter::Rows& rows) {
  const auto length = static_cast<double>(rows.length);
  return 8 * static_cast<double>(rows.count) * length * std::log2(length + 1);
}

Array order_by_key(Array key, Sorter::Ranks ranks) {
  const Array keys = jit::copy(std::move(key));
  Array order = jit::uninitialized(keys.shape(), int64, keys.device());
  if (keys.size() == 0) return order;
  const Sorter::Rows rows = rows_of(keys);
  jit::call_library(ranks.empty() ? "argsort" : "argpartition", {}, {&keys, &order},
                    sorting_work(rows), [&](Backend& device, std::span<void* const> data) {
                      auto* positions = static_cast<std::int64_t*>(data[1]);
                      if (ranks.empty()) {
                        device.sorter().argsort(rows, data[0], positions);
                      } else {
                        device.sorter().argpartition(rows, data[0], positions, ranks);
                      }
                    });
  return order;
}

}  // namespace

Array sort_rows(Array x, std::span<const std::int64_t> ranks, bool descending) {
  const DType dtype = x.dtype();
  if (x.size() == 0) return jit::copy(std::move(x));
  if (is_complex(dtype)) {
    Array order = order_rows(comparison_keys(x, descending));
    return pick(std::move(x), std::move(order));
  }
  Array keys = jit::copy(encode_keys(std::move(x), descending));
  const Sorter::Rows rows = rows_of(keys);
  jit::call_library(ranks.empty() ? "sort" : "partition", {}, {&keys}, sorting_work(rows),
                    [&](Backend& device, std::span<void* const> data) {
                      if (ranks.empty()) {
                        device.sorter().sort(rows, data[0]);
                      } else {
                        device.sorter().partition(rows, data[0], ranks);
                      }
                    });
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
