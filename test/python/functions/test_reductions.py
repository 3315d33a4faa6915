"""Sums, extremes, moments and running folds."""

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, Counted, assert_same, check, check_outcome, check_raises, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = ["sum", "prod", "min", "max", "any", "all", "count_nonzero"]
ONE_AXIS = ["argmin", "argmax", "cumsum", "cumprod"]
MOMENTS = ["mean", "var", "std"]


def check_together(names, values, **keywords):
    x = lf.asarray(values)
    results = [getattr(lf, name)(x, **keywords) for name in names]
    lf.eval(*results)
    for name, got in zip(names, results, strict=True):
        want = getattr(np, name)(values, **keywords)
        rtol = 4 * float(np.finfo(want.dtype).eps) if name in MOMENTS else 0
        assert_same(got, want, rtol=rtol)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(dtype):
    check_together(EXACT + ONE_AXIS + MOMENTS, sample((6, 5), dtype), axis=1)
    check_outcome(lambda xp, x: xp.ptp(x), sample(9, dtype))


@pytest.mark.parametrize("axis", [None, 0, -2, (0, 2), (2, 1), ()])
def test_axes(axis):
    names = ["sum", "max", "all", "var"] + ["argmin"] * (not isinstance(axis, tuple))
    check_together(names, sample((5, 6, 7)), axis=axis)
    check_together(names, sample((5, 6, 7)), axis=axis, keepdims=True)


@pytest.mark.parametrize("name", EXACT + ONE_AXIS + MOMENTS + ["ptp"])
def test_empty_scalar_and_bad_axes(name):
    for shape in [(0,), (0, 3), (0, 0), ()]:
        for axis in (None, 0, -1, 2):
            check_outcome(lambda xp, x, a: getattr(xp, name)(x, axis=a), np.ones(shape), axis)
    check_raises(lambda xp, x: getattr(xp, name)(x, axis=(0, -2)), np.ones((2, 2)))


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex128"])
def test_nan_and_ties(dtype):
    x = np.array([[1, 5, 5, 1, 2], [2, np.nan, 9, np.nan, -np.inf], [np.nan] * 5], dtype)
    check_together(["min", "max", "argmin", "argmax"], x, axis=1)
    check(lambda xp, x: (xp.fmin.reduce(x, 1), xp.fmax.reduce(x, 1)), x)


def test_initial_and_where():
    def program(xp, x):
        mask = x > 0
        return (
            (xp.sum(x, 0, where=mask), x.prod(1, where=mask[0], initial=2), x.sum(initial=0.5)),
            (x.max(1, where=mask, initial=2), x[:0].min(initial=7), x.sum(where=False)),
            (xp.any(x < 0, 0, where=mask), xp.all(x > 0, where=mask)),
            (x.mean(0, where=mask), x.var(1, where=mask, keepdims=True)),
        )

    check(program, sample((6, 5)), rtol=1e-15)
    check_raises(lambda xp, x: x.max(where=x > 0), sample(3))
    check_raises(lambda xp, x: x.sum(where=x), sample(3))
    check_raises(lambda xp, x: x.sum(where=x[:, None] > 0), sample(3))
    check_raises(lambda xp, x: x.max(initial=300), sample(3, "uint8"))


def test_dtype_and_out():
    def program(xp, x, out):
        first = out[0]
        same = xp.sum(x, 0, out=first) is first
        xp.mean(x, 0, out=out[1])
        xp.cumsum(x[0], out=out[2])
        return same, out, x.sum(dtype="int8"), x.mean(dtype="float32"), x.cumsum(dtype="uint8")

    x = sample((4, 5), "int8") * 25
    check(program, x, np.zeros((3, 5)))
    check_raises(lambda xp, x: x.sum(0, out=xp.zeros(4)), x)


def test_degrees_of_freedom():
    def program(xp, x):
        known = x.mean(1, keepdims=True)
        return x.var(ddof=1), xp.std(x, 0, correction=1.5), x.var(1, mean=known), x.var(0, ddof=9)

    check(program, sample((4, 5)) + 1e8, rtol=1e-14)
    check_raises(lambda xp, x: xp.var(x, ddof=1, correction=1), sample(3))


def test_cumulative_forms():
    x = sample((3, 4), "int16")
    check(lambda xp, x: (x.T.cumsum(), xp.cumulative_sum(x, axis=1, include_initial=True)), x)
    check(lambda xp, x: xp.cumulative_prod(x[0, :0], include_initial=True), x)
    check_raises(lambda xp, x: xp.cumulative_sum(x), x)


@pytest.mark.parametrize("length", [1, 2, 13, 64])
def test_complex_products(length):
    z = np.exp(1j * np.arange(2.0 * length)).reshape(2, length)
    check(lambda xp, z: (z.prod(), z.prod(1), z.cumprod(1)), z, rtol=1e-14)


def test_narrow_floats_accumulate_accurately():
    check(lambda xp, x: (x.sum(), x.mean()), np.ones(5000, np.float16))
    values = np.random.default_rng(0).uniform(0, 1, 50_000).astype(np.float32)
    assert float(lf.asarray(values).mean()) == pytest.approx(values.mean(dtype=float), rel=3e-7)


@pytest.mark.compiled
def test_a_masked_sum_is_one_kernel():
    x = lf.asarray(sample(1000))
    with Counted() as counts:
        float(lf.sum(lf.where(x > 0, x**3, 0), where=x < 4))
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] < x.nbytes


@pytest.mark.parametrize("position", [0, 1023, 1024, 19_999, None])
@pytest.mark.parametrize("background", [False, True])
def test_long_masks_that_are_decided_early_or_late(position, background):
    mask = np.full(20_000, background)
    if position is not None:
        mask[position] = not background
    check(lambda xp, m: (m.any(), m.all(), m.argmax(), m.argmin(), m.any(keepdims=True)), mask)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16"])
def test_first_extremes_of_narrow_integers(dtype):
    limits = [0, 1] if dtype == "bool" else [np.iinfo(dtype).min, 0, 1, np.iinfo(dtype).max]
    values = np.random.default_rng(0).choice(limits, (70, 67)).astype(dtype)
    values[3], values[:, 5] = limits[0], limits[-1]
    check(
        lambda xp, x: [(x.argmin(axis), x.argmax(axis, keepdims=True)) for axis in (0, 1)], values
    )


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float32"])
def test_first_extremes_of_long_arrays(dtype):
    size = 2**17 + 127
    for first in (0, 1023, 1024, 1150, 1151, size - 1):
        values = np.zeros(size + 1, dtype)
        values[first + 1 :: 5000] = np.nan if dtype == "float32" and first % 2 else 1
        check(lambda xp, x: (x[1:].argmax(), x[None, 1:].argmax(keepdims=True)), values)
        check(lambda xp, x: x[1:].argmin(), ~values if dtype == "bool" else 1 - values)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(600,), (3, 200), (200, 3), (70, 40)], ids=str)
def test_products_are_taken_in_numpys_order(dtype, shape):
    def run(xp, x):
        ramp = xp.arange(x.size, dtype=dtype).reshape(shape)
        return [(y.prod(), y.prod(-1), y.prod(0), y.cumprod()) for y in (x, ramp)], x.prod(
            initial=0
        )

    check(run, np.resize([4.1, 1 / 4.1], shape).astype(dtype))


def test_a_full_reduction_stores_no_temporary():
    x = lf.array(sample(50_000))
    with Counted() as counts:
        (x * x + 1).sum(), lf.max(abs(x) * 2), (x + 1) @ (x - 1), lf.linalg.norm(x - 1)
    assert counts["kernel_launches"] == 4
    assert counts["bytes_allocated"] < 4000
