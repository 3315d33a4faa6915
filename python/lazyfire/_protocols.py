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
            (numpy.linalg, lazyfire.linalg),
            (numpy.lib.stride_tricks, lazyfire.lib.stride_tricks),
        ):
            if getattr(theirs, function.__name__, None) is function:
                return getattr(ours, function.__name__)  # type: ignore[no-any-return]
    return forward(function, kind="library" if is_for_library else "fallback")  # type: ignore[no-any-return]


def takes_precedence(other: object) -> bool:
    """Whether `array + other` is left to `other`: as in NumPy, or since it can hold our arrays."""
    kind = type(other)
    if hasattr(kind, "__array_ufunc__"):
        return kind.__array_ufunc__ is None or package_of(kind.__module__) in WRAPPERS  # type: ignore[attr-defined]
    return False


def label(function: Any) -> str:
    """A name for one of NumPy's functions, or an operator, in the profile."""
    name = str(getattr(function, "__qualname__", None) or getattr(function, "__name__", "function"))
    module = getattr(function, "__module__", None) or "numpy"
    is_public = package_of(module) == "numpy" and "._" not in module
    return f"{module if is_public else 'numpy'}.{name}"
