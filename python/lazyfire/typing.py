"""Annotations. Each admits NumPy's arrays as well as lazyfire's."""

import typing as _typing

import numpy as _numpy
import numpy.typing as _theirs
from numpy.typing import DTypeLike as DTypeLike

from lazyfire import _core, _fallback

_Element = _typing.TypeVar("_Element", bound=_numpy.generic)

ArrayLike: _typing.TypeAlias = _core.Array | _theirs.ArrayLike
NDArray: _typing.TypeAlias = _core.Array | _theirs.NDArray[_Element]

_fallback.complete_from_numpy(globals())
