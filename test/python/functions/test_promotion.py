"""NEP 50: result types, plain numbers, and comparisons across integer types."""

import itertools
import operator

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, INTEGERS, check, check_outcome, check_raises
from special_values import UFUNCS, all_pairs, special_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NUMBERS = [True, 3, 2.5, 1j]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def result_types(xp, name, operands):
    operands = [xp.ones(0, x) if isinstance(x, str) else x for x in operands]
    try:
        results = getattr(xp, name)(*operands)
    except TypeError:
        return TypeError
    return [x.dtype for x in results] if isinstance(results, tuple) else results.dtype


@pytest.mark.parametrize("name", UFUNCS)
def test_result_types(name):
    for operands in itertools.product(DTYPES + NUMBERS, repeat=getattr(np, name).nin):
        assert result_types(lf, name, operands) == result_types(np, name, operands), operands


def test_result_type_and_can_cast():
    for operands in itertools.product([*map(np.dtype, DTYPES), *NUMBERS], repeat=3):
        assert lf.result_type(*operands) == np.result_type(*operands), operands
    for arguments in itertools.product(DTYPES, DTYPES, ["no", "safe", "same_kind", "unsafe"]):
        assert lf.can_cast(*arguments) == np.can_cast(*arguments), arguments


@pytest.mark.parametrize("dtype", INTEGERS)
def test_plain_integers_at_the_limits(dtype):
    info = np.iinfo(dtype)
    values = special_values(dtype)
    for number in (info.min - 1, info.min, -1, info.max, info.max + 1, 2**63):
        check_outcome(lambda xp, x, n: x + n, values, number)
        check_outcome(lambda xp, x, n: n - x[1], values, number)
        check(lambda xp, x, n: (x / n, x < n, n == x, x[-1] >= n), values, number)


def test_an_integer_that_does_not_fit_is_named():
    check_raises(lambda xp, x: x + 300, np.ones(2, np.uint8), match="300 out of bounds for uint8")


@pytest.mark.parametrize("signed", ["int8", "int64"])
def test_signed_against_uint64_is_exact(signed):
    unsigned = np.append(special_values("uint64"), np.array([2**63 - 1, 2**63], np.uint64))
    a, b = all_pairs(special_values(signed), unsigned)
    check(lambda xp, a, b: [f(a, b) for f in COMPARISONS] + [b < a, xp.less(-1, 2**63)], a, b)


def test_plain_floats_take_the_precision_of_the_array():
    x = np.array([0.1, 3, 1e30], np.float32)
    check(lambda xp, x: (x == 0.1, x * 0.1, x + 1e300, x * np.float64(0.1), x * 1j), x)
    check(lambda xp, x: (xp.where(x > 1, x, 0.1), xp.where(x > 1, 1, 0.5), xp.where(x, 1, 0)), x)


def test_in_place_operators_keep_the_type():
    x = np.arange(4, dtype=np.int16)
    check(lambda xp, x: operator.iadd(x, x.astype("int64") * 20000), x)
    check_raises(lambda xp, x: operator.iadd(x, 1.5), x, match="float64 to int16")
    check_raises(lambda xp, x: operator.itruediv(x, 2), x)
    check_raises(lambda xp, x: operator.iadd(x, x[:, None]), x, match=r"\(4, 4\)")
    check_raises(lambda xp, x: operator.iadd(x, x[None]), x)
