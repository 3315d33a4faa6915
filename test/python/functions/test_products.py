"""Matrix products and contractions: NumPy's values, through the right BLAS call."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lazyfire as lf
from compare import DTYPES, Counted, assert_same, check, check_outcome, check_raises, sample

BLAS_DTYPES = ["float32", "float64", "complex64", "complex128"]


def evaluated(*arrays):
    ours = [lf.asarray(array) for array in arrays]
    lf.eval(*ours)
    return ours


def operands(a_shape, b_shape, dtype="float64"):
    return sample(a_shape, dtype, 1), sample(b_shape, dtype, 2)


# ---- values ----

SHAPES = [
    ((), ()),
    ((), (3,)),
    ((5,), (5,)),
    ((5,), (4,)),
    ((4, 5), (5,)),
    ((5,), (5, 4)),
    ((4, 5), (5, 6)),
    ((4, 1), (1, 6)),
    ((1, 5), (5, 1)),
    ((3, 5), (3, 5)),
    ((2, 3, 3), (3,)),
    ((3,), (2, 3, 4)),
    ((2, 3, 3), (2, 3, 3)),
    ((2, 3, 3), (4, 3, 3)),
    ((2, 9, 10), (10, 11)),
    ((2, 1, 9, 10), (3, 10, 11)),
    ((0,), (0,)),
    ((3, 0), (0,)),
    ((3, 0), (0, 4)),
    ((0, 3), (3, 4)),
    ((0, 3, 3), (3, 3)),
]


@pytest.mark.parametrize(
    "name", ["matmul", "dot", "inner", "vdot", "vecdot", "matvec", "vecmat", "outer", "kron"]
)
def test_shapes(name):
    for shapes in SHAPES:
        check_outcome(lambda xp, a, b: getattr(xp, name)(a, b), *operands(*shapes))


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    for shapes in [((7,), (7,)), ((9, 10), (10,)), ((9, 10), (10, 11)), ((5, 2, 3), (5, 3, 2))]:
        check(lambda xp, a, b: a @ b, *operands(*shapes, dtype))


@pytest.mark.parametrize("name", ["vdot", "vecdot", "vecmat", "matvec", "inner", "dot"])
def test_conjugation(name):
    check(lambda xp, a, b: getattr(xp, name)(a, b), *operands((4, 4), (4, 4), "complex128"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_matrix_vector_products_of_every_small_size(dtype):
    def program(xp, a, b):
        sizes = [
            (m, n) for m in (*range(1, 20), 63, 64, 65, 83) for n in (1, 3, 4, 7, 8, 9, 17, 83)
        ]
        return [(a[:m, :n] @ b[:n, 1], b[2, :n] @ a[:n, :m]) for m, n in sizes]

    check(program, *operands((83, 83), (83, 83), dtype))


def test_promotion():
    for a, b in [("int8", "float32"), ("int32", "float32"), ("float64", "complex64"), ("?", "u1")]:
        check(lambda xp, a, b: a @ b, sample((3, 4), a), sample((4, 5), b))
    check(lambda xp, a: (xp.dot(a, 2.0), xp.inner(2, a), xp.kron(a, 2.0)), sample(3, "float32"))
    check(lambda xp, a: (a @ [1, 2, 3], xp.dot(2, 3), xp.outer(2, 3)), sample((2, 3), "int64"))


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint64"])
@pytest.mark.parametrize("terms", [256, 300])
def test_large_integer_products_wrap(dtype, terms):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-(2**62), 2**62, s) for s in [(2, 40, terms), (terms, 50)])
    if dtype == "bool":
        a, b = a % 17 == 0, b % 17 == 0
    else:
        a[0, 0] = b[:, 0] = -1
    check(lambda xp, a, b: a @ b, a.astype(dtype), b.astype(dtype))


def test_float16_accumulates_in_float32():
    ones = np.ones((2, 4096), "float16")
    check(lambda xp, a: (a @ a.T, a[0] @ a[1], xp.einsum("ij,ij->i", a, a)), ones)


def test_non_finite_values_propagate():
    a = sample((12, 12))
    a[3, 4], a[7, 1] = np.nan, np.inf
    check(lambda xp, a, b: (a @ b, a @ b[0], b[0] @ a, a[3] @ b[1]), a, sample((12, 12), seed=1))


def test_scalar_results():
    a, b = evaluated(*operands(5, 5))
    before = a @ b
    want = float(before)
    a += 1
    assert hash(before) == hash(want)
    check(lambda xp, a, b: (a + 1) @ (b * 2), *operands(5, 5))


@pytest.mark.parametrize(
    "axes", [0, 1, 2, 3, 4, (1, 0), ([0, 2], [2, 1]), ([-1], [1]), ([0], [0]), ([0, 1], [0]), (1,)]
)
def test_tensordot(axes):
    for shapes in [((3, 4, 4), (4, 4, 3)), ((4, 4), (4, 4))]:
        check_outcome(lambda xp, a, b: xp.tensordot(a, b, axes), *operands(*shapes))


def test_vecdot_axis():
    for axis in (0, -2, 1, 2):
        check_outcome(lambda xp, a, b: xp.vecdot(a, b, axis=axis), *operands((3, 1, 4), (3, 4)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cross():
    for shapes in [(3, 3), (2, 2), (2, 3), (3, 2), (4, 3), ((5, 3), 3), ((5, 2), (5, 2)), ((), 3)]:
        check_outcome(lambda xp, a, b: xp.cross(a, b), *operands(*shapes))
    check(lambda xp, a, b: xp.cross(a, b, axis=0), *operands((3, 4), (3, 4), "int32"))
    check(lambda xp, a, b: xp.cross(a, b, axisa=0, axisc=0), *operands((3, 4), (4, 3)))
    check_raises(lambda xp, a, b: xp.cross(a, b, axis=2), *operands((3, 3), (3, 3)))


def test_out_and_dtype():
    def program(xp, a, b):
        wide = xp.zeros((12, 24))
        assert xp.matmul(a, b, out=wide[:, ::2]).shape == (12, 12)
        assert xp.matmul(a, b, out=a) is a
        a @= b
        return wide, a, xp.dot(a, b, out=xp.empty((12, 12))), xp.matmul(a, b, dtype="float32")

    a, b = operands((12, 12), (12, 12))
    check(program, a, b)
    check_raises(lambda xp, a, b: xp.matmul(a, b, out=xp.empty((12, 12), dtype="int64")), a, b)
    check_raises(lambda xp, a, b: xp.matmul(a, b, out=xp.empty((12, 11))), a, b)
    check_raises(lambda xp, a, b: xp.dot(a, b, out=xp.empty((12, 12), dtype="float32")), a, b)


def test_errors_name_the_shapes():
    check_raises(lambda xp, a, b: a @ b, *operands((2, 3), (4, 5)), match=r"\(2, 3\) and \(4, 5\)")
    check_raises(lambda xp, a: a @ 2, sample(3))


# ---- strides ----


@st.composite
def strided(draw, shape):
    """The shape of a base array, and a function that gives a view of it with this shape."""
    order = draw(st.permutations(range(len(shape))))
    base, index = [], []
    for extent in shape:
        step = draw(st.sampled_from([1, 1, 1, 1, 1, 2, -1, -3, 0]))
        start, length = draw(st.integers(0, 2)), extent if step else 1
        stop = start + length * abs(step or 1)
        base.append(stop + draw(st.integers(0, 2)))
        index.append((slice(start, stop), slice(None, None, step or 1)))

    def view(xp, x):
        x = x.transpose(tuple(np.argsort(order).tolist()))
        for subscript in zip(*index, strict=True):
            x = x[subscript]
        return xp.broadcast_to(x, shape) if x.shape != shape else x

    return tuple(base[axis] for axis in order), view


@settings(max_examples=300)
@given(st.data())
def test_randomly_strided_products(data):
    m, k, n = (data.draw(st.sampled_from([1, 2, 9, 12, 17])) for _ in range(3))
    batch = data.draw(st.sampled_from([(), (), (), (1,), (3,), (2, 3)]))
    a_shape = data.draw(st.sampled_from([(k,), (m, k), (*batch, m, k)]))
    b_shape = data.draw(st.sampled_from([(k,), (k, n), (*batch, k, n)]))
    result = (np.zeros(a_shape) @ np.zeros(b_shape)).shape
    (a, a_view), (b, b_view), (c, c_view) = (
        data.draw(strided(s)) for s in (a_shape, b_shape, result)
    )
    dtype = data.draw(st.sampled_from(BLAS_DTYPES))
    assigned = bool(result) and c_view(np, np.empty(c)).flags.writeable and data.draw(st.booleans())

    def program(xp, a, b, c):
        product = a_view(xp, a) @ b_view(xp, b)
        if not assigned:
            return product
        c_view(xp, c)[...] = product
        return c

    check(program, sample(a, dtype, 1), sample(b, dtype, 2), sample(c, dtype, 3))


SLICED = {
    "column": (lambda a, b: a @ b[:, 3], "gemv_calls"),
    "row": (lambda a, b: b[3, :] @ a, "gemv_calls"),
    "transposed by column": (lambda a, b: a.T @ b[:, 1], "gemv_calls"),
    "one row by column": (lambda a, b: a[:1] @ b[:, 1], "gemv_calls"),
    "block by stepped": (lambda a, b: a[1::2, :2] @ b[::2, 0][:2], "gemv_calls"),
    "transposed": (lambda a, b: a.T @ b, "gemm_calls"),
    "leading block": (lambda a, b: a[:, :3] @ b[:3], "gemm_calls"),
    "gram": (lambda a, b: a.T @ a, "gemm_calls"),
}


def assert_one_call(program, counter, a, b):
    ours = evaluated(a, b)
    with Counted() as counts:
        product = program(*ours)
        lf.eval(product)
    assert counts[counter] == 1 == counts["gemv_calls"] + counts["gemm_calls"]
    assert (counts["bytes_copied"], counts["kernel_launches"]) == (0, 0)
    assert counts["bytes_allocated"] == product.nbytes
    assert_same(product, program(a, b))


@pytest.mark.parametrize("n", [4, 64, pytest.param(512, marks=pytest.mark.large)])
@pytest.mark.parametrize("name", SLICED)
def test_sliced_product_is_one_call_and_copies_nothing(name, n):
    assert_one_call(*SLICED[name], *operands((n, n), (n, n), "float32"))


@pytest.mark.cpu_only
def test_reversed_gemv_copies_nothing():
    for program in (lambda a, b: a[::-1, ::-1] @ b[::-1, 2], lambda a, b: b[2, ::-1] @ a[:, ::-1]):
        assert_one_call(program, "gemv_calls", *operands((9, 9), (9, 9)))


def test_batches_are_one_call():
    a, b = operands((2, 3, 12, 12), (2, 3, 12, 12))
    assert_one_call(lambda a, b: a @ b, "gemm_calls", a, b)
    assert_one_call(lambda a, b: a[:, :1] @ b[0].mT, "gemm_calls", a, b)
    assert_one_call(lambda a, b: a @ b[0, 0], "gemm_calls", a, b)


def test_slicing_allocates_nothing():
    (b,) = evaluated(sample((64, 64)))
    with Counted() as counts:
        lf.eval(b[:, 3], b[3, :], b.T, b[:, :7], b[::-2, None, 1::3])
    assert not any(counts.values())


@pytest.mark.compiled
def test_tiny_batched_products_fuse():
    a, b = evaluated(*operands((50, 3, 3), (50, 3, 3)))
    with Counted() as counts:
        lf.eval(a.mT @ b + 1)
    assert (counts["kernel_launches"], counts["gemm_calls"]) == (1, 0)


@pytest.mark.cpu_only
def test_short_dot_needs_no_kernel():
    a, b = operands((200, 3), 200)
    x, y = evaluated(a, b)
    with Counted() as counts:
        assert float(x[:, 1] @ y) == a[:, 1] @ b
    assert (counts["kernel_launches"], counts["bytes_allocated"]) == (0, 0)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", BLAS_DTYPES)
def test_products_split_over_threads(dtype):
    def program(xp, square, tall, stack):
        return (
            (square @ square[:, 1], square[2] @ square, square[::-1] @ square[::-1, 0]),
            (tall @ tall[0], tall[:, 0] @ tall, tall[:, :1].T @ tall[:, 1], tall[1] @ tall.T),
            (square @ square, square.T @ square, square @ square.T, square[:3] @ square),
            (tall.T @ tall, tall[:, :2].T @ tall, tall @ tall[:3]),
            (stack @ stack[::-1], stack @ stack.mT, stack @ stack[:, :, :1]),
        )

    check(
        program, sample((301, 301), dtype), sample((40_001, 3), dtype), sample((5, 90, 90), dtype)
    )


@pytest.mark.cpu_only
def test_openblas_starts_no_threads_and_leaves_the_environment_alone():
    program = """
import ctypes, os
import lazyfire as lf
lf.init(cpu_max_num_threads=1)
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
state = lambda: (len(os.listdir("/proc/self/task")), getenv(b"OPENBLAS_NUM_THREADS"))
a = lf.ones((300, 300))
before = state()
assert (a @ (a + 1))[0, 0] == 600
assert state() == before, (state(), before)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def whole_numbers(shape, dtype, seed):
    """Their products are exact in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("few", [2, 3, 4, 5, 8, 11, 16])
@pytest.mark.parametrize(("terms", "many"), [(16, 17), (37, 26), (531, 50), (2100, 19), (19, 6200)])
def test_thin_products(dtype, few, terms, many):
    def program(xp, thin, wide):
        results = []
        for a in (thin[:, 1:], xp.asfortranarray(thin)[:, 1:]):
            for b in (wide[:, 1:], xp.asfortranarray(wide)[:, 1:]):
                total = xp.ones((few, many + 2), dtype)
                total[:, 1:-1] -= 2 * (a @ b)
                results += [a @ b, b.T @ a.T, total]
        return tuple(results)

    thin = whole_numbers((few, terms + 1), dtype, 1)
    wide = whole_numbers((terms, many + 1), dtype, 2)
    thin[:, 0] = wide[:, 0] = np.nan  # beside the operands, and never to be used
    check(program, thin, wide)


def test_a_long_thin_product_is_as_accurate_as_blas():
    a, b = np.full((4, 400_000), 0.1, "float32"), np.ones((400_000, 16), "float32")
    for right in (b, np.asfortranarray(b)):
        np.testing.assert_allclose(lf.array(a) @ lf.array(right), 40_000, rtol=2e-5)


@pytest.mark.parametrize("dtype", [*BLAS_DTYPES, "int32", "bool"])
@pytest.mark.parametrize(("inputs", "outputs"), [(2, 2), (3, 3), (4, 2), (2, 4)])
def test_transforming_points_needs_no_blas(dtype, inputs, outputs):
    def program(xp, points, matrix):
        moved = points @ matrix
        points[:, :2] = moved[:, :2]
        return moved, matrix.T @ points.T, points.reshape(3, -1, inputs) @ matrix

    points = whole_numbers((1800, inputs), dtype, 1)
    with Counted() as counts:
        check(program, points, whole_numbers((inputs, outputs), dtype, 2))
    assert counts["gemm_calls"] == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("matrix", "product"),
    [
        ("0.3 * a", "m @ x"),
        ("a * 0.3", "(y + 1) @ m"),
        ("0.3 * a.T", "m @ y"),
        ("0.3 * a[7:]", "m[2:, 5:] @ x[5:]"),
        ("0.3 * a", "m[::-1] @ x"),
        ("0.3 * a[:, 1:]", "m @ x[1:]"),
    ],
)
def test_a_scaled_matrix_gives_the_same_bits_stored_or_not(matrix, product, dtype):
    def compute(xp, a, x, y, stores):
        names = {"a": a, "x": x, "y": y}
        names["m"] = eval(matrix, names)
        if stores:
            lf.eval(names["m"])
        return eval(product, names)

    inputs = [sample(shape, dtype, seed) for seed, shape in enumerate([(1503, 1501), 1501, 1503])]
    ours = [lf.array(x) for x in inputs]
    with Counted() as counts:
        result = np.array(compute(lf, *ours, False))
    expected = compute(np, *inputs, False)
    assert np.linalg.norm(result - expected) < 100 * np.finfo(dtype).eps * np.linalg.norm(expected)
    if ours[0].device == "cpu":
        assert_same(compute(lf, *ours, True), result)
        is_dense = matrix != "0.3 * a[:, 1:]" and "::-1" not in product
        assert counts["bytes_allocated"] < inputs[0].nbytes / 4 or not is_dense


@pytest.mark.cpu_only
def test_a_large_vector_product_gives_the_same_bits_wherever_it_goes():
    a, x = (lf.array(operand) for operand in operands((1100, 1000), 1000))
    columns = lf.zeros((1100, 3))
    columns[:, 1] = a @ x
    assert_same(columns[:, 1], np.array(a @ x))


def test_a_scaled_product_may_overwrite_its_operands():
    def program(xp, a, x):
        x[1:] = 2 * a @ x[:-1]
        a[0] = x[1:] @ (3 * a)
        return a, x

    check(program, whole_numbers((1100, 1100), "float64", 1), whole_numbers(1101, "float64", 2))
