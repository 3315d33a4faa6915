"""Subscripts of every kind, for reading and writing, and the functions that select by index."""

import itertools
import random

import numpy as np
import pytest

import lazyfire as lf
from compare import INTEGERS, Counted, check, check_outcome, check_raises, sample

INPUTS = np.arange(24.0).reshape(2, 3, 4), np.array([2, -1, 0, 2]), np.array([True, False, True])

READS = """
a[1], a[-1, 2], a[1, 2, -4], a[()], a[...], a[None, ..., None, 1], a[1, 2, 3, ...], a[np.int8(1)]
a[:, i], a[..., i], a[[1, 0], :, [0, 3]], a[:, [[0], [2]], i], a[1, :, i], a[:, 1, i], a[[]]
a[[0], ..., [1], [2]], a[[0], None, [1]], a[[[0, 1]], 1:, -1], a[:, :0, i], a[[], [9]], a[i[2]]
a[a > 9], a[:, m], a[:, m, 1:], a[a[..., 0] > 5], a[1, m, [0, 1]], a[:, a[0] % 3 == 0], a[a < 0]
a.T[a.T > 9], a[:, ::2, 1:][a[:, ::2, 1:] % 2 == 0], a[[True, False]], a[:, m, [[0], [1]]]
a[True], a[False], a[..., True, 1], a[True, [0, 1]], a[0, 0, 0, ...][True], a[xp.asarray(1)]
a[m[0]], a[0, 0, 0, ...][()], a[0, 0, 0, ...][...], a[0, 0, 0, ...][None]
a[xp.asarray(1), i[0], 2], (a * 2)[1, i] + 1
xp.take(a, i), xp.take(a, i, 1), xp.take(a, [[0, 1]], -1), xp.take(a, 5), a.take(1, 0), a.T.take(i)
xp.take(a, [9, -9], 1, mode="wrap"), xp.take(a, [9, -9], 1, mode="clip"), a.take([]), a.take(m)
xp.take(a[:0], i, 1), xp.take(7, [0]), xp.take(a, i, out=xp.zeros(4)), xp.take([1, 2], 0)
xp.take_along_axis(a, i[None, None], 2), xp.take_along_axis(a, a.argmax(1, keepdims=True), 1)
xp.take_along_axis(a.T, i, None), xp.take_along_axis(a[0, :1], i.reshape(2, 2), -1)
xp.compress(m, a, 1), xp.compress([0, 2], a), a.compress([1, 0, 0], 0), xp.extract(a % 5, a.T)
xp.choose(i % 2, [a[0, 0], 7]), xp.choose(i, a[0], mode="wrap"), xp.choose(i, [1, 2], mode="clip")
xp.choose(m, [1.5, 2]), xp.choose(i + 5, a.reshape(24, 1)), xp.choose(1, [i, -i]), xp.choose(0, [3])
xp.select([a > 20, a > 5], [a, -a]), xp.select([m], [1], 2.5), xp.select([i > 0, i < 0], [i, 7], -9)
xp.nonzero(i), xp.nonzero(a % 5), a.T.nonzero(), xp.nonzero(a[:0]), xp.nonzero([0j, 1j, np.nan])
xp.argwhere(a > 20), xp.argwhere(i), xp.argwhere(1), xp.argwhere(0), xp.flatnonzero(a.T % 7)
xp.ix_(i, m, []), a[xp.ix_([1], m, i)], xp.unravel_index(i + 5, (2, 4)), xp.unravel_index(7, (3, 3))
xp.unravel_index([5, 22], (2, 3, 4), "F"), xp.unravel_index(0, ()), xp.unravel_index([1], 3)
xp.unravel_index([2**40 + 5, 2**31], (2**20 + 1, 3**20))
xp.unravel_index(2**31 - 3, (2, 2**30 - 1))
xp.ravel_multi_index(([0, 1], [2, 0]), (2, 3)), xp.ravel_multi_index((1, 2), (2, 3), order="F")
xp.ravel_multi_index((i, i), (2, 2), ("wrap", "clip"))
xp.ravel_multi_index(xp.eye(2, dtype=int), (2, 2))
"""

WRITES = """
a[1] = 5; a[0, 1, 2] = -1; a[..., ::-2] = i[:2]; a[0, 0] = i[None, None]
i[0] = 2.9; i[1:] = a[0, 0, 1:] / 2; m[1] = 0.1; m[::2] = 0
a[:, 1:] += a[:, :-1]; a[0] = a[1, ::-1]
a[:, i] = a[0, 0]; a[[1, 0], :, [0, 3]] = [[7], [8]]
a[0, 0, i] = [1, 2, 3, 4]; a[1, i] += 1
a[a > 9] = 0; a[a == 3] = [8]
a[a % 2 == 0] = xp.arange(12); a[a > 5] *= 2
a[:, m] = i; a[a[..., 0] > 5, 1:] = -1
a[1, :, i > 0] = [7, 8, 9]; a[:, m, 0] = [[1], [2]]
a.T[a.T > 9] = -a.T[a.T > 9]; a[a < -99] = []
a[True] = 1; a[False] = 2; a[0, ..., True] = i
a[[]] = 1; a[xp.asarray(1)] = 3; a[0, i[0]] = 4; a[0, i, None] = xp.ones((1, 1, 1, 1))
i[i] = 7; m[m] = False
a[0][[2, 0, 1]] = a[0]
xp.put(a, i, [7, 8, 9]); a.T.put([5], 1); xp.put(i, [9, -9], 4, "wrap"); xp.put(m, 9, 0, "clip")
xp.put(a, [], 1); xp.put(a, [1], [])
xp.put_along_axis(a, a.argmax(2, keepdims=True), -1, 2); xp.put_along_axis(a, i, i, None)
xp.put_along_axis(a[0], i[None], a[1, 0], 0)
xp.putmask(a, a > 9, -a); xp.putmask(a.T, a < 5, [7, 8, 9]); xp.putmask(i, [1, 0, 0, 1], 5)
xp.place(a, a > 9, [7, 8, 9]); xp.place(i, i > 0, 5); xp.place(m, [0, 0, 0], [])
xp.add.at(a, (0, i, 1), 10); xp.maximum.at(i, [0, 0], [9, 5]); xp.multiply.at(a, 1, 2)
"""

ERRORS = """
a[2]
a[0, -4]
a[0, 0, 0, 0]
a[..., ...]
a[::0]
a[1.0]
a[a]
a[2**70]
a[i]
a[:, i - 3]
a[:, :0, [9]]
a[[0, 1], i]
a[m]
a[a[0] > 0]
a[:, m, i]
a[:0][[0]]
a[i[0]]
a[2] = 0
a[0] = i[:3]
a[0, 0, 0] = i
a[0, 0] = a[0]
a[i] = 0
a[:, i] = m
a[m] = 0
a[a > 9] = i
a[a > 9] = a[0]
a[0, 0, 0][...] = 1
a[0] = 1j
i[0] = np.nan
i[0] = np.inf
i[0] = 2**63
i.astype("u1")[0] = -1
xp.broadcast_to(i, (2, 4))[0] = 1
xp.broadcast_to(i, (2, 4))[[0]] = 1
a[0].diagonal()[m] = 1
xp.take(a, 24)
xp.take(a, i, 0)
xp.take(a, a)
xp.take(a, i, 3)
xp.take(a[:0], [0], 0, mode="clip")
xp.take(a, i, mode="nearest")
xp.take_along_axis(a, i, 2)
xp.take_along_axis(a, a, 2)
xp.take_along_axis(a, i[None, None], 0)
xp.take_along_axis(a, i[None, :, None], 2)
xp.put(a, [0, 24], 1)
xp.put([1], 0, 1)
xp.put_along_axis(a, i[None, None], m, 2)
xp.putmask(a, m, 1)
xp.putmask(i, i, a[0, 0])
xp.place(a, a > 9, [])
xp.compress([1, 1, 1], a, 0)
xp.compress(a, a)
xp.choose(i, [1, 2, 3])
xp.choose(a, [1, 2])
xp.select([m], [1, 2])
xp.select([i], [1])
xp.nonzero(a[0, 0, 0])
xp.ix_(a)
xp.unravel_index(6, (2, 3))
xp.unravel_index(1.5, (2, 3))
xp.ravel_multi_index((2, 0), (2, 3))
xp.ravel_multi_index((1,), (2, 3))
"""


def run_statement(text):
    def program(xp, a, i, m):
        exec(text)
        return a, i, m

    return program


@pytest.mark.parametrize("text", READS.strip().splitlines())
def test_reads(text):
    check(eval(f"lambda xp, a, i, m: ({text})"), *INPUTS)


@pytest.mark.parametrize("text", WRITES.strip().splitlines())
def test_writes(text):
    check(run_statement(text), *INPUTS)


@pytest.mark.parametrize("text", ERRORS.strip().splitlines())
def test_errors_change_nothing(text):
    arrays = []

    def program(xp, *inputs):
        arrays[:] = inputs
        run_statement(text)(xp, *inputs)

    check_raises(program, *INPUTS)
    for array, original in zip(arrays, INPUTS, strict=True):
        np.testing.assert_array_equal(np.asarray(array), original)


def test_every_slice():
    ends = [None, 0, 1, 4, 5, 6, -1, -5, -6, 2**70, -(2**70)]
    slices = [slice(*s) for s in itertools.product(ends, ends, [None, 2, -1, -3, 2**63, -(2**63)])]
    check(lambda xp, x: [x[s].tolist() for s in slices], np.arange(5))


@pytest.mark.parametrize("seed", range(4))
def test_random_subscripts(seed):
    rng = random.Random(seed)
    arrays = np.random.default_rng(seed)
    base = np.arange(81).reshape(3, 3, 3, 3)

    def item():
        return rng.choice(
            [
                rng.randint(-3, 2),
                slice(None),
                slice(rng.randint(0, 2), None, rng.choice([1, 2, -1])),
                rng.choice([None, ..., True]),
                arrays.integers(-3, 3, rng.choice([(), (2,), (2,), (1,), (3, 1), (3, 2)])),
                arrays.random((3,) * rng.choice([1, 1, 2])) < 0.6,
            ]
        )

    def write(xp, x, values):
        x[subscript] = values
        return x

    for _ in range(60):
        subscript = tuple(item() for _ in range(rng.randint(1, 4)))
        check_outcome(lambda xp, x: x[subscript], base)
        check_outcome(write, base, -1)
        try:
            shape = base[subscript].shape
        except IndexError:
            continue
        check_outcome(write, base, sample(shape[rng.randint(0, len(shape)) :], "int64"))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_long_index_arrays(dtype):
    x = np.arange(200.0)
    index = (np.arange(1000) % 120).astype(dtype)
    if index.dtype.kind == "i":
        index -= 7
    check(lambda xp, x, index: x[index], x, index)
    check_raises(lambda xp, x, index: x[:100][index], x, index, match="size 100")


def test_long_masks():
    def program(xp, x):
        mask = x > 0
        picked = x[mask], x.T[mask.T], x[mask[:, 0]], xp.nonzero(mask)
        x[mask[:, 0]] = 9
        x[:, 1:][mask[:, 1:]] += 1
        return picked, x

    check(program, sample((41, 37)))


def test_a_changed_index_is_checked_again():
    x, index = lf.arange(5.0), lf.zeros(1000, int)
    mask = index > 0
    assert x[index].sum() == 0 and index[mask].size == 0
    index[700:][3] = 5
    mask[::2] = True
    assert index[mask].size == 500
    with pytest.raises(IndexError, match="index 5 is out of bounds for axis 0 with size 5"):
        x[index]


def test_scalar_indices_give_views_and_arrays_give_copies():
    def program(xp, a):
        view, copy = a[a[:, 0].argmax()], a[xp.asarray(0)]
        view += 10
        copy += 10
        return a, view, copy

    check(program, np.arange(6).reshape(3, 2))


@pytest.mark.compiled
def test_a_gather_fuses_and_its_index_is_checked_once():
    x, index = lf.asarray(np.arange(5000.0)), lf.asarray(np.arange(5000)[::-1].copy())
    x[index]
    with Counted() as counts:
        total = (x[index] * 2).sum().item()
    assert total == 4999 * 5000
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] < x.nbytes // 4


@pytest.mark.compiled
def test_a_masked_fill_is_one_kernel():
    x = lf.asarray(np.arange(-2500.0, 2500.0))
    with Counted() as counts:
        x[x < 0] = 0
        lf.eval(x)
    assert counts["kernel_launches"] == 1
    assert x.min() == 0


@pytest.mark.compiled
@pytest.mark.parametrize("dtype", ["bool", "int16", "float64", "complex64"])
@pytest.mark.parametrize("width", [5, 67])
def test_the_last_of_repeated_rows_wins(dtype, width):
    def assign(xp, board, rows, values):
        board[rows, 1:] = values
        return board

    rows = np.array([3, -1, 0, 3, 6, 3])
    check(assign, sample((7, width + 1), dtype), rows, sample((6, width), dtype, seed=1))
