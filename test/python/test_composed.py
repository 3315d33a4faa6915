"""The functions that the package composes in Python."""

import math

import numpy as np
import pytest

from compare import check, check_raises, sample

MATRIX = sample((3, 4))


def scaled(value, weights, *, shift=0):
    return sum(weights) * value + shift if value > 0 else 0.5


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.vectorize(math.erf)(x),
        lambda xp, x: xp.vectorize(lambda a, b: a if a > b else b)(x.astype("float32"), x[0, 0]),
        lambda xp, x: xp.vectorize(divmod, otypes="if")(x, 3),
        lambda xp, x: xp.vectorize(abs, [float])(x[:0]),
        lambda xp, x: xp.vectorize(scaled, excluded=[1])(x, [1, 2], shift=x[0]),
        lambda xp, x: xp.piecewise(x, [x < 0, x > 2], [xp.negative, 7]),
        lambda xp, x: xp.piecewise(x[0], x[0] > 0, [lambda v, k: v * k, -1], 3),
        lambda xp, x: xp.piecewise(x[0, 0], [False, True], [1, 2]),
        lambda xp, x: [xp.real_if_close(x + part) for part in (0, 1e-15j, 1e-3j)],
        lambda xp, x: xp.real_if_close(x + 1e-3j, tol=0.01),
        lambda xp, x: [xp.trim_zeros(xp.pad(x[0], 2), ends) for ends in ("f", "b", "fb")],
        lambda xp, x: (xp.trim_zeros(xp.pad(x, 1)), xp.trim_zeros(x[0] * 0)),
    ],
)
def test_matches_numpy(program):
    check(program, MATRIX)


def test_bad_input():
    check_raises(lambda xp: xp.vectorize(abs)(np.ones(0)))
    check_raises(lambda xp, x: xp.piecewise(x, [x > 0], [1, 2, 3]), MATRIX)
    check_raises(lambda xp, x: xp.trim_zeros(x, "x"), MATRIX)
