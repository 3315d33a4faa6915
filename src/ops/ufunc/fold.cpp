#include "ops/ufunc/fold.h"

#include <bit>
#include <cmath>

#include "core/fail.h"
#include "core/settings.h"
#include "jit/record/calls.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/runtime.h"
#include "lazyfire/ufunc.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"

namespace lazyfire::detail {
namespace {

// The folded axes as one, in front.
Array folded_first(Array x, std::uint64_t axes) {
  return moveaxis(axes_last(std::move(x), axes), -1, 0);
}

// Combines neighbours along the first axis, leaving out an odd last one.
Array fold_neighbours(const UfuncRow& row, const Array& x) {
  const std::int64_t paired = x.shape()[0] / 2 * 2;
  Array result = run(row, getitem(x, {slice(0, paired, 2)}), getitem(x, {slice(1, paired, 2)}));
  eval(result);
  return result;
}

Array fold_as_tree(const UfuncRow& row, Array x) {
  std::optional<Array> tail;
  for (; x.shape()[0] > 1; x = fold_neighbours(row, x)) {
    if (x.shape()[0] % 2 == 0) continue;
    tail = tail ? run(row, getitem(x, {-1}), std::move(*tail)) : getitem(x, {-1});
  }
  if (tail) return run(row, getitem(x, {0}), std::move(*tail));
  return compute(Op::Copy, x.dtype(), getitem(x, {0}));
}

Array fold_in_order(const UfuncRow& row, const Array& x, std::optional<Array> initial,
                    const std::optional<Array>& mask) {
  Array total = initial ? std::move(*initial) : compute(Op::Copy, x.dtype(), getitem(x, {0}));
  for (std::int64_t i = initial ? 0 : 1; i < x.shape()[0]; ++i) {
    Array next = run(row, Array(total), getitem(x, {i}));
    total = mask ? where(getitem(*mask, {i}), std::move(next), std::move(total)) : std::move(next);
  }
  return total;
}

// Scans the folded neighbours, which gives every second result, and fills in the others.
Array scan_as_tree(const UfuncRow& row, const Array& x) {
  const std::int64_t length = x.shape()[0];
  Array result = jit::uninitialized(x.shape(), x.dtype(), x.device());
  setitem(result, {0}, getitem(x, {0}));
  if (length == 1) return result;
  const Array odd = scan_as_tree(row, fold_neighbours(row, x));
  setitem(result, {slice(1, {}, 2)}, odd);
  setitem(result, {slice(2, {}, 2)},
          run(row, getitem(odd, {slice(0, (length - 1) / 2)}), getitem(x, {slice(2, {}, 2)})));
  return result;
}

Array scan_in_order(const UfuncRow& row, const Array& x) {
  Array result = copy(x);
  for (std::int64_t i = 1; i < x.shape()[0]; ++i) {
    setitem(result, {i}, run(row, getitem(result, {i - 1}), getitem(x, {i})));
  }
  return result;
}

Array fold_skipping_nan(Op combine, Array x, std::uint64_t axes) {
  Array missing = isnan(x);
  Array filled = where(missing, combine == Op::Minimum ? INFINITY : -INFINITY, std::move(x));
  return where(jit::reduce(Op::And, std::move(missing), axes), NAN,
               jit::reduce(combine, std::move(filled), axes));
}

// Along the first axis: every partial product, or only the last. Any other order could overflow
// before it meets a zero, and kernels fold only real products.
Array multiply_in_sequence(Array x, bool keeps_partial_products) {
  const Dims shape(x.shape().begin() + (keeps_partial_products ? 0 : 1), x.shape().end());
  const Call call{Routine::ComplexProduct, {}, 30 * static_cast<double>(x.size())};
  return jit::call_routine(call, {&x, 1}, {{shape, x.dtype()}})[0];
}

Array fold_in_any_order(const UfuncRow& row, Array x, std::uint64_t axes) {
  const DType dtype = x.dtype();
  if (axes == 0) return compute(Op::Copy, dtype, std::move(x));
  if (const auto combine = native_combine(row, dtype)) {
    return jit::reduce(*combine, std::move(x), axes);
  }
  if (is_real_float(dtype) && (row.op == Op::FMin || row.op == Op::FMax)) {
    return fold_skipping_nan(row.op == Op::FMin ? Op::Minimum : Op::Maximum, std::move(x), axes);
  }
  x = folded_first(std::move(x), axes);
  if (row.op == Op::Multiply) return scalar_if_0d(multiply_in_sequence(std::move(x), false));
  return fold_as_tree(row, std::move(x));
}

// `x` is not empty, and `start` is there if a mask is. The result lacks the folded axes.
Array fold_elements(const UfuncRow& row, Array x, std::uint64_t axes, std::optional<Array> start,
                    std::optional<Array> mask) {
  if (!row.reorderable) {
    if (mask) mask = folded_first(std::move(*mask), axes);
    return fold_in_order(row, folded_first(std::move(x), axes), std::move(start), mask);
  }
  if (x.dtype() == float16) convert(x, float32);
  const DType dtype = x.dtype();
  if (start) convert(*start, dtype);
  // Those without an identity are idempotent, so that the initial value will do for one.
  const std::optional<Scalar> identity = Ufunc(row).identity();
  const std::optional<Array> neutral = identity ? Array(identity->cast(dtype)) : start;
  if (mask && neutral) x = where(std::move(*mask), std::move(x), *neutral);
  // A lone element must still meet the identity: the hypot of -3 is 3.
  if (!start && (row.op == Op::Hypot || row.binary != nullptr)) start = neutral;
  if (start && row.op == Op::Multiply && is_inexact(dtype)) {  // the first factor, not the last
    x = folded_first(std::move(x), axes);
    Dims one_row = x.shape();
    one_row[0] = 1;
    Array first = broadcast_to(asarray(*std::move(start), dtype, x.device()), one_row);
    return fold_in_any_order(row, jit::concatenate({std::move(first), std::move(x)}, 0), 1);
  }
  Array total = fold_in_any_order(row, std::move(x), axes);
  return start ? run(row, std::move(*start), std::move(total)) : std::move(total);
}

void check_fold_options(const UfuncRow& row, const Array& x, std::uint64_t axes,
                        const ReduceOptions& options) {
  if (!row.reorderable && std::popcount(axes) > 1) {
    fail<ValueError>(
        "reduction operation '{}' is not reorderable, so at most one axis may be specified",
        row.name);
  }
  if (options.initial && options.initial->ndim() != 0) {
    fail<ValueError>("{}: initial must be a scalar, but has shape {}", row.name,
                     options.initial->shape());
  }
  if (options.initial || row.identity != UfuncRow::Identity::None) return;
  if (options.where) {
    fail<ValueError>("reduction operation '{}' has no identity, so a where mask needs 'initial'",
                     row.name);
  }
  if (folded_count(x.shape(), axes) == 0) {
    fail<ValueError>("zero-size array of shape {} to reduction operation {} which has no identity",
                     x.shape(), row.name);
  }
}

}  // namespace

std::uint64_t folded_axes(std::string_view operation, const Axes& axes, int rank) {
  if (rank > 0 || !axes.is_single()) return axis_set(axes, operation, rank);
  axis_set(axes, operation, 1);
  return 0;
}

DType fold_type(const UfuncRow& row, const Array& x, std::optional<DType> requested) {
  if (row.nin != 2 || row.nout() != 1) {
    fail<ValueError>("only a binary ufunc with one result can fold, which {} is not", row.name);
  }
  DType dtype = requested ? *requested : choose_type(row, x, x);
  if (!row.computes_in(dtype) || result_of(row.result, dtype) != dtype ||
      row.operands == UfuncRow::Operands::Scaling) {
    fail<TypeError>("ufunc '{}' has no loop that folds {}", row.name, dtype);
  }
  if (!requested && !is_inexact(dtype) && (row.op == Op::Add || row.op == Op::Multiply)) {
    const DType widest = settings().default_ip;
    if (itemsize(dtype) >= itemsize(widest)) return dtype;
    if (!is_unsigned_integer(dtype)) return widest;
    dtype = widest == int64 ? uint64 : uint32;
  }
  return dtype;
}

std::optional<Op> native_combine(const UfuncRow& row, DType dtype) {
  Op op = row.op;
  if (!is_inexact(dtype) && op == Op::FMin) op = Op::Minimum;
  if (!is_inexact(dtype) && op == Op::FMax) op = Op::Maximum;
  if (dtype == float16 || (is_complex(dtype) && op != Op::Add)) return std::nullopt;
  switch (op) {
    case Op::Add:
    case Op::Maximum: return dtype == bool_ ? Op::Or : op;
    case Op::Multiply:
    case Op::Minimum: return dtype == bool_ ? Op::And : op;
    case Op::And:
    case Op::Or:
    case Op::Xor: return op;
    default: return std::nullopt;
  }
}

Array fold(const UfuncRow& row, Array x, std::uint64_t axes, ReduceOptions options) {
  const DType dtype = fold_type(row, x, options.dtype);
  if (options.where && Internals::is_weak(*options.where) && options.where->item<bool>()) {
    options.where.reset();
  }
  check_fold_options(row, x, axes, options);
  if (options.where) {
    options.where = broadcast_to(as_mask(row.name, std::move(*options.where)), x.shape());
  }
  if (options.initial) convert(*options.initial, dtype);
  const Dims shape = folded_shape(x.shape(), axes, options.keepdims);
  if (x.size() == 0) {
    const Scalar value =
        options.initial ? options.initial->item() : Ufunc(row).identity().value_or(0);
    if (shape.empty()) return constant_beside(x, value.cast(dtype));
    return jit::fill(shape, value.cast(dtype), x.device());
  }
  const Dims order =
      shape.size() < 2 ? Dims() : order_without(agreed_order(Internals::layout(x)), axes);
  // Counting in narrower lanes is twice as fast.
  const bool counts = x.dtype() == bool_ && dtype == int64 && !options.initial;
  convert(x, counts && row.op == Op::Add && x.size() <= INT32_MAX ? int32 : dtype);
  Array total =
      fold_elements(row, std::move(x), axes, std::move(options.initial), std::move(options.where));
  convert(total, dtype);
  total = in_order(std::move(total), order);
  return total.ndim() == shape.size() ? std::move(total) : reshape(std::move(total), shape);
}

Array running_fold(const UfuncRow& row, Array x, int axis, std::optional<DType> dtype) {
  const DType result_dtype = fold_type(row, x, dtype);
  convert(x, result_dtype);
  if (x.size() == 0) return copy(std::move(x));
  if (result_dtype == float16 && row.reorderable) convert(x, float32);
  if (const auto combine = native_combine(row, x.dtype())) {
    return astype(jit::scan(*combine, std::move(x), axis), result_dtype, false);
  }
  const Dims order = agreed_order(Internals::layout(x));
  x = moveaxis(std::move(x), axis, 0);
  Array result = row.op == Op::Multiply ? multiply_in_sequence(std::move(x), true)
                 : row.reorderable      ? scan_as_tree(row, x)
                                        : scan_in_order(row, x);
  return in_order(as(moveaxis(std::move(result), 0, axis), result_dtype), order);
}

}  // namespace lazyfire::detail
