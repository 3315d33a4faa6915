"""Loops whose operands change in length, stride and place, and so share plans."""

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check

RNG = np.random.default_rng(0)
MATRIX, VECTOR = RNG.integers(-9, 9, (24, 24)), RNG.integers(-9, 9, 400)


@pytest.mark.parametrize(
    "statement",
    [
        "m[i, k:] -= 2 * m[k, k:]",
        "m[k:, i] -= m[k:, k] - m[k, k]",
        "m[k + 1 :, i:] = (m[k + 1 :, i:] - xp.outer(m[k + 1 :, k], m[k, i:])) % 11",
        "m[k, i:] = m[k:, i:].sum(0) % 7 + m[k:, i:].argmax(0)",
        "m[i, k] = xp.sum(m[i, k:] * m[k:, k]) % 7",
        "m[i, k:] = xp.cumsum(m[k, k:][::-1]) % 5 + xp.arange(24 - k)",
        "m[xp.arange(k, 24), i] += m[k, xp.arange(24 - k)]",
    ],
)
def test_triangular_loops(statement):
    def run(xp, m):
        for k in range(18):
            for i in range(k, 24, 5):
                exec(statement, {"xp": xp, "m": m, "i": i, "k": k})
        return m

    check(run, MATRIX)


@pytest.mark.parametrize("dtype", ["int64", "complex64"])
def test_views_of_one_array_that_are_equal_apart_or_overlapping(dtype):
    rng = np.random.default_rng(1)
    theirs, ours = VECTOR.astype(dtype), lf.asarray(VECTOR, dtype)
    for _ in range(300):
        n = rng.integers(6, 14)
        starts, steps = rng.choice([150, 151, 157, 164, 200], 3), rng.choice([1, -1, 5, 7, -7], 3)
        a, b, c = (slice(i, i + n * step, step) for i, step in zip(starts, steps, strict=True))
        assert_same(ours[a] * ours[b] + ours[c].real, theirs[a] * theirs[b] + theirs[c].real)
        for x in (theirs, ours):
            x[a] = (x[b] - x[c]).real % 9
    assert_same(ours, theirs)


def test_the_bytes_copied_follow_the_length():
    x = lf.asarray(VECTOR)
    for n in range(9, 60):
        with Counted() as counts:
            lf.eval(x[: 5 * n : 5].copy())
        assert counts["bytes_copied"] == 8 * n
