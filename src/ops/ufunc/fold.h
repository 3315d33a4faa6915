// Reductions and running folds by any binary ufunc.
#pragma once

#include <cstdint>
#include <optional>

#include "lazyfire/reduction.h"
#include "ops/common/axis_set.h"
#include "ops/ufunc/row.h"

namespace lazyfire::detail {

/// The axes of a reduction as bits. Like NumPy, this lets a 0-d array be reduced along 0 or -1.
std::uint64_t folded_axes(std::string_view operation, const Axes& axes, int rank);

/// The type of the accumulator. Sums and products widen small integers.
DType fold_type(const UfuncRow& row, const Array& x, std::optional<DType> requested);

/// The op by which `jit::reduce`, `scan` and `scatter` do this ufunc's work, if they can.
std::optional<Op> native_combine(const UfuncRow& row, DType dtype);

Array fold(const UfuncRow& row, Array x, std::uint64_t axes, ReduceOptions options);
Array running_fold(const UfuncRow& row, Array x, int axis, std::optional<DType> dtype);

}  // namespace lazyfire::detail
