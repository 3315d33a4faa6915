"""Values on their way in from Python and NumPy, and out again."""

import array
import collections
import enum
import gc
import hashlib
import io
import weakref

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, Counted, assert_same, check, check_raises, sample


class Level(enum.IntEnum):
    HIGH = 3


class Wrapper:
    def __array__(self, dtype=None, copy=None):
        return np.arange(3.0)


def misaligned():
    x = np.zeros(8 * 4 + 1, "uint8")[1:].view("float64")
    x[:] = [1, 2, 3, 4]
    return x


CUBE = sample((2, 3, 4))
SOURCES = [
    1, 2.5, True, 1j, 2**63, Level.HIGH, np.float16(2), np.longlong(2), [], [[], []], [1, 2.5],
    [True, 2], [[1, 2], (3, 4)], range(3), [np.float32(1), np.int8(2)], [np.ones(2), [1, 2]],
    array.array("h", [1, 2]), bytearray(b"ab"), collections.deque([1, 2]), Wrapper(), CUBE.T,
    CUBE.transpose(1, 2, 0), CUBE[::-1, :, ::3], np.broadcast_to(CUBE[0, 0], (2, 4)), CUBE[:0],
    np.array(3), misaligned(), np.zeros(3, "i1, f8")["f1"],
]  # fmt: skip


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: type(source).__name__)
def test_asarray(source):
    check(lambda xp: (xp.array(source), xp.array(source, "complex64", ndmin=2)))
    check(lambda xp: xp.asarray(source), ours=np.asarray(source).flags.aligned)
    assert lf.array(source).flags.writeable


def test_memory_order_is_kept():
    for host in (CUBE, CUBE.T, CUBE.transpose(1, 2, 0)):
        assert lf.asarray(host).strides == host.strides
        assert lf.ascontiguousarray(host).flags.c_contiguous
        assert lf.asfortranarray(host).flags.f_contiguous


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_both_ways_in_either_byte_order(dtype):
    host = sample((2, 3), dtype)
    swapped = host.astype(host.dtype.newbyteorder())
    assert_same(lf.asarray(swapped), swapped)
    for source in (host, swapped):
        x = lf.asarray(source, dtype)
        assert_same(x, host)
        assert np.asarray(x).dtype is host.dtype
        assert x.tolist() == host.tolist()


def test_sequences_may_hold_our_arrays():
    check(
        lambda xp, x: (
            xp.array([x[0], x[1] * 2]),
            xp.array([[x[0, 0], 1], (x.sum(), 2.5)]),
            xp.asarray([x[0], [1, 2, 3], np.ones(3)], "float32"),
            xp.sum([x, x], axis=0),
        ),
        sample((2, 3), "int16"),
    )


def test_asarray_returns_the_array_itself_when_it_can():
    x = lf.ones((2, 3))
    assert lf.asarray(x) is lf.asarray(x, float) is lf.array(x, copy=None) is x
    assert lf.ascontiguousarray(x) is x.astype(float, copy=False) is x.to_device(x.device) is x
    for other in (lf.array(x), lf.asarray(x, copy=True), lf.asarray(x, "float32"), x.astype(float)):
        other[...] = 5
    assert x.tolist() == [[1] * 3] * 2


def nested(depth):
    return [nested(depth - 1)] if depth else 1


@pytest.mark.parametrize(
    "program",
    [
        lambda xp: xp.asarray([[1, 2], [3]]),
        lambda xp: xp.asarray([xp.ones(2), xp.ones(3)]),
        lambda xp: xp.asarray([xp.ones(2), 1]),
        lambda xp: xp.asarray([300], "uint8"),
        lambda xp: xp.asarray(2**70, "int64"),
        lambda xp: xp.asarray([1j], float),
        lambda xp: xp.asarray(nested(70)),
        lambda xp: xp.asarray([1], copy=False),
        lambda xp: xp.asarray(xp.ones(2), "float32", copy=False),
        lambda xp: xp.asarray(np.ones((2, 2)), order="F", copy=False),
        lambda xp: xp.zeros(2**70),
        lambda xp: xp.zeros(range(100)),
        lambda xp: xp.zeros(2.0),
        lambda xp: xp.zeros((2, None)),
    ],
)
def test_bad_input(program):
    check_raises(program)


@pytest.mark.parametrize("source", ["a", None, [None], {1}, np.zeros(1, "M8[s]"), np.zeros(1, "g")])
def test_values_that_are_not_numbers_give_numpys_arrays(source):
    check(lambda xp: xp.asarray(source))


def test_a_list_that_holds_itself_is_refused():
    loop = []
    loop += [loop, loop]
    with pytest.raises(ValueError, match="at most 32 axes"):
        lf.asarray(loop)
    with pytest.raises(RecursionError):
        lf.eval(loop)


@pytest.mark.cpu_only
class TestSharedMemory:
    def test_copy_false_shares_both_ways(self):
        host = np.zeros((3, 4))
        x = lf.asarray(host[::-1, 1::2], copy=False)
        x[0] += 1
        assert host[2].tolist() == [0, 1, 0, 1]
        host[0, 1] = 7
        assert x[2, 0] == 7

    def test_the_owner_lives_as_long_as_something_reads_it(self):
        host = np.arange(4.0)
        owner = weakref.ref(host)
        doubled = lf.asarray(host, copy=False) * 2
        del host
        assert doubled.tolist() == [0, 2, 4, 6]
        del doubled
        gc.collect()
        assert owner() is None

    def test_read_only_memory_stays_so(self):
        x = lf.asarray(np.frombuffer(bytes(16)), copy=False)
        with pytest.raises(ValueError, match="read-only"):
            x[0] = 1

    def test_memory_that_kernels_cannot_address_stays_numpys(self):
        for host in (misaligned(), np.ones(2, ">f8")):
            assert lf.asarray(host, copy=False) is lf.asarray(host) is host

    def test_numpy_gets_a_live_view(self):
        x = lf.arange(6.0).reshape(2, 3) + 1
        lf.eval(x)
        with Counted() as counts:
            views = np.asarray(x.T), x.T.__array__(copy=False)
        assert counts["bytes_copied"] == counts["bytes_allocated"] == 0
        private = np.array(x)
        x *= 2
        del x
        for view in views:
            assert view.tolist() == [[2, 8], [4, 10], [6, 12]]
            assert view.flags.writeable
        assert private.flags.writeable
        assert private[0, 0] == 1

    def test_writes_are_lazy_again_once_the_view_has_gone(self):
        x = lf.arange(100.0)
        view = memoryview(x)
        view.release()
        with Counted() as counts:
            x += 1
        assert counts["kernel_launches"] == 0

    def test_buffer_protocol(self):
        host = sample((2, 3), "int32")
        x = lf.asarray(host)
        view = memoryview(x[:, ::-2])
        assert (view.readonly, view.format, view.strides) == (False, "i", (12, -8))
        assert view.tolist() == host[:, ::-2].tolist()
        assert hashlib.sha256(x).digest() == hashlib.sha256(host).digest()
        check_raises(lambda xp, x: hashlib.sha256(x.T), host, match="contiguous")
        check(lambda xp, x: (io.BytesIO(bytes(24)).readinto(x), x), host)


def test_dunder_array_honours_dtype_and_copy():
    x = lf.arange(3)
    assert x.__array__(np.float32).dtype == np.float32
    assert x.__array__(copy=True).flags.writeable
    with pytest.raises(ValueError, match="copy"):
        x.__array__(np.float32, copy=False)


def test_questions_about_types():
    def ask(xp, x):
        promoted = [
            xp.result_type(*v) for v in ((x, 1.0), (x, "int32"), (x[0], np.ones(1)), (1, 1j))
        ]
        casts = xp.can_cast(x, "float64"), xp.can_cast("int64", x.dtype, "same_kind")
        limits = float(xp.finfo(x.dtype).eps), xp.iinfo(xp.int8).min
        kinds = (
            xp.issubdtype(x.dtype, xp.floating),
            xp.isdtype(x.dtype, "integral"),
            xp.isrealobj(x),
        )
        sizes = xp.shape([x, x]), xp.ndim(3), xp.size(x), xp.size([[1, 2]], 1)
        return promoted, casts, limits, kinds, sizes, xp.promote_types("u1", "i1")

    check(ask, sample(2, "float32"))
    assert lf.finfo(lf.ones(1, lf.float32)).bits == 32
