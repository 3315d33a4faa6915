"""Joining, repeating, padding and triangles."""

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, check, check_raises, sample

INPUTS = np.arange(12.0).reshape(3, 4), np.array([5, 1, 2], "int16"), sample((2, 3, 3), "int32")

VALUES = """
xp.concatenate([a, a[:1]]), xp.concat((a, a[:, :0], a[::-1]), axis=-1), xp.concatenate([a, v], None)
xp.concatenate([v, [1.5]]), xp.concatenate(t), xp.concatenate([v]), xp.concatenate([v[:0], v[:0]])
xp.concatenate([v, v], dtype="f"), xp.concatenate([a, a], dtype=int, casting="unsafe")
xp.concatenate([v, v], out=xp.zeros(6)), xp.stack([v, v], out=xp.zeros((2, 3)))
xp.stack([v, v * 2]), xp.stack([a, a + 1], -1), xp.stack([1, 2.5]), xp.stack([v[0], v[1]])
xp.stack([a[i % 3] * i for i in range(70)], 1), xp.stack(t, 1)
xp.hstack([v, 7]), xp.hstack([a, a]), xp.vstack([a, a[0]]), xp.dstack([a, a]), xp.dstack([v, v])
xp.column_stack([v, a]), xp.vstack([v, v], dtype="f")
xp.block([[a, a], [a[:1], a[1:2]]]), xp.block([1, v]), xp.block([[v], [v]]), xp.block(a)
xp.append(v, 4), xp.append(a, [[1, 2, 3, 4]], 0), xp.append(a, v), xp.append([], v)
xp.insert(v, 1, 9), xp.insert(v, -1, [7, 8]), xp.insert(v, 3, 2.9), xp.insert(a, 5, -1)
xp.insert(a, 1, v, 1), xp.insert(a, [1], v, 1), xp.insert(a, [3, 0, 3], v, 1), xp.insert(a, 0, 9, 0)
xp.insert(v, slice(0, 3), 0), xp.insert(v, [], 1), xp.insert(v, v > 1, [8, 9])
xp.insert(v[:0], [0, 0], [1, 2]), xp.insert(a, [0, 0, -1], a[::-1], 0)
xp.delete(v, 1), xp.delete(a, -1, 1), xp.delete(a, [0, 2, 0], 1), xp.delete(a, slice(None, None, 2))
xp.delete(v, []), xp.delete(a, v > 1, 0), xp.delete(a, slice(1, 3), 1), xp.delete(v, slice(2, 1))
xp.tile(v, 2), xp.tile(v, (2, 1, 3)), xp.tile(a.T, 2), xp.tile(a, (2, 0)), xp.tile(3, 2)
xp.tile(v, ())
xp.repeat(v, 2), xp.repeat(a, 3, 0), a.T.repeat(2), xp.repeat(4, 3)
xp.repeat(a, 0, 1), v.repeat([2]), v.repeat([5, 0, 9]), v.repeat([2**15 - 1, 1, 1])
xp.repeat(xp.arange(20000), xp.arange(20000) % 3), xp.repeat(v, [2, 2, 2])
xp.repeat(v, [2, 0, 3]), xp.repeat(a, v, 0), xp.repeat(v, [0, 0, 0]), xp.repeat(v, [0, 1, 0])
xp.repeat(v[:0], []), xp.repeat(v, v > 1), xp.repeat(xp.arange(300), xp.arange(300) % 3)
xp.roll(v, 1), xp.roll(a, -5), xp.roll(a, 7, 1), xp.roll(a, (1, -1), (0, 1)), xp.roll(a, 3, 0)
xp.roll(t, 1, (0, 1, 2)), xp.roll(a, (1, 2), 1), xp.roll(a[:0], 1, 1), xp.roll(5, 1)
xp.resize(v, (2, 4)), xp.resize(a, 5), xp.resize(v[:0], 2), xp.resize(v, 0), xp.resize(3, (2, 2))
xp.diag(v), xp.diag(v, 2), xp.diag(v, -1), xp.diag(v[:0], 1), xp.diagflat(a[:2, :2], 1)
xp.tril(a), xp.triu(a, 1), xp.tril(t, -1), xp.triu(v), xp.tril(a > 2, 9), xp.triu(a[:0])
xp.tril_indices(3), xp.triu_indices(3, 1, 5), xp.tril_indices(2, -4), xp.triu_indices_from(a, -1)
xp.trace(a), a.trace(1), xp.trace(t, 0, 1, 2), xp.trace(t, dtype="f"), xp.trace(a, 7)
xp.pad(v, 2), xp.pad(a, (1, 2), constant_values=7), xp.pad(a, [[1], [2]], constant_values=(8, 9))
xp.pad(a, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))), xp.pad(v[:0], 1), xp.pad(v, 0)
xp.pad(a, 2, "linear_ramp", end_values=(5, -3)), xp.pad(v, 3, "linear_ramp"), xp.pad(3, 1)
xp.pad(a, 1, "maximum", stat_length=2), xp.pad(t, 1, "mean", stat_length=((1, 2),))
xp.pad(v, 7, "reflect", reflect_type="odd"), xp.pad(a, (5, 1), "symmetric", reflect_type="odd")
xp.pad(a, 1, "empty")[1:-1, 1:-1], xp.pad(a[:0], ((0, 0), (1, 1)), "edge")
"""

WRITES = """
xp.fill_diagonal(a, -1)
xp.fill_diagonal(a.T, v)
xp.fill_diagonal(a, [8, 9])
xp.fill_diagonal(a.reshape(6, 2), [7, 8, 9], wrap=True)
xp.fill_diagonal(t[:, :2, 1:], 9.5)
xp.concatenate([v])[0] = 9
xp.tile(v, 1)[0] = 9
xp.repeat(v, 1)[0] = 9
xp.roll(v, 0)[0] = 9
xp.resize(v, 2)[0] = 9; xp.resize(v, 3)[0] = 9; xp.resize(v, 4)[0] = 9
xp.pad(v, 0)[0] = 9
xp.delete(v, [])[0] = 9
xp.block(v)[0] = 9
"""

ERRORS = """
xp.concatenate([])
xp.concatenate([a, v])
xp.concatenate([a, a.T])
xp.concatenate([1, 2])
xp.concatenate([a, a], 2)
xp.concatenate([a, a], dtype=int)
xp.concatenate([a, a], out=xp.zeros((6, 4)), dtype="f")
xp.concatenate([a, a], out=xp.zeros(3))
xp.stack([])
xp.stack([a, a.T])
xp.stack([v, v], 2)
xp.block([[a], a])
xp.block([])
xp.block([(a, a)])
xp.append(a, v, 0)
xp.insert(v, 4, 0)
xp.insert(v, [[0]], 0)
xp.insert(v, [0, 1], [1, 2, 3])
xp.delete(v, 3)
xp.delete(v, [0, -4])
xp.delete(v, [True])
xp.delete(v, [0.5, 1])
xp.tile(v, -1)
xp.repeat(v, -1)
xp.repeat(v, [1, -1, 1])
xp.repeat(v, [1, 2])
xp.repeat(v, a[:, 0])
xp.repeat(v, 2, 1)
xp.repeat(v, v.astype("uint64"))
xp.roll(a, 1, 2)
xp.roll(a, (1, 2, 3), (0, 1))
xp.resize(v, -1)
xp.diag(t)
xp.trace(v)
xp.fill_diagonal(v, 1)
xp.fill_diagonal(t, 1)
xp.fill_diagonal(xp.broadcast_to(v, (3, 3)), 1)
xp.pad(v, -1)
xp.pad(v, 1.5)
xp.pad(a, (1, 2, 3))
xp.pad(v, 1, "mirror")
xp.pad(v, 1, "edge", constant_values=1)
xp.pad(v[:0], 1, "wrap")
xp.pad(v, 1, "maximum", stat_length=0)
"""


@pytest.mark.parametrize("text", VALUES.strip().splitlines())
def test_values(text):
    check(eval(f"lambda xp, a, v, t: ({text})"), *INPUTS)


@pytest.mark.parametrize("text", WRITES.strip().splitlines())
def test_what_a_write_reaches(text):
    def program(xp, a, v, t):
        exec(text)
        return a, v, t

    check(program, *INPUTS)


@pytest.mark.parametrize("text", ERRORS.strip().splitlines())
def test_errors(text):
    check_raises(eval(f"lambda xp, a, v, t: {text}"), *INPUTS)


@pytest.mark.parametrize(
    "mode", ["edge", "maximum", "mean", "median", "minimum", "reflect", "symmetric", "wrap"]
)
def test_pad_modes(mode):
    for shape, widths in [((1,), 3), ((3,), (11, 2)), ((2,), (1, 9)), ((4, 5), ((1, 6), (2, 0)))]:
        check(lambda xp, x: xp.pad(x, widths, mode), sample(shape, "int32"))


def test_pad_widths_by_axis():
    assert lf.pad(lf.ones((2, 3, 4)), {-1: (1, 2), 0: 1}).shape == (4, 3, 7)


def test_triangles_fuse():
    x = lf.asarray(np.ones((100, 100)))
    with Counted() as counts:
        total = lf.tril(x * 2).sum().item()
    assert total == 100 * 101
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] < x.nbytes // 4


@pytest.mark.parametrize("order", ["big", "little"])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_packed_bits(axis, order):
    def run(xp, x):
        flags = [x > 128, x, x.astype("int32") * 256, x[1:], x[:, :8], x[:0], x.ravel()[None, 3:11]]
        packed = [xp.packbits(each, axis, order) for each in flags]
        return packed, [xp.unpackbits(x, axis, count, order) for count in (None, 0, 11, -3, 400)]

    values = np.random.default_rng(0).integers(0, 256, (3, 11), "uint8")
    check(run, values * (values % 3 > 0))


@pytest.mark.parametrize(
    "source",
    [
        *("xp.packbits([1.0])", "xp.packbits([1], 1)", "xp.packbits([1], bitorder='x')"),
        *("xp.unpackbits([1])", "xp.unpackbits(xp.ones(1, 'uint8'), count=-9)"),
    ],
)
def test_packed_bits_refuse(source):
    check_raises(lambda xp: eval(source))
