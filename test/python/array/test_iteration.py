"""Python loops over elements: `vectorize`, `broadcast` and `nditer`."""

import math

import pytest

import lazyfire as lf
from compare import check, check_raises, sample

MATRIX = sample((3, 4))


def scaled(value, weights, *, shift=0):
    return sum(weights) * value + shift if value > 0 else 0.5


def extremes(v):
    return v.min(), v.max()


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.vectorize(math.erf)(x),
        lambda xp, x: xp.vectorize(lambda a, b: a if a > b else b)(x.astype("float32"), x[0, 0]),
        lambda xp, x: xp.vectorize(divmod, otypes="if")(x, 3),
        lambda xp, x: xp.vectorize(abs, [float])(x[:0]),
        lambda xp, x: xp.vectorize(scaled, excluded=[1])(x, [1, 2], shift=x[0]),
        lambda xp, x: xp.vectorize(otypes=[int])(abs)(x),
        lambda xp, x: xp.vectorize(xp.convolve, signature="(n), (m)->(k)")(x[:, None], x[:2, :2]),
        lambda xp, x: xp.vectorize(extremes, signature="(n)->(),()")(x),
        lambda xp, x: xp.vectorize(xp.sort, [int], signature="(n)->(n)")(x[:0]),
    ],
)
def test_vectorize(program):
    check(program, MATRIX)


@pytest.mark.parametrize(
    "source",
    [
        "xp.vectorize(abs)(x[:0])",
        "xp.vectorize(abs, signature='n->n')",
        "xp.vectorize(abs, signature='(n)->()')(x)",
        "xp.vectorize(abs, signature='(n,n)->(n,n)')(x)",
        "xp.vectorize(abs, signature='(n)->(n)')(x[:0])",
        "xp.vectorize(abs, signature='(n)->(n),(n)')(x)",
        "xp.vectorize(abs, signature='(),()->()')(x)",
        "xp.broadcast(x, x.T)",
        "xp.nditer(x).multi_index",
        "xp.nditer(x).index",
        "xp.nditer([x, x[0]], op_flags=['readwrite'])",
        "next(xp.nditer(x)).fill(1)",
    ],
)
def test_bad_input(source):
    check_raises(lambda xp, x: eval(source), MATRIX)


def test_broadcast():
    def run(xp, x):
        both = xp.broadcast(x[:, :1], x[0])
        return both.shape, both.ndim, both.size, both.numiter, list(both), both.index

    check(run, MATRIX)


@pytest.mark.parametrize("order", "KCF")
@pytest.mark.parametrize("operands", ["x", "x.T", "x[::-1, ::2]", "[x, x[0]]", "[x.T, x.T.copy()]"])
def test_nditer_visits_in_numpys_order(operands, order):
    def run(xp, x):
        visit = xp.nditer(eval(operands), ["multi_index", "f_index"], order=order)
        return [(value, visit.multi_index, visit.index) for value in visit]

    check(run, MATRIX, ours=False)


@pytest.mark.cpu_only
def test_nditer_writes():
    def run(xp, x):
        with xp.nditer(x, op_flags=["readwrite"]) as visit:
            for element in visit:
                element[...] = 2 * element
        visit = xp.nditer([x[0], x[1]], op_flags=[["readonly"], ["writeonly"]])
        while not visit.finished:
            visit[1] = visit[0] + 1
            visit.iternext()
        return x

    check(run, MATRIX)


def test_nditer_has_all_of_numpys_flags():
    check(lambda xp, x: [c.tolist() for c in xp.nditer(x, ["external_loop"], order="F")], MATRIX)
    assert isinstance(lf.nditer(lf.ones(2)), lf.nditer)


def test_nditer_never_loses_a_write():
    x = lf.zeros(2)
    try:
        for element in lf.nditer(x, op_flags=["readwrite"]):
            element[...] = 1
    except ValueError:
        assert x.device != "cpu"
    else:
        assert x.tolist() == [1, 1]
