"""Every way in which the CUDA backend deals loops out to threads, at the sizes that select it.

Sizes follow the GPU, so these tests reach the same kernels on hardware as on the stand-in.
"""

import ctypes
import math
import re

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, Counted, assert_same, check, sample

_FOUND = re.search(r"multiprocessors: (\d+)", lf._core._describe_device(str(lf.empty(0).device)))
BUSY = 1024 * (int(_FOUND[1]) if _FOUND else 1)  # threads that keep the device occupied
SIDE = math.isqrt(BUSY) + 9
NUMBERS = [dtype for dtype in DTYPES if dtype != "bool"]


def noise(shape, dtype="float64", seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("start", [0, 1])
def test_long_rows_aligned_or_not_with_a_ragged_end(dtype, start):
    a, b = sample(BUSY + 37, dtype), sample(BUSY + 37, dtype, seed=1)
    check(lambda xp, a, b: xp.where(a[start:] != b[start:], a[start:], b[-1]), a, b)


@pytest.mark.parametrize("columns", [3, 16, 131, 144])
def test_broadcasts_and_strides_over_several_axes(columns):
    x = sample((3, BUSY // columns + 2, columns), "float32")
    check(lambda xp, x: x * x[0, 0] + x[:, :, :1] - xp.arange(columns, dtype="float32"), x)
    check(lambda xp, x: x[::-1, 1:, ::-1] + x[:, :-1], x)


def test_an_update_in_place_with_a_second_result():
    def program(xp, x, y):
        before = x * 2
        x += y
        return before, x

    check(program, sample(BUSY + 5, "float32"), sample(BUSY + 5, "float32", seed=1))


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64", "complex128"])
def test_transposed_reads(dtype):
    a, b = sample((SIDE, SIDE + 30), dtype), sample((SIDE + 30, SIDE), dtype, seed=1)
    check(lambda xp, a, b: xp.ascontiguousarray(a.T) + b, a, b)


def test_more_transposed_operands_than_tiles_in_a_batch():
    def program(xp, x):
        out = xp.zeros((2, SIDE, SIDE))
        out[...] = sum(xp.swapaxes(x[i], 1, 2) * i for i in range(6))
        return out

    check(program, sample((6, 2, SIDE, SIDE)))


@pytest.mark.parametrize("length", [9, 31, 64, 130, 1025, 4100, 40 * BUSY + 3])
@pytest.mark.parametrize("start", [0, 1])
def test_full_reductions_for_every_team_size(length, start):
    x = sample(length + start, "float32")
    check(lambda xp, x: (x[start:].sum(), x[start:].max(), x[start:].argmin()), x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_reductions_of_every_dtype(dtype):
    x = sample((5, 300), dtype)
    check(lambda xp, x: (x.sum(1), x.max(1), x.min(1), x.argmax(1), x.any(1), x.all(1)), x)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "shape", [(BUSY + 4, 12), (12, BUSY + 4), (SIDE * 8, SIDE * 4), (20 * BUSY, 9), (9, 20 * BUSY)]
)
def test_rows_and_columns(shape, axis):
    x = sample(shape, "float32")
    check(lambda xp, x: (abs(x).sum(axis), x.argmax(axis)), x)


def test_reductions_over_axes_that_do_not_merge():
    x = sample((BUSY // 2, 4, 24))
    check(lambda xp, x: (x[:, :, :11].sum(), x[:, :, :11].sum((0, 2)), x[::2, :, 1:].argmax()), x)


@pytest.mark.parametrize("position", [0, 77, -1])
def test_the_first_nan_wins_across_threads_and_parts(position):
    x = noise(20 * BUSY)
    x[position] = x[-1] = np.nan
    check(lambda xp, x: (x.argmax(), x.argmin(), x.max(), x.min(), x.sum()), x)


def test_sums_of_infinities_and_extremes_that_equal_the_identity():
    x = np.full(500, -np.inf)
    check(lambda xp, x: (x.sum(), x.argmax(), (-x).argmin(), xp.concatenate([x, -x]).sum()), x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_sums_lose_no_more_than_pairwise_ones(dtype):
    x = np.full((3000, 64), 0.1, dtype)
    error = 4 * np.finfo(dtype).eps
    assert_same(lf.asarray(x).sum(0), np.full(64, 3000 * x[0, 0]), rtol=error)
    assert_same(lf.asarray(x).sum(), x.size * x[0, 0], rtol=error)


@pytest.mark.parametrize("threads", [32, 96, 1024])
def test_neither_block_size_nor_alignment_changes_the_bits(threads):
    x = noise((70, 100), "float32")

    def results(start):
        y = lf.asarray(np.concatenate([np.zeros(start, "float32"), x.ravel()]))[start:]
        rows = y.reshape(x.shape)
        return [np.array(r) for r in (y.sum(), rows.sum(1), rows.sum(0), y.cumsum(), y * y)]

    expected = results(0)
    lf.init(gpu_block_dim=threads)
    try:
        np.testing.assert_equal(results(1), expected)
    finally:
        lf.init(gpu_block_dim=0)


ROWS_IN_REGISTERS = [
    (BUSY // 8, 32),
    (BUSY // 16, 200),
    (BUSY // 256 + 1, 8192),
    (BUSY // 64, 1100),
]


@pytest.mark.parametrize("shape", ROWS_IN_REGISTERS)
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
def test_rows_that_stay_in_registers(shape, dtype):
    x = sample(shape, dtype)
    check(lambda xp, x: (x.sum(1), x.argmax(1), x == x.max(1, keepdims=True)), x)
    check(lambda xp, x: (x != x[::-1]) * x.sum(1, keepdims=True) + x[0], x)


@pytest.mark.parametrize("shape", ROWS_IN_REGISTERS)
def test_a_sum_has_the_same_bits_from_registers(shape):
    x = noise(shape, "float32")
    shifted = lf.asarray(np.concatenate([x[:, :1], x], axis=1))[:, 1:]
    np.testing.assert_array_equal(lf.asarray(x).sum(1), shifted.sum(1))


@pytest.mark.parametrize("shape", [(37, 10), (9, 100), (9, 1101), *ROWS_IN_REGISTERS])
def test_softmax_in_place(shape):
    def program(xp, x):
        e = xp.exp(x - x.max(1, keepdims=True))
        total = e.sum(1, keepdims=True)
        x[...] = e / total
        return x, total

    check(program, noise(shape, "float32"), rtol=1e-5)


@pytest.mark.parametrize(("shape", "kernels"), [((300, 2**16), 1), ((3, 2**16), 2)])
def test_a_few_long_rows_are_not_left_to_a_few_blocks(shape, kernels):
    x = lf.empty(shape, dtype="float32", device="cpu")
    assert len(lf.explain(x - x.max(1, keepdims=True), device="cuda").kernels) == kernels


def test_a_row_total_added_to_an_element_that_the_whole_team_reads():
    def program(xp, total, x):
        total += (x * total[:, None]).sum(1)
        return total

    check(program, sample(7), sample((7, 900), seed=1))


@pytest.mark.parametrize("width", [3, 12, 80])
def test_nested_reductions(width):
    def program(xp, p):
        d = p[:20, None, :] - p[None, :, :]
        return (d * d).sum(-1).max(1), (d * d).sum(-1).argmax(1)

    check(program, sample((70, width)))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_scans_of_every_dtype(dtype):
    check(lambda xp, x: xp.cumsum(x, axis=1, dtype=dtype), sample((2, 300), dtype) * 0 + 1)


@pytest.mark.parametrize("shape", [(33,), (128,), (1025,), (40 * BUSY + 7,), (3, 2500), (2500, 3)])
def test_scans_in_segments(shape):
    x = sample(shape, "complex128")
    for axis in range(len(shape)):
        check(lambda xp, x: (xp.cumsum(x, axis), xp.maximum.accumulate(x.real * 2, axis)), x)


def test_scans_down_many_columns_and_in_place():
    check(lambda xp, x: xp.cumsum(x, axis=0), sample((40, BUSY + 2), "float32"))
    check(lambda xp, x: xp.cumsum(x, out=x), sample(5000))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex128"])
@pytest.mark.parametrize("count", [50, 9 * BUSY])
def test_the_last_of_repeated_writes_wins(dtype, count):
    def program(xp, x, at, values):
        x[at] = values
        return x

    at = np.random.default_rng(0).integers(0, count // 5, count)
    check(program, sample(count // 4, dtype), at, sample(count, dtype, seed=1))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["add", "multiply", "minimum", "maximum"])
def test_contended_folds(dtype, name):
    def program(xp, x, at, values):
        getattr(xp, name).at(x, at, values)
        return x

    values = np.sign(sample(70, seed=1)).astype("int8").astype(dtype)
    check(program, sample(7, dtype), np.arange(70) % 7, values)


@pytest.mark.parametrize(
    ("name", "dtype"), [("add", "int16"), ("add", "float16"), ("maximum", "float64")]
)
def test_every_thread_folds_into_one_element(name, dtype):
    def program(xp, x, values):
        getattr(xp, name).at(x, xp.zeros(len(values), int), values)
        return x

    count = 2 * BUSY + 5
    check(
        program,
        np.zeros(3, dtype),
        np.arange(count) * 1.0 if name == "maximum" else np.ones(count, dtype),
    )


def test_folds_keep_subnormals():
    def program(xp, x, values):
        xp.add.at(x, xp.asarray([0, 1, 1]), values)
        return x

    check(program, np.float32([1e-45, 0]), np.float32([0, 1e-44, 1e-44]))


@pytest.mark.parametrize("shape", [(1,), (700,), (1024,), (1025,), (5000,), (300, 5), (3, 2100)])
@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_sorting_is_stable_across_tiles(shape, dtype):
    x = sample(shape, dtype)
    check(lambda xp, x: (xp.sort(x), xp.argsort(x, kind="stable")), x)


@pytest.mark.parametrize("shape", [(2**14,), (3, 17_001)])
@pytest.mark.parametrize("dtype", ["int8", "int64", "float32", "float64"])
@pytest.mark.parametrize("ranks", [[8000], [0, 1, 9000, -1], list(range(0, 15_000, 1000))])
def test_selection_in_long_rows(shape, dtype, ranks):
    x = (noise(shape) * 120).astype(dtype)
    want = np.sort(x)
    order = np.asarray(lf.argpartition(lf.asarray(x), ranks))
    for got in np.asarray(lf.partition(lf.asarray(x), ranks)), np.take_along_axis(x, order, -1):
        pieces = np.split(got, sorted({k % shape[-1] + d for k in ranks for d in (0, 1)}), -1)
        np.testing.assert_array_equal(np.concatenate([np.sort(p) for p in pieces], -1), want)


@pytest.mark.parametrize("shape", [(17, 33), (33, 17), (3, 1024), (900, 40), (5, 1025)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_matrix_vector_products_around_the_small_ones(shape, dtype):
    a, b = sample(shape, dtype), sample((max(shape), 3), dtype, seed=1)
    check(lambda xp, a, b: (a @ b[: shape[1], 1], b[: shape[0], 2] @ a), a, b)


@pytest.mark.parametrize(("dtype", "small"), [("complex64", 1e-7), ("complex128", 1e-15)])
def test_products_keep_small_imaginary_parts(dtype, small):
    z = (abs(noise((256, 256))) + 1j * small * abs(noise((256, 256), seed=1))).astype(dtype)
    check(lambda xp, z: (z @ z).imag, z, rtol=1e-4)


def test_products_keep_every_bit_and_ignore_what_they_overwrite():
    a = noise((128, 128), "float32")
    a[0] = 1e-40
    out = lf.asarray(np.full_like(a, np.nan))
    assert_same(lf.matmul(lf.asarray(a), lf.asarray(np.eye(128, dtype="f")), out=out), a)


@pytest.mark.large
def test_batches_longer_than_a_grid_dimension():
    a = noise((70_000, 5, 5)) + 9 * np.eye(5)
    for name in ("inv", "cholesky", "svdvals", "eigvalsh"):
        check(lambda xp, a: getattr(xp.linalg, name)(a), a, atol=1e-11)
    check(lambda xp, a: (a @ a, *xp.linalg.qr(a)), a, atol=1e-11)


@pytest.mark.parametrize("length", [1, 127, 1025, 35 * BUSY + 1])
def test_compaction_across_segments(length):
    check(lambda xp, x: (xp.nonzero(x), x[x > 2]), sample(length, "int8"))


def test_offsets_beyond_32_bits():
    step = 2**26 + 1
    x = lf.empty(2**32 + 100, dtype="uint8")[::step]
    x[...] = lf.arange(len(x), dtype="uint8")
    want = np.arange(len(x), dtype="uint8")
    assert_same(
        (x + 1, x.sum(), x.cumsum(), x[[63, 1]]),
        (want + 1, want.sum(), want.cumsum(), want[[63, 1]]),
    )


def test_transfers_keep_the_memory_order():
    x = sample((3, 3, 4, 5))[1:].transpose(2, 0, 3, 1)
    there = lf.asarray(x.base, device="cpu").reshape(3, 3, 4, 5)[1:].transpose(2, 0, 3, 1)
    for device in (lf.empty(0).device, "cpu"):
        there = there.to_device(device)
        assert there.strides == x.strides
        assert_same(there, x)


def test_transfers_longer_than_the_staging_buffers():
    x = np.random.default_rng(0).integers(0, 255, 11 * 2**20 + 3, dtype="uint8")
    small = [lf.asarray(x[:n]) for n in (1, 255, 257)]
    assert_same([lf.asarray(x), *small], [x, x[:1], x[:255], x[:257]])


class HalfAnElementLater:
    """Exports a complex array by DLPack with its address moved on by one real number."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint64.from_address(tensor).value += self.array.itemsize // 2
        return capsule


def test_products_of_complex_numbers_aligned_only_as_their_parts():
    def program(z):
        z = z.reshape(40, 40)
        return z @ z, z @ z[:, 3], z[1] @ z[2], z * z

    x = sample(1601, "complex128")
    shifted = lf.from_dlpack(HalfAnElementLater(lf.asarray(x)[:-1]))
    assert_same(program(shifted), program(x.view("float64")[1:-1].view("complex128")))


def test_libraries_run_on_the_device():
    a = lf.asarray(noise((3, 9, 9)) + 9 * np.eye(9))
    with Counted() as counts:
        lf.eval(lf.linalg.inv(a), lf.linalg.svd(a[:, :5])[0], lf.linalg.eigvals(a), lf.sort(a))
    assert counts["host_fallbacks"] == 0
