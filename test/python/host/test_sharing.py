"""Memory is shared as in NumPy, both ways, and laziness never shows."""

import ctypes
import weakref

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, check, sample

pytestmark = pytest.mark.cpu_only

READERS = [
    "x * 2", "x.copy()", "x.T + x.T", "x.astype('f4')", "x.sum(axis=0)", "x.cumsum(1)", "x @ x.T",
    "x[[0, 2]]", "x[x > 0]", "x[:, None] - x", "xp.roll(x, 1, 0)", "xp.concatenate([x, x * 2])",
    "xp.where(x > 0, x, 0)", "xp.tile(x, 2)", "xp.pad(x, 1)", "xp.sort(x)",
    "xp.take(xp.arange(9), x.astype(int))",
    "xp.array([x, x])", "xp.full(x.shape, x)", "xp.linspace(x, 9, 3)", "xp.einsum('ij,kj', x, x)",
]  # fmt: skip
WRITERS = [
    "y[...] = x", "y[1:] = x[1:]", "y += x", "y[1:] += x[1:] * 2", "y[[0, 1]] = x[:2]",
    "y[xp.arange(len(y)) * 1] = x", "xp.copyto(y, x, where=y < 1)",
    "xp.add(y, 1, out=y, where=x > 0)",
    "y[x > 0] = 7", "y[...] = x[0]", "xp.add.at(y, xp.arange(len(y)) // 2, x)",
]  # fmt: skip


def lent(xp, host):
    return xp.asarray(host), host


def exported(xp, host):
    x = xp.array(host)
    return x, np.asarray(x)


def through_a_buffer(xp, host):
    raw = bytearray(host.tobytes())
    return xp.frombuffer(raw).reshape(host.shape), np.frombuffer(raw)


def through_dlpack(xp, host):
    return xp.from_dlpack(host), host


def by_address(xp, host):
    x = xp.array(host)
    return x, np.ctypeslib.as_array((ctypes.c_double * x.size).from_address(x.ctypes.data))


SHARES = [lent, exported, through_a_buffer, through_dlpack, by_address]


@pytest.mark.parametrize("shape", [(3, 4), (70, 60)], ids=str)
@pytest.mark.parametrize("share", SHARES)
def test_results_ignore_the_other_owners_later_writes(share, shape):
    def run(xp):
        x, other = share(xp, sample(shape))
        results = [eval(source, {"xp": xp, "x": x}) for source in READERS]
        for source in WRITERS:
            results.append(xp.zeros(shape))
            exec(source, {"xp": xp, "x": x, "y": results[-1]})
        other[...] = 3
        return results, x

    check(run)


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, memoryview])
def test_results_ignore_writes_through_a_later_export(export):
    def run(xp, x):
        results = [eval(source, {"xp": xp, "x": x}) for source in READERS]
        for source in WRITERS:
            results.append(xp.zeros(x.shape))
            exec(source, {"xp": xp, "x": x, "y": results[-1]})
        np.asarray(export(x))[...] = 3
        return results, x

    check(run, sample((5, 4)))


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("source", WRITERS)
def test_the_other_owner_sees_each_write_at_once(share, source):
    def run(xp, x):
        y, other = share(xp, np.zeros(x.shape))
        exec(source, {"xp": xp, "x": x * 1, "y": y})
        return other.tolist()

    check(run, sample((5, 4)))


def test_two_arrays_over_one_memory_may_overlap_in_a_write():
    def run(xp):
        host = np.arange(5000.0)
        first, second = xp.asarray(host[1:]), xp.asarray(host[:-1])
        first[...] = second
        first += second
        second[::-1] = first
        return host.tolist(), xp.shares_memory(first, second), xp.shares_memory(first[1:], host[:2])

    check(run)


def test_memory_is_private_once_the_other_owner_has_gone():
    with Counted() as counts:
        x = lf.asarray(np.arange(100_000.0).reshape(100, -1)[1:])
        result = (x * x + 1) / 2
    assert counts["bytes_copied"] == counts["bytes_allocated"] == counts["kernel_launches"] == 0
    assert result[0, 0] == 500_000.5

    view = np.asarray(x)
    with Counted() as counts:
        x + 1
    assert counts["kernel_launches"] == 1
    del view
    with Counted() as counts:
        x + 1
    assert counts["kernel_launches"] == 0


def test_a_weak_reference_or_a_base_is_an_owner():
    base = np.ones(9000)
    host = np.ones(9000)
    reference, arrays = weakref.ref(host), (lf.asarray(host), lf.asarray(base[::2]))
    del host
    doubled = [x * 2 for x in arrays]
    reference()[:] = base[:] = 0
    assert [x.min() for x in doubled] == [2, 2]


def test_numpys_view_of_our_array_comes_back_as_our_view():
    x = lf.arange(6.0)
    back = lf.asarray(np.asarray(x)[::-2])
    assert back.base is x
    with Counted() as counts:
        back += 1
    assert counts["bytes_copied"] == 0
    assert x.tolist() == [0, 2, 2, 4, 4, 6]


def test_several_large_results_of_borrowed_memory():
    x = lf.asarray(np.ones(5_000_001)[1:].copy())
    low, high = x - 1, x + 1
    del x
    lf.eval(low, high)
    assert (low.max(), high.min()) == (0, 2)


def test_printing_leaves_readers_pending():
    x = lf.array([1.0, 2.0])
    pending = x * 2
    with Counted() as counts:
        str(x), x.tolist(), x.tobytes()
    assert counts["kernel_launches"] == 0
    assert pending.tolist() == [2, 4]


def test_memory_that_is_read_often_keeps_its_values_and_its_views():
    def run(xp, offset):
        x = xp.asarray(np.arange(1003.0)[offset:])  # most offsets straddle cache lines
        tail = x[500:]
        results = [x * step for step in range(20)]
        tail += 1
        view = np.asarray(x)
        results += [x + step for step in range(20)]
        view[0] = -1
        return results, x, tail

    for offset in range(3):
        check(lambda xp, offset=offset: run(xp, offset))
