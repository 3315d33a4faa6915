"""NumPy's classes that walk through arrays in Python, and need help with ours."""

from __future__ import annotations

from typing import Any

import numpy

from lazyfire._core import Array
from lazyfire._fallback import Facade, forward

__all__ = ["nditer", "vectorize"]


_numpy_iterator = forward(numpy.nditer, kind="library")


def _as_operand(x: Any) -> Any:
    if isinstance(x, Array) and x.device != "cpu":
        x = x.view()
        x.flags.writeable = False  # NumPy walks a copy, so a write would be lost
    return x


def _iterate(op: Any, *args: Any, **kwargs: Any) -> Any:
    operands = [*map(_as_operand, op)] if isinstance(op, (list, tuple)) else _as_operand(op)
    return _numpy_iterator(operands, *args, **kwargs)


class nditer(metaclass=Facade):
    """NumPy's iterator, over the memory of our arrays too."""

    __module__ = "lazyfire"
    _theirs = numpy.nditer
    _make = staticmethod(_iterate)
    _base = staticmethod(lambda: numpy.nditer)


class vectorize(numpy.vectorize):
    """NumPy's `vectorize`, taking and giving our arrays. It is a Python loop, so nothing fuses."""

    __module__ = "lazyfire"  # type: ignore[assignment]
    __call__ = forward(numpy.vectorize.__call__, "vectorize.__call__")
