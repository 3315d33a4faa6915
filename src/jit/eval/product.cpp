#include "jit/eval/product.h"

#include <fmt/core.h>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "core/blas.h"
#include "core/trace/counters.h"

namespace lazyfire::detail::jit {
namespace {

/// The last two axes of a layout.
struct MatrixView {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;
  const std::byte* first;

  MatrixView transposed() const { return {columns, rows, column_stride, row_stride, first}; }

  bool is_row_major() const {
    return (columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns);
  }
  bool is_addressable() const { return is_row_major() || transposed().is_row_major(); }

  BlasMatrix for_blas() const {
    if (is_row_major()) return {first, rows == 1 ? columns : row_stride, false};
    return {first, columns == 1 ? rows : column_stride, true};
  }

  BlasVector first_column() const { return {first, rows == 1 ? 1 : row_stride}; }

  void reverse_rows(DType dtype) {
    if (first != nullptr) first += (rows - 1) * row_stride * itemsize(dtype);
    row_stride = -row_stride;
  }
  void reverse_columns(DType dtype) {
    *this = transposed();
    reverse_rows(dtype);
    *this = transposed();
  }

  /// Only results are written, and those come from `multiply`'s writeable argument.
  void* writeable() const { return const_cast<std::byte*>(first); }
};

/// `data` is null when only the strides matter.
MatrixView matrix_view(const Layout& layout, const void* data, DType dtype) {
  const std::int64_t* const shape = layout.shape.end() - 2;
  const std::int64_t* const strides = layout.strides.end() - 2;
  const auto* first = static_cast<const std::byte*>(data);
  if (first != nullptr) first += layout.offset * itemsize(dtype);
  return {shape[0], shape[1], strides[0], strides[1], first};
}

/// One product, or the first of a batch.
struct MatrixProduct {
  MatrixView a;
  MatrixView b;
  MatrixView c;
  DType dtype;

  MatrixProduct(const ProductLayouts& layouts, const void* a_data, const void* b_data,
                const void* c_data)
      : a(matrix_view(layouts.a, a_data, layouts.dtype)),
        b(matrix_view(layouts.b, b_data, layouts.dtype)),
        c(matrix_view(layouts.c, c_data, layouts.dtype)),
        dtype(layouts.dtype) {}

  bool has_vector() const { return c.rows == 1 || c.columns == 1; }

  /// `c.T = b.T @ a.T`
  void transpose() {
    a = std::exchange(b, a.transposed()).transposed();
    c = c.transposed();
  }

  /// Makes a vector product `matrix @ column`, and says whether that swapped the operands. On the
  /// CPU a reversed axis of the matrix is then read forwards, against a vector read backwards.
  bool orient_vector(Device::Kind device) {
    const bool swapped = c.columns != 1;
    if (swapped) transpose();
    if (device != Device::Kind::Cpu) return swapped;
    if (a.row_stride < 0) {
      a.reverse_rows(dtype);
      c.reverse_rows(dtype);
    }
    if (a.column_stride < 0) {
      a.reverse_columns(dtype);
      b.reverse_rows(dtype);
    }
    return swapped;
  }

  /// These two follow `orient_vector`.
  Dot dot() const {
    return {dtype, a.columns, a.transposed().first_column(), b.first_column(), c.writeable()};
  }
  Gemv gemv() const {
    return {dtype, a.rows, a.columns, a.for_blas(), b.first_column(), c.writeable(), c.row_stride};
  }

  /// `c` must be row-major.
  Gemm gemm(bool same_start) const {
    const bool symmetric = same_start && a.rows == b.columns && a.row_stride == b.column_stride &&
                           a.column_stride == b.row_stride;
    return {dtype,        a.rows,       b.columns,     a.columns,
            a.for_blas(), b.for_blas(), c.writeable(), c.for_blas().leading,
            symmetric};
  }
};

bool is_batched(const Layout& c) {
  for (int axis = 0; axis < c.rank() - 2; ++axis) {
    if (c.shape[axis] != 1) return true;
  }
  return false;
}

bool runs_backwards_over_batch(const Layout& layout) {
  for (int axis = 0; axis < layout.rank() - 2; ++axis) {
    if (layout.shape[axis] != 1 && layout.strides[axis] < 0) return true;
  }
  return false;
}

/// Makes a batch axis along which `b` stays the same into more rows of `a` and `c`, if it can.
bool fold_into_rows(MatrixProduct& product, const BlasBatch& axis) {
  const auto extended = [&axis](MatrixView view, std::int64_t stride) -> std::optional<MatrixView> {
    if (view.rows == 1) view.row_stride = stride;
    if (view.rows * view.row_stride != stride) return std::nullopt;
    view.rows *= axis.count;
    return view.is_addressable() ? std::optional(view) : std::nullopt;
  };
  const std::optional<MatrixView> a = extended(product.a, axis.a_stride);
  const std::optional<MatrixView> c = extended(product.c, axis.c_stride);
  if (axis.b_stride != 0 || !a || !c) return false;
  product.a = *a;
  product.c = *c;
  return true;
}

BlasBatch with_operands_swapped(BlasBatch axis) {
  std::swap(axis.a_stride, axis.b_stride);
  return axis;
}

bool fold_into_columns(MatrixProduct& product, const BlasBatch& axis) {
  product.transpose();
  const bool folded = fold_into_rows(product, with_operands_swapped(axis));
  product.transpose();
  return folded;
}

/// The batch axes that remain after folding and merging, with the longest first.
std::vector<BlasBatch> batch_axes(const ProductLayouts& layouts, MatrixProduct& product) {
  std::vector<BlasBatch> axes;
  for (int i = layouts.c.rank() - 3; i >= 0; --i) {
    const BlasBatch axis{layouts.c.shape[i], layouts.a.strides[i], layouts.b.strides[i],
                         layouts.c.strides[i]};
    if (axis.count == 1 || fold_into_rows(product, axis) || fold_into_columns(product, axis))
      continue;
    const auto continues = [&axis](const BlasBatch& inner) {
      return axis.a_stride == inner.count * inner.a_stride &&
             axis.b_stride == inner.count * inner.b_stride &&
             axis.c_stride == inner.count * inner.c_stride;
    };
    if (!axes.empty() && continues(axes.back())) {
      axes.back().count *= axis.count;
    } else {
      axes.push_back(axis);
    }
  }
  for (BlasBatch& axis : axes) {
    if (axis.count > axes.front().count) std::swap(axis, axes.front());
  }
  return axes;
}

/// The calls for one product: a dot, a gemv, a gemm, or a batched gemm for each position along the
/// batch axes after the first.
struct ProductPlan {
  enum class Call : std::uint8_t { Dot, Gemv, Gemm, Batched };

  MatrixProduct product;
  std::vector<BlasBatch> batch;
  Call call = Call::Gemm;
  double scale;
  bool accumulates;

  ProductPlan(const ProductLayouts& layouts, const void* a, const void* b, const void* c)
      : product(layouts, a, b, c), scale(layouts.scale), accumulates(layouts.accumulates) {
    if (layouts.c.rank() > 2) batch = batch_axes(layouts, product);
    if (batch.empty() && product.has_vector()) {
      product.orient_vector(layouts.device);
      call = product.c.rows == 1 ? Call::Dot : Call::Gemv;
      return;
    }
    if (!batch.empty()) call = Call::Batched;
    if (product.c.is_row_major()) return;
    product.transpose();
    for (BlasBatch& axis : batch) axis = with_operands_swapped(axis);
  }

  Gemm gemm(bool same_start) const {
    for (const BlasBatch& axis : batch) same_start = same_start && axis.a_stride == axis.b_stride;
    Gemm result = product.gemm(same_start && scale == 1 && !accumulates);
    result.scale = scale;
    result.accumulates = accumulates;
    return result;
  }
};

void run_batches(Blas& blas, Gemm call, const std::vector<BlasBatch>& axes, std::size_t depth) {
  if (depth == 0) return blas.gemm_batched(call, axes[0]);
  const BlasBatch& axis = axes[depth];
  const Gemm first = call;
  for (std::int64_t i = 0; i < axis.count; ++i) {
    const std::int64_t step = i * itemsize(call.dtype);
    call.a.data = static_cast<const std::byte*>(first.a.data) + step * axis.a_stride;
    call.b.data = static_cast<const std::byte*>(first.b.data) + step * axis.b_stride;
    call.c = static_cast<std::byte*>(first.c) + step * axis.c_stride;
    run_batches(blas, call, axes, depth - 1);
  }
}

std::string matrix_text(char name, const BlasMatrix& matrix) {
  return fmt::format("trans{0}={1} ld{0}={2}", name, matrix.transposed ? 'T' : 'N', matrix.leading);
}

}  // namespace

ProductObstacles find_obstacles(const ProductLayouts& layouts) {
  MatrixProduct product(layouts, nullptr, nullptr, nullptr);
  const bool on_cpu = layouts.device == Device::Kind::Cpu;
  if (!product.has_vector() || is_batched(layouts.c)) {
    const auto blocks = [on_cpu](const MatrixView& view, const Layout& layout) {
      return !view.is_addressable() || (!on_cpu && runs_backwards_over_batch(layout));
    };
    return {blocks(product.a, layouts.a), blocks(product.b, layouts.b),
            blocks(product.c, layouts.c)};
  }
  const auto blocks = [on_cpu](const MatrixView& column) {
    return column.rows > 1 && (on_cpu ? column.row_stride == 0 : column.row_stride <= 0);
  };
  const bool swapped = product.orient_vector(layouts.device);
  const bool matrix = !product.a.is_addressable();
  const bool vector = blocks(product.b);
  return {swapped ? vector : matrix, swapped ? matrix : vector, blocks(product.c)};
}

void multiply(Backend& backend, const ProductLayouts& layouts, const void* a, const void* b,
              void* c) {
  const ProductPlan plan(layouts, a, b, c);
  const MatrixProduct& product = plan.product;
  Blas& blas = backend.blas();
  switch (plan.call) {
    case ProductPlan::Call::Dot: blas.dot(product.dot()); break;
    case ProductPlan::Call::Gemv: blas.gemv(product.gemv()); break;
    case ProductPlan::Call::Gemm: blas.gemm(plan.gemm(product.a.first == product.b.first)); break;
    case ProductPlan::Call::Batched:
      run_batches(blas, plan.gemm(product.a.first == product.b.first), plan.batch,
                  plan.batch.size() - 1);
      break;
  }
  (product.has_vector() ? counters.gemv_calls : counters.gemm_calls) += 1;
}

ProductDescription describe(const ProductLayouts& layouts, bool same_memory) {
  const ProductPlan plan(layouts, nullptr, nullptr, nullptr);
  if (plan.call == ProductPlan::Call::Dot) {
    const Dot call = plan.product.dot();
    return {"dot", fmt::format("n={} incx={} incy={}", call.n, call.x.increment, call.y.increment)};
  }
  if (plan.call == ProductPlan::Call::Gemv) {
    const Gemv call = plan.product.gemv();
    return {"gemv", fmt::format("m={} n={} {} incx={} incy={}", call.m, call.n,
                                matrix_text('a', call.a), call.x.increment, call.y_increment)};
  }
  const Gemm call = plan.gemm(same_memory && layouts.a.offset == layouts.b.offset);
  std::string name = call.symmetric && layouts.device == Device::Kind::Cpu ? "syrk" : "gemm";
  std::string detail =
      fmt::format("m={} n={} k={} {} {} ldc={}", call.m, call.n, call.k, matrix_text('a', call.a),
                  matrix_text('b', call.b), call.c_leading);
  if (call.scale != 1 || call.accumulates)
    detail += fmt::format(" alpha={} beta={}", call.scale, call.accumulates ? 1 : 0);
  if (plan.call == ProductPlan::Call::Batched) {
    std::int64_t count = 1;
    for (const BlasBatch& axis : plan.batch) count *= axis.count;
    name += "_batched";
    detail += fmt::format(" batch={}", count);
  }
  return {std::move(name), std::move(detail)};
}

}  // namespace lazyfire::detail::jit
