"""Arithmetic on polynomials, as coefficients and as `poly1d`."""

import numpy as np
import pytest

import lazyfire as lf
from compare import assert_same, check, check_raises

CLOSE = {"rtol": 1e-12, "atol": 1e-13}


@pytest.mark.parametrize(
    "source",
    [
        "xp.polyadd([1, 2], [3.5]), xp.polysub([1], [3, 2, 1]), xp.polyadd(1, 2)",
        "xp.polymul([0, 1, 2], [3, 4]), xp.polymul([0], [1, 2]), xp.polymul(2, [1j, 2])",
        "xp.polydiv([3, 5, 2], [2, 1]), xp.polydiv([1, 3, 2], [1, 1]), xp.polydiv([1], [1, 2])",
        "xp.polydiv(xp.ones(4, 'float32'), xp.ones(2, 'float32')), xp.polydiv([1j, 2], [2])",
        "xp.polyint([1, 2, 3]), xp.polyint([3.0], 2, [5, 7]), xp.polyint([1, 1], 2, 3)",
        "xp.polyint([1, 2], 0), xp.polyint(xp.ones(2, 'float32'))",
        "xp.poly([1, 2, 3]), xp.poly([1j, -1j]), xp.poly([1j, 2]), xp.poly([[0, 1], [-2, 3]])",
        "xp.poly(xp.ones(2, 'float32')), float(xp.poly([]))",
    ],
)
def test_coefficients(source):
    check(lambda xp: eval(source), **CLOSE)


@pytest.mark.parametrize(
    "source",
    [
        *("p + q", "p - q", "q - p", "2 - p", "p * q", "p * 2.5", "3 * p", "p / 2", "-p", "p**3"),
        *("p**0", "p(q)", "p.deriv()", "p.deriv(5)", "p.integ(2, 1)", "(p / q)[0]", "(p / q)[1]"),
        *("xp.polyder(p)", "xp.polyint(p)", "xp.polymul([1, 1], p)", "p * xp.ones(2)", "p - p"),
        *("xp.poly1d([1, 2], r=True)", "xp.poly1d(p)", "p * xp.ones(2).sum()"),
    ],
)
def test_poly1d_arithmetic(source):
    def run(xp):
        result = eval(source, {"xp": xp, "p": xp.poly1d([0, 1, -3, 2]), "q": xp.poly1d([2.0, 1])})
        return type(result) is xp.poly1d, result.coeffs

    check(run, **CLOSE, ours=False)


def test_poly1d_as_an_object():
    def run(xp, x):
        p = xp.poly1d(xp.asarray([1.0, -3, 2]), variable="t")
        seen = [p(x), p(0.5), xp.polyval(p, x), xp.sort(p.r), xp.sort(xp.roots(p)), xp.asarray(p)]
        seen += [
            p.order,
            len(p),
            list(p),
            p[0],
            p[7],
            repr(p),
            str(p),
        ]
        seen += [bool(p == p * 1), bool(p == p * 2), bool(p != p * 2)]
        p[4] = 5
        return seen, p.c

    check(run, np.linspace(0, 1, 5), **CLOSE, ours=False)


def test_numpy_takes_our_poly1d_and_we_take_its():
    x = np.linspace(0, 1, 5)
    assert_same(lf.polyval(np.poly1d([1, 2]), x), x + 2)
    assert lf.polyval([1, 2], np.poly1d([1, 0])) == np.poly1d([1, 2])
    np.testing.assert_array_equal(np.polyval(lf.poly1d([1, 2]), x), x + 2)


@pytest.mark.parametrize(
    "source",
    [
        *("xp.poly1d([[1]])", "xp.poly1d([1]) ** -1", "xp.poly1d([1]) ** 0.5", "xp.poly([[1, 2]])"),
        *("xp.polyint([1], -1)", "xp.polyint([1], 3, [1, 2])", "xp.polymul([[1]], [1])"),
    ],
)
def test_bad_input(source):
    check_raises(lambda xp: eval(source))
