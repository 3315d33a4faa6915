"""Differences, integrals, interpolation, convolution, polynomials and windows."""

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, check, check_raises, sample

NAN, INF = np.nan, np.inf
CLOSE = {"rtol": 1e-13, "atol": 1e-14}


def normal(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def call(name, *args, **kwargs):
    return lambda xp, *arrays: getattr(xp, name)(*arrays, *args, **kwargs)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32"])
@pytest.mark.parametrize(
    "options", [{}, {"n": 0}, {"n": 3, "axis": 0}, {"n": 9}, {"prepend": 0, "append": [[1]] * 5}]
)
def test_diff(dtype, options):
    check(call("diff", **options), sample((5, 6), dtype))


def test_ediff1d():
    check(call("ediff1d"), sample((5, 6), "int8"))
    check(call("ediff1d", [7, 8], 9), sample(6, "float32"))
    check(call("ediff1d", to_begin=1), np.zeros(0))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    "spacings", [(), (0.3,), (2, np.arange(7) ** 2), (np.arange(6) * 0.5, np.exp(-np.arange(7)))]
)
def test_gradient(spacings, order):
    check(call("gradient", *spacings, edge_order=order), normal((6, 7)), rtol=1e-12)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_gradient_types(dtype):
    check(call("gradient", np.float64(2), axis=-1), sample((6, 2), dtype))


@pytest.mark.parametrize(
    "options", [{}, {"dx": 0.1, "axis": 0}, {"x": np.arange(7) ** 2}, {"x": normal((6, 7), seed=1)}]
)
def test_trapezoid(options):
    check(call("trapezoid", **options), normal((6, 7)), **CLOSE)


def test_unwrap():
    check(call("unwrap"), normal((6, 7)) * 9, **CLOSE)
    check(call("unwrap", 5, 0), normal((6, 7)) * 9, **CLOSE)
    for period in (4, 5, 4.0):
        check(call("unwrap", period=period), sample(40, "int64"))


@pytest.mark.parametrize("options", [{}, {"left": -7, "right": 7}, {"period": 2.5}])
@pytest.mark.parametrize("fp", [[3, -1, 2, 2, 5], [3j, -1, 2, 2 + 1j, 5]])
def test_interp(options, fp):
    knots = np.array([-1, 0, 0.3, 0.31, 1])
    x = np.concatenate([normal(25), knots]).reshape(5, 6)
    check(call("interp", **options), x, knots, np.array(fp), **CLOSE)


def test_interp_special_values():
    x = np.array([NAN, -INF, INF, 0, 0.5, 1, 1.5, 2, 2.5, 3])
    for fp in ([0, INF, INF, 1], [1, NAN, 2, 3], [-INF, INF, 0, 0]):
        check(call("interp", [0, 1, 2, 3], fp), x)
    check(call("interp", [0, 1, 1, 3], [0, 1, 5, 7]), x)
    check(call("interp", [1], [4], 3, 5), x)
    check(call("interp", 0.5, [0, 1], [2, 4]))
    check(call("interp", [], [0, 1], [2, 4]))


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("sizes", [(30, 7), (30, 8), (8, 30), (9, 9), (9, 1)])
def test_convolution(name, mode, sizes):
    check(call(name, mode), sample(sizes[0]), sample(sizes[1], seed=1))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "complex64"])
def test_convolution_types(dtype):
    check(call("correlate", "full"), sample(7, dtype), sample(20, dtype, seed=1))


def test_an_infinite_tap_does_not_reach_beyond_the_signal():
    check(call("convolve"), np.arange(1.0, 21), np.array([INF, 1, 2, 3, 4, 5, 6]))


@pytest.mark.parametrize("p", [[], [2], [1.5, 0, -2, 7], [[1], [2j]]])
def test_polyval(p):
    check(lambda xp, x: xp.polyval(p, x), sample(9, "float32"))
    check(call("polyval", p, 3))


@pytest.mark.compiled
def test_polyval_is_one_kernel():
    p, x = lf.asarray(normal(6)), lf.asarray(normal(99))
    with Counted() as counts:
        lf.eval(lf.polyval(p, x))
    assert counts["kernel_launches"] == 1


@pytest.mark.parametrize("p", [[0, 1, -3, 2, 0], [1.0, 0, 4], [2, 1], [5], [0, 0]])
def test_roots_and_derivatives(p):
    check(lambda xp: xp.sort(xp.roots(p)), **CLOSE)
    check(lambda xp: [xp.polyder(p, m) for m in (0, 1, 3)])


@pytest.mark.parametrize("shape", [(30,), (30, 2)])
@pytest.mark.parametrize(
    "options", [{}, {"full": True}, {"cov": True}, {"cov": "unscaled", "w": np.arange(30)}]
)
def test_polyfit(shape, options):
    check(call("polyfit", 3, **options), normal(30), normal(shape, seed=1), rtol=1e-10)


def test_polyfit_warns_of_a_deficient_rank():
    with pytest.warns(np.exceptions.RankWarning):
        lf.polyfit([1, 1, 1], [1, 2, 3], 2)


@pytest.mark.parametrize("length", [-1, 0, 1, 2, 11, 12])
def test_windows(length):
    for name in ("bartlett", "blackman", "hamming", "hanning"):
        check(call(name, length), **CLOSE)
    check(call("kaiser", length, 8.6), **CLOSE)


def test_i0():
    check(call("i0"), np.concatenate([np.linspace(-30, 30, 601), [700, NAN]]), rtol=4e-15)


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.diff(x, -1),
        lambda xp, x: xp.diff(x[0]),
        lambda xp, x: xp.diff(x, axis=1),
        lambda xp, x: xp.ediff1d(x, 1j),
        lambda xp, x: xp.gradient(x[:1]),
        lambda xp, x: xp.gradient(x, x[1:]),
        lambda xp, x: xp.gradient(x, 1, 2),
        lambda xp, x: xp.gradient(x, edge_order=3),
        lambda xp, x: xp.trapezoid(x, x[2:]),
        lambda xp, x: xp.interp(x, x, x[1:]),
        lambda xp, x: xp.interp(x, [], []),
        lambda xp, x: xp.interp(x * 1j, x, x),
        lambda xp, x: xp.interp(x, x, x, period=0),
        lambda xp, x: xp.convolve(x, []),
        lambda xp, x: xp.convolve(x, x[None]),
        lambda xp, x: xp.correlate(x, x, "bogus"),
        lambda xp, x: xp.polyfit(x, x, -1),
        lambda xp, x: xp.polyfit(x, x[1:], 1),
        lambda xp, x: xp.polyfit(x, x, 5, cov=True),
        lambda xp, x: xp.roots(x[None]),
        lambda xp, x: xp.i0(x * 1j),
    ],
)
def test_errors(program):
    check_raises(program, normal(6))
