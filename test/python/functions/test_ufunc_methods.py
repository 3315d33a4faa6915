"""The keywords and methods of ufuncs."""

import numpy as np
import pytest

import lazyfire as lf
from compare import check, check_outcome, check_raises, sample

FOLDS = [
    *(("add", "int8"), ("add", "bool"), ("multiply", "complex128"), ("subtract", "float64")),
    *(("minimum", "complex64"), ("maximum", "float16"), ("fmax", "float32"), ("hypot", "float64")),
    *(("logaddexp", "float64"), ("logical_xor", "float32"), ("bitwise_and", "uint8")),
    *(("gcd", "int32"), ("divide", "int32"), ("equal", "bool"), ("less", "float64")),
    *(("bitwise_or", "float64"), ("sin", "float64")),
]


def test_out():
    def program(xp, a, b, wide):
        same = xp.add(a, b, out=a) is a
        xp.multiply(a[:-1], 2, a[1:])
        xp.sqrt(abs(b), out=wide)
        xp.divide(a, 2, out=b, casting="unsafe")
        return same, a, b, wide

    check(program, sample(5), sample(5, "int32", seed=1), np.zeros((2, 5), np.float32))


def test_two_outputs_may_be_the_inputs():
    check(lambda xp, a, b: (xp.divmod(a, b, out=(b, a)), a, b), sample(9), sample(9, seed=1) + 5)
    check(lambda xp, a: (xp.modf(a / 4, out=(None, a)), a), sample(9))


def test_where():
    def program(xp, a, b):
        xp.divide(a, b, out=a, where=b != 0)
        xp.negative(b[0], out=b, where=[True, False, True])
        return a, b, xp.add(a, 1, out=xp.ones_like(a), where=False)

    check(program, sample((4, 3)), sample((4, 3), seed=1))
    assert lf.add(lf.ones(2), 1, where=lf.asarray([True, False]), out=None).tolist() == [2, 0]


@pytest.mark.parametrize("name", ["add", "divide", "less", "absolute", "sqrt", "logical_and"])
def test_dtype(name):
    for source in ("int8", "float64", "complex128"):
        for dtype in ("bool", "int64", "float32"):

            def program(xp, x, dtype=dtype):
                ufunc = getattr(xp, name)
                return ufunc(*(x, 2)[: ufunc.nin], dtype=dtype)

            check_outcome(program, np.array([1, 4, 100], source))


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.add(x, 0.5, out=x),
        lambda xp, x: xp.add(x, x[:, None], out=x),
        lambda xp, x: xp.add(x, 1, out=x, where=x),
        lambda xp, x: xp.add(x, 1, out=x, where=x[:, None] > 0),
        lambda xp, x: xp.add(x, 1, out=xp.broadcast_to(x, (3,))),
        lambda xp, x: xp.add(x, x.astype("int8"), out=x, casting="no"),
        lambda xp, x: xp.add(x, 1, out=x, casting="nearly"),
        lambda xp, x: xp.divmod(x, 2, out=(x, xp.zeros(3, bool))),
        lambda xp, x: xp.add.at(x, [0, 3], 1),
        lambda xp, x: xp.add.at(x, [0]),
        lambda xp, x: xp.power.at(x, [0, 1], -1),
        lambda xp, x: xp.add.reduceat(x, [-1]),
        lambda xp, x: xp.add.accumulate(x[0]),
        lambda xp, x: xp.subtract.reduce(x[None], axis=None),
        lambda xp, x: xp.negative.outer(x, x),
    ],
)
def test_a_refused_call_changes_nothing(program):
    check_raises(program, np.arange(3) + 2)
    x = lf.arange(3) + 2
    with pytest.raises((TypeError, ValueError, IndexError)):
        program(lf, x)
    assert x.tolist() == [2, 3, 4]


@pytest.mark.parametrize(("name", "dtype"), FOLDS)
def test_folds(name, dtype):
    x = sample((7, 3), dtype)
    for program in (
        lambda f, x: (f.reduce(x), f.reduce(x, 1, keepdims=True), f.reduce(x[:1, 0])),
        lambda f, x: f.reduce(x, axis=None),
        lambda f, x: f.reduce(x, initial=1, where=x != 2),
        lambda f, x: f.reduce(x[:0]),
        lambda f, x: (f.accumulate(x), f.accumulate(x, -1)),
        lambda f, x: f.reduceat(x, [0, 4, 2, 2, 6]),
    ):
        tolerance = 1e-14 * (name in ("hypot", "logaddexp"))
        check_outcome(lambda xp, x, p=program: p(getattr(xp, name), x), x, rtol=tolerance)


def test_reduceat():
    x = sample((2, 1500))
    check(lambda xp, x: xp.add.reduceat(x, [0, 900, 300, 310, 1490], axis=1), x)
    check(lambda xp, x: xp.add.reduceat(x[0], [0, 700]), x)
    check(lambda xp, x: xp.maximum.reduceat(x, xp.arange(0, 1500, 7), axis=1), x)
    check(lambda xp, x: xp.add.reduceat(x, xp.arange(0), axis=1), x)


def test_outer():
    check(
        lambda xp, a, b: (xp.subtract.outer(a, b), xp.less.outer(b, a), xp.add.outer(2, b)),
        sample((2, 3)),
        sample(4, "int8"),
    )


@pytest.mark.parametrize(
    ("name", "dtype", "operand"),
    [
        ("add", "float64", "float64"),
        ("add", "int8", "int64"),
        ("add", "int32", "float64"),
        ("add", "float16", "float16"),
        ("add", "bool", "bool"),
        ("subtract", "uint8", "uint8"),
        ("multiply", "complex64", "complex64"),
        ("maximum", "uint8", "int64"),
        ("minimum", "float32", "float32"),
        ("bitwise_xor", "int16", "int16"),
        ("floor_divide", "int64", "int64"),
    ],
)
def test_at(name, dtype, operand):
    def program(xp, x, values):
        getattr(xp, name).at(x, [0, 2, 0, -1, 0], values)
        getattr(xp, name).at(x.T, (slice(None), [1, 1]), values[0, 0])
        return x

    check(
        program, sample((4, 3), dtype), (sample((5, 3), seed=1) * 1.5).astype(int).astype(operand)
    )


def test_unary_at():
    check(lambda xp, x: (xp.negative.at(x, [0, 1, 1, 3]), x)[1], np.arange(1.0, 6))


def test_calls_with_keywords_keep_the_operands_order():
    def run(xp, x):
        results = xp.add(x.T, 1, dtype="float32"), xp.sqrt(x.T**2, order="K"), *xp.modf(x.T)
        results += xp.add(x.T, 1, order="A"), xp.add(x.T, x.T.copy(), order="A")
        return [(y, y.strides) for y in (*results, xp.add(x.T, x[:, 0], order="C"))]

    check(run, sample((3, 4)))


def test_an_error_about_a_keyword_names_the_ufunc():
    with pytest.raises(TypeError, match=r"hypot\(\) .* 'bogus'"):
        lf.hypot(1, 2, bogus=3)
