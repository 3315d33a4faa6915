"""Views have NumPy's shapes and values, alias their base as NumPy's do, and cost nothing."""

import itertools
import random

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, check, check_raises, sample

BASE = np.arange(24, dtype="int32").reshape(2, 3, 4)

VIEWS = """
a.reshape(6, 4)
a.reshape(-1)
xp.reshape(a, (4, -1, 1))
a[:, :, ::2].reshape(6, 2)
a[:, ::2].reshape(-1)
a[::-1].reshape(2, 2, 6)
a.T.reshape(12, 2)
a.T.reshape(12, 2, order="F")
a.reshape(4, 6, order="F")
a.T.reshape(2, 12, order="A")
xp.reshape(a, 24, copy=True)
xp.reshape(a, 24, copy=False)
a[:0].reshape(4, 0, 5)
a[0, 0, :1].reshape(())
a.ravel()
a.T.ravel()
a[0, 0, ::2].ravel()
a.T.ravel("F")
a.transpose(1, 0, 2).ravel("K")
a.T.ravel("A")
a.flatten()
a.flatten("F")
a.T
a.mT
xp.transpose(a, (1, -1, 0))
xp.permute_dims(a, [2, 0, 1])
xp.matrix_transpose(a)
xp.swapaxes(a, 0, -1)
xp.moveaxis(a, 0, -1)
xp.moveaxis(a, (0, 1), (2, 0))
a[:1, :, 1:2].squeeze()
xp.squeeze(a[:1, :, 1:2], -1)
xp.squeeze(a[:1, :, 1:2], (0, 2))
xp.expand_dims(a, 1)
xp.expand_dims(a, (0, -1))
xp.flip(a)
xp.flip(a, (0, 2))
xp.flip(a[:0], 0)
xp.fliplr(a)
xp.flipud(a)
xp.rot90(a)
xp.rot90(a, 2)
xp.rot90(a, -1, (2, 1))
xp.rot90(a, 4)
xp.broadcast_to(a[0, :, :1], (2, 3, 5))
xp.broadcast_to(a, a.shape)
xp.broadcast_arrays(a, a[0])[0]
a.diagonal()
xp.diagonal(a, 1, 1, 2)
xp.diagonal(a, -1, 2, 0)
xp.diagonal(a, 9)
xp.diag(a[0], 1)
xp.atleast_1d(a[0, 0, 0, ...])
xp.atleast_2d(a[0, 0])
xp.atleast_3d(a[0, 0])
xp.atleast_3d(a[0])
xp.lib.stride_tricks.sliding_window_view(a, (1, 2, 3))
xp.lib.stride_tricks.sliding_window_view(a, (2, 2), (-1, -1))
xp.unstack(a, axis=1)[2]
xp.split(a, 2, -1)[1]
xp.ascontiguousarray(a)
xp.ascontiguousarray(a.T)
xp.ascontiguousarray(a, "f")
xp.asfortranarray(a.T)
xp.asfortranarray(a)
a.view("u4")
a[:, ::-1].view("i2")
a[:, 1:, 2:].view("i8")
"""

VALUES = """
xp.broadcast_shapes((2, 1), 3, ()), xp.broadcast_shapes(), xp.broadcast_arrays(a[0], 2, a[:, :1])
xp.atleast_1d(1, [2.5]), xp.atleast_3d(1), xp.reshape(5, (1, 1)), xp.ravel(2.0), xp.squeeze([3])
xp.unstack(a[0, 0]), xp.unstack(a[:0]), xp.broadcast_to(7, 3), xp.expand_dims(1, 0)
xp.split(a, [1, 3, 9], 2), xp.split(a, [3, 1], -1), xp.array_split(a, 3, 2), xp.array_split(a, 4)
xp.hsplit(a, 3), xp.hsplit(a[0, 0], 2), xp.vsplit(a, [1]), xp.dsplit(a, xp.asarray([-1]))
a[0, 0, 1].view("f4"), xp.asfortranarray(a).strides, xp.ascontiguousarray(3)
"""

ERRORS = """
a.reshape(5, 5)
a.reshape(-1, -1)
a.reshape(5, -1)
a[:0].reshape(0, -1)
a.reshape(2**40, 2**40)
xp.reshape(a.T, 24, copy=False)
a.reshape(24, order="K")
a.ravel("X")
a.transpose(0, 1)
a.transpose(0, 1, 1)
a.transpose(0, 1, 3)
xp.matrix_transpose(a[0, 0])
xp.swapaxes(a, 0, 3)
xp.moveaxis(a, (0, 1), 2)
xp.moveaxis(a, (0, 0), (1, 2))
a.squeeze(0)
a.squeeze(3)
xp.expand_dims(a, 4)
xp.expand_dims(a, (0, 0))
xp.flip(a, 3)
xp.fliplr(a[0, 0])
xp.rot90(a, 1, (0, 0))
xp.rot90(a[0, 0])
xp.broadcast_to(a, (3, 4))
xp.broadcast_to(a[0, 0, :1], -1)
xp.broadcast_shapes((2,), (3,))
xp.broadcast_arrays(a, a.T)
a[0, 0].diagonal()
a.diagonal(0, 1, -2)
xp.lib.stride_tricks.sliding_window_view(a, 2)
xp.lib.stride_tricks.sliding_window_view(a, 5, 2)
xp.unstack(a[0, 0, 0])
xp.split(a, 3)
xp.split(a, 0)
xp.array_split(a, 0)
xp.array_split(a, float("nan"))
xp.array_split(a, 1e300)
xp.split(a, 2, 3)
xp.vsplit(a[0, 0], 2)
a.T.view("i2")
a[..., :3].view("i8")
"""


@pytest.mark.parametrize("text", VIEWS.strip().splitlines())
def test_view_and_its_base(text):
    def program(xp, a):
        view = eval(text)
        before = view.copy()
        a += 100
        after = view.copy()
        if view.flags.writeable:
            view[...] = 7
        return before, after, a, view.flags.writeable, xp.shares_memory(a, view)

    check(program, BASE)


@pytest.mark.parametrize("text", VALUES.strip().splitlines())
def test_values(text):
    check(eval(f"lambda xp, a: ({text})"), BASE)


@pytest.mark.parametrize("text", ERRORS.strip().splitlines())
def test_errors(text):
    check_raises(eval(f"lambda xp, a: {text}"), BASE)


def test_views_neither_evaluate_nor_allocate():
    stored = lf.asarray(BASE)
    pending = stored * 2
    with Counted() as counts:
        for a in (stored, pending):
            assert lf.flip(a.reshape(6, 4).T)[1:, None, ::2].shape == (3, 1, 3)
    assert counts["bytes_allocated"] == counts["bytes_copied"] == counts["kernel_launches"] == 0


def test_shared_memory_is_exact():
    rng = random.Random(0)

    def part(extent):
        return slice(rng.randrange(extent), rng.choice([None, -1]), rng.choice([1, 2, 3, -2]))

    subscripts = [(part(6), part(8)) for _ in range(25)]

    def program(xp):
        base = xp.zeros((6, 8), "complex64")
        views = [base[index] for index in subscripts]
        views += [view.real for view in views[:5]] + [view.imag.T for view in views[:5]]
        views += [base.ravel()[3::7], base.view("u1")[:, 4::16], base.copy()]
        pairs = list(itertools.product(views, views))
        return [(xp.shares_memory(a, b), xp.may_share_memory(a, b)) for a, b in pairs]

    check(program)


def test_views_that_only_numpy_can_make():
    check(lambda xp, x: x[..., 1:3].view("int64"), BASE, ours=False)
    windows = lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, 2, writeable=True)
    check(windows, sample(4), ours=False)


ARRANGEMENTS = [
    "a",
    "a.T.copy().T",
    "a.transpose(1, 0, 2).copy().transpose(1, 0, 2)",
    "a.transpose(2, 0, 1).copy().transpose(1, 2, 0)[::-1]",
    "a[0].T.copy().T",
    "a[:, :1].T.copy().T",
    "a[0, 0]",
    "2.0",
]


@pytest.mark.parametrize("left", ARRANGEMENTS[:-1])
def test_elementwise_results_lie_in_memory_as_numpys_do(left):
    def program(xp, a):
        x = eval(left)
        results = [-x, xp.sqrt(abs(x)), xp.astype(x, "float32")]
        for right in ARRANGEMENTS:
            y = eval(right)
            results += [x * y, y < x, xp.maximum(x, y), xp.where(x > 0, x, y)]
        strides = [[s for s, n in zip(r.strides, r.shape, strict=True) if n > 1] for r in results]
        return results, strides

    check(program, sample((3, 4, 5)))


def test_transposed_operands_that_do_not_broadcast_are_reported_as_given():
    check_raises(lambda xp, a: a.T + a[:2].T, sample((3, 4)), match=r"\(4, 3\) \(4, 2\)")


def test_a_view_as_the_array_class():
    check(lambda xp, x: (x.view(xp.ndarray), x.view(xp.ndarray).base is x), sample(3))
    check(lambda xp, x: x.view(np.ndarray), sample(3))
