// The primitives from which every array function is composed.
//
// Callers have already promoted types and checked axes and indices. Results are lazy, and a 0-d one
// is a scalar unless noted. Those of `elementwise`, `reduce`, `scan` and `concatenate` lie in
// memory as their operands do, by NumPy's rules; the others are in C order. Constants and CPU
// scalars combine with arrays on any device; other mixtures throw ValueError. Pass operands with
// std::move where they are not needed again: a value that still has a handle when it is computed
// gets stored.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/internals.h"
#include "core/layout.h"
#include "core/op.h"
#include "lazyfire/array.h"

namespace lazyfire::detail::jit {

/// These three check the shape, and give a writeable array even when it is 0-d.
Array uninitialized(const Dims& shape, DType dtype, Device device);
Array fill(const Dims& shape, Scalar value, Device device);
/// 0, 1, ... in C order, as int32 or int64.
Array iota(const Dims& shape, DType dtype, Device device);

/// Broadcasts the operands, or throws ValueError. A constant operand is used with the dtype that
/// it has and becomes a kernel argument, so its value never causes a compilation.
Array elementwise(Op op, DType result, Array&& a);
Array elementwise(Op op, DType result, Array&& a, Array&& b);
Array elementwise(Op op, DType result, Array&& a, Array&& b, Array&& c);
/// For a caller that keeps its handles anyway.
Array elementwise(Op op, DType result, const Array& a, const Array& b);

/// A writeable array with the same values, even when 0-d.
Array copy(Array&& x);
/// The same with its axes in memory from the slowest, `order[0]`, to the fastest.
Array copy(Array&& x, const Dims& order);

/// A view whose axis `i` is axis `order[i]` of `x`. A scalar stays one.
Array turned(Array x, const Dims& order);

/// Another layout over the same storage, counted in elements of `x`'s dtype. Nothing is evaluated.
/// It keeps the read-only mark and is never a scalar: a view of a scalar is a view of its copy.
Array view(Array x, Layout layout);

/// The same bytes as another dtype, such as the parts of complex numbers. The layout counts
/// elements of `dtype`.
Array view(Array x, Layout layout, DType dtype);

/// A scalar snapshot of the element at `offset` in `x`'s storage. On the CPU it is a constant.
Array element(const Array& x, std::int64_t offset);

/// Folds the axes whose bits are set in `axes` and drops them; none of them may be empty.
/// `combine` is Add, Multiply, Minimum or Maximum (integers, float32, float64; Add also complex),
/// And, Or or Xor (bool, integers), or ArgMin or ArgMax (integers, float32, float64), which give
/// the first int64 position in C order over the folded axes. The rest keep the dtype.
Array reduce(Op combine, Array&& x, std::uint64_t axes);

/// The inclusive running fold along `axis`. `combine` is as for `reduce`, without the Arg forms.
Array scan(Op combine, Array&& x, int axis);

/// Element `i` is read `offsets[i]` elements beyond element `i` of the view `window`. The two
/// broadcast together. The offsets are int64, and the caller has made sure that they stay in
/// bounds.
Array gather(Array&& window, Array&& offsets);

/// `x` with its elements moved forwards along each axis, and round from its end. It is not empty or
/// 0-d, and each shift is from 0 to the extent less one.
Array rotate(Array&& x, Dims shifts);

/// The flat C-order int64 positions at which a bool array is true; the caller has counted them.
Array true_positions(Array mask, std::int64_t count);

/// `a` is (..., m, k) and `b` is (..., k, n), with equal batch shapes (stride 0 broadcasts), no
/// empty axis and one BLAS dtype. The result is (..., m, n) reshaped to `shape`.
Array product(Array&& a, Array&& b, const Dims& shape);

/// The pieces have one dtype and rank (at least 1), and agree on every other axis.
Array concatenate(std::vector<Array> pieces, int axis, std::optional<Dims> order = {});

/// Throws unless `x` can be assigned to.
void require_writeable(const Array& x);

/// `target[...] = source`, of the same dtype, as if `source` had been copied first. Throws
/// ValueError if `target` is read-only or `source` does not broadcast to it.
void assign(const Array& target, Array&& source);

/// The reverse of `element`, for a number of the dtype of `x`.
void assign_element(const Array& x, std::int64_t offset, const Scalar& number);

/// `assign(target, where(mask, source, target))` in one step, which no other thread's write can
/// come between. Declines, and leaves the operands alone, if the memory has another owner: storing
/// the unselected elements back could undo that owner's writes.
bool try_assign_where(const Array& target, Array& mask, Array& source);

/// The reverse of `gather`; `values` broadcasts to the shape of the other two. With `combine` Copy
/// the last write in C order wins. Otherwise each element is folded in by a `combine` that `scan`
/// accepts, so repeated offsets accumulate: in C order, or if it `may_reorder` in one that depends
/// only on the sizes.
void scatter(const Array& window, Array&& offsets, Array&& values, Op combine,
             bool may_reorder = false);

}  // namespace lazyfire::detail::jit
