// Cofactor expansion loses its accuracy when a 2 x 2 minor cancels. Here every minor is right to
// two ULP, so the determinant is exact for a matrix whose first row is off by a few ULP, and the
// inverse is the exact one times a factor near 1, rounded. That is as good as pivoted elimination.
#include "ops/linalg/tiny.h"

#include <utility>

#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/reduction.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/linalg/matrices.h"

namespace lazyfire::detail {
namespace {

/// Between these, products of three entries and their rounding errors stay in the normal range.
constexpr double smallest_entry = 1e-80;
constexpr double largest_entry = 1e80;

/// A determinant this far below the product of the row sums might be an exact zero to LU.
constexpr double nearly_singular = 1e-11;

bool is_tiny_batch(const Array& a) {
  return a.ndim() > 2 && a.size() > 0 && !is_complex(a.dtype()) &&
         (rows_in(a) == 2 || rows_in(a) == 3);
}

bool has_moderate_entries(const Array& a) {
  const auto moderate = [](const Array& size) {
    return (size <= largest_entry) & ((size >= smallest_entry) | (size == 0));
  };
  Array verdict = all(moderate(absolute(as(a, float64))));
  return verdict.item<bool>();
}

/// Element (`row`, `column`) of every matrix.
Array entry(const Array& a, int row, int column) {
  Layout layout = Internals::layout(a);
  for (const int position : {column, row}) {
    layout.offset += position * layout.strides.back();
    layout.shape.pop_back();
    layout.strides.pop_back();
  }
  return as(jit::view(a, std::move(layout)), float64);
}

/// `a * d - b * c` by Kahan's method: a fused multiply-add recovers what rounding `b * c` lost.
Array two_by_two(Array a, Array b, Array c, Array d) {
  Array rounded = b * c;
  Array lost = jit::elementwise(Op::Fma, float64, -std::move(b), std::move(c), Array(rounded));
  return jit::elementwise(Op::Fma, float64, std::move(a), std::move(d), -std::move(rounded)) +
         std::move(lost);
}

Array expand_determinant(const Array& a) {
  if (rows_in(a) == 2) {
    return two_by_two(entry(a, 0, 0), entry(a, 0, 1), entry(a, 1, 0), entry(a, 1, 1));
  }
  const auto term = [&a](int column) {
    const int next = (column + 1) % 3;
    const int last = (column + 2) % 3;
    return entry(a, 0, column) *
           two_by_two(entry(a, 1, next), entry(a, 1, last), entry(a, 2, next), entry(a, 2, last));
  };
  return term(0) + term(1) + term(2);
}

/// Element (i, j) is element (j + `down`, i + `across`) of the 3 x 3 matrix, cyclically.
Array rotated_transpose(const Array& a, int down, int across) {
  Layout corner = Internals::layout(a);
  const int rank = corner.rank();
  std::int64_t offsets[3][3];
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      offsets[i][j] =
          (j + down) % 3 * corner.strides[rank - 2] + (i + across) % 3 * corner.strides[rank - 1];
    }
  }
  corner.shape[rank - 2] = corner.shape[rank - 1] = 1;
  return as(
      jit::gather(jit::view(a, std::move(corner)), asarray(offsets, {3, 3}, int64, a.device())),
      float64);
}

Array adjugate(const Array& a) {
  if (rows_in(a) == 2) {
    return as(flip(matrix_transpose(a), {-2, -1}), float64) *
           asarray({{1.0, -1.0}, {-1.0, 1.0}}, float64, a.device());
  }
  return two_by_two(rotated_transpose(a, 1, 1), rotated_transpose(a, 1, 2),
                    rotated_transpose(a, 2, 1), rotated_transpose(a, 2, 2));
}

}  // namespace

std::optional<Array> tiny_det(const Array& a) {
  if (!is_tiny_batch(a) || !has_moderate_entries(a)) return {};
  return expand_determinant(a);
}

std::optional<Array> tiny_inv(const Array& a) {
  std::optional<Array> determinant = tiny_det(a);
  if (!determinant) return {};
  Array bound = prod(sum(absolute(as(a, float64)), -1), -1);
  const Array is_regular = all(absolute(*determinant) > nearly_singular * std::move(bound));
  if (!is_regular.item<bool>()) return {};
  return jit::copy(adjugate(a) / expand_dims(std::move(*determinant), {-2, -1}));
}

}  // namespace lazyfire::detail
