// Sorting along the last axis: the calls of a device's routines.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// Sorts each row, or, given `ranks` that ascend strictly, only partitions it about those.
Array sort_rows(Array x, std::span<const std::int64_t> ranks = {}, bool descending = false);

/// The stable order of each row by `keys`, which come from `comparison_keys`, have one shape and
/// start with the least significant. Given `ranks`, the order need only partition the row.
Array order_rows(std::vector<Array> keys, std::span<const std::int64_t> ranks = {});

}  // namespace lazyfire::detail
