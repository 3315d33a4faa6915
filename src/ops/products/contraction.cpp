#include "ops/products/contraction.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "jit/eval/product_choice.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"

namespace lazyfire::detail {
namespace {

Array in_type(Array&& x, DType dtype) {
  return astype(std::move(x), dtype, false);
}

/// Converts each distinct element once, however often broadcasting repeats it.
Array converted_operand(Array&& x, DType dtype) {
  const Dims shape = x.shape();
  Layout& layout = Internals::layout(x);
  for (int axis = 0; axis < layout.rank() - 2; ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = 1;
  }
  return broadcast_to(in_type(std::move(x), dtype), shape);
}

Array fused_product(Array&& a, Array&& b, const Dims& shape) {
  const int rank = a.ndim();
  Array rows = expand_dims(std::move(a), rank - 1);
  Array columns = expand_dims(matrix_transpose(std::move(b)), rank - 2);
  const std::uint64_t last = std::uint64_t{1} << rank;
  Array result =
      sum_of_products(std::move(rows), std::move(columns), shape.empty() ? 2 * last - 1 : last);
  result = in_c_order(std::move(result));
  return result.shape() == shape ? std::move(result) : reshape(std::move(result), shape);
}

/// The axes of `x` that are not in `paired`, in order.
Dims free_axes(const Array& x, const Dims& paired) {
  Dims axes;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::find(paired, axis) == paired.end()) axes.push_back(axis);
  }
  return axes;
}

/// `x` as a batch of matrices, whose rows and columns each gather several axes.
Array as_matrices(Array&& x, const Dims& batch, const Dims& rows, const Dims& columns) {
  Dims order = batch;
  Dims shape;
  for (const std::int64_t axis : batch) shape.push_back(x.shape()[axis]);
  for (const Dims* group : {&rows, &columns}) {
    shape.push_back(1);
    for (const std::int64_t axis : *group) {
      order.push_back(axis);
      shape.back() *= x.shape()[axis];
    }
  }
  return reshape(transpose(std::move(x), order), shape);
}

}  // namespace

Array sum_of_products(Array&& a, Array&& b, std::uint64_t axes) {
  const DType dtype = a.dtype();
  const DType wide = dtype == float16 ? float32 : dtype;
  Array products = multiply(in_type(std::move(a), wide), in_type(std::move(b), wide));
  Dims folded;
  for (int axis = 0; axis < products.ndim(); ++axis) {
    if (has_axis(axes, axis)) folded.push_back(axis);
  }
  return in_type(sum(std::move(products), folded, {.dtype = wide}), dtype);
}

Array vector_product(Array&& a, Array&& b) {
  if (a.device() == b.device() &&
      jit::is_immediate_dot(a.size(), a.strides()[0], b.strides()[0], a.dtype(), a.device())) {
    return Internals::placed_constant(jit::dot_now(a, b), a.device());
  }
  return sum_of_products(std::move(a), std::move(b), 1);
}

Array matrix_product(Array&& a, Array&& b, const Dims& shape) {
  const DType dtype = a.dtype();
  if (a.size() == 0 || b.size() == 0) {
    if (shape.empty()) return Internals::placed_constant(Scalar().cast(dtype), a.device());
    return jit::fill(shape, Scalar().cast(dtype), a.device());
  }
  check_shape(shape, dtype);
  const auto blas_type = jit::type_for_blas(Internals::layout(a), Internals::layout(b), dtype);
  if (!blas_type) return fused_product(std::move(a), std::move(b), shape);
  if (blas_type == dtype) return jit::product(std::move(a), std::move(b), shape);
  Array sums = jit::product(converted_operand(std::move(a), *blas_type),
                            converted_operand(std::move(b), *blas_type), shape);
  if (is_integer(dtype)) sums = in_type(std::move(sums), int64);  // from which it wraps
  return in_type(std::move(sums), dtype);
}

Array contract_axes(Array&& a, Array&& b, const Dims& a_axes, const Dims& b_axes, int batch_rank) {
  const Dims a_batch(a_axes.begin(), a_axes.begin() + batch_rank);
  const Dims b_batch(b_axes.begin(), b_axes.begin() + batch_rank);
  const Dims a_summed(a_axes.begin() + batch_rank, a_axes.end());
  const Dims b_summed(b_axes.begin() + batch_rank, b_axes.end());
  const Dims a_free = free_axes(a, a_axes);
  const Dims b_free = free_axes(b, b_axes);

  if (a_free.empty() && b_free.empty()) {
    if (a.ndim() == 1 && batch_rank == 0) return vector_product(std::move(a), std::move(b));
    if (a.ndim() == 0) return multiply(std::move(a), std::move(b));
    const std::uint64_t summed = (std::uint64_t{1} << a.ndim()) - (std::uint64_t{1} << batch_rank);
    return sum_of_products(transpose(std::move(a), a_axes), transpose(std::move(b), b_axes),
                           summed);
  }

  Dims shape;
  for (const std::int64_t axis : a_batch) shape.push_back(a.shape()[axis]);
  for (const std::int64_t axis : a_free) shape.push_back(a.shape()[axis]);
  for (const std::int64_t axis : b_free) shape.push_back(b.shape()[axis]);
  check_shape(shape, a.dtype());
  return matrix_product(as_matrices(std::move(a), a_batch, a_free, a_summed),
                        as_matrices(std::move(b), b_batch, b_summed, b_free), shape);
}

}  // namespace lazyfire::detail
