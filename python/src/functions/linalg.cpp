// lazyfire.linalg
#include <string_view>
#include <utility>

#include "bind/binding.h"
#include "bind/engine.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/products.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using detail::fail;

linalg::NormOrder norm_order(Handle ord) {
  if (ord.is_none()) return {};
  if (!ord.is_string()) return ord.as<double>();
  const auto text = ord.as<std::string_view>();
  if (text == "fro" || text == "f") return linalg::frobenius;
  if (text == "nuc") return linalg::nuclear;
  fail<ValueError>("invalid norm order '{}'", text);
}

/// Since NumPy 2.5, the results of `eig` are complex whatever their values.
Array as_eig_result(Array x) {
  static const bool is_always_complex = [] {
    const Object version = import_from("numpy", "__version__");
    const Object parsed = call(import_from("numpy.lib", "NumpyVersion"), {version});
    return std::pair(parsed.attribute("major").as<int>(), parsed.attribute("minor").as<int>()) >=
           std::pair(2, 5);
  }();
  const DType dtype = is_always_complex ? promote_types(x.dtype(), complex64) : x.dtype();
  return astype(std::move(x), dtype, false);
}

bool is_upper_triangle(std::string_view uplo) {
  if (uplo == "U" || uplo == "u") return true;
  if (uplo == "L" || uplo == "l") return false;
  fail<ValueError>("UPLO must be 'L' or 'U', not '{}'", uplo);
}

Object eigen_tuple(const char* name, linalg::EigResult result) {
  return named_tuple(
      name, "eigenvalues eigenvectors",
      {to_python(std::move(result.eigenvalues)), to_python(std::move(result.eigenvectors))});
}

void bind_decompositions(Scope m) {
  m.def("cholesky(a, /, *, upper=False)", "The triangular factor of a positive definite matrix.",
        linalg::cholesky);
  m.def("qr(a, mode='reduced')",
        "Orthonormal Q and upper triangular R. `mode` is 'reduced', 'complete' or 'r'.",
        [](Array a, Handle mode) {
          const auto text = mode.as<std::string_view>();
          if (text == "r") return to_python(linalg::qr_triangle(std::move(a)));
          if (text == "raw") mode.refuse();
          if (text != "reduced" && text != "complete") {
            fail<ValueError>("qr: unrecognized mode '{}'", text);
          }
          auto [q, r] = linalg::qr(std::move(a), text == "complete");
          return named_tuple("QRResult", "Q R", {to_python(std::move(q)), to_python(std::move(r))});
        });
  m.def("svd(a, full_matrices=True, compute_uv=True, hermitian=False)",
        "The singular value decomposition `a = (U * S) @ Vh`.",
        [](Array a, bool full_matrices, bool compute_uv, bool hermitian) {
          if (!compute_uv)
            return to_python(linalg::svdvals(std::move(a), {.hermitian = hermitian}));
          auto [u, s, vh] = linalg::svd(std::move(a), full_matrices, {.hermitian = hermitian});
          return named_tuple(
              "SVDResult", "U S Vh",
              {to_python(std::move(u)), to_python(std::move(s)), to_python(std::move(vh))});
        });
  m.def("svdvals(x, /)", "The singular values, in descending order.",
        [](Array x) { return linalg::svdvals(std::move(x)); });
  m.def("eigh(a, UPLO='L')",
        "The ascending eigenvalues and the eigenvectors of a Hermitian matrix.",
        [](Array a, std::string_view uplo) {
          return eigen_tuple("EighResult", linalg::eigh(std::move(a), is_upper_triangle(uplo)));
        });
  m.def("eigvalsh(a, UPLO='L')", "The ascending eigenvalues of a Hermitian matrix.",
        [](Array a, std::string_view uplo) {
          return linalg::eigvalsh(std::move(a), is_upper_triangle(uplo));
        });
  m.def("eig(a)", "The eigenvalues and right eigenvectors of a square matrix.", [](Array a) {
    const auto [values, vectors] = linalg::eig(std::move(a));
    return eigen_tuple("EigResult", {as_eig_result(values), as_eig_result(vectors)});
  });
  m.def("eigvals(a)", "The eigenvalues of a square matrix.",
        [](Array a) { return as_eig_result(linalg::eigvals(std::move(a))); });
}

void bind_solvers(Scope m) {
  m.def("solve(a, b)", "The solution of `a @ x = b`.", linalg::solve);
  m.def("inv(a)", "The inverse of a square matrix.", linalg::inv);
  m.def("det(a)", "The determinant.", linalg::det);
  m.def("slogdet(a)", "The sign of the determinant, and the logarithm of its magnitude.",
        [](Array a) {
          auto [sign, logarithm] = linalg::slogdet(std::move(a));
          return named_tuple("SlogdetResult", "sign logabsdet",
                             {to_python(std::move(sign)), to_python(std::move(logarithm))});
        });
  m.def(
      "lstsq(a, b, rcond=None) -> tuple[Array, Array, Array, Array]",
      "The least-squares solution, its squared residuals, and the rank and singular values of `a`.",
      [](Array a, Array b, std::optional<double> rcond) {
        auto [x, residuals, rank, values] = linalg::lstsq(std::move(a), std::move(b), rcond);
        return std::vector<Array>{x, residuals, rank, values};
      });
  m.def("pinv(a, rcond=None, hermitian=False, *, rtol=...)", "The Moore-Penrose pseudo-inverse.",
        [](Array a, std::optional<Array> rcond, bool hermitian, Handle rtol) {
          const bool has_rtol = rtol.type_name() != "ellipsis";
          if (rcond && has_rtol) fail<ValueError>("pinv: rtol and rcond cannot both be set");
          return linalg::pinv(std::move(a),
                              has_rtol ? rtol.as<std::optional<Array>>() : rcond.value_or(1e-15),
                              hermitian);
        });
  m.def("matrix_rank(A, tol=None, hermitian=False, *, rtol=None)",
        "The number of singular values above the tolerance.", linalg::matrix_rank);
  m.def("tensorinv(a, ind=2)", "The inverse with respect to `tensordot` over `ind` axes.",
        linalg::tensorinv);
  m.def("tensorsolve(a, b, axes=None)", "The solution of `tensordot(a, x, x.ndim) = b`.",
        [](Array a, Array b, std::optional<Dims> axes) {
          return linalg::tensorsolve(std::move(a), std::move(b), axes.value_or(Dims()));
        });
}

void bind_norms(Scope m) {
  m.def("norm(x, ord=None, axis=None, keepdims=False)",
        "A vector norm along one axis, or a matrix norm along two.",
        [](Array x, Handle ord, const Axes& axis, bool keepdims) {
          return linalg::norm(std::move(x), norm_order(ord), axis, keepdims);
        });
  m.def("vector_norm(x, /, *, axis=None, keepdims=False, ord=2)",
        "The norm of the axes taken as one vector.",
        [](Array x, const Axes& axis, bool keepdims, Handle ord) {
          if (ord.is_string()) fail<ValueError>("invalid norm order {} for vectors", ord.repr());
          return linalg::vector_norm(std::move(x), norm_order(ord).p, axis, keepdims);
        });
  m.def("matrix_norm(x, /, *, keepdims=False, ord='fro')", "The norm of each matrix.",
        [](Array x, bool keepdims, Handle ord) {
          return linalg::matrix_norm(std::move(x), norm_order(ord), keepdims);
        });
  m.def("cond(x, p=None)", "The condition number, by default in the 2-norm.",
        [](Array x, Handle p) { return linalg::cond(std::move(x), norm_order(p)); });
}

/// The standard's forms of the products, which are stricter than NumPy's and use the last axes.
void bind_matrix_products(Scope m) {
  m.def("matrix_power(a, n)", "A square matrix to an integer power.", linalg::matrix_power);
  m.def(
      "multi_dot(arrays, *, out=None)", "The product of a chain, in the cheapest order.",
      [](std::vector<Array> arrays, Out out) { return out(linalg::multi_dot(std::move(arrays))); });
  m.def("matmul(x1, x2, /)", "The matrix product.",
        [](Array a, Array b) { return matmul(std::move(a), std::move(b)); });
  m.def(
      "vecdot(x1, x2, /, *, axis=-1)", "The sum of `conj(x1) * x2` along an axis.",
      [](Array a, Array b, std::int64_t axis) { return vecdot(std::move(a), std::move(b), axis); });
  m.def("tensordot(x1, x2, /, *, axes=2)",
        "The contraction over a number of axes, or pairs of them.",
        [](Array a, Array b, Handle axes) {
          if (axes.is_integer()) {
            return tensordot(std::move(a), std::move(b), axes.as<std::int64_t>());
          }
          const auto [a_axes, b_axes] = axes.as<std::pair<Dims, Dims>>();
          return tensordot(std::move(a), std::move(b), a_axes, b_axes);
        });
  m.def("outer(x1, x2, /)", "The outer product of two vectors.", [](Array a, Array b) {
    if (a.ndim() != 1 || b.ndim() != 1) {
      fail<ValueError>("outer: expected two vectors, got shapes {} and {}", a.shape(), b.shape());
    }
    return outer(std::move(a), std::move(b));
  });
  m.def("cross(x1, x2, /, *, axis=-1)", "The cross product of 3-element vectors.",
        [](Array a, Array b, std::int64_t axis) {
          for (const Array* x : {&a, &b}) {
            if (x->shape()[detail::normalize_axis("cross", axis, x->ndim())] != 3) {
              fail<ValueError>("cross: axis {} of shape {} must have 3 elements", axis, x->shape());
            }
          }
          return cross(std::move(a), std::move(b), axis, axis, axis);
        });
  m.def("matrix_transpose(x, /)", "A view with the last two axes swapped.",
        [](Array x) { return matrix_transpose(std::move(x)); });
  m.def("diagonal(x, /, *, offset=0)", "A read-only view of a diagonal of each matrix.",
        [](Array x, std::int64_t offset) { return diagonal(std::move(x), offset, -2, -1); });
  m.def("trace(x, /, *, offset=0, dtype=None)", "The sum along a diagonal of each matrix.",
        [](Array x, std::int64_t offset, std::optional<DType> dtype) {
          return trace(std::move(x), offset, -2, -1, dtype);
        });
}

}  // namespace

LAZYFIRE_BINDINGS(linalg, m) {
  const Scope scope = m.submodule("linalg");
  bind_decompositions(scope);
  bind_solvers(scope);
  bind_norms(scope);
  bind_matrix_products(scope);
}

}  // namespace lazyfire::python
