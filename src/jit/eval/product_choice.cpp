#include "jit/eval/product_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/backend.h"

namespace lazyfire::detail::jit {
namespace {

// Up to this many multiplications a matrix, a BLAS call for each costs more than the arithmetic.
constexpr double tiny_product = 512;

// A stack of matrices times one matrix is a single gemm, which wins much sooner.
constexpr double tiny_stacked_product = 64;

// Many points times a matrix with sides this short is a formula, which fuses with its neighbours.
constexpr std::int64_t longest_transform_side = 4;
constexpr std::int64_t fewest_transformed_points = 512;

// From here on, narrow integers repay the conversion to floats and back.
constexpr double large_integer_product = 1 << 18;

// A dot product this short takes less time than planning a kernel for it.
constexpr std::int64_t short_dot = 1 << 13;

// BLAS adds longer sums to the result in several blocks, each with its own rounding. Those
// products also dwarf the pass over the result that folding would save.
constexpr std::int64_t most_folded_terms = 128;

bool is_blas_type(DType dtype) {
  return dtype >= float32;
}

/// A type in which BLAS gives the sums of `terms` products as NumPy does, if there is one.
std::optional<DType> blas_stand_in(DType dtype, std::int64_t terms) {
  if (dtype == bool_ || dtype == float16) return float32;  // a sum of ones never comes to zero
  const int product_bits = 16 * itemsize(dtype);
  if (product_bits <= 16 && terms <= 1 << (24 - product_bits)) return float32;
  if (product_bits <= 32 && terms <= std::int64_t{1} << (53 - product_bits)) return float64;
  return std::nullopt;
}

bool repeats_one_matrix(const Layout& x) {
  return std::all_of(x.strides.begin(), x.strides.end() - 2,
                     [](std::int64_t stride) { return stride == 0; });
}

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

  /// Only results are written, and those come from `choose_call`'s writeable argument.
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

  /// Makes a vector product `matrix @ column`, and says whether that swapped the operands. If BLAS
  /// allows, a reversed axis of the matrix is then read forwards, against a vector read backwards.
  bool orient_vector(Device device) {
    const bool swapped = c.columns != 1;
    if (swapped) transpose();
    if (!traits_of(device).blas_steps_backwards) return swapped;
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

std::optional<DType> type_for_blas(const Layout& a, const Layout& b, DType dtype) {
  const std::int64_t m = a.shape.end()[-2];
  const std::int64_t k = a.shape.back();
  const std::int64_t n = b.shape.back();
  const bool has_vector = m == 1 || n == 1;
  if (a.rank() == 2 && has_vector && is_blas_type(dtype)) return dtype;
  const double work = static_cast<double>(m * n) * static_cast<double>(k);
  const double tiny = repeats_one_matrix(b) ? tiny_stacked_product : tiny_product;
  if (k == 1 || (is_batched(a) && (work <= tiny || m * n == 1))) return std::nullopt;
  if (std::max(k, std::min(m, n)) <= longest_transform_side &&
      std::max(m, n) >= fewest_transformed_points) {
    return std::nullopt;
  }
  if (is_blas_type(dtype)) return dtype;
  return has_vector || work < large_integer_product ? std::nullopt : blas_stand_in(dtype, k);
}

// Loops branch on such a result at once, so waiting would gain nothing.
bool is_immediate_dot(std::int64_t length, std::int64_t a_stride, std::int64_t b_stride,
                      DType dtype, Device device) {
  return is_blas_type(dtype) && length > 0 && length <= short_dot && a_stride != 0 &&
         b_stride != 0 && traits_of(device).is_host;
}

// Only a power of two scales exactly.
bool gemm_can_scale(const Layout& a, const Layout& b, DType dtype, double scale) {
  int exponent = 0;
  return is_real_float(dtype) && a.rank() == 2 && a.shape[0] > 1 && b.shape[1] > 1 &&
         a.shape[1] <= most_folded_terms && std::abs(std::frexp(scale, &exponent)) == 0.5;
}

ProductObstacles find_obstacles(const ProductLayouts& layouts) {
  MatrixProduct product(layouts, nullptr, nullptr, nullptr);
  const bool backwards = traits_of(layouts.device).blas_steps_backwards;
  if (!product.has_vector() || is_batched(layouts.c)) {
    const auto blocks = [backwards](const MatrixView& view, const Layout& layout) {
      return !view.is_addressable() || (!backwards && runs_backwards_over_batch(layout));
    };
    return {blocks(product.a, layouts.a), blocks(product.b, layouts.b),
            blocks(product.c, layouts.c)};
  }
  const auto blocks = [backwards](const MatrixView& column) {
    return column.rows > 1 && (backwards ? column.row_stride == 0 : column.row_stride <= 0);
  };
  const bool swapped = product.orient_vector(layouts.device);
  const bool matrix = !product.a.is_addressable();
  const bool vector = blocks(product.b);
  return {swapped ? vector : matrix, swapped ? matrix : vector, blocks(product.c)};
}

BlasProduct choose_call(const ProductLayouts& layouts, const void* a, const void* b, void* c,
                        bool start_together) {
  MatrixProduct product(layouts, a, b, c);
  BlasProduct chosen;
  const std::int64_t results = layouts.c.size();
  chosen.work = static_cast<double>(results) * static_cast<double>(product.a.columns);
  chosen.bytes_read = (layouts.a.size() + layouts.b.size()) * itemsize(layouts.dtype);
  chosen.bytes_written = results * itemsize(layouts.dtype);
  if (layouts.c.rank() > 2) chosen.batch = batch_axes(layouts, product);
  chosen.has_vector = product.has_vector();
  if (chosen.batch.empty() && chosen.has_vector) {
    product.orient_vector(layouts.device);
    if (product.c.rows == 1) {
      chosen.first = product.dot();
    } else {
      chosen.first = product.gemv();
    }
    return chosen;
  }
  if (!product.c.is_row_major()) {
    product.transpose();
    for (BlasBatch& axis : chosen.batch) axis = with_operands_swapped(axis);
  }
  for (const BlasBatch& axis : chosen.batch) start_together &= axis.a_stride == axis.b_stride;
  Gemm gemm = product.gemm(start_together && layouts.scale == 1 && !layouts.accumulates &&
                           traits_of(layouts.device).blas_has_syrk);
  gemm.scale = layouts.scale;
  gemm.accumulates = layouts.accumulates;
  chosen.first = gemm;
  return chosen;
}

void BlasProduct::run(Blas& blas) const {
  if (partner) return blas.gemv_pair(std::get<Gemv>(first), *partner);
  if (const auto* dot = std::get_if<Dot>(&first)) return blas.dot(*dot);
  if (const auto* gemv = std::get_if<Gemv>(&first)) return blas.gemv(*gemv);
  if (batch.empty()) return blas.gemm(std::get<Gemm>(first));
  run_batches(blas, std::get<Gemm>(first), batch, batch.size() - 1);
}

std::string BlasProduct::name() const {
  if (partner) return "gemv_pair";
  const auto* gemm = std::get_if<Gemm>(&first);
  if (gemm == nullptr) return std::holds_alternative<Dot>(first) ? "dot" : "gemv";
  return std::string(gemm->symmetric ? "syrk" : "gemm") + (batch.empty() ? "" : "_batched");
}

std::string BlasProduct::detail() const {
  if (const auto* dot = std::get_if<Dot>(&first)) {
    return fmt::format("n={} incx={} incy={}", dot->n, dot->x.increment, dot->y.increment);
  }
  if (const auto* gemv = std::get_if<Gemv>(&first)) {
    return fmt::format("m={} n={} {} incx={} incy={}", gemv->m, gemv->n, matrix_text('a', gemv->a),
                       gemv->x.increment, gemv->y_increment);
  }
  const Gemm& gemm = std::get<Gemm>(first);
  std::string text =
      fmt::format("m={} n={} k={} {} {} ldc={}", gemm.m, gemm.n, gemm.k, matrix_text('a', gemm.a),
                  matrix_text('b', gemm.b), gemm.c_leading);
  if (gemm.scale != 1 || gemm.accumulates) {
    text += fmt::format(" alpha={} beta={}", gemm.scale, gemm.accumulates ? 1 : 0);
  }
  std::int64_t count = 1;
  for (const BlasBatch& axis : batch) count *= axis.count;
  return batch.empty() ? text : text + fmt::format(" batch={}", count);
}

}  // namespace lazyfire::detail::jit
