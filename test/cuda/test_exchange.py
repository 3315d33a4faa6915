"""Sharing a GPU's memory with other libraries, on the stand-in."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, assert_same, sample
from stand_in_calls import calls, waits


@pytest.mark.parametrize(("stream", "expected"), [(None, 1), (1, 1), (2, 1), (0x7F00, 1), (-1, 0)])
def test_a_dlpack_export_is_ready_for_the_consumers_stream(stream, expected):
    x = lf.arange(100.0, device="cuda") * 2
    lf.eval(x)
    before = waits()
    x.__dlpack__(stream=stream)
    assert waits() - before == expected


class Lender:
    """Passes for another library's array."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_imported_memory_goes_back_only_after_its_readers_have_run():
    x = lf.from_dlpack(Lender(lf.arange(100.0, device="cuda")))
    y = x * 2
    lf.eval(y)
    before = waits()
    del x
    assert waits() == before + 1
    assert y.tolist() == list(range(0, 200, 2))


def test_an_empty_dlpack_export_has_no_address():
    capsule = lf.empty((0, 3), device="cuda").__dlpack__()
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    assert ctypes.c_void_p.from_address(tensor).value is None


def test_a_dlpack_import_names_the_stream_that_orders_ours():
    class Producer:
        array = lf.arange(3.0, device="cuda")
        __dlpack_device__ = array.__dlpack_device__

        def __dlpack__(self, *, stream, **keywords):
            streams.append(stream)
            return self.array.__dlpack__(stream=stream, **keywords)

    streams = []
    for device in ("cuda", "cpu"):
        assert lf.from_dlpack(Producer(), device=device).tolist() == [0, 1, 2]
    assert streams == [1, None]


class Described:
    """Passes for another library's array that has only the CUDA array interface."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


def test_the_interface_describes_a_view():
    x = lf.asarray(sample((4, 6), "float32")) * 2
    whole, view = x.__cuda_array_interface__, x[1:, ::-2].__cuda_array_interface__
    assert whole["stream"] not in (None, 0)
    assert whole["strides"] is None
    assert view == whole | {
        "shape": (3, 3),
        "strides": (24, -8),
        "data": (whole["data"][0] + 44, False),
    }
    assert (view["version"], view["typestr"]) == (3, "<f4")
    assert x[:0].__cuda_array_interface__["data"][0] == 0
    assert not hasattr(x.to_device("cpu"), "__cuda_array_interface__")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("device", ["cuda", "cuda:1"])
def test_asarray_shares_what_is_described(dtype, device):
    host = sample((4, 6), dtype)
    x = lf.asarray(host, device=device)
    shared, copied = lf.asarray(Described(x[1:, ::-2])), lf.array(Described(x))
    shared[...] = 0
    assert_same(copied, host)
    host[1:, ::-2] = 0
    assert_same((x, lf.asarray(Described(x[:0]))), (host, host[:0]))
    assert shared.device == device


def test_the_owner_lives_until_our_work_on_it_has_run():
    owner = Described(lf.arange(9.0))
    is_alive, x = weakref.ref(owner), lf.asarray(owner)
    del owner
    gc.collect()
    assert is_alive()
    before = waits()
    del x
    assert (is_alive(), waits()) == (None, before + 1)


@pytest.mark.parametrize(("stream", "expected"), [(None, 0), (1, 1), (2, 1)])
def test_our_work_waits_for_the_producers_stream(stream, expected):
    theirs = Described(lf.arange(3.0), stream=stream)
    before = calls("cuStreamWaitEvent"), waits()
    x = lf.asarray(theirs)
    assert (calls("cuStreamWaitEvent"), waits()) == (before[0] + expected, before[1])
    assert x.tolist() == [0, 1, 2]


def test_descriptions_that_cannot_be_followed():
    x = lf.arange(4.0)
    address = x.__cuda_array_interface__["data"][0]
    host = np.ones(4)
    for changes, message in [
        ({"stream": 0}, "stream 0"),
        ({"strides": (4,)}, r"\(4,\)"),
        ({"data": (address + 1, False)}, "not aligned"),
        ({"data": (host.ctypes.data, False)}, "not in the memory of a GPU"),
        ({"mask": x}, "masked"),
        ({"typestr": "<U3"}, "U3"),
    ]:
        with pytest.raises(BufferError, match=message):
            lf.asarray(Described(x, **changes))
    with pytest.raises(ValueError, match="read-only"):
        lf.asarray(Described(x, data=(address, True)))[0] = 1
