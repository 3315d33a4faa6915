"""Op by op, interpreted or compiled: the same bits, and compilation only where it repays."""

import random

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, Counted, check, sample
from fresh import run_fresh

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

UFUNCS = sorted({f.__name__ for f in vars(lf._core).values() if type(f) is lf._core._Ufunc})
ODD = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-310, 1e-40, 88.7, 709.9, 1e22, -1e300, 1, -1, 0.5]


def awkward(dtype, seed, size=67):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind in "biu":
        wide = rng.integers(-(2**63), 2**63, size) >> rng.integers(0, 64, size)
        return wide.astype(dtype)
    reals = rng.normal(size=(2, size)) * 10.0 ** rng.integers(-2, 3, (2, size))
    reals[:, : len(ODD)] = [rng.permutation(ODD), rng.permutation(ODD)]
    return (reals.T.copy().view(complex)[:, 0] if "complex" in dtype else reals[0]).astype(dtype)


def assert_levels_agree(program, *hosts):
    outcomes = {}
    for level in ("always", "never", "auto"):
        lf.init(compile=level)
        results = program(*map(lf.array, hosts))
        lf.eval(results)
        outcomes[level] = [np.array(result) for result in results]
    for level in ("never", "auto"):
        for i, (got, want) in enumerate(zip(outcomes[level], outcomes["always"], strict=True)):
            np.testing.assert_array_equal(got, want, f"result {i} under {level}", strict=True)
            if want.dtype.kind == "f":
                assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all(), (i, level)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_ufunc_gives_the_same_bits(dtype):
    def program(a, b):
        results = []
        for name in UFUNCS:
            ufunc = getattr(lf, name)
            second = abs(b) // 2 % 64 if "power" in name and b.dtype.kind in "iu" else b
            try:
                result = ufunc(*(a, second)[: ufunc.nin])
            except (TypeError, ValueError):
                continue
            results += result if isinstance(result, tuple) else [result]
        return results

    assert_levels_agree(program, awkward(dtype, 1), awkward(dtype, 2))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int16"])
@pytest.mark.parametrize("shape", [(5, 3), (37, 130), (3, 30_000)], ids=str)
def test_folds_give_the_same_bits(shape, dtype):
    def program(a):
        results = [a.T.sum(), lf.roll(a, 2, 1).T[::-1] * 3, a - a.mean(1, keepdims=True)]
        for axis in (0, 1):
            results += [a.sum(axis), a.real.argmax(axis), a.real.min(axis), a.cumsum(axis)]
        return [*results, a[lf.arange(300) % 3, lf.arange(300) % 2]]

    assert_levels_agree(program, (np.random.default_rng(0).normal(size=shape) * 9).astype(dtype))


def test_random_sequences_of_small_updates_compile_next_to_nothing():
    def program(xp, x):
        chance = random.Random(0)
        steps = [lambda v: v + 1, lambda v: v * 0.5, xp.floor, lambda v: xp.maximum(v, 0.25)]
        for _ in range(5000):
            x = chance.choice(steps)(x)
        return x

    lf.init(compile="auto")
    with Counted() as counts:
        check(program, sample(200))
        lf.sync()
    assert counts["kernels_compiled"] <= 12


def test_a_statement_that_keeps_coming_back_is_fused_and_compiled():
    source = """
    x = lf.array(np.arange(500.0))
    def launches():
        before = lf.stats()["kernel_launches"]
        lf.eval((x * 3 + 1) / (x + 2))
        return lf.stats()["kernel_launches"] - before
    print(launches(), lf.stats()["kernels_compiled"])
    print([launches() for _ in range(50_000)][-1])
    lf.sync()
    print(lf.stats()["kernels_compiled"] > 0)
    """
    for threads in (1, 2):
        outcome = run_fresh(source, cache_dir="off", cpu_max_num_threads=threads)
        assert outcome == ["4", "0", "1", "True"]


def test_forks_and_the_exit_meet_a_busy_compiler():
    source = """
    x, host = lf.array(np.arange(20_000.0)), np.arange(20_000.0)
    def work(depth):
        ours, theirs = x, host
        for k in range(depth):
            ours, theirs = ours * 0.5 + k, theirs * 0.5 + k
        return all((np.asarray(ours + i) == theirs + i).all() for i in range(8))
    for depth in range(1, 13):
        assert work(depth)
        if (child := os.fork()) == 0:
            sys.exit(0 if work(depth + 20) else 1)
        assert os.waitpid(child, 0)[1] == 0
    print(all(map(work, range(40, 46))))
    """
    assert run_fresh(source, cache_dir="off", cpu_max_num_threads=2) == ["True"]


SMALL_CALLS = [
    "a[i]", "a[i, i[::-1]]", "a.T[i]", "a[:, i]", "a[a > 0]", "a[i.reshape(2, 2)]", "a[i - 6]",
    "a[a[:, 0] > 9]", "xp.array([a[0], a[2]])", "xp.array([[a[0, 0], 1], [0, a[1, 1]]])",
    "xp.sort(a)", "xp.sort(a, axis=0)", "xp.argsort(a, stable=True)", "xp.repeat(i, i)",
    "xp.bincount(i)", "a.nonzero()", "xp.convolve(a[0], a[1])", "xp.lexsort(a)", "xp.packbits(i)",
    "xp.interp(2.5, xp.arange(6.0), a[0])", "xp.full((2, 3), a[0, 1])", "xp.gcd(i, 4)",
    "[xp.interp(t, xp.arange(6.0), a[1] * 1.0) for t in (-1, 0, 3, 4.2, 5, 9, xp.nan)]",
    "a[0][i - 3]", "a[::-1, 1][i[::-2]]",
    "xp.correlate(xp.tile(i, 900), xp.tile(a[0], 550), 'full')",
    "xp.subtract.accumulate(a)", "xp.add.reduceat(a, i)", "a[2, 2] * a", "a[2, 2] - a[::-1]",
]  # fmt: skip
SMALL_WRITES = ["a[i] = a[i[::-1]]", "a[i, i] = 7", "a[a > 0] = a[a > 0][::-1]", "a.T[i] = a[:4]"]


@pytest.mark.parametrize("level", ["auto", "never"])
@pytest.mark.parametrize("dtype", ["float64", "int32", "float32"])
def test_small_calls_are_numpys_by_either_route(level, dtype):
    def write(xp, a, i):
        before = a + 1  # still pending at the write
        exec(statement)
        exec(statement)
        return before, a

    lf.init(compile=level)
    inputs = sample((6, 6), dtype), np.array([3, 0, 5, 3])
    for call in SMALL_CALLS:
        check(eval(f"lambda xp, a, i: {call}"), *inputs)
    for statement in SMALL_WRITES:  # noqa: B007
        check(write, *inputs)
