"""Arrays in pickles.

A pickle calls `restore` with a format number and that format's fields. Old pickles must open for
ever, so the function keeps its name and place, and a format never changes: add another.
"""

import sys
from pickle import PickleBuffer
from typing import Any

import numpy

from lazyfire import _core
from lazyfire._callers import WRAPPERS, package_of
from lazyfire._core import Array

_FORMAT = 1

# Pickles of format 1 may name the types that its scalars had.
vars(_core).update(_Scalar=numpy.bool, _Integer=numpy.int64)
vars(_core).update(_Real=numpy.float64, _Complex=numpy.complex128)


def reduce(array: Array, protocol: int) -> tuple[Any, ...]:
    """What `Array.__reduce_ex__` returns."""
    host = numpy.asarray(array)
    order: Any = "F" if host.flags.f_contiguous and not host.flags.c_contiguous else "C"
    elements = host.ravel(order).view(numpy.uint8)
    data = PickleBuffer(elements.data) if protocol >= 5 and host.flags.forc else elements.tobytes()
    # An array on the default device opens on the reader's default device, GPU or not.
    device = None if array.device == _core._default_device() else array.device
    return restore, (_FORMAT, host.dtype.str, host.shape, order, False, device, data)


def restore(format_number: int, *fields: Any) -> Any:
    """Rebuilds an array. As in NumPy, it shares a writeable buffer that travelled out of band."""
    if format_number != _FORMAT:
        raise ValueError(f"this array was pickled in format {format_number!r}; upgrade lazyfire")
    dtype, shape, order, is_scalar, device, data = fields
    host = numpy.frombuffer(data, dtype).reshape(shape, order=order)
    if host.shape != shape or (is_scalar and shape):
        raise ValueError(f"a pickled {'scalar' if is_scalar else 'array'} has the shape {shape}")
    if host.dtype.kind not in "biufc":
        raise ValueError(f"a pickled array has the type {host.dtype}")
    if is_scalar:
        return host[()]
    # Dask has no more use for its buffers, and memory that is not shared fuses better.
    is_from_dask = package_of(sys._getframe(1).f_globals.get("__name__")) in WRAPPERS
    is_shared = host.flags.behaved and not isinstance(data, bytearray) and not is_from_dask
    host = numpy.require(host, host.dtype.newbyteorder("="), ["ALIGNED"])
    return _core.asarray(host, device=device, copy=None if is_shared else True)
