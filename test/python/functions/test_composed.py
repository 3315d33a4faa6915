"""The functions that the package composes in Python."""

import numpy as np
import pytest

import lazyfire as lf
from compare import check, check_raises, sample

MATRIX = sample((3, 4))


@pytest.mark.parametrize(
    "source",
    [
        "xp.piecewise(x, [x < 0, x > 2], [xp.negative, 7])",
        "xp.piecewise(x[0], x[0] > 0, [lambda v, k: v * k, -1], 3)",
        "xp.piecewise(x[0, 0], [False, True], [1, 2])",
        "[xp.real_if_close(x + part) for part in (0, 1e-15j, 1e-3j)]",
        "xp.real_if_close(x + 1e-3j, tol=0.01)",
        "[xp.trim_zeros(xp.pad(x[0], 2), ends) for ends in ('f', 'b', 'fb')]",
        "xp.trim_zeros(xp.pad(x, 1)), xp.trim_zeros(x[0] * 0), xp.trim_zeros(xp.pad(x, 1), axis=1)",
        "xp.trim_zeros([0, 1, 0]), xp.trim_zeros((0, 0))",
        "[xp.rollaxis(x[None], a, s).shape for a in range(-3, 3) for s in range(-3, 4)]",
        "xp.apply_over_axes(xp.sum, x[None], [-1, 1]), xp.apply_over_axes(xp.cumsum, x, 0)",
        "xp.mask_indices(3, xp.triu, 1)",
        "[xp.sort_complex(x.astype(t)) for t in ('int8', 'float32', 'complex64')]",
        "xp.asarray_chkfinite(x, 'float32'), xp.require(x, 'int32', 'CW'), xp.require(x) is x",
        "xp.isfortran(xp.require(x, requirements=['F'])), xp.require(x[1:], None, 'O').base",
        "xp.isfortran(x[0]), xp.common_type(x.astype('float32'), xp.ones(1, 'complex64'))",
        "xp.binary_repr(xp.arange(6)[5], 4), xp.base_repr(xp.arange(6)[5], 3)",
        "xp.format_float_positional(x.astype('float32')[0, 0] / 7)",
        "xp.format_float_scientific(x[0, 0], precision=2)",
        "x.flat == 1, x.T.flat != 1, x.flat < 1, x.flat <= 1, x.flat > 1, x.flat >= 1",
    ],
)
def test_matches_numpy(source):
    check(lambda xp, x: eval(source, {"xp": xp, "x": x}), MATRIX)


@pytest.mark.parametrize(
    "source",
    [
        "xp.piecewise(x, [x > 0], [1, 2, 3])",
        "xp.trim_zeros(x, 'x')",
        "xp.trim_zeros(x, axis=2)",
        "xp.rollaxis(x, 0, 3)",
        "xp.apply_over_axes(lambda a, axis: a.sum(), x, 0)",
        "xp.asarray_chkfinite(x / 0)",
        "xp.require(x, requirements='CF')",
        "xp.require(x, requirements='X')",
    ],
)
def test_bad_input(source):
    check_raises(lambda xp, x: eval(source), MATRIX)


@pytest.mark.parametrize("values", [[0.25, 0.5], [-4.0, 0.5], np.float32([-4, 2]), [-3, 2]])
def test_emath_turns_complex_only_when_it_must(values):
    def run(xp):
        names = ("sqrt", "log", "log2", "log10", "arcsin", "arccos", "arctanh")
        results = [getattr(xp.emath, name)(values) for name in names]
        return results, xp.emath.logn(2, values), xp.emath.power(values, -1)

    check(run, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    "name", ["allclose", "almost_equal", "array_almost_equal", "array_equal", "equal"]
)
def test_assertions_tell_right_from_wrong(name):
    assertion, x = getattr(lf.testing, f"assert_{name}"), lf.asarray(MATRIX)
    for ours, theirs in ((x, MATRIX), (x + 0, x), (x.sum(), MATRIX.sum()), (x[0], list(x[0]))):
        assertion(ours, theirs)
        with pytest.raises(AssertionError, match="why"):
            assertion(ours + 1, theirs, err_msg="why")


def test_assertions_look_inside_containers():
    x = lf.arange(3)
    lf.testing.assert_equal({"a": [x, x.max()]}, {"a": [np.arange(3), 2]})
    with pytest.raises(AssertionError):
        lf.testing.assert_equal({"a": [x]}, {"a": [x[::-1]]})


def test_annotations_admit_our_arrays():
    assert lf.Array in lf.typing.NDArray[lf.float64].__args__
    assert lf.Array in lf.typing.ArrayLike.__args__


def test_numbers_from_text():
    check(lambda xp: (xp.fromstring("1 2.5", sep=" "), xp.fromstring("1,2,3", int, 2, sep=",")))
