// Diagonals and triangles of matrices.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

Array triangle(std::string_view operation, Array x, std::int64_t k, bool lower) {
  if (x.ndim() == 0) fail<TypeError>("{}: the array must have at least one axis", operation);
  const std::int64_t rows = x.shape()[std::max(x.ndim() - 2, 0)];
  Array distance = diagonal_distance(rows, x.shape().back(), k, x.device());
  Array kept = lower ? std::move(distance) <= 0 : std::move(distance) >= 0;
  Array zero = zero_of(x.dtype());
  return where(std::move(kept), std::move(x), std::move(zero));
}

}  // namespace

Array diag(Array x, std::int64_t k) {
  if (x.ndim() == 2) return diagonal(std::move(x), k);
  if (x.ndim() != 1) fail<ValueError>("diag: needs a vector or a matrix, not shape {}", x.shape());
  const std::int64_t n = checked_sum(x.size(), k < 0 ? checked_product(k, -1) : k);
  Array result = zeros({n, n}, x.dtype(), x.device());
  jit::assign(jit::view(result, Internals::layout(diagonal(result, k))), std::move(x));
  return result;
}

Array diagflat(Array x, std::int64_t k) {
  return diag(flattened(std::move(x)), k);
}

Array tril(Array x, std::int64_t k) {
  return triangle("tril", std::move(x), k, true);
}

Array triu(Array x, std::int64_t k) {
  return triangle("triu", std::move(x), k, false);
}

std::vector<Array> tril_indices(std::int64_t rows, std::int64_t k,
                                std::optional<std::int64_t> columns, std::optional<Device> device) {
  return nonzero(tri(rows, columns, k, bool_, device));
}

std::vector<Array> triu_indices(std::int64_t rows, std::int64_t k,
                                std::optional<std::int64_t> columns, std::optional<Device> device) {
  return nonzero(!tri(rows, columns, std::max(k, INT64_MIN + 1) - 1, bool_, device));
}

Array trace(Array x, std::int64_t offset, std::int64_t axis1, std::int64_t axis2,
            std::optional<DType> dtype) {
  return sum(diagonal(std::move(x), offset, axis1, axis2), -1, {.dtype = dtype});
}

void fill_diagonal(const Array& x, Array values, bool wrap) {
  const Dims& shape = x.shape();
  const auto [shortest, longest] = std::minmax_element(shape.begin(), shape.end());
  if (x.ndim() < 2 || (x.ndim() > 2 && *shortest != *longest)) {
    fail<ValueError>("fill_diagonal: needs a matrix or axes of equal length, not shape {}", shape);
  }
  jit::require_writeable(x);
  if (x.size() == 0 || values.size() == 0) return;
  if (wrap && shape[0] > shape[1]) {
    put(x, arange(0, x.size(), shape[1] + 1, int64, x.device()), std::move(values));
    return;
  }
  Layout line{{*shortest}, {0}, Internals::layout(x).offset};
  for (const std::int64_t stride : x.strides()) line.strides[0] += stride;
  values = assignable(std::move(values), x.dtype());
  if (values.ndim() > 0) values = cycled(std::move(values), *shortest);
  jit::assign(jit::view(x, std::move(line)), std::move(values));
}

}  // namespace lazyfire
