"""Arithmetic on single numbers skips the kernels, and must give their very bits."""

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted
from special_values import all_pairs, describe, mismatches, special_values

ON_HOST = {
    "b": "add multiply minimum maximum bitwise_xor invert less less_equal equal",
    "i": "add subtract multiply floor_divide remainder fmod negative absolute square minimum "
    "maximum bitwise_and bitwise_or bitwise_xor invert left_shift right_shift less greater_equal",
    "f": "add subtract multiply divide floor_divide remainder fmod negative absolute square sign "
    "reciprocal sqrt floor ceil trunc rint copysign isnan isinf isfinite minimum maximum equal "
    "not_equal less greater_equal",
    "c": "add subtract multiply square negative conjugate absolute equal not_equal",
}
ON_HOST["u"] = ON_HOST["i"] + " power"


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "int64", "uint16", "uint64", "float32", "float64", "complex64"]
)
def test_host_and_kernel_agree(dtype):
    values = special_values(dtype)
    if values.dtype.kind == "c":
        values = np.append(values[::7], np.array([0.1 + 0.7j, 1e3 / 3 - 0.3j], dtype))
    pairs = all_pairs(values, values)
    arrays = [lf.asarray(x) for x in pairs]
    scalars = [list(x) for x in arrays]
    ufuncs = [getattr(lf, name) for name in ON_HOST[values.dtype.kind].split()]
    results = [ufunc(*arrays[: ufunc.nin]) for ufunc in ufuncs]
    lf.eval(*results)
    for ufunc, result in zip(ufuncs, results, strict=True):
        want = np.asarray(result)
        singles = list(map(ufunc, *scalars[: ufunc.nin]))
        assert {x.dtype for x in singles} == {want.dtype}
        got = np.array([x.item() for x in singles], want.dtype)
        assert not describe(ufunc.__name__, mismatches(got, want), pairs, got, want)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("exponent", [3, 4])
def test_host_and_kernel_agree_on_powers(dtype, exponent):
    values = np.append(special_values(dtype), np.linspace(-9, 70, 300).astype(dtype))
    x = lf.asarray(values)
    want = np.asarray(x**exponent)
    got = np.array([lf.power(element, exponent).item() for element in x], dtype)
    assert not describe("power", mismatches(got, want), [values], got, want)


@pytest.mark.cpu_only
def test_a_scalar_loop_launches_nothing():
    def program(xp, x):
        total, steps = xp.sum(x[:0]), 0
        for i in range(len(x)):
            if x[i] > 0.5 and i % 2:
                total += xp.sqrt(abs(x[i])) * 2 - x[i] ** 2 / 3
                steps += xp.maximum(i, 3) // 2
        return float(total), int(steps)

    values = np.linspace(0, 2, 50, dtype=np.float32)
    x = lf.asarray(values)
    with Counted() as counts:
        assert program(lf, x) == program(np, values)
    assert counts["kernel_launches"] == 0
