"""Ordered work is shared between threads, and their number changes no bit."""

import numpy as np
import pytest

import lazyfire as lf
from compare import check

pytestmark = [pytest.mark.cpu_only, pytest.mark.compiled]

COUNTS = (1, 2, 5)
RNG = np.random.default_rng(0)
N = 700_000
WHERE, VALUES, WORDS = RNG.integers(0, N, N), RNG.normal(size=N), RNG.integers(-(2**62), 2**62, N)


@pytest.fixture(autouse=True)
def defaults_afterwards():
    yield
    lf.init()


def updated(xp, name, target, where, values):
    getattr(xp, name).at(target, where, values)
    return target


def assigned(target, where, values):
    target[where] = values
    return target


EXACT = {
    "last write": lambda xp, i, x, k: assigned(xp.zeros(N), i, x),
    "float add.at": lambda xp, i, x, k: updated(xp, "add", xp.ones(N), i, x),
    "float add.at, few": lambda xp, i, x, k: updated(xp, "add", xp.ones(50), i % 50, x),
    "integer add.at": lambda xp, i, x, k: updated(xp, "add", k[:99].copy()[2::2], i % 49, k),
    "maximum.at": lambda xp, i, x, k: updated(xp, "maximum", k[:99].copy(), i % 99, k),
    "bincount": lambda xp, i, x, k: xp.bincount(i % 1000),
    "histogram": lambda xp, i, x, k: xp.histogram(x, 40, (-2, 2))[0],
    "cumsum": lambda xp, i, x, k: (k.cumsum(), (x > 0).cumsum(), k[::-2].cumsum(dtype="int8")),
    "other scans": lambda xp, i, x, k: (xp.maximum.accumulate(k + i), xp.cumprod(k | 1)),
}


@pytest.mark.parametrize("name", EXACT)
def test_scatters_and_scans_are_numpys(name):
    for count in COUNTS:
        lf.init(cpu_max_num_threads=count)
        check(EXACT[name], WHERE, VALUES, WORDS)


ROUNDED = {
    "weighted bincount": lambda xp, i, x: xp.bincount(i % 100, x),
    "weighted histogram": lambda xp, i, x: xp.histogram(i, 20, weights=x)[0],
}


@pytest.mark.parametrize("name", ROUNDED)
def test_rounding_does_not_depend_on_the_count(name):
    results = []
    for count in COUNTS:
        lf.init(cpu_max_num_threads=count)
        results.append(np.array(ROUNDED[name](lf, lf.array(WHERE), lf.array(VALUES))))
    np.testing.assert_allclose(results[0], ROUNDED[name](np, WHERE, VALUES), atol=1e-9)
    assert all((other == results[0]).all() for other in results)


def test_a_few_rows_times_a_matrix_and_a_system_with_many_right_sides():
    def program(xp, x):
        matrix = x[:40_000].reshape(200, 200) + 50 * xp.eye(200)
        sides = x[:200_000].reshape(200, 1000)
        return x[:5600].reshape(8, 700) @ x.reshape(700, 1000), xp.linalg.solve(matrix, sides)

    for count in COUNTS:
        lf.init(cpu_max_num_threads=count)
        check(program, VALUES, atol=1e-11)


DRAWS = {
    "uniform": lambda source, n: source.uniform(-1, 3, n),
    "random": lambda source, n: source.random((n, 2)),
    "normal": lambda source, n: source.normal(2, 0.5, n),
    "standard_normal": lambda source, n: source.standard_normal(n),
}


@pytest.mark.parametrize("generator", ["default_rng", "RandomState"])
@pytest.mark.parametrize("draw", DRAWS)
def test_large_seeded_draws_continue_numpys_stream(generator, draw):
    def program(xp):
        source = getattr(xp.random, generator)(7)
        sizes = (3, 20_001, 1, 600_001, 16_384, 5)  # odd ones leave a spare normal number
        return [(DRAWS[draw](source, n), source.bytes(4)) for n in sizes]

    for count in COUNTS:
        lf.init(cpu_max_num_threads=count)
        with_fallbacks = lf.stats()["host_fallbacks"]
        check(program)
        assert lf.stats()["host_fallbacks"] == with_fallbacks
