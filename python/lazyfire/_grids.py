"""Arrays of coordinates and of samples, and arrays written as subscripts."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _core
from lazyfire._fallback import forward

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from lazyfire._core import Array

__all__ = [
    "bartlett",
    "blackman",
    "c_",
    "fromfunction",
    "geomspace",
    "hamming",
    "hanning",
    "kaiser",
    "logspace",
    "mgrid",
    "ogrid",
    "r_",
]


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: Any = None, **kwargs: Any
) -> Any:
    """Calls `function` once, with an array of coordinates for each axis."""
    if (like := kwargs.pop("like", None)) is not None and not isinstance(like, _core.ndarray):
        return numpy.fromfunction(function, shape, dtype=dtype or float, like=like, **kwargs)
    dtype = _core._default_dtypes()[0] if dtype is None else dtype
    vectors = (_core.arange(extent, dtype=dtype) for extent in _core.broadcast_shapes(shape))
    return function(*_core.meshgrid(*vectors, indexing="ij"), **kwargs)


fromfunction.__module__ = "lazyfire"


def _axes(items: Sequence[slice]) -> list[Array]:
    """The coordinates along each axis. An imaginary step is a number of points."""
    numbers: list[Any] = [0]
    axes = []
    for item in items:
        start = 0 if item.start is None else item.start
        step = 1 if item.step is None else item.step
        if {type(start), type(item.stop)} - {int, float} or type(step) not in (int, float, complex):
            raise NotImplementedError("bounds that are not Python's numbers")
        if type(step) is complex:
            count = int(abs(step))
            step = (item.stop - start) / (count - 1) if count != 1 else 1.0
        else:
            count = math.ceil((item.stop - start) / step)
        if count < 0:
            raise ValueError(f"{item} runs away from its end")
        numbers += [start, item.stop, step]
        axes.append((count, start, step))
    dtype = _core.result_type(*numbers)
    return [_core.arange(count, dtype=dtype) * step + start for count, start, step in axes]


def _grid(key: Any, *, sparse: bool) -> Any:
    if not isinstance(key, slice):
        grids = _core.meshgrid(*_axes(key), indexing="ij", sparse=sparse, copy=False)
        return grids if sparse else _core.ascontiguousarray(_core.stack(grids))
    if numpy.iscomplexobj(key.step):
        return _axes([key])[0]
    return _core.arange(0 if key.start is None else key.start, key.stop, key.step)


class _Subscripted:
    """One of NumPy's objects that make arrays of subscripts. It pickles as its public name."""

    def __init__(self, name: str, ours: Callable[[Any], Any] | None = None) -> None:
        self._name, self.__module__ = name, "lazyfire"
        self.__doc__ = getattr(numpy, name).__doc__
        self._make = forward(getattr(numpy, name).__getitem__, ours=ours)

    def __getitem__(self, key: Any) -> Any:
        return self._make(key)

    def __reduce__(self) -> str:
        return self._name


mgrid = _Subscripted("mgrid", lambda key: _grid(key, sparse=False))
ogrid = _Subscripted("ogrid", lambda key: _grid(key, sparse=True))
r_ = _Subscripted("r_")
c_ = _Subscripted("c_")

# These are NumPy's, in the default floating-point type.
bartlett = forward(numpy.bartlett, kind="create")
blackman = forward(numpy.blackman, kind="create")
geomspace = forward(numpy.geomspace, kind="create")
hamming = forward(numpy.hamming, kind="create")
hanning = forward(numpy.hanning, kind="create")
kaiser = forward(numpy.kaiser, kind="create")
logspace = forward(numpy.logspace, kind="create")
