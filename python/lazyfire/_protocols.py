"""Where NumPy's protocols and Python's operators need to know about other packages."""

from __future__ import annotations

import inspect
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy

import lazyfire
from lazyfire._callers import WRAPPERS, package_of
from lazyfire._fallback import forward

if TYPE_CHECKING:
    from collections.abc import Callable

# These read only attributes, so NumPy's own code runs on our arrays and evaluates nothing.
_INSPECTORS = frozenset(
    {numpy.common_type, numpy.iscomplexobj, numpy.isrealobj, numpy.ndim, numpy.shape, numpy.size}
)


def ufunc_signature(ufunc: Any) -> inspect.Signature:
    """What `inspect.signature` gives for one of our ufuncs."""
    kinds = inspect.Parameter
    inputs = ["x"] if ufunc.nin == 1 else ["x1", "x2"]
    options = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}
    return inspect.Signature(
        [
            *(kinds(name, kinds.POSITIONAL_ONLY) for name in inputs),
            kinds("out", kinds.POSITIONAL_OR_KEYWORD, default=None),
            *(kinds(name, kinds.KEYWORD_ONLY, default=value) for name, value in options.items()),
        ]
    )


@cache
def implementation(function: Any, is_for_library: bool) -> Callable[..., Any]:
    """What `Array.__array_function__` calls for one of NumPy's functions."""
    if function in _INSPECTORS:
        return function.__wrapped__  # type: ignore[no-any-return]
    if not is_for_library:
        for theirs, ours in (
            (numpy, lazyfire),
            (numpy.fft, lazyfire.fft),
            (numpy.linalg, lazyfire.linalg),
            (numpy.lib.stride_tricks, lazyfire.lib.stride_tricks),
        ):
            if getattr(theirs, function.__name__, None) is function:
                return getattr(ours, function.__name__)  # type: ignore[no-any-return, union-attr]
    return forward(function, kind="library" if is_for_library else "fallback")  # type: ignore[no-any-return]


def takes_precedence(other: object) -> bool:
    """Whether `array + other` is left to `other`: as in NumPy, or since it can hold our arrays."""
    kind = type(other)
    if hasattr(kind, "__array_ufunc__"):
        return kind.__array_ufunc__ is None or package_of(kind.__module__) in WRAPPERS
    priority = getattr(other, "__array_priority__", 0)
    return isinstance(priority, (int, float)) and priority > 0


def _unwrapped(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_unwrapped, value))
    if isinstance(value, (numpy.ndarray, numpy.generic)) or not hasattr(type(value), "__array__"):
        return value
    array = value.__array__()
    if not isinstance(array, lazyfire.Array):
        return value
    return _ArrayLike(value, numpy.asarray(array))


class _ArrayLike:
    """Stands for an object whose `__array__` gives one of our arrays, and gives NumPy's."""

    def __init__(self, original: Any, array: numpy.ndarray[Any, Any]) -> None:
        self._original, self._array = original, array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray[Any, Any]:
        return numpy.asarray(self._array, dtype, copy=copy)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


def unwrap_array_likes(error: ValueError, arguments: tuple[Any, ...]) -> Any:
    """Arguments to try again with, if NumPy has refused our array as the result of `__array__`."""
    return _unwrapped(arguments) if "__array__ method not producing" in str(error) else None


def label(function: Any) -> str:
    """A name for one of NumPy's functions, or an operator, in the profile."""
    name = str(getattr(function, "__qualname__", None) or getattr(function, "__name__", "function"))
    module = getattr(function, "__module__", None) or "numpy"
    is_public = package_of(module) == "numpy" and "._" not in module
    return f"{module if is_public else 'numpy'}.{name}"
