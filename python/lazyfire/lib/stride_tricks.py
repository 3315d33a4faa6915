"""Views with strides that indexing cannot give."""

import math as _math
import operator as _operator
from typing import Any as _Any

from numpy.lib import stride_tricks as _theirs

from lazyfire import _core, _fallback

_strided_by_numpy = _fallback.forward(_theirs.as_strided)


def as_strided(
    x: _Any, shape: _Any = None, strides: _Any = None, subok: bool = False, writeable: bool = True
) -> _Any:
    """A view with any shape and strides, in bytes, that stay within the memory behind `x`.

    It is read-only if its elements may overlap each other.
    """
    steps = [] if strides is None else [_operator.index(step) for step in strides]
    if not isinstance(x, _core.Array) or any(step % x.itemsize for step in steps):
        return _strided_by_numpy(x, shape, strides, subok, writeable)
    extents = x.shape if shape is None else tuple(shape)
    if strides is None and x.flags.c_contiguous:
        steps = [_math.prod(extents[axis + 1 :]) for axis in range(len(extents))]
    else:
        steps = [step // x.itemsize for step in (x.strides if strides is None else steps)]
    view = _core._as_strided(x, extents, steps)
    if not writeable:
        view.setflags(write=False)
    return view


def _windows(x: _Any, window_shape: _Any, axis: _Any = None) -> _core.Array:
    return _core._sliding_window_view(x, window_shape, axis)


sliding_window_view = _fallback.forward(_theirs.sliding_window_view, module=__name__, ours=_windows)

_fallback.complete_from_numpy(globals())
