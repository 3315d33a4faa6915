"""The decorator `compile`."""

from __future__ import annotations

from types import FunctionType
from typing import Any, TypeVar

_Function = TypeVar("_Function")

_KEPT = ("__kwdefaults__", "__annotations__", "__doc__", "__module__", "__qualname__")


def compile(function: _Function) -> _Function:
    """Return a function that means the same, and whose hot loops run as native code.

    What cannot be compiled runs as ordinary Python; `explain(function)` says which loops, and why.
    """
    from lazyfire._loops.source import rewrite_function  # most programs never pay for this import

    given: Any = function
    if isinstance(given, staticmethod | classmethod):
        return type(given)(compile(given.__func__))  # type: ignore[return-value]
    if not isinstance(given, FunctionType):
        raise TypeError(f"compile: needs a function written in Python, not {function!r}")
    code = rewrite_function(given.__code__)
    twin: Any = FunctionType(
        code, given.__globals__, given.__name__, given.__defaults__, given.__closure__
    )
    for name in _KEPT:
        setattr(twin, name, getattr(given, name))
    vars(twin).update(vars(given))
    return twin  # type: ignore[no-any-return]
