"""Scalars are NumPy's own, and so are numbers to all other code."""

import collections.abc
import copy
import json
import math
import numbers
import operator
import sqlite3
import statistics
from fractions import Fraction

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, check, check_outcome, check_raises, sample

EXPRESSIONS = [
    "float(f), int(f), complex(f), bool(f), int(i), float(i), complex(z)",
    "f'{f:.3f} {i:04d} {i:x} {z:.1f} {f} {b}', '%d %.2f' % (i, f)",
    "repr(f), repr(i), repr(z), repr(b), str(f), str(b)",
    "round(f), round(f, 1), round(i), round(i, -1), math.floor(f), math.ceil(f), math.trunc(f)",
    "math.sqrt(f), math.isnan(f), math.gcd(i, 4), f.is_integer(), f.as_integer_ratio()",
    "hash(f), hash(i), hash(z), hash(b), {2.75: 1}[f], {i: 1}[6], len({i, i + 0})",
    "list(range(i)), 'abcdefgh'[i], [0] * i, i * (1,), '-' * i, list(range(9))[:i]",
    "xp.zeros(i).shape, xp.arange(9)[i], xp.arange(9)[:i], xp.ones((i, 2)).shape",
    "f.shape, f.ndim, f.dtype, f.item(), f.T, z.real, z.imag, z.conjugate(), f.astype(int)",
    "f.sum(), f.copy(), copy.deepcopy(f), f[()], xp.reshape(f, 1), f.view('int64')",
    "f + 1, 1 - i, i / 4, i // 4, f * i, -f, abs(z), ~b, i ** 2, f > i, f == None, divmod(i, 4)",
    "xp.array([f, i, 1]), xp.asarray([[i], [True]]), xp.array([f, f], 'float32'), xp.asarray(f)",
    "np.array([f, f]).tolist(), np.array([i, i]).dtype, repr(np.float32(f)), np.zeros(i).shape",
    "[xp.isscalar(v) for v in (f, 1, xp.asarray(1), [1])], np.iterable(f), xp.ndim(f)",
    "hasattr(f, '__len__'), hasattr(f, '__iter__'), isinstance(f, collections.abc.Iterable)",
    "float(Fraction(i, 4)), float(statistics.fmean([f, f]))",
]


def with_scalars(xp, source):
    f, i = xp.asarray([2.0, 0.75]).sum(), xp.arange(9)[6]
    modules = {m.__name__: m for m in (collections, copy, math, statistics)}
    values = {"f": f, "i": i, "z": f + 2j, "b": f > 0}
    return eval(source, {"xp": xp, "np": np, "Fraction": Fraction, **modules, **values})


@pytest.mark.parametrize("source", EXPRESSIONS)
def test_expression(source):
    check(lambda xp: with_scalars(xp, source))


@pytest.mark.parametrize(
    "source",
    ["len(f)", "iter(f)", "f[0]", "range(f)", "range(b)", "[0] * f", "int(f * xp.nan)", "round(z)"],
)
def test_error(source):
    check_raises(lambda xp: with_scalars(xp, source))


@pytest.mark.parametrize("dtype", DTYPES)
def test_abstract_number_types(dtype):
    kinds = (numbers.Number, numbers.Complex, numbers.Real, numbers.Integral)
    check(lambda xp, x: [isinstance(x[0], kind) for kind in kinds], sample(1, dtype))
    assert not isinstance(lf.zeros((), dtype), numbers.Number)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "float64", "complex128"])
def test_operators_on_known_scalars(dtype):
    values = np.array([-7, 0, 3]).astype(dtype)
    for name in (
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "lt",
        "le",
        "eq",
        "ne",
        "gt",
        "ge",
    ):
        function = getattr(operator, name)
        for other in (2, -1, 0.1, 2**63, True):
            check_outcome(lambda xp, x: [function(a, other) for a in x], values, rtol=1e-15)
            check_outcome(lambda xp, x: [function(other, a) for a in x[::2]], values, rtol=1e-15)
        check_outcome(lambda xp, x: [function(a, b) for a in x for b in x], values, rtol=1e-15)


def test_in_place_operators_rebind():
    total = first = lf.arange(4).sum()
    total += 0.5
    assert (first.item(), total.item()) == (6, 6.5)
    with pytest.raises(TypeError):
        first[...] = 1


def test_nan_can_be_a_key():
    nan = lf.asarray([lf.nan])[0]
    assert {nan: 1}[nan] == 1


def test_approx():
    assert lf.asarray([0.1, 0.2]).sum() == pytest.approx(0.3)
    assert lf.asarray([0.1, 0.2]) * 3 == pytest.approx(np.array([0.3, 0.6]))


def test_generic_code_can_make_a_scalar_of_the_same_kind():
    def run(xp):
        x = xp.arange(4)
        kinds = [type(y[1]) for y in (x > 0, x, x / 2, x * 1j)]
        return [(kind(), kind(3)) for kind in kinds], statistics.mean(x / 2)

    check(run)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_type_is_numpys(dtype):
    def run(xp, x):
        found = x[0], x.max(), x @ x, xp.abs(x[0]), next(iter(x)), x.flat[1], x[0, ...] + x[1]
        return [type(scalar).__name__ for scalar in found], found

    check(run, sample(3, dtype))


def test_scalars_are_stored_as_numbers():
    import pandas as pd

    mean = lf.arange(4.0).mean()
    assert json.dumps({"loss": mean}) == '{"loss": 1.5}'
    assert pd.DataFrame([{"mean": mean}])["mean"].dtype == float
    database = sqlite3.connect(":memory:")
    assert database.execute("select typeof(?)", (mean,)).fetchone() == ("real",)
    database.close()
