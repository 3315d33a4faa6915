// Cholesky, QR, singular value and eigenvalue decompositions.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/products.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/linalg/matrices.h"

namespace lazyfire::linalg {

using namespace detail;

namespace {

/// One result per matrix of `a`.
Call::Operand per_matrix(const Array& a, std::initializer_list<std::int64_t> shape, DType dtype) {
  return {batch_shape(a, shape), dtype};
}

enum class Vectors : std::uint8_t { None, Reduced, Full };

/// R and Householder's reflectors, as geqrf leaves them.
struct Reflected {
  Array columns;
  Array tau;
  DType result;
};

Reflected reflect(Array a) {
  require_matrices("qr", a);
  const Precision precision = precision_of("qr", a.dtype());
  const Call::Operand tau = per_matrix(a, {std::min(rows_in(a), columns_in(a))}, precision.working);
  a = to_columns(std::move(a), precision.working);
  const std::vector<Array> results = call_lapack({Routine::Qr}, {&a, 1}, {tau}, false);
  return {results[0], results[1], precision.result};
}

Array upper_rows(const Reflected& factors, std::int64_t count) {
  const int axis = factors.columns.ndim() - 1;
  return triu(from_columns(between(factors.columns, axis, 0, count), factors.result));
}

Array orthogonal_columns(const Reflected& factors, std::int64_t count) {
  const std::int64_t rows = columns_in(factors.columns);
  const std::int64_t reflectors = factors.tau.shape().back();
  if (reflectors == 0) return identities(factors.columns, rows, count, factors.result);

  const int axis = factors.columns.ndim() - 2;
  Array q = between(factors.columns, axis, 0, reflectors);
  if (count > reflectors) {
    Array room = zeros(batch_shape(q, {count - reflectors, rows}), q.dtype(), q.device());
    q = concatenate({std::move(q), std::move(room)}, axis);
  }
  std::array inputs{std::move(q), factors.tau};
  return from_columns(call_lapack({Routine::FormQ}, inputs, {}, false)[0], factors.result);
}

SVDResult general_svd(Array a, Vectors vectors);

/// LAPACK takes this step by itself. cuSOLVER does not, and the size of its workspace, which has 32
/// bits, can grow with the square of the longer side.
SVDResult svd_after_qr(Array a, Vectors vectors, Precision precision) {
  const bool is_wide = rows_in(a) < columns_in(a);
  const Reflected factors =
      reflect(as(is_wide ? adjoint(std::move(a)) : std::move(a), precision.working));
  const std::int64_t m = columns_in(factors.columns);
  const std::int64_t n = rows_in(factors.columns);
  auto [u, values, vh] = general_svd(upper_rows(factors, n), vectors);
  if (vectors != Vectors::None) {
    const Array q = orthogonal_columns(factors, vectors == Vectors::Full ? m : n);
    const int axis = q.ndim() - 1;
    u = matmul(between(q, axis, 0, n), u);
    if (vectors == Vectors::Full) u = concatenate({std::move(u), between(q, axis, n, m)}, axis);
    if (is_wide) vh = adjoint(std::exchange(u, adjoint(vh)));
  }
  const auto finished = [&](Array x) {
    return ascontiguousarray(as(std::move(x), precision.result));
  };
  return {finished(std::move(u)), astype(std::move(values), real_type(precision.result)),
          finished(std::move(vh))};
}

SVDResult general_svd(Array a, Vectors vectors) {
  require_matrices("svd", a);
  const Precision precision = precision_of("svd", a.dtype());
  const std::int64_t m = rows_in(a);
  const std::int64_t n = columns_in(a);
  const std::int64_t k = std::min(m, n);
  const bool with_vectors = vectors != Vectors::None;
  const std::int64_t left = vectors == Vectors::Full ? m : k;
  const std::int64_t right = vectors == Vectors::Full ? n : k;
  if (k == 0) {
    return {identities(a, m, left, precision.result),
            zeros(batch_shape(a, {0}), real_type(precision.result), a.device()),
            identities(a, right, n, precision.result)};
  }

  constexpr std::int64_t longest_batched = 32;
  if (!traits_of(a.device()).is_host && std::max(m, n) > std::max(2 * k, longest_batched) &&
      a.size() > 0 && is_well_scaled(as(a, precision.working))) {
    return svd_after_qr(std::move(a), vectors, precision);
  }
  a = to_columns(std::move(a), precision.working);
  const std::vector<Array> results = call_lapack(
      {Routine::Svd}, {&a, 1},
      {per_matrix(a, {k}, float64), per_matrix(a, {with_vectors ? left : 0, m}, precision.working),
       per_matrix(a, {n, with_vectors ? right : 0}, precision.working), per_matrix(a, {}, int32)},
      true);
  require_success(results[4], "SVD did not converge");
  return {from_columns(results[2], precision.result),
          astype(results[1], real_type(precision.result)),
          from_columns(results[3], precision.result)};
}

SVDResult hermitian_svd(Array a) {
  const auto [values, vectors] = eigh(std::move(a));
  const Array order = flip(argsort(absolute(values)), -1);
  const Array ordered = pick(values, order);
  Array u = pick(vectors, expand_dims(order, -2));
  Array vh = adjoint(u * expand_dims(copysign(1.0, ordered), -2));
  return {std::move(u), absolute(ordered), std::move(vh)};
}

EigResult hermitian_eig(std::string_view operation, Array a, bool upper, bool with_vectors) {
  require_square(operation, a);
  const Precision precision = precision_of(operation, a.dtype());
  a = to_columns(std::move(a), precision.working);
  const std::vector<Array> results =
      call_lapack({Routine::Eigh, {upper ? 1 : 0, with_vectors ? 1 : 0}}, {&a, 1},
                  {per_matrix(a, {rows_in(a)}, float64), per_matrix(a, {}, int32)}, true);
  require_success(results[2], "Eigenvalues did not converge");
  return {astype(results[1], real_type(precision.result)),
          with_vectors ? from_columns(results[0], precision.result) : Array()};
}

/// Complex eigenvectors, one to a row, from geev's real form.
Array unpack_conjugate_pairs(const Array& packed, const Array& values) {
  const Array side = expand_dims(imag(values), -1);
  Array re = where(side < 0, roll(packed, 1, -2), packed);
  Array im = where(side > 0, roll(packed, -1, -2), where(side < 0, -packed, 0.0));
  return jit::elementwise(Op::Complex, complex128, std::move(re), std::move(im));
}

EigResult general_eig(std::string_view operation, Array a, bool with_vectors) {
  require_square(operation, a);
  const Precision precision = precision_of(operation, a.dtype());
  if (!all(isfinite(a)).item<bool>()) {
    fail<LinAlgError>("{}: the array must not contain infs or NaNs", operation);
  }
  const std::int64_t n = rows_in(a);
  a = to_columns(std::move(a), precision.working);
  const std::vector<Array> results = call_lapack(
      {Routine::Eig}, {&a, 1},
      {per_matrix(a, {n}, complex128), per_matrix(a, {with_vectors ? n : 0, n}, precision.working),
       per_matrix(a, {}, int32)},
      true);
  require_success(results[3], "Eigenvalues did not converge");

  Array values = results[1];
  Array vectors = results[2];
  DType result = precision.result;
  if (!is_complex(result)) {
    if (any(imag(values) != 0).item<bool>()) {
      result = promote_types(result, complex64);
      if (with_vectors) vectors = unpack_conjugate_pairs(vectors, values);
    } else {
      values = real(std::move(values));
    }
  }
  return {astype(std::move(values), result), from_columns(std::move(vectors), result)};
}

}  // namespace

Array cholesky(Array a, bool upper) {
  require_square("cholesky", a);
  const Precision precision = precision_of("cholesky", a.dtype());
  // LAPACK sees the transpose, whose factor in the other triangle is the transpose of ours.
  a = as(std::move(a), precision.working);
  const std::vector<Array> results =
      call_lapack({Routine::Cholesky, {upper ? 0 : 1}}, {&a, 1}, {per_matrix(a, {}, int32)}, true);
  require_success(results[1], "Matrix is not positive definite");
  return as(upper ? triu(results[0]) : tril(results[0]), precision.result);
}

QRResult qr(Array a, bool complete) {
  const Reflected factors = reflect(std::move(a));
  const std::int64_t inner = complete ? columns_in(factors.columns) : factors.tau.shape().back();
  return {orthogonal_columns(factors, inner), upper_rows(factors, inner)};
}

Array qr_triangle(Array a) {
  const Reflected factors = reflect(std::move(a));
  return upper_rows(factors, factors.tau.shape().back());
}

SVDResult svd(Array a, bool full_matrices, SVDOptions options) {
  if (options.hermitian) return hermitian_svd(std::move(a));
  return general_svd(std::move(a), full_matrices ? Vectors::Full : Vectors::Reduced);
}

Array svdvals(Array a, SVDOptions options) {
  if (options.hermitian) return sort(absolute(eigvalsh(std::move(a))), -1, {.descending = true});
  return general_svd(std::move(a), Vectors::None).S;
}

EigResult eigh(Array a, bool upper) {
  return hermitian_eig("eigh", std::move(a), upper, true);
}

Array eigvalsh(Array a, bool upper) {
  return hermitian_eig("eigvalsh", std::move(a), upper, false).eigenvalues;
}

EigResult eig(Array a) {
  return general_eig("eig", std::move(a), true);
}

Array eigvals(Array a) {
  return general_eig("eigvals", std::move(a), false).eigenvalues;
}

}  // namespace lazyfire::linalg
