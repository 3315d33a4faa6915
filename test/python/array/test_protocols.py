"""NumPy's functions on our arrays, ufunc objects, DLPack and the Array API's entry points."""

import gc
import inspect
import weakref
from fractions import Fraction

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, Counted, assert_same, check, check_raises, sample

MATRIX = sample((3, 4))

LAZY = [
    "np.negative(x)", "np.float32(2) * x", "host + x", "host @ x.T", "np.add.reduce(x, 1)",
    "np.multiply.outer(x[0], x[1])", "np.divmod(x, 3)", "np.add(x, 1, dtype='float32')",
    "np.sum(x, axis=0)", "np.concatenate([x, host])", "np.where(x > 0, x, host)",
    "np.zeros_like(x)",
    "np.transpose(x)", "np.clip(x, 0, 1)", "np.asarray([1, 2], like=x)", "np.shape(x)",
    "np.linalg.matrix_transpose(x)", "np.full_like(x, 2, shape=(2,))", "np.result_type(x, 1)",
    "np.fft.fftshift(x)",
]  # fmt: skip


@pytest.mark.parametrize("expression", LAZY)
def test_numpy_functions_stay_lazy(expression):
    x = lf.array(MATRIX)
    with Counted() as counts:
        result = eval(expression, {"np": np, "x": x, "host": MATRIX})
    assert counts["kernel_launches"] == counts["host_fallbacks"] == 0
    assert_same(result, eval(expression, {"np": np, "x": MATRIX, "host": MATRIX}))


ON_HOST = [
    "np.rollaxis(x, 1)", "np.lib.scimath.sqrt(x)",
    "np.pad(x, 1, lambda v, *rest: v.fill(1))", "np.add(x, x, order='F')",
    "np.add(x, 1, signature='dd->d')",
]  # fmt: skip


@pytest.mark.parametrize("expression", ON_HOST)
def test_what_we_lack_runs_on_the_host_and_is_counted(expression):
    with Counted() as counts:
        check(lambda xp, x: eval(expression, {"np": np, "x": x}), MATRIX)
    assert counts["host_fallbacks"] == 1


@pytest.mark.parametrize(
    "expression",
    [
        *("np.astype(x, str)", "np.zeros_like(x, dtype=object)", "np.append(x, None)"),
        *("np.where(x > 0, x, None)", "np.add(x, Fraction(1, 2))", "np.array_equal(x, None)"),
        *("np.sum(x, dtype=np.longdouble)", "np.add(x, [Fraction(1, 2)])"),
    ],
)
def test_data_that_we_cannot_hold_give_numpys_result(expression):
    got, want = (eval(expression, {"np": np, "Fraction": Fraction, "x": x})
                 for x in (lf.array(MATRIX), MATRIX))  # fmt: skip
    assert type(got) is type(want)
    np.testing.assert_array_equal(got, want, strict=True)


def test_the_host_writes_back_without_disturbing_earlier_results():
    def run(xp, z):
        before = z * 2
        return np.fft.fft(z + 1, out=z) is z, z, before

    check(run, sample(4, "complex128"))


def test_numpy_arrays_are_written_at_once():
    x, host = lf.array(MATRIX), np.ones((3, 4))
    alias = host
    host += x
    assert host is alias
    np.multiply(x, 2, out=host, where=x > 0)
    want = np.where(MATRIX > 0, 2 * MATRIX, MATRIX + 1)
    np.testing.assert_array_equal(host, want)
    np.sum(x, axis=0, out=host[0])
    np.copyto(host[1], x[1])
    np.add.at(host[2], lf.array([0, 0]), 1)
    want[0], want[1], want[2, 0] = MATRIX.sum(0), MATRIX[1], want[2, 0] + 2
    np.testing.assert_array_equal(host, want)


def test_numpy_functions_write_to_our_arrays():
    def run(xp, x):
        np.fill_diagonal(x, 9)
        np.add.at(x, (0, [1, 1]), 2)
        np.negative(x[1], out=x[2])
        np.copyto(dst=x[0], src=5, where=x[0] < 0)
        return x

    check(run, MATRIX)


def test_a_writer_that_runs_on_the_host_writes_back():
    def run(xp, x):
        before = x * 2
        np.copyto(x[1], np.array(["1", "2", "3", "4"]), casting="unsafe")
        return x, before

    with Counted() as counts:
        check(run, MATRIX)
    assert counts["host_fallbacks"] == 1


def test_values_that_we_cannot_hold_go_to_numpy():
    days = np.datetime64("2020-01-01") + lf.arange(2)
    assert days.astype(str).tolist() == ["2020-01-01", "2020-01-02"]
    assert (lf.arange(2) + days == days[0] + [0, 2]).all()
    assert np.where(lf.arange(2) > 0, "yes", "no").tolist() == ["no", "yes"]
    masked = np.ma.array([1, 2], mask=[1, 0])
    assert np.add(lf.arange(2), masked).tolist() == [None, 3]


def test_comparing_with_none():
    check(lambda xp, x: np.not_equal(x, None), MATRIX)


def test_errors_are_not_retried_on_the_host():
    with Counted() as counts:
        check_raises(lambda xp, x: np.invert(x, where=True), MATRIX)
        check_raises(lambda xp, x: np.sum(x, axis=3), MATRIX)
    assert counts["host_fallbacks"] == 0


def test_other_overrides_get_their_turn():
    class Other:
        def __array_ufunc__(self, *args, **kwargs):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

    assert np.add(lf.ones(1), Other()) == "ufunc"
    assert np.concatenate([lf.ones(1), Other()]) == "function"


def test_ufunc_objects():
    def describe(xp):
        return [(f.__name__, f.nin, f.nout, f.identity, repr(f)) for f in (xp.add, xp.abs, xp.modf)]

    check(describe)
    assert isinstance(lf.sin, lf.ufunc)
    assert list(inspect.signature(lf.add).parameters)[:3] == ["x1", "x2", "out"]


def test_ufunc_outputs():
    def run(xp, x):
        a, b = xp.zeros((3, 4)), xp.zeros((3, 4))
        same = [xp.add(x, 1, a) is a, xp.negative(x, out=(b,)) is b]
        quotient, rest = xp.divmod(x, 3, out=(None, b))
        return same, rest is b, quotient, a, b, xp.isscalar(xp.add(1, 2, out=...))

    check(run, MATRIX)


@pytest.mark.parametrize(
    "source",
    ["xp.add(x)", "xp.add(x, x, x, x)", "xp.add(x, x, x, out=x)", "xp.add(x, x, out=[x])",
     "xp.add(x, x, out=(x, x))", "xp.modf(x, out=x)", "xp.add(x, x, out=x[0, 0])", "xp.sin('a')",
     "xp.sin(None)", "xp.add(x, x, bad=1)", "xp.add(x, x, casting='bad')", "xp.add.at([1], 0, 1)"],
)  # fmt: skip
def test_bad_ufunc_calls(source):
    check_raises(lambda xp, x: eval(source), MATRIX)


def test_array_api_entry_points():
    x, info = lf.ones(1), lf.__array_namespace_info__()
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is lf
    check_raises(lambda xp: xp.ones(1).__array_namespace__(api_version="1999.01"))
    assert x.device == info.default_device()
    assert x.device in info.devices()
    assert info.default_dtypes()["real floating"] == x.dtype
    assert info.dtypes(kind="real floating") == {"float32": lf.float32, "float64": lf.float64}
    assert info.capabilities()["max dimensions"] == lf.ones((1,) * 32).ndim
    with pytest.raises(ValueError, match="no device"):
        info.dtypes(device="tpu")


class BeforeVersionOne:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", DTYPES)
def test_dlpack_carries_every_dtype(dtype):
    host = sample((3, 4), dtype)
    assert_same(lf.from_dlpack(host[::-1, ::2]), host[::-1, ::2])
    exported = np.from_dlpack(lf.array(host).T, device="cpu")
    assert exported.dtype == host.dtype
    np.testing.assert_array_equal(exported, host.T)


def test_dlpack_shares_memory_on_any_device():
    x = lf.arange(6.0)
    y = lf.from_dlpack(BeforeVersionOne(x[1:]))
    assert y.device == x.device
    assert not y.flags.writeable  # as in NumPy, since such a producer cannot say
    x[:-1] += y
    assert y.tolist() == [3, 5, 7, 9, 5]
    x[2:] += y[:-1]
    assert x.tolist() == [1, 3, 8, 12, 16, 14]


@pytest.mark.cpu_only
def test_dlpack_export_is_writeable_and_outlives_the_array():
    x = lf.arange(4.0)
    earlier = x * 2
    shared, private = np.from_dlpack(x), np.from_dlpack(x, copy=True)
    x += 1
    shared[0] = 9
    assert x.tolist() == [9, 2, 3, 4]
    del x
    assert (shared.tolist(), private.tolist()) == ([9, 2, 3, 4], [0, 1, 2, 3])
    assert earlier.tolist() == [0, 2, 4, 6]


def test_dlpack_import_shares_or_copies_and_lets_go():
    host = np.zeros(3)
    shared, private = lf.from_dlpack(host), lf.from_dlpack(host, copy=True)
    host[0] = 1
    shared[1] = 2
    assert (shared.tolist(), host.tolist(), private.tolist()) == ([1, 2, 0], [1, 2, 0], [0, 0, 0])
    owner = weakref.ref(host)
    del host, shared
    gc.collect()
    assert owner() is None


def test_dlpack_corner_cases():
    assert not lf.from_dlpack(np.broadcast_to(1.0, 2)).flags.writeable
    assert lf.from_dlpack(np.zeros((0, 2))).shape == (0, 2)
    assert np.from_dlpack(lf.asarray(6), device="cpu") == 6
    misaligned = np.ones(17, "uint8")[1:].view("int64")
    assert_same(lf.from_dlpack(misaligned), misaligned)
    for refused in (
        lambda: lf.from_dlpack(misaligned, copy=False),
        lambda: lf.broadcast_to(lf.ones(1), 2).__dlpack__(),
        lambda: lf.ones(1).__dlpack__(dl_device=(7, 0)),
    ):
        with pytest.raises(BufferError):
            refused()
    with pytest.raises(ValueError, match="stream"):
        lf.ones(1).__dlpack__(stream=0)
