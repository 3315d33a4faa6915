// Cholesky, QR, singular value and eigenvalue decompositions.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/linalg/matrices.h"

namespace lazyfire::linalg {

using namespace detail;

namespace {

using Addresses = std::span<void* const>;

/// Room for one result per matrix of `a`.
Array per_matrix(const Array& a, std::initializer_list<std::int64_t> shape, DType dtype) {
  return jit::uninitialized(batch_shape(a, shape), dtype, a.device());
}

/// R and Householder's reflectors, as geqrf leaves them.
struct Reflected {
  Array columns;
  Array tau;
  DType result;
};

Reflected reflect(Array a) {
  require_matrices("qr", a);
  const Precision precision = precision_of("qr", a.dtype());
  Array tau = per_matrix(a, {std::min(rows_in(a), columns_in(a))}, precision.working);
  Array columns = to_columns(std::move(a), precision.working);
  run_lapack("geqrf", {&columns, &tau},
             [](Lapack& lapack, const Lapack::Batch& batch, Addresses data) {
               lapack.qr(batch, data[0], data[1]);
             });
  return {std::move(columns), std::move(tau), precision.result};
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
  q = jit::copy(std::move(q));
  const Array tau = copy(factors.tau);
  run_lapack("orgqr", {&q, &tau}, [&](Lapack& lapack, const Lapack::Batch& batch, Addresses data) {
    lapack.form_q(batch, static_cast<int>(reflectors), data[0], data[1]);
  });
  return from_columns(std::move(q), factors.result);
}

SVDResult general_svd(Array a, Lapack::Vectors vectors) {
  require_matrices("svd", a);
  const Precision precision = precision_of("svd", a.dtype());
  const std::int64_t m = rows_in(a);
  const std::int64_t n = columns_in(a);
  const std::int64_t k = std::min(m, n);
  const bool with_vectors = vectors != Lapack::Vectors::None;
  const std::int64_t left = vectors == Lapack::Vectors::Full ? m : k;
  const std::int64_t right = vectors == Lapack::Vectors::Full ? n : k;
  if (k == 0) {
    return {identities(a, m, left, precision.result),
            per_matrix(a, {0}, real_type(precision.result)),
            identities(a, right, n, precision.result)};
  }

  Array values = per_matrix(a, {k}, float64);
  Array u = per_matrix(a, {with_vectors ? left : 0, m}, precision.working);
  Array vh = per_matrix(a, {n, with_vectors ? right : 0}, precision.working);
  const Array status = new_status(a);
  const Array columns = to_columns(std::move(a), precision.working);
  run_lapack("gesdd", {&columns, &values, &u, &vh, &status},
             [&](Lapack& lapack, const Lapack::Batch& batch, Addresses data) {
               lapack.svd(batch, vectors, data[0], static_cast<double*>(data[1]),
                          with_vectors ? data[2] : nullptr, with_vectors ? data[3] : nullptr,
                          static_cast<std::int32_t*>(data[4]));
             });
  if (has_failure(status)) fail<LinAlgError>("SVD did not converge");
  return {from_columns(std::move(u), precision.result),
          as(std::move(values), real_type(precision.result)),
          from_columns(std::move(vh), precision.result)};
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
  Array values = per_matrix(a, {rows_in(a)}, float64);
  const Array status = new_status(a);
  Array columns = to_columns(std::move(a), precision.working);
  run_lapack("syevd", {&columns, &values, &status},
             [&](Lapack& lapack, const Lapack::Batch& batch, Addresses data) {
               lapack.eigh(batch, upper ? Lapack::Triangle::Upper : Lapack::Triangle::Lower,
                           with_vectors, data[0], static_cast<double*>(data[1]),
                           static_cast<std::int32_t*>(data[2]));
             });
  if (has_failure(status)) fail<LinAlgError>("Eigenvalues did not converge");
  return {as(std::move(values), real_type(precision.result)),
          with_vectors ? from_columns(std::move(columns), precision.result) : Array()};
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
  Array values = per_matrix(a, {n}, complex128);
  Array vectors = per_matrix(a, {with_vectors ? n : 0, n}, precision.working);
  const Array status = new_status(a);
  const Array columns = to_columns(std::move(a), precision.working);
  run_lapack("geev", {&columns, &values, &vectors, &status},
             [&](Lapack& lapack, const Lapack::Batch& batch, Addresses data) {
               lapack.eig(batch, data[0], data[1], with_vectors ? data[2] : nullptr,
                          static_cast<std::int32_t*>(data[3]));
             });
  if (has_failure(status)) fail<LinAlgError>("Eigenvalues did not converge");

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
  const Array status = new_status(a);
  // LAPACK sees the transpose, whose factor in the other triangle is the transpose of ours.
  Array factor = jit::copy(as(std::move(a), precision.working));
  run_lapack("potrf", {&factor, &status},
             [&](Lapack& lapack, const Lapack::Batch& batch, Addresses data) {
               lapack.cholesky(batch, upper ? Lapack::Triangle::Lower : Lapack::Triangle::Upper,
                               data[0], static_cast<std::int32_t*>(data[1]));
             });
  if (has_failure(status)) fail<LinAlgError>("Matrix is not positive definite");
  return as(upper ? triu(std::move(factor)) : tril(std::move(factor)), precision.result);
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
  return general_svd(std::move(a),
                     full_matrices ? Lapack::Vectors::Full : Lapack::Vectors::Reduced);
}

Array svdvals(Array a, SVDOptions options) {
  if (options.hermitian) return sort(absolute(eigvalsh(std::move(a))), -1, {.descending = true});
  return general_svd(std::move(a), Lapack::Vectors::None).S;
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
