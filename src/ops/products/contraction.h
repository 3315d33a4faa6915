// The sums of products to which every contraction comes down.
//
// Operands have one dtype, which the result keeps: integers wrap, and bools give `any(a & b)`.
#pragma once

#include <cstdint>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// `a` is (..., m, k) and `b` is (..., k, n), with equal batch shapes. The result is (..., m, n)
/// reshaped to `shape`.
Array matrix_product(Array&& a, Array&& b, const Dims& shape);

/// Two vectors of one length.
Array vector_product(Array&& a, Array&& b);

/// Broadcasts, multiplies and sums over the axes whose bits are set in `axes`, in one kernel.
Array sum_of_products(Array&& a, Array&& b, std::uint64_t axes);

/// Pairs `a_axes` with `b_axes`, whose extents agree, and sums over them. The first `batch_rank`
/// pairs are kept instead. The result has those axes, then the rest of `a`'s, then the rest of
/// `b`'s.
Array contract_axes(Array&& a, Array&& b, const Dims& a_axes, const Dims& b_axes,
                    int batch_rank = 0);

}  // namespace lazyfire::detail
