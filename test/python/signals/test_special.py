"""Special functions: their accuracy against mpmath, and their types and special values."""

import math
import os
import pickle

import mpmath as mp
import numpy as np
import pytest
import scipy.special
from scipy.special import _ufuncs

import lazyfire as lf
from compare import DTYPES, Counted
from lazyfire.scipy import special
from scipy_compare import check_scipy, noise

pytestmark = pytest.mark.compiled

POINTS = 150 * int(os.environ.get("LAZYFIRE_TEST_SCALE", "1"))


def inverse_normal(p):
    if p > 0.5:
        return -inverse_normal(1 - p)
    return mp.findroot(lambda x: mp.log(mp.ncdf(x) / p), float(_ufuncs.ndtri(float(p))))


# The reference, the bounds in ULP for float64 and float32, and intervals to draw from. One with a
# third entry is drawn by its logarithm.
ACCURACY = {
    "erf": (mp.erf, 2, 2, [(-1, 1), (-6, 6), (1e-30, 1, "log")]),
    "erfc": (mp.erfc, 5, 6, [(-1, 1), (-6, 6), (0, 26.5)]),
    "ndtr": (mp.ncdf, 5, 6, [(-1, 1), (-9, 9), (-37, 0)]),
    "erfinv": (mp.erfinv, 4, 1, [(-1, 1), (0.99, 1), (1e-30, 1, "log")]),
    "ndtri": (inverse_normal, 5, 1, [(0, 1), (1e-300, 1, "log"), (1e-37, 1e-2, "log")]),
    "gamma": (mp.gamma, 10, 1, [(-25, 25), (-3, 3), (-170, 171), (1e-30, 1, "log")]),
    "gammaln": (mp.loggamma, 6, 1, [(0, 3), (0, 12), (1e-30, 1e30, "log")]),
    "digamma": (mp.digamma, 5, 1, [(0, 3), (0, 12), (1e-30, 1e30, "log")]),
    "expit": (lambda x: 1 / (1 + mp.exp(-x)), 3, 5, [(-5, 5), (-700, 40)]),
    "logit": (lambda p: mp.log(p / (1 - p)), 3, 5, [(0, 1), (1e-30, 1, "log")]),
}


def draw(intervals, dtype):
    rng = np.random.default_rng(0)
    parts = [
        np.exp(rng.uniform(*np.log([low, high]), POINTS)) if log else rng.uniform(low, high, POINTS)
        for low, high, *log in intervals
    ]
    x = np.concatenate(parts).astype(dtype)
    return x[(x != 0) & (abs(x) != 1)]


def worst_error(name, reference, x, floor=0.0):
    """In ULP of the exact result, or of `floor` if that is larger."""
    got = np.asarray(getattr(special, name)(lf.array(x)))
    limits = np.finfo(x.dtype)
    with mp.workdps(40):
        exact = [mp.re(reference(mp.mpf(float(point)))) for point in x]
        return max(
            float(abs(float(y) - want) / float(np.spacing(x.dtype.type(max(abs(want), floor)))))
            for y, want in zip(got, exact, strict=True)
            if abs(want) < float(limits.max)
        )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", ACCURACY)
def test_accuracy(name, dtype):
    reference, double, single, intervals = ACCURACY[name]
    bound = double if dtype == "float64" else single
    assert worst_error(name, reference, draw(intervals, dtype)) <= bound


@pytest.mark.parametrize("name", ["gammaln", "digamma"])
def test_accuracy_between_the_zeros_at_negative_arguments(name):
    x = draw([(-3, 0), (-40, 0)], "float64")
    assert worst_error(name, ACCURACY[name][0], x, floor=4) <= 6


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", ACCURACY)
def test_special_values(name, dtype):
    info = np.finfo(dtype)
    x = np.array([0, 0.5, 1, 2, 3, 40, 200, 200.5, info.tiny, info.max, np.inf, np.nan], dtype)
    x = np.concatenate([x, -x])
    got = np.asarray(getattr(special, name)(lf.array(x)))
    want = getattr(scipy.special, name)(x)
    np.testing.assert_allclose(got, want, rtol=100 * info.eps, atol=info.tiny)
    exact = (want == 0) & (got == 0) & (abs(x) < 3)
    assert np.array_equal(np.signbit(got[exact]), np.signbit(want[exact]))


def test_whole_results_are_exact():
    assert special.gamma(lf.arange(1, 24)).tolist() == [math.factorial(n) for n in range(23)]
    assert special.gammaln(lf.array([1.0, 2.0])).tolist() == [0, 0]
    zero = lf.zeros(1)
    assert [f(zero).item() for f in (special.erfc, special.ndtr, special.expit)] == [1, 0.5, 0.5]


@pytest.mark.parametrize("name", [*ACCURACY, "psi", "xlogy"])
def test_types(name):
    for dtype in DTYPES[:-2]:
        arguments = [np.ones(2, dtype)] * (2 if name == "xlogy" else 1)
        got = getattr(special, name)(*map(lf.array, arguments))
        assert got.dtype == getattr(scipy.special, name)(*arguments).dtype, dtype


def test_xlogy():
    values = np.array([0, -0.0, 0.3, 1, -2, np.inf, np.nan])
    check_scipy("special", lambda m, x, y: m.xlogy(x[:, None], y), values, values, rtol=1e-15)
    check_scipy("special", lambda m, x: m.xlogy(2, x), values.astype("float32"), rtol=1e-15)


def test_scipys_own_ufuncs_stay_lazy_and_fuse():
    x = lf.array(noise(1000))
    with Counted() as counts:
        y = 0.5 * x * (1 + _ufuncs.erf(x / 2**0.5)) + _ufuncs.psi(x * x)
        lf.eval(y)
    assert (counts["kernel_launches"], counts["host_fallbacks"]) == (1, 0)


def test_what_scipy_takes_over():
    z = noise(3, "complex128")
    assert np.array_equal(special.erf(lf.array(z)), scipy.special.erf(z))
    assert type(special.erf(0.5)) is np.float64
    assert type(special.j0(lf.ones(2))) is lf.ndarray
    assert pickle.loads(pickle.dumps(special.erf)) is special.erf
    assert pickle.loads(pickle.dumps(special.softmax)) is special.softmax


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 1)])
def test_softmax_and_logsumexp(axis):
    x = noise((5, 6)) * 300
    x[1] = -np.inf
    x[2, :2] = 0, -40
    x[2, 2:] = -900
    x[3, 4] = np.inf
    weights = noise(6)
    weights[3] = 0

    def program(m, x, b):
        sums = m.logsumexp(x, axis), m.logsumexp(x, axis, b, True), m.logsumexp(x[:0], 0)
        return (
            m.softmax(x, axis),
            m.log_softmax(x, axis),
            sums,
            m.logsumexp(x, axis, b, return_sign=True),
        )

    check_scipy("special", program, x, weights, rtol=1e-13)
    check_scipy("special", lambda m, x: m.logsumexp(x, axis), noise((3, 4), "int8"), rtol=1e-14)
