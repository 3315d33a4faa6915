#include "lazyfire/products.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"
#include "ops/products/contraction.h"

namespace lazyfire {
namespace {

using detail::fail;
using detail::Internals;
using detail::Layout;

/// In products a plain number counts with its full type, as it does in NumPy's.
void promote_factors(Array& a, Array& b) {
  if (a.dtype() == b.dtype()) return;
  const DType dtype = promote_types(a.dtype(), b.dtype());
  a = astype(std::move(a), dtype, false);
  b = astype(std::move(b), dtype, false);
}

Array scaled_by_scalar(Array&& a, Array&& b) {
  promote_factors(a, b);
  return multiply(std::move(a), std::move(b));
}

Array conjugated_factor(Array&& x) {
  return is_complex(x.dtype()) ? conjugate(std::move(x)) : std::move(x);
}

void require_ranks(std::string_view operation, const Array& a, int a_rank, const Array& b,
                   int b_rank) {
  if (a.ndim() >= a_rank && b.ndim() >= b_rank) return;
  fail<ValueError>("{}: the operands need at least {} and {} dimensions, but have shapes {} and {}",
                   operation, a_rank, b_rank, a.shape(), b.shape());
}

void require_aligned(std::string_view operation, const Array& a, std::int64_t a_axis,
                     const Array& b, std::int64_t b_axis) {
  if (a.shape()[a_axis] == b.shape()[b_axis]) return;
  fail<ValueError>("{}: shapes {} and {} are not aligned: {} (axis {}) != {} (axis {})", operation,
                   a.shape(), b.shape(), a.shape()[a_axis], a_axis, b.shape()[b_axis], b_axis);
}

/// Stretches both stacks of matrices to one batch shape, which it returns.
Dims broadcast_batches(std::string_view operation, Array& a, Array& b) {
  const Dims a_batch(a.shape().begin(), a.shape().end() - 2);
  const Dims b_batch(b.shape().begin(), b.shape().end() - 2);
  const std::optional<Dims> batch = detail::broadcast(a_batch, b_batch);
  if (!batch) {
    fail<ValueError>("{}: batch shapes {} and {} do not broadcast", operation, a_batch, b_batch);
  }
  for (Array* const x : {&a, &b}) {
    Dims shape = *batch;
    shape.push_back(x->shape().end()[-2]);
    shape.push_back(x->shape().back());
    if (shape != x->shape()) *x = broadcast_to(std::move(*x), shape);
  }
  return *batch;
}

/// The batch axes keep the operands' order, outside those of the matrices.
[[gnu::noinline]] Array product_in_batch_order(Array&& a, Array&& b, const Dims& shape,
                                               int batch_rank) {
  const auto batch_of = [](const Array& x) {
    return Layout{
        {x.shape().begin(), x.shape().end() - 2}, {x.strides().begin(), x.strides().end() - 2}, 0};
  };
  const std::array<const Layout, 2> batches{batch_of(a), batch_of(b)};
  Dims order = agreed_order(std::array{batches.data(), &batches[1]}, batch_rank);
  while (order.size() < shape.size()) order.push_back(order.size());
  return detail::in_order(detail::matrix_product(std::move(a), std::move(b), shape), order);
}

/// The last axis of an operand that is marked as a vector stands for a row of `a`, or a column of
/// `b`, and is left out of the result. This is the path of `A @ x`, so it edits layouts in place.
Array stacked_product(std::string_view operation, Array&& a, bool a_is_vector, Array&& b,
                      bool b_is_vector) {
  require_aligned(operation, a, a.ndim() - 1, b, b.ndim() - (b_is_vector ? 1 : 2));
  promote_factors(a, b);
  if (a.ndim() == 1 && b.ndim() == 1) return detail::vector_product(std::move(a), std::move(b));

  if (a_is_vector) {
    Layout& row = Internals::layout(a);
    row.shape.push_back(std::exchange(row.shape.back(), 1));
    row.strides.push_back(std::exchange(row.strides.back(), 0));
  }
  if (b_is_vector) {
    Layout& column = Internals::layout(b);
    column.shape.push_back(1);
    column.strides.push_back(1);
  }
  Dims shape = a.ndim() > 2 || b.ndim() > 2 ? broadcast_batches(operation, a, b) : Dims();
  const int batch_rank = shape.size();
  if (!a_is_vector) shape.push_back(a.shape().end()[-2]);
  if (!b_is_vector) shape.push_back(b.shape().back());
  if (batch_rank < 2) return detail::matrix_product(std::move(a), std::move(b), shape);
  return product_in_batch_order(std::move(a), std::move(b), shape, batch_rank);
}

Array matmul_as(std::string_view operation, Array&& a, Array&& b) {
  const bool a_is_vector = a.ndim() == 1;
  const bool b_is_vector = b.ndim() == 1;
  return stacked_product(operation, std::move(a), a_is_vector, std::move(b), b_is_vector);
}

/// Contracts the last axis of `a` with one axis of `b`; the others do not broadcast.
Array contract_last(std::string_view operation, Array&& a, Array&& b, int b_axis) {
  const int a_axis = a.ndim() - 1;
  require_aligned(operation, a, a_axis, b, b_axis);
  promote_factors(a, b);
  return detail::contract_axes(std::move(a), std::move(b), {a_axis}, {b_axis});
}

/// A view where strides allow one, unlike `ravel`.
Array as_one_axis(Array&& x) {
  return x.ndim() == 1 ? std::move(x) : reshape(std::move(x), {-1});
}

/// Component `i` of the vectors along the last axis, as a view.
Array vector_component(const Array& x, std::int64_t i) {
  Layout layout = Internals::layout(x);
  layout.offset += i * layout.strides.back();
  layout.shape.pop_back();
  layout.strides.pop_back();
  return detail::jit::view(x, std::move(layout));
}

}  // namespace

Array matmul(Array a, Array b) {
  require_ranks("matmul", a, 1, b, 1);
  return matmul_as("matmul", std::move(a), std::move(b));
}

Array matvec(Array matrix, Array vector) {
  require_ranks("matvec", matrix, 2, vector, 1);
  return stacked_product("matvec", std::move(matrix), false, std::move(vector), true);
}

Array vecmat(Array vector, Array matrix) {
  require_ranks("vecmat", vector, 1, matrix, 2);
  return stacked_product("vecmat", conjugated_factor(std::move(vector)), true, std::move(matrix),
                         false);
}

Array dot(Array a, Array b) {
  if (a.ndim() == 0 || b.ndim() == 0) return scaled_by_scalar(std::move(a), std::move(b));
  if (a.ndim() == 1 || b.ndim() <= 2) return matmul_as("dot", std::move(a), std::move(b));
  const int axis = b.ndim() - 2;
  return contract_last("dot", std::move(a), std::move(b), axis);
}

Array inner(Array a, Array b) {
  if (a.ndim() == 0 || b.ndim() == 0) return scaled_by_scalar(std::move(a), std::move(b));
  const int axis = b.ndim() - 1;
  return contract_last("inner", std::move(a), std::move(b), axis);
}

Array vdot(Array a, Array b) {
  if (a.size() != b.size()) {
    fail<ValueError>("vdot: shapes {} and {} differ in size", a.shape(), b.shape());
  }
  promote_factors(a, b);
  return detail::vector_product(conjugated_factor(as_one_axis(std::move(a))),
                                as_one_axis(std::move(b)));
}

Array vecdot(Array a, Array b, std::int64_t axis) {
  require_ranks("vecdot", a, 1, b, 1);
  const int a_axis = detail::normalize_axis("vecdot", axis, a.ndim());
  const int b_axis = detail::normalize_axis("vecdot", axis, b.ndim());
  require_aligned("vecdot", a, a_axis, b, b_axis);
  return stacked_product("vecdot", conjugated_factor(moveaxis(std::move(a), a_axis, -1)), true,
                         moveaxis(std::move(b), b_axis, -1), true);
}

Array outer(Array a, Array b) {
  return multiply(expand_dims(as_one_axis(std::move(a)), 1), as_one_axis(std::move(b)));
}

Array tensordot(Array a, Array b, std::int64_t count) {
  if (count > std::min(a.ndim(), b.ndim())) {
    fail<IndexError>("tensordot: cannot sum over {} axes of shapes {} and {}", count, a.shape(),
                     b.shape());
  }
  Dims a_axes;
  Dims b_axes;
  for (std::int64_t i = 0; i < count; ++i) {
    a_axes.push_back(i - count);
    b_axes.push_back(i);
  }
  return tensordot(std::move(a), std::move(b), a_axes, b_axes);
}

Array tensordot(Array a, Array b, const Dims& a_axes, const Dims& b_axes) {
  if (a_axes.size() != b_axes.size()) {
    fail<ValueError>("tensordot: axes {} and {} do not pair up", a_axes, b_axes);
  }
  const Dims a_summed = detail::resolve_axes(a_axes, "tensordot", a.ndim());
  const Dims b_summed = detail::resolve_axes(b_axes, "tensordot", b.ndim());
  for (int i = 0; i < a_summed.size(); ++i) {
    require_aligned("tensordot", a, a_summed[i], b, b_summed[i]);
  }
  promote_factors(a, b);
  Array result = detail::contract_axes(std::move(a), std::move(b), a_summed, b_summed);
  return result.is_scalar() ? copy(std::move(result)) : std::move(result);
}

Array kron(Array a, Array b) {
  if (a.ndim() == 0 || b.ndim() == 0) return scaled_by_scalar(std::move(a), std::move(b));
  // Each axis of the result is a pair: one that steps through `a`, then one through `b`.
  Dims a_spread;
  Dims b_spread;
  Dims shape;
  for (int from_end = std::max(a.ndim(), b.ndim()); from_end > 0; --from_end) {
    const std::int64_t blocks = from_end <= a.ndim() ? a.shape().end()[-from_end] : 1;
    const std::int64_t within = from_end <= b.ndim() ? b.shape().end()[-from_end] : 1;
    shape.push_back(0);
    if (__builtin_mul_overflow(blocks, within, &shape.back())) {
      fail<ValueError>("kron: the product of shapes {} and {} is too big", a.shape(), b.shape());
    }
    if (blocks != 1) {
      a_spread.push_back(blocks);
      b_spread.push_back(1);
    }
    a_spread.push_back(1);
    b_spread.push_back(within);
  }
  return reshape(multiply(reshape(std::move(a), a_spread), reshape(std::move(b), b_spread)), shape);
}

Array cross(Array a, Array b, std::int64_t a_axis, std::int64_t b_axis, std::int64_t result_axis) {
  require_ranks("cross", a, 1, b, 1);
  const int a_from = detail::normalize_axis("cross", a_axis, a.ndim());
  const int b_from = detail::normalize_axis("cross", b_axis, b.ndim());
  const std::int64_t a_length = a.shape()[a_from];
  const std::int64_t b_length = b.shape()[b_from];
  if (std::min(a_length, b_length) < 2 || std::max(a_length, b_length) > 3) {
    fail<ValueError>("cross: vectors must have 2 or 3 elements, not {} and {}", a_length, b_length);
  }
  promote_factors(a, b);
  a = moveaxis(std::move(a), a_from, -1);
  b = moveaxis(std::move(b), b_from, -1);

  // A missing third element drops its term, where a zero would turn an infinity into NaN.
  const auto minor = [&](std::int64_t i, std::int64_t j) {
    if (i >= a_length || j >= b_length) return -(vector_component(a, j) * vector_component(b, i));
    Array term = vector_component(a, i) * vector_component(b, j);
    if (j >= a_length || i >= b_length) return term;
    return std::move(term) - vector_component(a, j) * vector_component(b, i);
  };
  if (a_length == 2 && b_length == 2)
    return a.ndim() + b.ndim() == 2 ? copy(minor(0, 1)) : minor(0, 1);
  std::vector<Array> components;
  components.reserve(3);
  for (int i = 1; i <= 3; ++i) components.push_back(expand_dims(minor(i % 3, (i + 1) % 3), -1));
  const int rank = components[0].ndim() - 1;
  return moveaxis(detail::jit::concatenate(std::move(components), rank, detail::c_order(rank + 1)),
                  -1, result_axis);
}

}  // namespace lazyfire
