"""Averages, quantiles, correlation, histograms, and the reductions that skip NaN."""

import subprocess
import sys

import numpy as np
import pytest

from compare import check, check_outcome, check_raises, sample

NAN, INF = np.nan, np.inf
CLOSE = {"rtol": 1e-13, "atol": 1e-14}
METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]


def normal(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def with_gaps(shape=(6, 9)):
    """Row 0 is all NaN, row 1 has none, and the others have some."""
    x = normal(shape)
    x[2:][normal(x[2:].shape, seed=1) > 0.5] = NAN
    x[0] = NAN
    return x


def call(name, *args, **kwargs):
    return lambda xp, *arrays: getattr(xp, name)(*arrays, *args, **kwargs)


@pytest.mark.parametrize(
    ("axis", "shape"), [(None, (5, 6, 7)), (1, (6,)), ((2, 0), (7, 5)), (0, (5, 6, 7)), (1, None)]
)
def test_average(axis, shape):
    weights = None if shape is None else abs(normal(shape))
    for options in ({}, {"returned": True, "keepdims": True}):
        check(call("average", axis, weights, **options), sample((5, 6, 7), "int8"), **CLOSE)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "complex128"])
def test_median_types(dtype):
    check(lambda xp, x: (xp.median(x), xp.median(x[1:])), sample(10, dtype))


@pytest.mark.parametrize("name", ["median", "nanmedian"])
@pytest.mark.parametrize("axis", [None, 0, 1, (0, 1)])
def test_median_with_nan(name, axis):
    check(call(name, axis), with_gaps())
    check(call(name, axis, keepdims=True), with_gaps()[1:2])


@pytest.mark.parametrize("x", [[], [1e308], [INF, INF], [-INF, INF], [[], []], 3.0])
def test_median_edge_cases(x):
    check(call("median"), np.array(x))


@pytest.mark.parametrize("method", METHODS)
def test_quantile_methods(method):
    q = np.concatenate([np.arange(17) / 16, [0.01, 0.3, 0.999]])
    for size in (1, 2, 8, 9):
        check(call("quantile", q, method=method), normal(size), **CLOSE)
    check(call("nanquantile", q, 1, method=method), with_gaps(), **CLOSE)


@pytest.mark.parametrize("q", [30, 0, [25, 50], [[10.0], [99.5]], np.float32(50), []])
@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_percentile_shapes_and_types(q, dtype):
    x = sample((5, 6, 7), dtype)
    check(call("percentile", q), x, rtol=1e-6)
    check(call("percentile", q, (0, 2), keepdims=True), x, rtol=1e-6)


def test_quantile_special_cases():
    check(call("quantile", 1), sample(9, "int32"))
    check(call("quantile", [0.2, 0.7], 1), with_gaps(), **CLOSE)
    check(call("nanpercentile", 40), with_gaps(), **CLOSE)
    check(call("nanquantile", 0.5), np.zeros(0))
    check_outcome(call("quantile", 0.5), np.zeros(0))
    check(lambda xp, x: xp.quantile(x, 0.5, 0, out=xp.zeros(9)), normal((6, 9)), **CLOSE)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_weighted_quantiles(name):
    weights = np.array([0, 1, 2, 0, 3, 1, 1, 0, 8])
    options = {"method": "inverted_cdf", "weights": weights}
    check(call(name, 0.5, **options), with_gaps()[3])
    options["weights"] = np.tile(weights, (6, 1))
    check(call(name, [0, 0.25, 0.5, 1], 1, **options), normal((6, 9)))


@pytest.mark.large
def test_quantiles_of_many_samples():
    x = normal(100_000)
    check(call("median"), x)
    for q in ([0, 5, 50, 95, 100], np.arange(101)):
        check(call("percentile", q), x, **CLOSE)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rowvar": False},
        {"bias": True},
        {"ddof": 9},
        {"y": normal(9, seed=1)},
        {"y": normal((5, 2), seed=1), "rowvar": False},
        {"fweights": np.arange(9)},
        {"fweights": np.arange(9), "aweights": abs(normal(9)), "ddof": 2},
    ],
)
def test_cov(options):
    check(call("cov", **options), normal((5, 9)) + 100, rtol=1e-11)


def test_cov_and_corrcoef_types():
    for x in (sample(9, "int8"), sample((5, 9), "complex128"), sample((5, 9), "float32")):
        check(lambda xp, x: (xp.cov(x), xp.corrcoef(x)), x, **CLOSE)
    check(call("cov", dtype="float32"), normal((5, 9)), rtol=1e-5, atol=1e-6)
    check(lambda xp, x: xp.corrcoef(x, -3 * x), normal(9), **CLOSE)
    check(call("cov"), np.zeros((0, 3)))


NAN_REDUCTIONS = ["nansum", "nanprod", "nanmin", "nanmax", "nanmean", "nanvar", "nanstd"]


@pytest.mark.parametrize(
    "name", [*NAN_REDUCTIONS, "nancumsum", "nancumprod", "nanargmin", "nanargmax"]
)
def test_nan_reductions(name):
    for axis in (None, 0, 1):
        check_outcome(call(name, axis), with_gaps(), **CLOSE)
    check(call(name), with_gaps().astype("float32"), rtol=1e-5, atol=1e-6)
    check(call(name), sample(9, "int16"), **CLOSE)
    check_outcome(call(name), np.zeros(0))


@pytest.mark.parametrize("name", NAN_REDUCTIONS)
def test_nan_reductions_with_options(name):
    options = {"keepdims": True, "where": sample(9, "bool")}
    if name in ("nanvar", "nanstd"):
        options["ddof"] = 2
    elif name != "nanmean":
        options["initial"] = 0.25
    check(call(name, 1, **options), with_gaps(), **CLOSE)


def test_nan_reductions_keep_infinities_and_complex_numbers():
    check(lambda xp, x: (xp.nanmin(x), xp.nanmax(-x)), np.array([NAN, INF]))
    check(lambda xp, x: (xp.nanmean(x), xp.nanvar(x)), with_gaps() * (1 + 2j), **CLOSE)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64"])
def test_bincount(dtype):
    x = abs(sample(40, dtype))
    check(lambda xp, x: (xp.bincount(x), xp.bincount(x[:0], minlength=2), xp.bincount([])), x)
    check(lambda xp, x, w: xp.bincount(x, w, minlength=9), x, sample(40, "float32"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 1},
        {"bins": 7, "range": (-1, 1.5)},
        {"bins": [-1, 0, 0, 0.5, 2]},
        {"bins": [-1, 0, 2], "density": True},
        {"density": True, "weights": abs(normal(200, seed=1))},
        {"weights": sample(200, "int32")},
        {"weights": sample(200, "complex64")},
    ],
)
def test_histogram(options):
    check(call("histogram", **options), normal(200).round(1), **CLOSE)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_on_and_beside_the_edges(dtype):
    edges = np.linspace(0.1, 0.9, 38, dtype=dtype)
    x = np.concatenate([edges, np.nextafter(edges, 1), np.nextafter(edges, 0)])
    check(call("histogram", 37, (0.1, 0.9)), np.append(x, np.array([NAN, INF, -INF], dtype)))


@pytest.mark.parametrize("x", [[], [2.0, 2.0], np.int8([-128, 127, 0]), np.float32([1, 4]), [True]])
def test_histogram_of_few_values(x):
    check(call("histogram", 4), np.array(x))


@pytest.mark.parametrize(
    "rule", ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"]
)
def test_rules_for_bins(rule):
    check(call("histogram_bin_edges", rule), normal(300) ** 3)
    check(call("histogram", rule, (-2, 3)), sample(300, "int64"))
    check(call("histogram_bin_edges", rule), np.ones(5))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": (3, 5), "range": [(-1, 1), None], "density": True},
        {"bins": [[-1, 0, 2], 4], "weights": normal(99, seed=1)},
    ],
)
def test_histograms_on_a_grid(options):
    points = normal((99, 2)).round(1)
    check(lambda xp, p: xp.histogram2d(p[:, 0], p[:, 1], **options), points, **CLOSE)
    check(call("histogramdd", **options), points, **CLOSE)


def test_forms_of_a_sample():
    check(lambda xp, x: xp.histogram2d(x, -x, [-1, 0, 1]), normal(30))
    check(lambda xp, x: (xp.histogramdd(x, 3), xp.histogramdd([x, x * x, -x], 2)), normal(30))


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.average(x, weights=x * 0),
        lambda xp, x: xp.average(x, weights=x[1:]),
        lambda xp, x: xp.average(x, 0, x[1:]),
        lambda xp, x: xp.median(x, 1),
        lambda xp, x: xp.quantile(x, 1.5),
        lambda xp, x: xp.quantile(x, NAN),
        lambda xp, x: xp.percentile(x, [-1, 5]),
        lambda xp, x: xp.quantile(x * 1j, 0.5),
        lambda xp, x: xp.quantile(x, 0.5, method="bogus"),
        lambda xp, x: xp.quantile(x, 0.5, weights=x * x),
        lambda xp, x: xp.quantile(x, 0.5, method="inverted_cdf", weights=x),
        lambda xp, x: xp.cov(x.reshape(1, 2, 3)),
        lambda xp, x: xp.cov(x, ddof=0.5),
        lambda xp, x: xp.cov(x, fweights=abs(x)),
        lambda xp, x: xp.cov(x, aweights=x),
        lambda xp, x: xp.cov(x, aweights=[1]),
        lambda xp, x: xp.nanmean(x, dtype=int),
        lambda xp, x: xp.bincount(x),
        lambda xp, x: xp.bincount([1, -1]),
        lambda xp, x: xp.bincount([[1]]),
        lambda xp, x: xp.bincount([1], x),
        lambda xp, x: xp.bincount([1], minlength=-1),
        lambda xp, x: xp.histogram(x, 0),
        lambda xp, x: xp.histogram(x, 2.5),
        lambda xp, x: xp.histogram(x, [2, 1]),
        lambda xp, x: xp.histogram(x, "bogus"),
        lambda xp, x: xp.histogram(x, "auto", weights=x),
        lambda xp, x: xp.histogram(x, range=(1, 0)),
        lambda xp, x: xp.histogram(x, range=(1, 1 + 2e-16)),
        lambda xp, x: xp.histogram(x * NAN),
        lambda xp, x: xp.histogram(x, weights=x[1:]),
        lambda xp, x: xp.histogram2d(x, x[1:]),
        lambda xp, x: xp.histogramdd([x, x], [1, 2, 3]),
    ],
)
def test_errors(program):
    check_raises(program, normal(6))


def test_a_single_precision_default_applies_to_integers_and_spares_doubles():
    program = """
import numpy as np, lazyfire as lf
lf.init(default_fp="float32")
i, x = lf.arange(8), np.arange(8.0) ** 3
for result in lf.median(i), lf.percentile(i, 30), lf.gradient(i), lf.linalg.norm(i), lf.hanning(3):
    assert result.dtype == "float32"
for name, arguments in ("cov", ()), ("percentile", (30,)), ("gradient", (0.3,)), ("nanvar", ()):
    got, want = getattr(lf, name)(x, *arguments), getattr(np, name)(x, *arguments)
    np.testing.assert_allclose(np.asarray(got), want, rtol=1e-14)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_quantile_without_weight_fails_where_the_installed_numpy_does():
    check_outcome(
        lambda xp, x: xp.quantile(x, 0.5, method="inverted_cdf", weights=x * 0), normal(6)
    )
