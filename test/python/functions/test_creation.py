"""New arrays have NumPy's values, to the bit where NumPy's are defined by a formula."""

import random

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, Counted, check, check_raises, sample


def program(text):
    return eval(f"lambda xp, a, v: {text}")


INPUTS = sample((3, 4), "float32"), np.array([1, 2, 3], "int16")

EXACT = """
xp.zeros(3), xp.ones((2, 0, 3)), xp.zeros(()), xp.ones([2, 3], int), xp.empty((2, 3), "f").shape
xp.zeros(np.int8(2), bool), xp.ones(v), xp.zeros((2, 3), order="F").strides
xp.full(3, 2), xp.full(3, 2.5), xp.full(2, True), xp.full(2, 1j), xp.full((), 7), xp.full(1, 2**63)
xp.full(3, 2.7, int), xp.full((2, 3), v), xp.full((2, 4), a[0], "i1"), xp.full(2, np.float32(1))
xp.full((2, 3), v, order="F"), xp.full((2, 3), 1, order="F").strides, xp.full(3, v[None])
xp.zeros_like(a), xp.ones_like(a, "i2"), xp.full_like(v, 2.9), xp.full_like(a.T, v)
xp.zeros_like(3), xp.ones_like([1.0, 2]), xp.zeros_like(a, shape=5), xp.ones_like(a[0, 0])
xp.empty_like(a.T).strides, xp.zeros_like(a.T, order="C").strides
xp.ones_like(a, order="F").strides
xp.empty_like(a.reshape(3, 2, 2).transpose(1, 0, 2)).strides, xp.zeros_like(a[::-1, ::2]).strides
xp.arange(5), xp.arange(2, 9), xp.arange(9, 2, -3), xp.arange(0), xp.arange(3, 1), xp.arange(1)
xp.arange(5.0), xp.arange(0, 1, 0.1), xp.arange(1, 1.3, 0.1), xp.arange(stop=3), xp.arange(True)
xp.arange(start=1, stop=4), xp.arange(7, step=2), xp.arange(v[2]), xp.arange(np.float32(3))
xp.arange(0, 5, 0.5, dtype=int), xp.arange(-3, 3, 0.7, dtype="i1"), xp.arange(300, dtype="u1")
xp.arange(2, dtype=bool), xp.arange(1, 4, dtype=complex), xp.arange(0, 9, 0.3, dtype="f2")
xp.arange(2**62, 2**62 + 3), xp.arange(-(2**63), 2**63 - 1, 2**62), xp.arange(0, 1, np.inf)
xp.arange(2**63, 2**63 + 3, dtype="u8"), xp.arange(5, 0, -1, dtype="u2"), xp.arange(np.uint64(3))
xp.signbit(xp.arange(-0.0, 3)), xp.signbit(xp.arange(0.0, -3, -1))
xp.linspace(0, 1), xp.linspace(2, -3, 7, endpoint=False), xp.linspace(1, 2, 1), xp.linspace(1, 2, 0)
xp.linspace(-5, 5, 8, dtype=int), xp.linspace(0, 1, 9, dtype="f"), xp.linspace(1, 1, 3)
xp.linspace(np.float32(0.1), 1, 7), xp.linspace(0, 1 + 2j, 5), xp.linspace(0, 5e-324, 5)
xp.linspace(v, 10, 4), xp.linspace(a[:, :1], a[0], 5, axis=-1), xp.linspace(0, 1, 5, retstep=True)
xp.eye(3), xp.eye(2, 5, 1, int), xp.eye(4, k=-2, dtype=bool), xp.eye(0), xp.eye(2, k=2**40)
xp.eye(2, 3, order="F").strides, xp.identity(3, "c8"), xp.tri(3), xp.tri(3, 5, -1, int)
xp.meshgrid(v, a[0]), xp.meshgrid(v, a, [1, 2], indexing="ij"), xp.meshgrid(v), xp.meshgrid(1, v)
xp.meshgrid(v, a[0], [5, 6], sparse=True), xp.meshgrid(v, v, copy=False)
xp.indices((2, 3)), xp.indices((3,), "f"), xp.indices(()), xp.indices((2, 0))
xp.indices((2, 3), sparse=True), xp.vander(v), xp.vander(a[0], 3, True), xp.vander(v, 0)
xp.mgrid[0:3, 1:5:2], xp.mgrid[0:1:5j, -1:1:0.5], xp.mgrid[1:4], xp.mgrid[-1:1:7j]
xp.mgrid[0:1:xp.arange(3).sum() * 1j], xp.r_[0:1:xp.arange(3).sum() * 1j]
xp.ogrid[:3, 0:1:3j], xp.ogrid[2:5], xp.mgrid[:2,]
xp.r_[1:4, 0, v], xp.r_[0:1:3j, 2], xp.r_[v, 7], xp.r_[a, a], xp.r_["1", a, a], xp.r_[1, 2.5]
xp.r_["0,2", v, v], xp.r_["1,2,0", v, v], xp.r_["0,3,1", v, v], xp.c_[v, v], xp.c_[a, v]
xp.c_[1, 2]
xp.s_[1:, ::2], xp.s_[1], xp.index_exp[1], list(xp.ndindex(2, 3)), list(xp.ndindex((2, 1)))
list(xp.ndenumerate(v)), xp.diag_indices(3), xp.diag_indices_from(a[:, :3])
xp.fromfunction(lambda i, j: i * 10 + j, (2, 3)), xp.fromfunction(lambda i, k: i + k, (3,), k=1)
xp.fromiter(range(5), "f"), xp.fromiter(iter(range(9)), int, 3), xp.fromiter([], bool)
xp.apply_along_axis(xp.sum, 0, a), xp.apply_along_axis(lambda r, k: r[::-1] * k, -1, a, 2)
xp.apply_along_axis(xp.diag, 0, a), xp.apply_along_axis(xp.max, 0, v)
"""

CLOSE = """
xp.logspace(0, 3, 7), xp.logspace(1, 2, 4, False, 2), xp.logspace(0, 2, 3, base=v)
xp.logspace(v, 4, 3)
xp.geomspace(1, 1000, 4), xp.geomspace(-1, -64, 7, False), xp.geomspace(v, 100, 3, axis=1)
xp.geomspace(1j, 100j, 3), xp.geomspace(2, 5, 1), xp.geomspace(2, 5, 0)
"""

ERRORS = """
xp.zeros(-1)
xp.zeros(2.5)
xp.zeros((2**40, 2**40))
xp.ones(2, order="K")
xp.full(2, 300, "i1")
xp.full((2, 2), v)
xp.arange(0, 5, 0)
xp.arange()
xp.arange(np.nan)
xp.arange(np.inf)
xp.arange(1e30)
xp.arange(3, dtype=bool)
xp.arange(300, 302, dtype="u1")
xp.linspace(0, 1, -1)
xp.linspace(0, 1, 2.5)
xp.linspace(v, a[0])
xp.geomspace(0, 1)
xp.eye(-1)
xp.vander(a)
xp.meshgrid(v, indexing="ji")
xp.fromiter(range(2), int, 3)
xp.r_[v, "0"]
xp.apply_along_axis(xp.sum, 2, a)
xp.apply_along_axis(xp.sum, 1, a[:0])
"""


@pytest.mark.parametrize("text", EXACT.strip().splitlines())
def test_values(text):
    check(program(f"({text})"), *INPUTS)


@pytest.mark.parametrize("text", CLOSE.strip().splitlines())
def test_powers(text):
    check(program(f"({text})"), *INPUTS, rtol=1e-14)


@pytest.mark.parametrize("text", ERRORS.strip().splitlines())
def test_errors(text):
    check_raises(program(text), *INPUTS)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(dtype):
    check(lambda xp: (xp.ones(3, dtype), xp.full(3, 5, dtype), xp.arange(2, dtype=dtype)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ranges_have_numpys_bits(dtype):
    rng = random.Random(0)
    for _ in range(150):
        start = rng.uniform(-1, 1) * 10 ** rng.randint(-3, 3)
        step = rng.choice([-1, 1]) * rng.uniform(0.1, 1) * 10 ** rng.randint(-3, 3)
        count = rng.randint(2, 60)
        stop = start + count * step
        check(lambda xp: xp.arange(start, stop, step, dtype))
        check(lambda xp: xp.linspace(start, stop, count, count % 2 == 0, dtype=dtype))


def test_ranges_fuse():
    with Counted() as counts:
        total = (lf.arange(20_000.0) * lf.linspace(1, 1, 20_000)).sum().item()
    assert total == 19_999 * 10_000
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] < 20_000


def test_grids_are_separate_arrays():
    def edit(xp, v):
        x, y = xp.meshgrid(v, v)
        x[0, 0] = 9
        return x, y, v

    check(edit, sample(3))
