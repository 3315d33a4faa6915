"""What lazyfire lacks, NumPy does: other names, arguments, dtypes and containers."""

import collections
import functools
import importlib
import pickle
import pkgutil
import warnings

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check, check_raises, sample

MATRIX = sample((3, 4))


def submodules(package, depth=2):
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        name = module.name.rpartition(".")[2]
        if name[0] != "_" and name not in (
            "tests",
            "conftest",
            "core",
            "distutils",
            "f2py",
            "testutils",
        ):
            yield module.name
            if module.ispkg and depth > 1:
                yield from submodules(importlib.import_module(module.name), depth - 1)


@pytest.mark.filterwarnings("ignore")
def test_every_public_name_exists():
    for name in ["numpy", *submodules(np)]:
        theirs = importlib.import_module(name)
        ours = importlib.import_module(name.replace("numpy", "lazyfire", 1))
        assert [n for n in getattr(theirs, "__all__", ()) if not hasattr(ours, n)] == []
    assert [
        n
        for n in dir(np.ndarray)
        if n[0] != "_" and not hasattr(lf.Array, n) and hasattr(MATRIX, n)
    ] == []


@pytest.mark.parametrize(
    "source",
    [
        *("xp.polynomial.legendre.legval(x, [2, 1])", "xp.polynomial.chebyshev.chebval(x, [1, 2])"),
        *(
            "xp.ma.masked_less(x, 0).mean()",
            "xp.emath.sqrt(x)",
            "xp.char.upper(['a'])",
            "x.byteswap()",
        ),
        *(
            "x.astype(str)",
            "x.astype(object) + x",
            "x.astype('>f8') * x",
            "x.astype(xp.longdouble).sum()",
        ),
        *("xp.arange(3).astype('m8[D]') + xp.datetime64('2020')", "x == 'a'", "x != None"),
        *(
            "xp.rec.fromarrays([x[0], x[1]]).f1.tolist()",
            "xp.zeros(2, 'i1, f8')",
            "xp.array([2**70, 1])",
        ),
        *(
            "xp.vectorize(max)(x, 1)",
            "xp.frompyfunc(abs, 1, 1)(x)",
            "xp.apply_along_axis(xp.sum, 0, x)",
        ),
        *(
            "xp.sum(x, keepdims=np._NoValue)",
            "xp.where(x > 0, x, None)",
            "xp.zeros((1,) * 40).ndim",
        ),
        *(
            "xp.add(x, 1, order='F').flags.fnc",
            "x.sum(0, out=xp.zeros(4, 'i1'))",
            "xp.r_[x[0], 1:3]",
        ),
        *(
            "xp.concatenate(collections.deque([x, x]))",
            "xp.hypot.accumulate(x)",
            "x.flat[x.ravel() > 0]",
        ),
        *(
            "xp.ndarray((2,), 'i1', b'ab')",
            "(xp.matrix(x) * x.T).tolist()",
            "xp.add.types",
            "xp.matmul.nin",
        ),
    ],
)
def test_expression(source):
    check(
        lambda xp, x: eval(source, {"xp": xp, "np": np, "x": x, "collections": collections}), MATRIX
    )


def test_a_fallback_writes_and_gives_views_as_numpy_does():
    def run(xp, x):
        before = x * 1
        xp.rollaxis(x, 1)[0] = 9
        x[1:].byteswap(inplace=True).byteswap(inplace=True)[0, 1] = 8
        x[2] = ["1", "2", "3", "4"]
        x.flat[[1, 2]] = x[2]
        return (
            xp.require(x) is x,
            xp.fft.ifft(x + 0j, out=(z := xp.zeros((3, 4), complex))) is z,
            z,
            x,
            before,
        )

    check(run, MATRIX, atol=1e-14)


def test_fallbacks_are_counted_and_shown_by_line(capsys):
    lf.init(kernel_profiler=True)
    try:
        lf.profiler.clear()
        with Counted() as counts:
            lf.roots(lf.ones(4))
        lf.profiler.print_info()
    finally:
        lf.init()
    (row,) = (line for line in capsys.readouterr().out.splitlines() if "numpy.roots" in line)
    assert "test_fallback.py:" in row
    assert counts["host_fallbacks"] == 1


def test_an_error_is_numpys_with_our_message_as_a_note():
    with pytest.raises(ValueError, match="could not be broadcast") as raised:
        lf.ones(2) + lf.ones(3)
    assert raised.value.__notes__ == [
        "lazyfire: add: operands could not be broadcast together with shapes (2,) (3,)"
    ]
    check_raises(lambda xp: xp.fft.fft(xp.ones(2), n=-1))


def test_our_functions_are_keys_for_numpys():
    table = {np.add: 1, np.sum: 2, np.fft.fft: 3, np.linalg.norm: 4}
    assert [table[f] for f in (lf.add, lf.sum, lf.fft.fft, lf.linalg.norm)] == [1, 2, 3, 4]
    assert lf.add != lf.subtract
    assert pickle.loads(pickle.dumps(lf.fft.fft)) is lf.fft.fft


def test_functions_bind_to_a_class_only_if_numpys_do():
    def run(xp):
        class Holder:
            make, negate, draw = xp.zeros, xp.negative, xp.random.rand

        return Holder().make(2), Holder().negate(1), Holder().draw(2).shape

    check(run)


def test_ndarray_stands_for_both_kinds():
    for x in (lf.ones(2), np.ones(2)):
        assert isinstance(x, lf.ndarray)
        assert isinstance(x, np.ndarray)
        assert type(x) == lf.ndarray  # noqa: E721
    assert type(lf.ones(2)) is lf.ndarray
    assert not isinstance(np.ones(2), lf.Array)

    describe = functools.singledispatch(lambda x: "other")
    describe.register(lf.ndarray, lambda x: "array")
    assert [describe(x) for x in (lf.ones(1), np.ones(1), 1)] == ["array", "array", "other"]


def test_a_programs_own_subclass():
    def run(xp, x):
        class Labelled(xp.ndarray):
            def __new__(cls, values, label):
                made = xp.asarray(values).view(cls)
                made.label = label
                return made

            def __array_finalize__(self, source):
                self.label = getattr(source, "label", None)

            def __getitem__(self, key):
                return xp.ndarray.__getitem__(self, key)

        y = Labelled(x, "metres")
        blank = xp.ndarray.__new__(Labelled, (2,))
        results = y[1:], xp.sqrt(abs(y)), x + y, xp.sum(y, axis=0), xp.asanyarray(y), blank
        return [(type(r).__name__, r.label) for r in results], xp.asarray(y.view(xp.ndarray))

    check(run, MATRIX)


def test_a_programs_own_array_like():
    def run(xp, x):
        class Holder:
            def __array__(self, dtype=None, copy=None):
                return x

        class Deciding:
            __array_ufunc__ = None

            def __radd__(self, other):
                return type(other) is xp.ndarray

            def mean(self, **options):
                return "mine"

        return (
            xp.asarray(Holder()),
            xp.stack([Holder(), x]),
            x * Holder(),
            x + Deciding(),
            xp.mean(Deciding()),
        )

    check(run, MATRIX)


@pytest.mark.parametrize(
    "source",
    [
        *(
            "1 / x",
            "x // 0",
            "xp.log(x)",
            "xp.sqrt(x - 1)",
            "(x + 1e300).astype('f4')",
            "x.__itruediv__(0)",
        ),
        *("(x + 1e308).sum()", "xp.prod([1e308, 9])", "xp.multiply.reduce(x + 1e308)", "np.log(x)"),
        *(
            "(x + 1e200) @ (x + 1e200)",
            "xp.zeros(2, 'f4').__setitem__(..., x + 1e300)",
            "xp.exp(x - 999)",
        ),
    ],
)
def test_error_modes_act_at_the_call(source):
    def run(xp):
        calls = []
        names = {"xp": xp, "np": np, "x": xp.zeros(2)}
        with xp.errstate(all="call", call=lambda kind, flag: calls.append(kind)):
            eval(source, names | {"x": xp.zeros(2)})
        with xp.errstate(all="raise"), pytest.raises(FloatingPointError):
            eval(source, names)
        return calls

    check(run)


def test_the_error_state_is_numpys(capfd):
    with np.errstate(divide="print"):
        assert lf.geterr()["divide"] == "print"
        1 / lf.zeros(1)
    assert "divide by zero" in "".join(capfd.readouterr())
    with warnings.catch_warnings(action="error"), Counted() as counts:
        result = 1 / lf.zeros(1)
    assert counts["kernel_launches"] == counts["host_fallbacks"] == 0
    assert_same(result, np.array([np.inf]))


@pytest.mark.cpu_only
@pytest.mark.parametrize("size", [300, 40_000])
def test_open_orders_are_numpys(size):
    def run(xp, ties, distinct):
        found = [xp.argsort(x) for x in (ties, distinct, ties.astype(int))]
        return (
            found,
            xp.argpartition(distinct, 7),
            xp.partition(distinct, 7),
            xp.unique_values(ties.astype(int)),
        )

    check(run, sample(size), np.random.default_rng(0).random(size))
