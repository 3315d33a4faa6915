// Square systems, inverses and determinants, by LU factorisation.
#include <limits>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/linalg/matrices.h"
#include "ops/linalg/tiny.h"

namespace lazyfire {
namespace {

using namespace detail;

/// As getrf leaves it.
struct Factored {
  Array columns;
  Array pivots;
  Array status;
};

Factored factor(Array a, DType working, bool at_once) {
  a = to_columns(std::move(a), working);
  const std::vector<Array> results =
      call_lapack({Routine::Lu}, {&a, 1},
                  {{batch_shape(a, {rows_in(a)}), int32}, {batch_shape(a), int32}}, at_once);
  return {results[0], results[1], results[2]};
}

/// `b` is in `to_columns` form, with the batch shape of the factors, and so is the solution.
Array solve_columns(const Factored& a, Array b, bool at_once) {
  std::array inputs{std::move(b), a.columns, a.pivots};
  return call_lapack({Routine::LuSolve}, inputs, {}, at_once)[0];
}

Array identities_for(const Array& a, DType working) {
  return identities(a, rows_in(a), rows_in(a), working);
}

Array regular_solution(Array a, Array columns, Precision precision) {
  const Factored factors = factor(std::move(a), precision.working, true);
  require_success(factors.status, "Singular matrix");
  // Waiting would only keep the factors alive.
  return from_columns(solve_columns(factors, std::move(columns), true), precision.result);
}

/// In double precision.
linalg::SlogdetResult factored_slogdet(Array a, DType working) {
  const std::int64_t n = rows_in(a);
  const auto [factors, pivots, status] = factor(std::move(a), working, false);
  const Array diagonals = diagonal(factors, 0, -2, -1);
  const Array sizes = absolute(diagonals);
  const Array phases = is_complex(working) ? diagonals / sizes : where(diagonals < 0, -1.0, 1.0);
  Array sign =
      prod(where(pivots - 1 == jit::iota({n}, int32, pivots.device()), phases, -phases), -1);
  const Array singular = status != 0;
  return {where(singular, 0.0, std::move(sign)),
          where(singular, -std::numeric_limits<double>::infinity(), sum(log(sizes), -1))};
}

}  // namespace

Array detail::inverse_or_nan(Array a) {
  const DType working = precision_of("inv", a.dtype()).working;
  const Factored factors = factor(std::move(a), working, false);
  return where(
      expand_dims(factors.status, {-2, -1}) != 0, std::numeric_limits<double>::quiet_NaN(),
      matrix_transpose(solve_columns(factors, identities_for(factors.columns, working), false)));
}

namespace linalg {

Array solve(Array a, Array b) {
  require_square("solve", a);
  const Precision precision = precision_of("solve", a.dtype(), b.dtype());
  const bool is_vector = b.ndim() == 1;
  if (b.ndim() == 0 || (is_vector ? b.size() : rows_in(b)) != rows_in(a)) {
    fail<ValueError>("solve: shapes {} and {} do not match", a.shape(), b.shape());
  }
  b = beside("solve", is_vector ? expand_dims(std::move(b), 1) : std::move(b), a);
  if (batch_shape(a) != batch_shape(b)) {
    const Dims batch = broadcast_shapes({batch_shape(a), batch_shape(b)});
    for (Array* operand : {&a, &b}) {
      Dims shape = batch;
      shape.push_back(rows_in(*operand));
      shape.push_back(columns_in(*operand));
      *operand = broadcast_to(std::move(*operand), shape);
    }
  }
  Array x = regular_solution(std::move(a), to_columns(std::move(b), precision.working), precision);
  return is_vector ? squeeze(std::move(x), -1) : std::move(x);
}

Array inv(Array a) {
  require_square("inv", a);
  const Precision precision = precision_of("inv", a.dtype());
  if (std::optional<Array> inverse = tiny_inv(a)) return as(std::move(*inverse), precision.result);
  Array identity = identities_for(a, precision.working);
  return regular_solution(std::move(a), std::move(identity), precision);
}

Array det(Array a) {
  require_square("det", a);
  const Precision precision = precision_of("det", a.dtype());
  if (std::optional<Array> value = tiny_det(a)) return as(std::move(*value), precision.result);
  SlogdetResult parts = factored_slogdet(std::move(a), precision.working);
  return as(std::move(parts.sign) * exp(std::move(parts.logabsdet)), precision.result);
}

SlogdetResult slogdet(Array a) {
  require_square("slogdet", a);
  const Precision precision = precision_of("slogdet", a.dtype());
  const std::optional<Array> value = tiny_det(a);
  SlogdetResult parts = value ? SlogdetResult{sign(*value), log(absolute(*value))}
                              : factored_slogdet(std::move(a), precision.working);
  return {scalar_if_0d(as(std::move(parts.sign), precision.result)),
          scalar_if_0d(as(std::move(parts.logabsdet), real_type(precision.result)))};
}

Array tensorinv(Array a, int ind) {
  if (ind <= 0) fail<ValueError>("tensorinv: ind must be positive, not {}", ind);
  const std::int64_t* split = a.shape().begin() + (ind < a.ndim() ? ind : a.ndim());
  Dims shape(split, a.shape().end());
  const std::int64_t rows = shape.product();
  for (const std::int64_t extent : Dims(a.shape().begin(), split)) shape.push_back(extent);
  return reshape(inv(reshape(std::move(a), {rows, -1})), std::move(shape));
}

Array tensorsolve(Array a, Array b, const Dims& axes) {
  Dims ends;
  for (int position = -axes.size(); position < 0; ++position) ends.push_back(position);
  a = moveaxis(std::move(a), axes, ends);
  Dims shape(a.shape().begin() + (b.ndim() < a.ndim() ? b.ndim() : 0), a.shape().end());
  const std::int64_t unknowns = shape.product();
  if (unknowns == 0 ? a.size() != 0 : a.size() / unknowns != unknowns) {
    fail<LinAlgError>("tensorsolve: shapes {} and {} do not form a square system", a.shape(),
                      b.shape());
  }
  return reshape(solve(reshape(std::move(a), {unknowns, unknowns}), reshape(std::move(b), {-1})),
                 std::move(shape));
}

}  // namespace linalg
}  // namespace lazyfire
