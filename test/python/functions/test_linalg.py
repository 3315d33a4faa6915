"""Factorisations, solvers and norms."""

from fractions import Fraction

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check, check_outcome, check_raises, sample

TYPES = ["float64", "complex128", "float32", "complex64"]
NAN, INF = np.nan, np.inf


def matrices(shape, dtype="float64", seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.normal(size=shape)
    return values.astype(dtype)


def positive_definite(shape, dtype="float64"):
    a = matrices(shape, dtype)
    return a @ a.conj().mT + np.eye(shape[-1], dtype=dtype)


def tolerance(dtype="float64"):
    bound = 2e-5 if dtype in ("float32", "complex64") else 1e-11
    return {"rtol": bound, "atol": bound}


def call(name, *args, **kwargs):
    return lambda xp, *arrays: getattr(xp.linalg, name)(*arrays, *args, **kwargs)


def host(result):
    return [np.asarray(part) for part in result]


def assert_like(got, want):
    assert [(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in want]
    assert got._fields == want._fields


def assert_orthonormal_columns(q, dtype):
    identity = np.broadcast_to(np.eye(q.shape[-1]), q.shape[:-2] + 2 * q.shape[-1:])
    np.testing.assert_allclose(q.conj().mT @ q, identity, **tolerance(dtype))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(2, 5, 5), (2, 13, 13), (5, 5)])
def test_cholesky_reads_one_triangle(dtype, upper, shape):
    a = positive_definite(shape, dtype)
    check(call("cholesky", upper=upper), np.triu(a) if upper else np.tril(a), **tolerance(dtype))


@pytest.mark.parametrize("dtype", TYPES[:3])
@pytest.mark.parametrize("shape", [(2, 6, 5), (5, 7)])
@pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
def test_qr(shape, mode, dtype):
    check(call("qr", mode), matrices(shape, dtype), **tolerance(dtype))


@pytest.mark.parametrize("dtype", TYPES[:3])
@pytest.mark.parametrize("shape", [(2, 6, 5), (5, 12)])
@pytest.mark.parametrize("full", [False, True])
def test_svd(shape, full, dtype):
    a = matrices(shape, dtype)
    result = lf.linalg.svd(a, full)
    assert_like(result, np.linalg.svd(a, full))
    u, s, vh = host(result)
    np.testing.assert_allclose(u[..., :5] * s[..., None, :] @ vh[..., :5, :], a, **tolerance(dtype))
    assert_orthonormal_columns(u, dtype)
    assert_orthonormal_columns(vh.mT, dtype)
    check(call("svdvals"), a, **tolerance(dtype))


def test_hermitian_forms():
    a = matrices((2, 5, 5), "complex128")
    a = a + a.conj().mT
    u, s, vh = host(lf.linalg.svd(a, hermitian=True))
    np.testing.assert_allclose(u * s[..., None, :] @ vh, a, **tolerance())
    np.testing.assert_allclose(s, np.linalg.svdvals(a), **tolerance())
    check(call("svd", compute_uv=False, hermitian=True), a, **tolerance())
    check(call("pinv", hermitian=True), a, **tolerance())
    check(call("matrix_rank", hermitian=True), a)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("uplo", "LU")
def test_eigh_reads_one_triangle(dtype, uplo):
    a = positive_definite((2, 5, 5), dtype) / 8
    half = np.tril(a) if uplo == "L" else np.triu(a)
    result = lf.linalg.eigh(half, uplo)
    assert_like(result, np.linalg.eigh(half, uplo))
    w, v = host(result)
    np.testing.assert_allclose(a @ v, v * w[..., None, :], **tolerance(dtype))
    assert_orthonormal_columns(v, dtype)
    check(call("eigvalsh", uplo), half, **tolerance(dtype))


@pytest.mark.parametrize("dtype", TYPES[:3])
def test_eig(dtype):
    a = matrices((3, 5, 5), dtype)
    result = lf.linalg.eig(a)
    assert_like(result, np.linalg.eig(a))
    w, v = host(result)
    np.testing.assert_allclose(a @ v, v * w[..., None, :], **tolerance(dtype))
    np.testing.assert_allclose(np.linalg.norm(v, axis=-2), 1, **tolerance(dtype))
    check(lambda xp, a: xp.sort(xp.linalg.eigvals(a)), a, **tolerance(dtype))


def test_real_eigenvalues_have_the_installed_numpys_type():
    a = np.array([[2, 1], [0, 3]])
    w, v = lf.linalg.eig(a)
    dtype = np.linalg.eigvals(a).dtype
    assert_same(lf.sort(w), np.array([2, 3], dtype))
    assert v.dtype == dtype


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["svd", "eigh", "eig"])
def test_vectors_have_numpys_signs(name):
    check(call(name), matrices((4, 3, 3)), **tolerance())


@pytest.mark.parametrize(
    "shapes", [((5, 5), (5,)), ((2, 5, 5), (5,)), ((5, 5), (2, 5, 6)), ((2, 1, 5, 5), (3, 5, 1))]
)
def test_solve_broadcasts(shapes):
    check(call("solve"), matrices(shapes[0]), matrices(shapes[1], seed=1), **tolerance())


@pytest.mark.parametrize(
    "types",
    [("float32", "float32"), ("float32", "int8"), ("float32", "complex64"), ("int64", "bool")],
)
def test_solve_promotes(types):
    check(call("solve"), sample((5, 5), types[0]), sample(5, types[1]), **tolerance("float32"))


@pytest.mark.parametrize("name", ["inv", "det", "slogdet"])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((3, 3), "float64"),
        ((2, 5, 5), "float32"),
        ((2, 3, 3), "complex128"),
        ((9, 12, 12), "complex128"),
        ((2, 13, 13), "float64"),
        ((7, 1, 1), "float64"),
        ((7, 2, 2), "float64"),
        ((2, 7, 3, 3), "float64"),
        ((7, 3, 3), "float32"),
    ],
)
def test_inverse_and_determinant(name, shape, dtype):
    check(lambda xp, a: call(name)(xp, a[::-1].mT), matrices(shape, dtype), **tolerance(dtype))


def test_tiny_matrices_are_accurate_when_ill_conditioned():
    # Nearly of rank one, so every 2 x 2 minor cancels: plain cofactors lose twice the digits.
    a = matrices((20, 3, 1)) * matrices((20, 1, 3), seed=1) + 1e-4 * matrices((20, 3, 3), seed=2)
    m = np.vectorize(Fraction, otypes=[object])(a)
    exact = (m[:, 0] * np.cross(m[:, 1], m[:, 2])).sum(1).astype(float)
    bound = 4e-16 * np.linalg.cond(a)
    assert (abs(np.asarray(lf.linalg.det(a)) / exact - 1) < bound).all()
    assert (abs(np.asarray(lf.linalg.inv(a)) @ a - np.eye(3)).max((1, 2)) < bound).all()


@pytest.mark.parametrize("scales", [[1e200, 1e200, 1e-200], [1e-120] * 3, [1e150] * 3, [1, NAN, 1]])
def test_tiny_matrices_at_the_ends_of_the_range(scales):
    a = matrices((4, 3, 3)) * scales
    check(call("det"), a, rtol=1e-11)
    check(call("inv"), a, rtol=1e-11)


def test_tiny_matrices_call_no_library():
    a = lf.asarray(matrices((50, 3, 3)))
    for result in (lf.linalg.det(a), lf.linalg.inv(a)):
        assert len(lf.explain(result).kernels) <= 1
    assert "fma" in str(lf.explain(lf.linalg.inv(a)))


def test_singular_matrices():
    a = np.stack([np.eye(3), [[1, 2, 3], [2, 4, 6], [1, 0, 1]]])
    for x in (a, a * 1j, a[1], a[1] * 1j):
        check(call("det"), x)
        check(call("slogdet"), x)
        check_raises(call("inv"), x, match="Singular matrix")
        check_raises(call("solve"), x, np.ones(3), match="Singular matrix")
    check(call("cond", 1), a)
    check(call("cond"), np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (matrices((30, 5)), matrices(30, seed=1)),
        (matrices((30, 5), "complex128"), matrices((30, 2), seed=1)),
        (matrices((30, 5), "float32"), matrices((30, 20), "float32", seed=1)),
        (matrices((5, 5)), matrices(5, seed=1)),
        (matrices((5, 9)), matrices((5, 2), seed=1)),
        (np.repeat(matrices((30, 3)), 2, 1), matrices(30, seed=1)),
        (np.zeros((6, 5)), matrices(6)),
        (np.zeros((0, 2)), np.zeros(0)),
        (matrices((6, 5)), np.zeros((6, 0))),
    ],
)
def test_lstsq(a, b):
    check(call("lstsq"), a, b, **tolerance(a.dtype.name))


def test_cutoffs_for_small_singular_values():
    a = np.stack([np.diag([1, 1e-3, 1e-6, 1e-17, 0])] * 2)
    for rcond in (1e-4, -1):
        check(call("lstsq", rcond), a[0], np.ones(5), **tolerance())
    for options in ({}, {"rcond": 1e-4}, {"rtol": None}, {"rtol": np.array([1e-2, 1e-5])}):
        check(call("pinv", **options), a, **tolerance())
    for options in ({}, {"tol": 1e-4}, {"rtol": np.array([1e-2, 1e-5])}):
        check(call("matrix_rank", **options), a)
    check(call("pinv"), matrices((2, 5, 7), "complex64"), **tolerance("complex64"))
    assert lf.linalg.matrix_rank(np.ones(3)) == 1


@pytest.mark.parametrize("n", [0, 1, 2, 3, 6, 11, -1, -3])
def test_matrix_power(n):
    check(call("matrix_power", n), sample((2, 5, 5), "int64"), **tolerance())


@pytest.mark.parametrize("ends", [((6, 20), (9, 5)), ((20,), (9, 5)), ((20,), (9,))])
def test_multi_dot(ends):
    chain = [sample(shape) for shape in (ends[0], (20, 5), (5, 9), ends[1])]
    check(lambda xp, *chain: xp.linalg.multi_dot(chain), *chain)


def test_multi_dot_avoids_a_large_intermediate():
    column, row = lf.asarray(sample((500, 1))), lf.asarray(sample((1, 500)))
    with Counted() as counts:
        lf.eval(lf.linalg.multi_dot([column, row, column]))
    assert counts["bytes_allocated"] < 500 * 500


def test_tensor_equations():
    check(call("tensorinv"), matrices((2, 3, 6)), **tolerance())
    check(call("tensorsolve"), matrices((6, 2, 3)), matrices(6), **tolerance())
    check(call("tensorsolve", (0,)), matrices((3, 6, 2)), matrices(6), **tolerance())


@pytest.mark.parametrize("ord", [None, 0, 1, -1, 2, -2, 3.5, INF, -INF, "fro", "nuc"])
def test_norm_orders(ord):
    x = matrices((5, 6, 7))
    for axis, keepdims in ((1, False), ((2, 0), True), ((0, 1), False), (None, True)):
        check_outcome(call("norm", ord, axis, keepdims), x, **tolerance())
    check_outcome(call("norm", ord), x[0, 0], **tolerance())
    check_outcome(call("norm", ord), np.zeros((0, 2)))
    check_outcome(call("matrix_norm", ord=ord), x, **tolerance())
    check_outcome(call("vector_norm", ord=ord, axis=(0, 2)), x, **tolerance())
    check_outcome(call("cond", ord), x[:, :, :6], rtol=1e-9)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex64"])
def test_norm_types(dtype):
    check(call("norm"), sample((5, 6), dtype), rtol=1e-6)


@pytest.mark.compiled
def test_norm_of_a_difference_is_one_kernel():
    a, b = lf.asarray(matrices(100)), lf.asarray(matrices(100, seed=1))
    with Counted() as counts:
        lf.eval(lf.linalg.norm(a - b))
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] < a.nbytes


def test_standard_spellings_of_the_products():
    a, b = sample((2, 3, 3)), sample((2, 3, 3), seed=1)
    for name in ("matmul", "vecdot", "cross"):
        check(call(name), a, b)
    for name in ("diagonal", "trace"):
        check(call(name, offset=1), a)
    check(call("matrix_transpose"), a)
    check(call("tensordot", axes=1), a, b[0])
    check(call("tensordot", axes=([0, 1], [0, 2])), a, b)
    check(call("outer"), a[0, 0], b[0, 0])


UNARY = [
    "cholesky",
    "qr",
    "svd",
    "svdvals",
    "eigh",
    "eigvalsh",
    "eig",
    "eigvals",
    "inv",
    "det",
    "slogdet",
    "pinv",
    "cond",
]


@pytest.mark.parametrize("name", UNARY)
@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (3, 0), (0, 3), (3,), ()])
def test_empty_and_misshapen_operands(name, shape):
    check_outcome(call(name), np.ones(shape))


@pytest.mark.large
@pytest.mark.parametrize("shape", [(200, 200), (600, 4, 4)])
def test_work_that_is_spread_over_threads(shape):
    a = positive_definite(shape)
    for name in ("cholesky", "qr", "svdvals", "eigvalsh", "inv", "slogdet"):
        check(call(name), a, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "program",
    [
        lambda la, a: la.cholesky(-a),
        lambda la, a: la.cholesky(a * [[[1]], [[0]]]),
        lambda la, a: la.inv(a[:2]),
        lambda la, a: la.inv(a.astype("float16")),
        lambda la, a: la.svd(a * NAN),
        lambda la, a: la.eig(a * INF),
        lambda la, a: la.eigh(a, "X"),
        lambda la, a: la.qr(a, "bogus"),
        lambda la, a: la.solve(a, a[:2]),
        lambda la, a: la.solve(a, 1.0),
        lambda la, a: la.lstsq(a, a[:2]),
        lambda la, a: la.lstsq(a[None], a),
        lambda la, a: la.pinv(a, 0.1, rtol=0.1),
        lambda la, a: la.matrix_rank(a, 0.1, rtol=0.1),
        lambda la, a: la.matrix_power(a, 1.5),
        lambda la, a: la.multi_dot([a]),
        lambda la, a: la.multi_dot([a, a[0], a]),
        lambda la, a: la.multi_dot([a, a[:2], a]),
        lambda la, a: la.norm(a, axis=(0, 0)),
        lambda la, a: la.norm(a, axis=2),
        lambda la, a: la.norm(a, "bogus"),
        lambda la, a: la.outer(a, a),
        lambda la, a: la.cross(a[:, :2], a[:, :2]),
        lambda la, a: la.tensorinv(a, 0),
        lambda la, a: la.tensorsolve(a[:2], a[0]),
    ],
)
def test_errors(program):
    check_raises(lambda xp, a: program(xp.linalg, a), positive_definite((3, 3)))


def test_raw_qr():
    check(lambda xp, x: xp.linalg.qr(x, "raw"), np.eye(2) + 1)


def test_each_result_of_a_pending_factorisation_stands_alone():
    def run(xp, a):
        sizes = xp.linalg.slogdet(a).logabsdet
        triangle = xp.linalg.qr(a).R
        a[:, 0] = 0
        return sizes, abs(triangle), a

    check(run, matrices((2, 6, 6)), **tolerance())


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "shape", [(90, 4), (4, 90), (3, 70, 5), (5, 32, 20), (5, 2, 32), (3, 40, 40)]
)
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("rank", [1, None])
def test_long_and_batched_factors_multiply_back(shape, dtype, full, rank):
    a = matrices(shape, dtype)
    a = a[..., :rank] @ a[..., :rank, :] / 9 if rank else a
    got = lf.linalg.svd(lf.asarray(a), full)
    assert_like(got, np.linalg.svd(a, full))
    (u, s, vh), k = host(got), min(shape[-2:])
    q, r = host(lf.linalg.qr(lf.asarray(a), "complete" if full else "reduced"))
    for product in (u[..., :k] * s[..., None, :]) @ vh[..., :k, :], q @ r:
        np.testing.assert_allclose(product, a, **tolerance(dtype))
    for columns in u, vh.mT, q:
        assert_orthonormal_columns(columns, dtype)


@pytest.mark.parametrize("shape", [(50_000, 3), (3, 50_000)])
def test_singular_values_of_a_very_long_matrix(shape):
    check(lambda xp, a: (xp.linalg.svdvals(a), xp.linalg.pinv(a)), matrices(shape), **tolerance())


@pytest.mark.parametrize("name", ["svdvals", "eigvalsh", "cholesky", "inv", "det"])
@pytest.mark.parametrize("shape", [(5, 5), (3, 5, 5), (70, 70)])
def test_nan_in_a_matrix(name, shape):
    a = positive_definite(shape)
    a[..., 1, 1] = NAN
    check_outcome(lambda xp, a: xp.isnan(call(name)(xp, a)).any(), a)


@pytest.mark.parametrize("shape", [(4, 4), (2, 4, 4), (90, 4)])
def test_singular_values_of_infinity_are_nan(shape):
    a = matrices(shape)
    a[..., 1, 1] = INF
    assert lf.isnan(lf.linalg.svdvals(lf.asarray(a))).all()


@pytest.mark.parametrize("name", ["svdvals", "eigvalsh"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_spectra_at_the_ends_of_the_range(name, scale):
    a = positive_definite((2, 6, 6))
    a[1] *= scale
    check(call(name), a, rtol=1e-11)
