"""The array type: attributes, methods, operators and Python's protocols."""

import copy
import gc
import inspect
import operator
import sys
import weakref

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, Counted, assert_same, check, check_outcome, check_raises, sample

LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "permuted": lambda x: x.transpose(1, 0, 2),
    "stepped": lambda x: x[::-1, 1:, ::2],
}
each_layout = pytest.mark.parametrize("arrange", LAYOUTS.values(), ids=LAYOUTS)
CUBE = sample((2, 3, 4))
MATRIX = sample((3, 4), seed=1)


@each_layout
def test_attributes(arrange):
    def describe(xp, x):
        x = arrange(x)
        order = (x.flags.c_contiguous, x.flags["F"], x.flags["WRITEABLE"])
        return (
            x.shape,
            x.strides,
            x.dtype,
            x.ndim,
            x.size,
            x.itemsize,
            x.nbytes,
            len(x),
            order,
            x.mT,
        )

    check(describe, CUBE)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtype_is_numpys_own(dtype):
    x = lf.zeros(2, dtype)
    assert x.dtype is np.dtype(dtype)
    assert x.dtype == getattr(lf, dtype)


def test_looking_at_an_array_evaluates_nothing():
    x = lf.exp(lf.arange(6.0)).reshape(2, 3)
    with Counted() as counts:
        x.shape, x.strides, x.T, x.flags.c_contiguous, len(x), x[:, 1], x.flat
        lf.shape(x), lf.ndim(x), lf.size(x, 1), lf.iscomplexobj(x), lf.result_type(x, 1)
    assert counts["kernel_launches"] == counts["bytes_allocated"] == 0


METHODS = [
    "x.sum(axis=0)", "x.prod(1)", "x.mean()", "x.var(ddof=1)", "x.std(0)",
    "x.min(1, keepdims=True)",
    "x.max()", "x.argmin(0)", "x.argmax()", "x.any(0)", "x.all()", "x.cumsum()", "x.cumprod(1)",
    "x.clip(-1, 2)", "x.clip(max=1)", "(x / 3).round(1)", "x.dot(x.T)", "x.trace()",
    "x.diagonal(1)",
    "x.nonzero()", "x.repeat(2, 0)", "x.take([2, 0], 1)", "x.compress([True, False, True], 0)",
    "(x > 0).astype(int).choose([1.5, x])", "x.argsort(kind='stable')",
    "xp.sort(x[0]).searchsorted(1)", "x.reshape(2, 6)", "x.reshape((6, -1))", "x.reshape(-1)",
    "x.reshape(2, 6, order='F')", "x.transpose()", "x.transpose(1, 0)", "x.transpose((0, 1))",
    "x.transpose(None)", "x.swapaxes(0, 1)", "x[None].squeeze()", "x.T.ravel()", "x.ravel('F')",
    "x.T.flatten()", "x.flatten('F')", "x.astype('int8')", "x.view('int64')", "x.view()",
    "(x * 1j).conj()", "x.conjugate()", "x.tolist()", "x.T.tobytes()", "x.tobytes('F')",
    "x.item(5)", "x.T.item(-2)", "x.item(1, 2)", "x.item((2, -1))", "x[:1, :1].item()",
    "x[0, 0].tolist()", "x.real", "x.imag", "x.flat[5]", "x.T.flat[5]", "x.T.flat[-1]",
    "x.flat[1::3]", "x.T.flat[[0, 7]]", "list(x.T.flat)", "list(x)", "list(reversed(x))",
    "list(x[0])", "1 in x", "99 in x", "sum(x)", "max(x[0])", "sorted(x[0])", "x.flat.copy()",
    "list(xp.ndenumerate(x))", "xp.ndarray((2, 3), 'int8').shape",
]  # fmt: skip


@pytest.mark.parametrize("expression", METHODS)
def test_method(expression):
    check(lambda xp, x: eval(expression, {"xp": xp, "x": x}), MATRIX, rtol=1e-15)


WRITES = [
    "x.fill(3)", "x.T.fill(x[0, 1])", "x.sort()", "x[:, ::2].sort(axis=0)", "x.put([0, 5], 9)",
    "x.flat[::5] = 7", "x.T.flat[1:6] = [1, 2]", "x.flat[::5] += 1", "x.flat = [1, 2, 3]",
    "x.shape = (2, -1)", "x.real = 4", "x[0] = [1, 2, 3, x[2, 2]]", "x[1] = np.arange(4)",
    "x[:, 0] = range(3)", "x[[0, 2], 1] = np.float32(0.1)", "x[x > 0] = True", "x[0, 0] = 10**30",
    "x @= xp.ones((4, 4))", "x **= 2", "x[np.array([True, False, True])] = 0", "x[[]] = 1",
]  # fmt: skip


@pytest.mark.parametrize("statement", WRITES)
def test_write_reaches_every_view(statement):
    def run(xp, x):
        alias = x[...]
        exec(statement, {"x": x, "xp": xp, "np": np})
        return x, alias

    check(run, MATRIX)


def test_partition_in_place():
    x = lf.asarray([5, 1, 4, 2, 3])
    x.partition(2)
    assert (sorted(x[:2].tolist()), x[2].item()) == ([1, 2], 3)


def test_complex_parts_can_be_assigned():
    def run(xp, z):
        z.real = [1, 2, 3]
        z.imag *= 2
        return z

    check(run, sample(3, "complex64"))


ERRORS = [
    "bool(x)", "bool(x[:0])", "float(x)", "int(x[0])", "complex(x)", "operator.index(x[0, 0])",
    "hash(x)", "len(x[0, 0, ...])", "iter(x[0, 0, ...])", "x[3]", "x[0, 0, 0]", "x[1.0]", "x['a']",
    "x[[0.5]]", "x[np.zeros(2)]", "x[2**70]", "x[{}]", "x[::0]", "x[0.5:]", "x[[[0], [0, 1]]]",
    "del x[0]", "x[0] = 'a'", "x[0] = [1, 2]", "x[0] = 1j", "x.astype(int)[0] = float('nan')",
    "x.astype('uint8')[0] = 300", "x.astype('uint8')[0] = [1, 2, 3, -1]", "x + 'a'", "x + None",
    "x < None", "x + [1, 2]", "x.astype(int) + 2**70", "x.astype(int).__iadd__(0.5)",
    "pow(x, 2, 3)",
    "x.__imatmul__(xp.ones((4, 2)))", "x.item()", "x.item(12)", "x.item(0, 0, 0)", "x.reshape(5)",
    "x.reshape()", "x.T.shape = (12,)", "x.imag = 1", "x.fill([1, 2])", "x.sum(axis=2)",
    "x.sum(axis=1.0)", "x.sum(axis=True)", "x.sum(0, axis=0)", "x.sum(bad=1)", "x.take()",
    "x.astype('int8', casting='safe')", "x.astype('nonsense')", "x.copy('Z')", "x.flags['bad']",
    "format(x, '.2f')", "round(x)", "x.nonsense = 1", "x.sum(out=xp.zeros(2))", "x.sum(out=3)",
    "x.flat[12]", "xp.broadcast_to(x, (2, 3, 4))[0] = 1", "x.flags.writeable = False; x[0] = 1",
]  # fmt: skip


@pytest.mark.parametrize("statement", ERRORS)
def test_bad_input_raises_numpys_error(statement):
    names = {"np": np, "operator": operator}
    check_raises(lambda xp, x: exec(statement, {"x": x, "xp": xp, **names}), MATRIX)


BINARY = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor lt le eq ne gt ge"
OPERANDS = [2, 2.0, True, np.int8(2), np.array(2), np.array([1, 2, 3]), [1, 2, 3], (1, 2, 3)]


@pytest.mark.parametrize("name", BINARY.split())
def test_operators_take_every_kind_of_operand(name):
    function = getattr(operator, name)
    x = np.array([1, 2, 4])
    for other in OPERANDS:
        check_outcome(lambda xp, x: (function(x, other), function(other, x)), x, rtol=1e-15)
        if in_place := getattr(operator, "i" + name.rstrip("_"), None):
            check_outcome(lambda xp, x: (in_place(x, other) is x, x), x)


def test_remaining_operators():
    check(lambda xp, x: (-x, +x, abs(x), ~x, divmod(x, 3), divmod(7, x + 9)), sample(5, "int32"))
    check(lambda xp, x: (x @ [1, 2, 3, 4], np.ones(3) @ x), MATRIX)
    check(lambda xp, x: (operator.eq(x, None), x != "a"), MATRIX)


def test_integers_beyond_64_bits():
    check(lambda xp, x: (x * 10**20, xp.maximum(x, -(10**20))), MATRIX)
    top = np.array([0, 2**64 - 1], "uint64")
    check(lambda xp, x: (x < 2**64, x == 2**64, x > -(2**80), x / 2**70), top)


def test_operators_defer_to_types_that_ask():
    class OptedOut:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "theirs"

    x = lf.ones(3)
    assert x + OptedOut() == "theirs"
    masked = x + np.ma.array([1, 2, 3], mask=[0, 1, 0])
    assert masked.tolist() == [2, None, 4]


@each_layout
@pytest.mark.parametrize("order", "CFAK")
def test_copies_have_numpys_memory_order(arrange, order):
    def run(xp, x):
        x = arrange(x)
        copies = [x.copy(order), xp.copy(x, order), xp.array(x, order=order), copy.copy(x)]
        copies += [
            copy.deepcopy(x),
            x.copy(),
            x.astype(float, order),
            xp.array(x, "f4", order=order),
        ]
        x[...] = 0
        return copies, [y.strides for y in copies]

    check(run, CUBE)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32", "float64", "complex64"])
def test_printing(dtype):
    check(lambda xp, x: [(repr(y), str(y), f"{y}") for y in (x, x[0, 0], x[0, 0, ...], x[:0])],
          sample((2, 3), dtype))  # fmt: skip


def test_print_options_apply():
    with lf.printoptions(precision=2):
        assert str(lf.asarray([1 / 3])) == lf.array_str(lf.asarray([1 / 3])) == "[0.33]"


def test_lifetime():
    x = lf.ones(3)
    reference = weakref.ref(x)
    assert reference() is x
    del x
    assert reference() is None
    assert sys.getsizeof(lf.zeros(1000)) > 8000


def test_calls_leak_no_references():
    x, host, axes = lf.ones((2, 2)), np.ones((2, 2)), (0, 1)

    def use():
        x + host, x[[0], 1], x.sum(axis=axes), np.asarray(x), lf.asarray([host, x]), np.sin(x)
        lf.add(x, 1, out=x), x.reshape(*axes[1:], 4), x.__dlpack__(), x.tolist()
        with pytest.raises(TypeError):
            x.sum(axes, bad=host)
        gc.collect(0)

    def counts():
        gc.collect()
        return [sys.getrefcount(item) for item in (x, host, axes, x.dtype, lf.Array)]

    use()
    before = counts()
    for _ in range(20):
        use()
    assert counts() == before


def test_functions_describe_themselves():
    assert list(inspect.signature(lf.sum).parameters)[:4] == ["a", "axis", "dtype", "out"]
    assert next(iter(inspect.signature(lf.ones(1).sum).parameters)) == "axis"
    assert (lf.linalg.solve.__module__, lf.linalg.solve.__name__) == ("lazyfire.linalg", "solve")
    assert all(getattr(lf, name).__doc__ for name in lf._core.__all__)


def test_errors_name_the_argument():
    with pytest.raises(TypeError, match="sum: axis must be an integer, not 'a'"):
        lf.sum(lf.ones(2), "a")
    with pytest.raises(NotImplementedError, match=r"to_device: stream=3 is not supported"):
        lf.ones(2).to_device("cpu", stream=3)


def test_eval_takes_arrays_among_other_values():
    x, y = lf.arange(5.0) + 1, lf.arange(5.0) * 2
    lf.eval(x, [3, (y, None)])
    with Counted() as counts:
        assert_same((x, y), (np.arange(5.0) + 1, np.arange(5.0) * 2))
    assert counts["kernel_launches"] == 0
    assert "eval" not in lf.__all__


def test_the_square_of_a_mask_is_narrow():
    def run(xp, x):
        mask = x > 0
        return mask**2, mask**3, mask**2.0, mask[0] ** 2, xp.power(mask, 2), 2**mask

    check(run, sample(5))


def test_put_takes_the_keywords_of_the_method():
    check(lambda xp, x: (x.put(indices=[7], values=9, mode="clip"), x), sample(5))


@pytest.mark.parametrize("order", [None, "c", "f", "a", "k", "X"])
@pytest.mark.parametrize(
    "source",
    [
        *(
            "x.ravel(order)",
            "x.flatten(order)",
            "xp.reshape(x, -1, order)",
            "x.copy(order).strides",
        ),
        *("xp.ones((2, 3), order=order).strides", "xp.ones_like(x, order=order).strides"),
        *("xp.unravel_index([5], (2, 3), order)", "xp.eye(2, order=order).strides"),
    ],
)
def test_every_function_reads_order_alike(source, order):
    check_outcome(lambda xp, x: eval(source, {"xp": xp, "x": x.T, "order": order}), sample((2, 3)))


def test_counts_may_be_floats_where_numpy_allows():
    def run(xp, x):
        half = x.size / 2
        shifts = [xp.roll(x, n) for n in (half, -1.5, xp.asarray(half), [1.0, 2], np.float32(1))]
        return shifts, xp.split(x, xp.floor(half)), xp.hanning(half), xp.kaiser(half, 2)

    check(run, sample(6), atol=1e-15)
    check_raises(lambda xp: xp.roll([1], float("nan")))
    check(lambda xp: xp.hanning(2.5))


def test_errors_name_the_public_function():
    with pytest.raises(TypeError, match="lazyfire: diff: n must be"):
        lf.diff([1], "a")
