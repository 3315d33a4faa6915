"""Sorting, searching and sets."""

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, FLOATS, assert_same, check, check_outcome, check_raises, sample

NAN, INF = np.nan, np.inf


def extremes(dtype, size=70):
    """Shuffled values with ties, the ends of the type's range and every kind of special value."""
    rng = np.random.default_rng(1)
    kind = np.dtype(dtype).kind
    if kind == "b":
        return sample(size, dtype)
    if kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pool = np.array([low, low + 1, 0, 1, 2, high // 2, high // 2 + 1, high - 1, high], dtype)
        return rng.choice(pool, size)
    limits = np.finfo(dtype)
    pool = [0.0, -0.0, 1, -1, INF, -INF, NAN, -NAN, limits.max, limits.min]
    pool = np.array([*pool, limits.smallest_subnormal, 1 + limits.eps], limits.dtype)
    return rng.choice(pool, 2 * size if kind == "c" else size).view(dtype)


def patterns(size):
    rng = np.random.default_rng(2)
    return {
        "normal": rng.normal(size=size),
        "single": rng.normal(size=size).astype("float32"),
        "full range": rng.integers(-(2**63), 2**63 - 1, size),
        "few values": rng.integers(0, 3, size),
        "mostly zero": np.where(rng.random(size) < 0.9, 0, rng.normal(size=size)),
        "highest": np.where(rng.random(size) < 0.9, 2**63 - 1, rng.integers(0, 9, size)),
        "ascending": np.arange(size),
        "descending": np.arange(size)[::-1] * 1000,
        "last bits": rng.choice([-1e300, 1.0, 3.0], size)
        * (1 + rng.integers(0, 999, size) * 2e-16),
    }


def assert_partitioned(got, x, kth):
    want = np.sort(x)
    np.testing.assert_array_equal(np.sort(got), want)
    for k in np.atleast_1d(kth) % x.shape[-1]:
        np.testing.assert_array_equal(got[..., k], want[..., k])
        np.testing.assert_array_equal(np.sort(got[..., :k]), want[..., :k])


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_sorts_as_in_numpy(dtype):
    check(lambda xp, x: (xp.sort(x), xp.argsort(x, stable=True)), extremes(dtype))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float32", "complex128"])
def test_descending_is_stable_with_nan_last(dtype):
    x = extremes(dtype)
    if dtype == "complex128":
        x = sample(70, dtype)
    want = np.argsort(-x if x.dtype.kind in "fc" else ~x, stable=True)
    assert_same(lf.argsort(x, descending=True), want)
    assert_same(lf.sort(x, descending=True), x[want])


@pytest.mark.parametrize("dtype", FLOATS)
def test_signs_of_zero_and_nan_survive(dtype):
    x = extremes(dtype)
    check(lambda xp, x: xp.signbit(xp.sort(x, kind="stable")), x)
    assert np.signbit(np.asarray(lf.sort(x))).sum() == np.signbit(x).sum()


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_any_axis_of_a_strided_array(axis):
    x = sample((5, 14, 6))
    check(lambda xp, x: xp.sort(x[::-1, ::2].T, axis), x)
    check(lambda xp, x: xp.argsort(x[::-1, ::2].T, axis, stable=True), x)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (0, 3), (3, 0), (3, 1)])
def test_degenerate_shapes(shape):
    x = sample(shape)
    check_outcome(lambda xp, x: xp.sort(x), x)
    check_outcome(lambda xp, x: xp.argsort(x, stable=True), x)
    check_outcome(lambda xp, x: xp.partition(x, 0), x)
    check(lambda xp, x: xp.unique_all(x), x)


def test_sorting_leaves_its_argument_and_methods_do_not():
    def program(xp, x):
        copy = xp.sort(x)
        before = x + 0
        x[:, 1].sort()
        return copy, before, x, x.argsort(axis=0, stable=True)

    check(program, sample((6, 3)))


@pytest.mark.parametrize("size", [13, 700, pytest.param(70_001, marks=pytest.mark.large)])
@pytest.mark.parametrize("pattern", patterns(1))
def test_awkward_distributions(pattern, size):
    x = patterns(size)[pattern]
    check(lambda xp, x: (xp.sort(x), xp.argsort(x, stable=True)), x)
    for kth in (0, -1, size // 2, [3, size // 3, size // 3 + 1, -2]):
        assert_partitioned(np.asarray(lf.partition(x, kth)), x, kth)
        order = np.asarray(lf.argpartition(x, kth))
        np.testing.assert_array_equal(np.sort(order), np.arange(size))
        assert_partitioned(x[order], x, kth)


@pytest.mark.large
@pytest.mark.parametrize("shape", [(5000, 7), (21, 100), (9, 256), (40, 900)])
def test_many_rows(shape):
    x = np.random.default_rng(3).normal(size=shape)
    check(lambda xp, x: (xp.sort(x), xp.sort(x.astype("float32")), xp.argsort(x)), x)
    assert_partitioned(np.asarray(lf.partition(x, 4)), x, 4)
    assert_partitioned(np.take_along_axis(x, np.asarray(lf.argpartition(x, 4)), 1), x, 4)


def test_lexsort():
    a, b, c = sample(60, "int8"), extremes("float64", 60), sample(60, "complex64", seed=4)
    check(lambda xp, *keys: xp.lexsort(keys), c, b, a)
    check(lambda xp, keys: xp.lexsort(keys, axis=0), sample((3, 20, 4)))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint32", "int64", "uint64", *FLOATS, "complex128"]
)
def test_searchsorted(dtype, side):
    x = extremes(dtype)
    check(lambda xp, x, v: xp.searchsorted(x, v, side), np.sort(x[:30]), x.reshape(7, 10))


def test_searchsorted_forms():
    x = np.array([1, 2, 2, 5, 100], "int8")
    for value in (2, 2.5, 300, -300, NAN, True, [], [[0.5], [2]]):
        check(lambda xp, x, v: xp.searchsorted(x, v), x, value)
    check(lambda xp, x: xp.searchsorted(x, 0.1, "right"), np.float32([0.1]))
    check(lambda xp, x: xp.searchsorted(x[:0], x), x)
    check(lambda xp, x: xp.searchsorted(x[::-1], x, sorter=[4, 3, 2, 1, 0]), x)


@pytest.mark.large
def test_searchsorted_with_many_needles():
    rng = np.random.default_rng(5)
    x, v = np.sort(rng.normal(size=3001)).round(2), rng.normal(size=20_003).round(2)
    v[::256] = NAN
    for needles in (v, np.sort(v)):
        check(lambda xp, x, v: (x.searchsorted(v), x.searchsorted(v, "right")), x, needles)


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("bins", [[-2, 0, 0, 3], [3, 1, -1.5], [1], []])
def test_digitize(bins, right):
    check(lambda xp, x: xp.digitize(x, bins, right), extremes("float64"))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "float64"])
def test_unique(dtype):
    x = extremes(dtype).reshape(7, 10)
    check(lambda xp, x: xp.unique(x), x)
    check(lambda xp, x: xp.unique(x, True, True, True), x)
    check(lambda xp, x: xp.unique_all(x), x)
    check(lambda xp, x: xp.unique_counts(x), x)


def test_unique_of_complex_numbers_and_field_names():
    x = np.append(sample(40, "complex128"), [NAN, NAN])
    check(lambda xp, x: xp.unique(x, return_counts=True), x)
    assert_same(lf.sort(lf.unique_values(x)), np.unique(x, equal_nan=False))
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        assert getattr(lf, name)(x)._fields == getattr(np, name)(x)._fields


@pytest.mark.parametrize("shape", [(30, 2, 2), (2, 30, 1), (3, 0), (0, 3)])
@pytest.mark.parametrize("axis", [0, 1])
def test_unique_along_an_axis(shape, axis):
    check(lambda xp, x: xp.unique(x, True, True, True, axis), sample(shape, "int64") // 4)


@pytest.mark.parametrize("count", [0, 3, 50])
@pytest.mark.parametrize(
    "types", [("int8", "int8"), ("int64", "int64"), ("uint64", "uint64"), ("float64", "float32")]
)
def test_isin(types, count):
    x, tests = extremes(types[0]).reshape(10, 7), np.resize(extremes(types[1])[:5], count)
    check(lambda xp, x, t: (xp.isin(x, t), xp.isin(x, t, invert=True)), x, tests)


def test_isin_is_exact_across_signedness_and_takes_numbers():
    for count in (1, 40):
        tests = np.full(count, 2**64 - 1, "uint64")
        assert not lf.isin(np.array([-1, 2**63 - 1]), tests).any()
    check(lambda xp, x: (xp.isin(2, x), xp.isin(x, 2), xp.isin(x[:0], xp.arange(99))), sample(9))


@pytest.mark.parametrize("name", ["union1d", "intersect1d", "setdiff1d", "setxor1d"])
def test_set_operations(name):
    a, b = sample((4, 5), "int32"), np.array([3, 9, NAN, 3, -1, 0.5])
    for operands in ((a, b), (b, a), (a, b[:0]), (a[:0], a[:0])):
        check(lambda xp, a, b: getattr(xp, name)(a, b), *operands)


def test_sets_known_to_be_unique():
    a, b = np.array([5, 1, 9, 4]), np.array([4, 7, 5])
    check(lambda xp, a, b: (xp.setdiff1d(a, b, True), xp.setxor1d(a, b, True)), a, b)
    check(lambda xp, a, b: xp.intersect1d(a, b, True, return_indices=True), a, b)
    check(lambda xp, a, b: xp.intersect1d(a, b, return_indices=True), sample(30, "int64"), b)


@pytest.mark.parametrize("size", [1, 63, 64, 65, pytest.param(300_007, marks=pytest.mark.large)])
@pytest.mark.parametrize("density", [0.001, 0.5, 1])
def test_mask_compaction_takes_any_non_zero_byte(size, density):
    rng = np.random.default_rng(6)
    x = (rng.integers(1, 256, size) * (rng.random(size) < density)).astype("uint8")
    assert_same(lf.flatnonzero(lf.asarray(x).view(bool)), np.flatnonzero(x))


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.sort(x, 1),
        lambda xp, x: xp.sort(x, kind="bogus"),
        lambda xp, x: xp.sort(x, kind="stable", stable=True),
        lambda xp, x: xp.sort(x, order="field"),
        lambda xp, x: xp.partition(x, 6),
        lambda xp, x: xp.argpartition(x, [0, -7]),
        lambda xp, x: xp.partition(x, 1.0),
        lambda xp, x: xp.partition(x, [[1]]),
        lambda xp, x: xp.lexsort(()),
        lambda xp, x: xp.lexsort((x, x[1:])),
        lambda xp, x: xp.searchsorted(x.reshape(2, 3), 1),
        lambda xp, x: xp.searchsorted(x, 1, "middle"),
        lambda xp, x: xp.searchsorted(x, 1, sorter=[0]),
        lambda xp, x: xp.searchsorted(x, 1, sorter=[9] * 6),
        lambda xp, x: xp.searchsorted(x, 1, sorter=x),
        lambda xp, x: xp.digitize(x, [1, 3, 2]),
        lambda xp, x: xp.digitize(x * 1j, [1]),
        lambda xp, x: xp.unique(x, axis=1),
        lambda xp, x: xp.isin(x, x, kind="bogus"),
    ],
)
def test_errors(program):
    check_raises(program, sample(6))


def test_a_pending_sort_keeps_the_values_that_it_was_given():
    def run(xp, x):
        ordered, order = xp.sort(x), xp.argsort(x, stable=True)
        places = xp.searchsorted(ordered, x)
        x[::2] = 9
        ordered[0] = -7
        return x, ordered, order, places

    check(run, sample(300, "int64"))
