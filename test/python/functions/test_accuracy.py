"""Errors in ULP of the exact result, for which long double stands in."""

import numpy as np
import pytest

import lazyfire as lf
from special_values import complex_grid, describe, mismatches

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs extended precision"),
]

BOUNDS = {"float32": 4, "float64": 1}
IS_ON_CPU = lf.empty(0).device == "cpu"

# From the tables of mathematical functions in the CUDA C++ Programming Guide, release 13.0: the
# most ULP from the correctly rounded result, in float32 and in float64.
CUDA_BOUNDS = {
    name: dict(zip(BOUNDS, pair, strict=True))
    for pair, names in {
        (1, 1): "cbrt expm1 log log2 log1p",
        (2, 1): "exp exp2 log10 cosh tanh",
        (2, 2): "sin cos arcsin arccos arctan",
        (3, 2): "hypot arctan2 sinh arctanh",
        (3, 3): "arcsinh",
        (4, 2): "tan power",
        (4, 3): "arccosh",
    }.items()
    for name in names.split()
}
ANALYTIC = [
    *("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
]


def spread(dtype, seed=0, count=500):
    """Numbers of every magnitude, with many near 1 and near where exponentials overflow."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    limit = np.log(np.longdouble(info.max))
    magnitudes = np.concatenate(
        [
            np.exp2(rng.uniform(info.minexp - info.nmant, info.maxexp, count)),
            rng.uniform(0, 1, count),
            rng.uniform(0, 30, count),
            1 + rng.uniform(-1, 1, count) * np.exp2(-rng.uniform(0, info.nmant, count)),
            limit + rng.uniform(-1, 1, count) * np.exp2(-rng.uniform(0, info.nmant - 10, count)),
        ]
    )
    return rng.permutation(magnitudes * rng.choice([-1, 1], len(magnitudes))).astype(dtype)


def assert_within(bound, inputs, functions):
    """`functions` maps a name to `function(xp, *inputs)`. On a GPU, CUDA's own have its bounds."""
    ours = [lf.asarray(x) for x in inputs]
    results = {name: function(lf, *ours) for name, function in functions.items()}
    lf.eval(*results.values())
    problems = []
    for name, function in functions.items():
        got = np.asarray(results[name])
        exact = function(np, *(x.astype(np.longdouble) for x in inputs))
        rounded = exact.astype(got.dtype)
        ulp = np.spacing(np.minimum(abs(rounded), np.nextafter(np.finfo(got.dtype).max, 0)))
        reference, allowed = exact, bound
        if not IS_ON_CPU and name in CUDA_BOUNDS:
            reference, allowed = rounded, CUDA_BOUNDS[name][got.dtype.name]
            ulp = np.fmax(ulp, np.spacing(abs(got)))  # the two may straddle a power of two
        is_near = abs(got - reference) <= allowed * ulp.astype(np.longdouble)
        right = is_near | ~mismatches(got, rounded)
        problems += describe(name, ~right, inputs, got, exact)
    assert not problems, "\n".join(problems)


def by_name(names):
    return {name: lambda xp, *x, name=name: getattr(xp, name)(*x) for name in names}


@pytest.mark.parametrize("dtype", BOUNDS)
def test_functions_of_one_variable(dtype):
    names = [*ANALYTIC, "exp2", "expm1", "log1p", "cbrt"]
    assert_within(BOUNDS[dtype], [spread(dtype)], by_name(names))


@pytest.mark.parametrize("dtype", BOUNDS)
def test_angles_near_quarter_turns(dtype):
    quarters = np.unique(np.round(np.geomspace(1, 2**27, 3000))).astype(np.longdouble)
    angles = (quarters * np.arccos(np.longdouble(0))).astype(dtype)
    assert_within(BOUNDS[dtype], [angles], by_name(["sin", "cos", "tan"]))


@pytest.mark.large
@pytest.mark.parametrize("dtype", BOUNDS)
def test_optimised_code_gives_the_same_bits(dtype):
    def results(values):
        x = lf.asarray(values)
        outputs = [getattr(lf, name)(x) for name in ("exp", "log", "sin", "cos", "tanh", "sinh")]
        outputs += [x % 0.3, x**-3, abs(x) ** x]
        lf.eval(*outputs)
        return np.array([np.asarray(y[-2500:]) for y in outputs])

    values = spread(dtype)
    quick = results(values)
    assert not mismatches(results(np.tile(values, 401)), quick).any()


@pytest.mark.parametrize("dtype", BOUNDS)
def test_functions_of_two_variables(dtype):
    inputs = [spread(dtype), spread(dtype, seed=1)]
    assert_within(BOUNDS[dtype], inputs, by_name(["arctan2", "hypot", "power"]))
    assert_within(0, inputs, by_name(["fmod"]))


@pytest.mark.parametrize("dtype", BOUNDS)
def test_powers_just_below_overflow(dtype):
    exponents = np.arange(1, 200, dtype=np.longdouble)
    bases = np.nextafter((np.finfo(dtype).max ** (1 / exponents)).astype(dtype), 0)
    assert_within(BOUNDS[dtype], [bases, exponents.astype(dtype)], by_name(["power"]))


@pytest.mark.parametrize("dtype", BOUNDS)
def test_known_exponents(dtype):
    exponents = [3, 4, 5, 6, 12, 15, -2, -3, -12, -0.5, 1.5, -1.5]
    functions = {f"power{n}": lambda xp, x, n=n: x**n for n in exponents}
    assert_within(1, [spread(dtype)], functions)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_functions(dtype):
    info = np.finfo(dtype)
    parts = [
        info.smallest_subnormal,
        info.tiny,
        info.eps,
        1 - info.eps,
        1,
        np.log(info.max),
        info.max,
    ]
    random = spread(info.dtype, count=200) + 1j * spread(info.dtype, seed=1, count=200)
    values = np.concatenate([random.astype(dtype), complex_grid([0, *parts, -info.max], dtype)])
    z = lf.asarray(values)
    results = {name: getattr(lf, name)(z) for name in [*ANALYTIC, "absolute"]}
    lf.eval(*results.values())
    # These are composed of real functions, so their bound follows the loosest of those.
    ulps = 4 * (BOUNDS if IS_ON_CPU else CUDA_BOUNDS["arccosh"])[info.dtype.name]
    problems = []
    for name, result in results.items():
        got = np.asarray(result)
        want = getattr(np, name)(values.astype(np.clongdouble)).astype(got.dtype)
        wrong = mismatches(got, want, ulps, signed_zeros=False)
        problems += describe(name, wrong, [values], got, want)
    assert not problems, "\n".join(problems)
