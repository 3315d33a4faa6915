"""Every ufunc against NumPy, for every dtype, on special values and on strided layouts."""

import numpy as np
import pytest

import lazyfire as lf
from compare import COMPLEXES, DTYPES, INTEGERS, check, check_outcome, check_raises, sample
from special_values import UFUNCS, all_pairs, describe, mismatches, special_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# NumPy's own results are a few ULP off too. test_accuracy.py holds ours to the real bounds.
TRANSCENDENTAL = {
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "logaddexp2"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "hypot", "cbrt"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "power", "float_power"),
}
ROUNDED_IF_COMPLEX = {"absolute", "sqrt", "sign", "multiply", "square", "divide", "reciprocal"}

# NumPy's choice between 0.0 and -0.0 here depends on the processor.
EITHER_ZERO = {"minimum", "maximum", "fmin", "fmax"}


def allowed_ulps(name, dtype):
    if dtype.kind == "c":
        return 16 if name.endswith("power") else 4 * (name in TRANSCENDENTAL | ROUNDED_IF_COMPLEX)
    return (1 if dtype == np.float16 else 4) * (name in TRANSCENDENTAL)


def operands_for(name, values):
    if getattr(np, name).nin == 1:
        return (
            values[values != 0] if name == "reciprocal" and values.dtype.kind in "biu" else values,
        )
    if name == "ldexp":
        return all_pairs(values, np.array([0, 1, -1, 30, -150, 260, -1074, 2090, -(2**40), 2**40]))
    if name == "power" and values.dtype.kind == "i":
        return all_pairs(values, values[values >= 0])
    if name.endswith("power") and values.dtype.kind == "c":
        values = values[np.isfinite(values)]
    return all_pairs(values, values)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def compare_all(names, operands_of, upload=lf.asarray):
    """Evaluates all the calls together, which keeps the number of compilations small."""
    calls, uploaded = [], {}
    for name in names:
        inputs = operands_of(name)
        ours = [uploaded.setdefault((x.dtype, x.tobytes()), upload(x)) for x in inputs]
        try:
            want = getattr(np, name)(*inputs)
        except TypeError:
            with pytest.raises(TypeError):
                getattr(lf, name)(*ours)
            continue
        results = zip(as_tuple(getattr(lf, name)(*ours)), as_tuple(want), strict=True)
        calls += [(name, inputs, *pair) for pair in results]
    lf.eval(*(got for _, _, got, _ in calls))
    problems = []
    for name, inputs, result, want in calls:
        got = np.asarray(result)
        assert (name, got.dtype, got.shape) == (name, want.dtype, want.shape)
        # C leaves the sign of a zero open when it comes from a non-finite complex number.
        definite = np.isfinite(inputs[0]) | (inputs[0].dtype.kind != "c")
        signed = definite & (name not in EITHER_ZERO)
        ulps = allowed_ulps(name, inputs[0].dtype if name == "absolute" else want.dtype)
        scale = name.startswith("logaddexp")
        wrong = mismatches(got, want, ulps, signed_zeros=signed, scale=scale)
        problems += describe(name, wrong, inputs, got, want)
    assert not problems, "\n".join(problems)


def test_every_numpy_ufunc_is_there():
    others = {"isnat", "matmul", "matvec", "vecdot", "vecmat"}
    for name in set(dir(np)) - others:
        theirs = getattr(np, name)
        if isinstance(theirs, np.ufunc):
            ours = getattr(lf, name)
            assert (ours.nin, ours.nout, ours.identity) == (
                theirs.nin,
                theirs.nout,
                theirs.identity,
            )


@pytest.mark.parametrize("nin", [1, 2])
@pytest.mark.parametrize("dtype", DTYPES)
def test_special_values(dtype, nin):
    values = special_values(dtype)
    names = [name for name in UFUNCS if getattr(np, name).nin == nin]
    compare_all(names, lambda name: operands_for(name, values))


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "complex128"])
def test_strided_operands(dtype):
    def backwards_every_third(x):
        return lf.asarray(np.repeat(x[::-1], 3))[::-3]

    values = special_values(dtype)
    compare_all(UFUNCS, lambda name: operands_for(name, values), backwards_every_third)


@pytest.mark.parametrize("dtype", ["uint8", "float64", "complex64"])
def test_transposed_and_broadcast_operands(dtype):
    check(
        lambda xp, a, b: (
            a.T * b[::-1, None, ::2] - a[:, 0].T[:, None],
            xp.maximum(a[:, 1:2].T, b[0, ::2]),
        ),
        sample((5, 3, 7), dtype),
        sample((7, 10), dtype, seed=1),
    )


@pytest.mark.parametrize("source", DTYPES)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_astype(source):
    values = special_values(source)
    x = lf.asarray(values)
    results = [lf.astype(x, target) for target in DTYPES]
    lf.eval(*results)
    for target, result in zip(DTYPES, results, strict=True):
        got, want = np.asarray(result), values.astype(target)
        wrong = mismatches(got, want)
        if target in INTEGERS and values.dtype.kind in "fc":
            # NumPy's answer for what does not fit depends on the processor; ours never does.
            whole, info = np.trunc(values.real).astype(np.longdouble), np.iinfo(target)
            wrong &= (whole >= info.min) & (whole <= info.max)
            assert got.tolist() == [lf.asarray(v)[()].astype(target).item() for v in values]
        assert got.dtype == want.dtype
        assert not describe(target, wrong, [values], got, want)


def test_float64_rounds_once_to_float16():
    halves = np.arange(0, 0x7C00, 7, dtype=np.uint16).view(np.float16)
    ties = (halves.astype(np.float64) + np.nextafter(halves, np.float16(np.inf))) / 2
    values = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    check(lambda xp, x: x.astype("float16"), values)


def test_float16_rounds_after_every_operation():
    x = np.linspace(0.1, 300, 500).astype(np.float16)
    check(lambda xp, x: (x * x + x) / 3 - x, x)
    check(lambda xp, x: (xp.nextafter(x, -x), xp.spacing(x), xp.spacing(-x)), x)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_division_by_a_scalar(dtype):
    info = np.iinfo(dtype)
    rng = np.random.default_rng(0)
    random = rng.integers(info.min, info.max, 200, dtype, endpoint=True)
    values = np.concatenate([special_values(dtype), random])
    for divisor in [*special_values(dtype), *random[:10]]:
        check(lambda xp, x, d: (x // d, x % d, xp.fmod(x, d)), values, divisor)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "float32", "float64", "complex128"])
def test_constant_exponents(dtype):
    values = special_values(dtype)
    exponents = [0, 1, 2, 3, 4, 5, 15, 16]
    if values.dtype.kind in "fc":
        exponents += [-1, -2, -15, 0.5, -0.5, 1.5, -1.5, 2.5]
    if values.dtype.kind == "c":
        values = values[np.isfinite(values)]
    x = lf.asarray(values)
    results = [x**n for n in exponents]
    lf.eval(*results)
    for n, result in zip(exponents, results, strict=True):
        got, want = np.asarray(result), values**n
        wrong = mismatches(
            got, want, allowed_ulps("power", want.dtype), signed_zeros=dtype[0] == "f"
        )
        assert got.dtype == want.dtype
        assert not describe(f"power{n}", wrong, [values], got, want)


def test_powers_of_two_are_exact():
    check(lambda xp, n: (2.0**n, 2 ** abs(n[1050:1100])), np.arange(-1080, 1030))


def test_negative_integer_exponents_raise_at_the_call():
    x = np.array([1, 2, 3])
    check_raises(lambda xp, x: x**-1, x, match="-1")
    check_raises(lambda xp, x: 2 ** (x - 3), x, match="-2")
    check_raises(lambda xp, x: x[0] ** (x[0] - 5), x)
    check(lambda xp, x: x[:0] ** -1, x)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64", "complex64"])
def test_other_functions(dtype):
    values = special_values(dtype)
    for name in (
        "real",
        "imag",
        "isreal",
        "iscomplex",
        "isposinf",
        "isneginf",
        "nan_to_num",
        "fix",
    ):
        check_outcome(lambda xp, x, name=name: getattr(xp, name)(x), values)
    check(lambda xp, x: xp.nan_to_num(x, nan=3, posinf=5, neginf=-7), values)
    check(lambda xp, x: (xp.iscomplexobj(x), xp.isrealobj(x)), values)
    check(lambda xp, x: xp.where(x, x, x[::-1]), values)
    check(lambda xp, x: xp.isclose(x[:, None], x, equal_nan=True), values)
    tolerance = 4 * float(np.finfo(np.result_type(dtype, np.float16)).eps)
    check(lambda xp, x: xp.angle(x, deg=True), values, rtol=tolerance)
    check(lambda xp, x: xp.sinc(x / 8), sample(20, dtype), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32", "float64", "complex128"])
@pytest.mark.parametrize("decimals", [0, 2, -1])
def test_round(dtype, decimals):
    values = (np.linspace(-50, 50, 161) * (1 + 0.3j if dtype in COMPLEXES else 1)).astype(dtype)
    check_outcome(lambda xp, x: (xp.round(x, decimals), x[3].round(decimals)), values)


def test_clip():
    x = np.array([-2.5, np.nan, 0.5, 7], np.float32)
    check(lambda xp, x: (xp.clip(x, 0, 1), x.clip(min=0), xp.clip(x, None, x[::-1])), x)
    check(lambda xp, x: (xp.clip(x, 2, 1), xp.clip(x), x.clip(np.nan, 1)), x)
    check(lambda xp, x: (xp.clip(x, -5, 300), xp.clip(x, 1, 2.5)), sample(9, "uint8"))
    check(lambda xp, x: (xp.clip(x, 0, 1, out=x) is x, x), x)
    check_raises(lambda xp, x: xp.clip(x, 300, 400), sample(9, "uint8"))


def test_where_alone_is_nonzero():
    check(lambda xp, x: xp.where(x > 0), sample((3, 4)))
    check_raises(lambda xp, x: xp.where(x > 0, x), sample(3))


def test_parts_are_views():
    def program(xp, z):
        xp.real(z)[::2] = 7
        z[1:].imag += 1
        return z, z.T.imag

    check(program, sample((3, 2), "complex64"))
    check_raises(lambda xp, x: xp.imag(x).fill(1), sample(3))


def test_copyto():
    def program(xp, x, y):
        xp.copyto(x, y[None, None, 0], where=y > 0)
        xp.copyto(y, 2.5, casting="unsafe", where=x > 0)
        return x, y

    x, y = sample((3, 4)), sample((3, 4), "int32", seed=1)
    check(program, x, y)
    check_raises(lambda xp, x, y: xp.copyto(y, x), x, y)
    check_raises(lambda xp, x, y: xp.copyto(x[0], y), x, y)
    check_raises(lambda xp, x: xp.copyto(x, 1, where=x[None] > 0), x)
    check_raises(lambda xp, y: xp.copyto(y, 2**40), y)


def test_astype_copies_unless_told_not_to():
    x = lf.zeros(3)
    assert lf.astype(x, lf.float64, copy=False) is x
    lf.astype(x, lf.float64)[0] = 1
    zero_d = lf.asarray(1.5).astype(lf.float32)
    zero_d[...] = 2
    assert (x.tolist(), zero_d.item()) == ([0, 0, 0], 2)


def test_whole_array_comparisons():
    def program(xp, x):
        return (
            (xp.array_equal(x, x), xp.array_equal(x, x, equal_nan=True), xp.array_equal(x, x[:1])),
            (xp.array_equiv(x[:1], [[1], [1]]), xp.array_equiv(x, [1, 2])),
            (xp.allclose(x, x), xp.allclose(x + 1e-9, x, equal_nan=True), xp.allclose(x[:0], 1)),
        )

    check(program, np.array([1, np.inf, np.nan]))


def test_complex_tanh_needs_a_direction_even_when_saturated():
    z = np.array([complex(re, im) for re in (1, 50, np.inf) for im in (np.inf, np.nan)])
    check(lambda xp, z: (xp.tanh(z).real, xp.tanh(z).imag), z)


def test_each_column_may_have_its_own_replacement_for_nan():
    values = np.array([[np.nan, 1], [3, np.nan], [5, -np.inf]], "float32")
    check(lambda xp, x: xp.nan_to_num(x, nan=xp.nanmax(x, axis=0), neginf=[7.5, 8]), values)
    check_raises(lambda xp, x: xp.nan_to_num(x[0], nan=x), values)
    check_raises(lambda xp, x: xp.nan_to_num(x, nan=1j), values)


@pytest.mark.parametrize(("dtype", "bits", "decades"), [("float32", 24, 10), ("float64", 53, 22)])
def test_whole_results_are_exact(dtype, bits, decades):
    def assert_exact(got, want):
        assert got.dtype == dtype
        assert got.tolist() == list(want)

    def array(values):
        return lf.asarray(np.array(list(values), dtype))

    pairs = [(b, e) for b in range(-40, 101) for e in range(bits) if abs(b) ** e < 2**bits]
    bases, exponents = map(array, zip(*pairs, strict=True))
    assert_exact(bases**exponents, (b**e for b, e in pairs))
    signed = range(-60, 61)
    assert_exact(array([2]) ** array(signed), (2.0**k for k in signed))
    assert_exact(lf.log2(array(2.0**k for k in signed)), signed)
    assert_exact(lf.log10(array(10.0**k for k in range(decades + 1))), range(decades + 1))
    assert_exact(lf.cbrt(array(k**3 for k in signed)), signed)
    assert_exact(lf.hypot(3 * array(signed), 4 * array(signed)), (abs(5 * k) for k in signed))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_casts_of_float16_keep_the_sign_of_nan(dtype):
    x = np.copysign(np.nan, [-1, 1, -1])
    check(lambda xp, x: xp.signbit(x.astype(dtype)), x.astype("float16"))
    check(lambda xp, x: x.astype("float16").view("int16") < 0, x.astype(dtype))
