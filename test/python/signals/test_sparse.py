"""`lazyfire.scipy.sparse`."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import lazyfire as lf
from compare import Counted, assert_same, sample
from lazyfire.scipy import sparse
from scipy_compare import check_scipy, check_scipy_raises, layouts

TYPES = ["float64", "float32", "complex128", "complex64", "int64", "int8", "bool"]
dtypes, sides = st.sampled_from(TYPES), st.integers(1, 9)


def triplets(rows, columns, count, dtype):
    rng = np.random.default_rng(count)
    return sample(count, dtype), rng.integers(0, rows, count), rng.integers(0, columns, count)


def example():
    data, rows, columns = triplets(5, 7, 20, "float64")
    return scipy.sparse.csr_array((data, (rows, columns)), shape=(5, 7))


@settings(max_examples=50)
@given(sides, sides, st.integers(0, 40), dtypes, dtypes, st.sampled_from([0, 1, 3, 21]), layouts)
def test_products_and_conversions(rows, columns, count, dtype, other, width, layout):
    def program(module, data, i, j, right, left):
        a = module.csr_array((data, (i, j)), shape=(rows, columns))
        again = module.csr_array(a.toarray())
        products = a @ right, a @ right[:, :1].sum(1, other), left @ a, a.T @ left.T, again @ right
        scaled = (a * 2).toarray(), (a / 2).toarray(), a.multiply(right.sum(1, other)).toarray()
        return a.shape, a.nnz, again.nnz, a.data, a.indices.astype(int), products, scaled

    dense = sample((columns, width), other), sample((width, rows), other)
    check_scipy("sparse", program, *triplets(rows, columns, count, dtype), *dense, layout=layout)


def test_rows_with_repeated_and_unordered_columns():
    def program(module, data, indices, indptr):
        a = module.csr_array((data, indices, indptr))
        return a.shape, a.toarray(), a @ data[:2], a.T.toarray(), module.csr_array((2, 3)).toarray()

    check_scipy(
        "sparse", program, sample(7), np.array([1, 0, 1, 1, 0, 0, 1]), np.array([0, 3, 3, 7])
    )


@pytest.mark.large
def test_uneven_rows_give_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    rows = (rng.random(200_000) ** 8 * 5000).astype(int)
    theirs = scipy.sparse.csr_array(
        (rng.random(rows.size), (rows, rng.integers(0, 9000, rows.size)))
    )
    x = rng.random(theirs.shape[1])
    results = []
    for threads in (1, 3):
        lf.init(cpu_max_num_threads=threads)
        results.append(np.array(sparse.csr_array(theirs) @ lf.array(x)))
    assert np.array_equal(*results)
    np.testing.assert_allclose(results[0], theirs @ x, rtol=1e-12)


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array"])
def test_from_scipy_and_back(kind):
    theirs = getattr(scipy.sparse, kind)(example())
    a = sparse.csr_array(theirs)
    theirs.data[:] = 0
    for back in (a.to_scipy(), pickle.loads(pickle.dumps(a)).to_scipy()):
        assert type(back) is scipy.sparse.csr_array
        assert np.array_equal(back.toarray(), example().toarray())


def test_values_can_change_but_not_the_pattern():
    indices = lf.array([0, 1], "int32")
    a = sparse.csr_array((lf.ones(2), indices, [0, 1, 2]))
    before = a @ lf.ones(2)
    a.T
    indices[0] = 10**6
    a.data[0] = 3
    a *= 2
    assert (before.tolist(), (a.T @ lf.ones(2)).tolist()) == ([1, 1], [6, 2])
    for change in (lambda: a.indices.fill(9), lambda: a.indptr.setflags(write=True)):
        with pytest.raises(ValueError, match="read-only"):
            change()


@pytest.mark.parametrize("source", ["a @ x", "a.dot(x)", "m @ x", "m * x", "a @ x[:, None]"])
def test_scipys_matrix_times_our_array(source):
    scope = {"a": example(), "m": scipy.sparse.csr_matrix(example())}
    want = eval(source, scope | {"x": sample(7)})
    with Counted() as counts:
        got = eval(source, scope | {"x": lf.array(sample(7))})
    scope["a"].data[:] = scope["m"].data[:] = 0
    assert counts["host_fallbacks"] == 0
    assert_same(got, want)


@pytest.mark.parametrize(("part", "value"), [("indices", 7), ("indices", -1), ("indptr", 99)])
def test_a_spoilt_matrix_of_scipys_is_refused(part, value):
    a = example()
    getattr(a, part)[2] = value
    with pytest.raises(ValueError, match=f"{value}|indptr"):
        a @ lf.ones(7)


def test_what_scipy_takes_over():
    def program(module):
        a = module.csr_array(example())
        a.setdiag(5)
        square = a @ a.T + module.eye_array(5)
        b = np.arange(5.0)
        solution = module.linalg.spsolve(square, b), module.linalg.cg(square, b)[0]
        return a.sum(0), a[1:3].toarray(), (square - square).nnz, module.issparse(a), *solution

    assert_same(program(sparse), program(scipy.sparse), atol=1e-12)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("csr_array(([1.0], ([2], [0])), shape=(2, 2))", "row index 2 .* 2 rows"),
        ("csr_array(([1.0], ([0], [-1])))", "column index -1"),
        ("csr_array(([1.0, 2.0], ([0], [0])))", r"\(2,\)"),
        ("csr_array(([1.0], [5], [0, 1]), shape=(1, 2)).check_format()", "column index 5"),
        ("csr_array(([1.0], [0], [0, 1]), shape=(2, 2))", "2 entries for 2 rows"),
        ("csr_array(([1.0], [0], [1, 1]), shape=(1, 2))", "from 1 to 1"),
        ("csr_array(([1.0], [0], [0, 2]), shape=(1, 2))", "from 0 to 2"),
        ("csr_array(([1.0], [0], [0, 1, 0, 1]), shape=(3, 2)).check_format()", "falls"),
        ("csr_array((-1, 2))", r"\(-1, 2\)"),
        ("csr_array(np.ones((2, 2, 2)))", r"\(2, 2, 2\)"),
        ("csr_array(np.ones((2, 3))) @ np.ones(2)", r"\(2, 3\) and a dense \(2,\)"),
    ],
)
def test_bad_input(source, message):
    def program(module):
        return eval(source, {"csr_array": module.csr_array, "np": np})

    check_scipy_raises("sparse", program, match=message)


@pytest.mark.parametrize(
    "source",
    [
        *(
            f"m.{kind}(a).toarray()"
            for kind in ("coo_array", "csc_array", "csr_matrix", "lil_array")
        ),
        *(
            f"({product}).toarray()"
            for product in (
                "m.eye_array(5) @ a",
                "m.eye_array(5, 7).multiply(a)",
                "m.eye_array(5, 7) + a",
                "m.eye_array(5, 7, format='csr') - a",
            )
        ),
        *("m.csr_array(np.arange(3.0)).toarray()", "m.csr_array(a, maxprint=3).toarray()"),
        *("round(a).toarray()", "(a.astype('f') / 3).toarray()", "a[1, 2]", "a[[0, 3], [1, 1]]"),
        *("scipy.sparse.vstack([a, a]).toarray()", "normalize(a).toarray()"),
        "scipy.sparse.linalg.spsolve(a[:, :5] + 9 * m.eye_array(5), np.ones(5))",
    ],
)
def test_other_code_takes_our_matrix(source):
    from sklearn.preprocessing import normalize

    got, want = (
        eval(source, globals() | {"m": m, "a": m.csr_array(example()), "normalize": normalize})
        for m in (sparse, scipy.sparse)
    )
    np.testing.assert_allclose(np.asarray(got), want, rtol=1e-14, strict=True)


def test_held_values_outlast_an_assignment():
    a = sparse.csr_array(np.eye(3))
    values = a.data
    a[0, 0] = 5
    values *= 2
    assert a.sum() == 14


def test_direct_solvers_take_our_arrays():
    a, b = scipy.sparse.csc_array(2 * np.eye(3)), lf.ones(3)
    a.data = lf.array(a.data)
    solvers = scipy.sparse.linalg
    assert isinstance(solvers.splu(a), solvers.SuperLU)
    for solve in solvers.splu(a).solve, solvers.spilu(a).solve, solvers.factorized(a):
        assert solve(b).tolist() == solvers.spsolve(a, b).tolist() == [0.5] * 3
