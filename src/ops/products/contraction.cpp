#include "ops/products/contraction.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/blas.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"

namespace lazyfire::detail {
namespace {

// Up to this many multiplications a matrix, a BLAS call for each costs more than the arithmetic.
constexpr double tiny_product = 512;

// A stack of matrices times one matrix is a single gemm, which wins much sooner.
constexpr double tiny_stacked_product = 64;

// From here on, narrow integers repay the conversion to floats and back.
constexpr double large_integer_product = 1 << 18;

// A dot product this short takes less time than planning a kernel for it.
constexpr std::int64_t short_dot = 1 << 13;

bool is_blas_type(DType dtype) {
  return dtype >= float32;
}

Array in_type(Array&& x, DType dtype) {
  return astype(std::move(x), dtype, false);
}

/// A type in which BLAS gives the sums of `terms` products as NumPy does, if there is one.
std::optional<DType> blas_stand_in(DType dtype, std::int64_t terms) {
  if (dtype == bool_ || dtype == float16) return float32;  // a sum of ones never comes to zero
  const int product_bits = 16 * itemsize(dtype);
  if (product_bits <= 16 && terms <= 1 << (24 - product_bits)) return float32;
  if (product_bits <= 32 && terms <= std::int64_t{1} << (53 - product_bits)) return float64;
  return std::nullopt;
}

bool repeats_one_matrix(const Array& x) {
  return std::all_of(x.strides().begin(), x.strides().end() - 2,
                     [](std::int64_t stride) { return stride == 0; });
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
  const std::int64_t n = a.shape()[0];
  const BlasVector x{nullptr, a.strides()[0]};
  const BlasVector y{nullptr, b.strides()[0]};
  // Loops branch on such a result at once, so waiting would gain nothing.
  const bool immediate = is_blas_type(a.dtype()) && n > 0 && n <= short_dot && x.increment != 0 &&
                         y.increment != 0 && a.device().is_cpu() && b.device().is_cpu();
  if (!immediate) return sum_of_products(std::move(a), std::move(b), 1);

  const DType dtype = a.dtype();
  alignas(16) std::uint64_t sum[2] = {};
  jit::call_library(
      "dot", {&a, &b}, {}, static_cast<double>(n),
      [&](Backend& backend, std::span<void* const> data) {
        backend.blas().dot({dtype, n, {data[0], x.increment}, {data[1], y.increment}, sum});
      });
  return Internals::placed_constant(Scalar::load(dtype, sum), cpu);
}

Array matrix_product(Array&& a, Array&& b, const Dims& shape) {
  const DType dtype = a.dtype();
  const std::int64_t m = a.shape().end()[-2];
  const std::int64_t k = a.shape().back();
  const std::int64_t n = b.shape().back();
  const bool has_vector = m == 1 || n == 1;
  if (a.ndim() == 2 && has_vector && is_blas_type(dtype) && m != 0 && n != 0 && k != 0) {
    return jit::product(std::move(a), std::move(b), shape);
  }

  check_shape(shape, dtype);
  if (shape.product() == 0 || k == 0) {
    if (shape.empty()) return Internals::placed_constant(Scalar().cast(dtype), a.device());
    return jit::fill(shape, Scalar().cast(dtype), a.device());
  }
  const bool batched = shape.product() > m * n;
  const double work = static_cast<double>(m * n) * static_cast<double>(k);
  const double tiny = repeats_one_matrix(b) ? tiny_stacked_product : tiny_product;
  if (k == 1 || (batched && (work <= tiny || m * n == 1))) {
    return fused_product(std::move(a), std::move(b), shape);
  }
  if (is_blas_type(dtype)) return jit::product(std::move(a), std::move(b), shape);

  const std::optional<DType> exact = blas_stand_in(dtype, k);
  if (!exact || has_vector || work < large_integer_product) {
    return fused_product(std::move(a), std::move(b), shape);
  }
  Array sums = jit::product(converted_operand(std::move(a), *exact),
                            converted_operand(std::move(b), *exact), shape);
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
