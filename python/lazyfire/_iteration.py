"""NumPy's classes that walk through arrays in Python, and need help with ours."""

from __future__ import annotations

from typing import Any

import numpy

from lazyfire._core import Array
from lazyfire._fallback import Facade, forward

__all__ = ["nditer", "vectorize"]


def _as_operand(x: Any) -> Any:
    if not isinstance(x, Array):
        return x
    host = numpy.asarray(x)
    if x.device != "cpu":
        host.flags.writeable = False  # a write to this copy would be lost
    return host


def _iterate(op: Any, *args: Any, **kwargs: Any) -> numpy.nditer:
    operands = [*map(_as_operand, op)] if isinstance(op, (list, tuple)) else _as_operand(op)
    return numpy.nditer(operands, *args, **kwargs)


class nditer(metaclass=Facade):
    """NumPy's iterator, over the memory of our arrays too."""

    __module__ = "lazyfire"
    _theirs = numpy.nditer
    _make = staticmethod(_iterate)
    _base = staticmethod(lambda: numpy.nditer)


class vectorize(numpy.vectorize):
    """NumPy's `vectorize`, taking and giving our arrays. It is a Python loop, so nothing fuses."""

    __module__ = "lazyfire"
    __call__ = forward(numpy.vectorize.__call__, "vectorize.__call__")
