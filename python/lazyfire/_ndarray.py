"""`lazyfire.ndarray` in place of NumPy's class: its constructor, subclasses and rare methods."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy

from lazyfire import _core
from lazyfire._core import Array
from lazyfire._fallback import forward


def _empty(shape: Any, dtype: Any = None) -> Array:
    return _core.empty(shape, dtype)


construct = forward(numpy.ndarray, ours=_empty)


def _as_numpys(value: Any) -> Any:
    return numpy.ndarray if value is _core.ndarray else value


class _Subclassable(numpy.ndarray[Any, Any]):
    """The base of a program's subclasses, whose `self.view(ndarray)` names our class."""

    __slots__ = ()

    def view(self, *args: Any, **kwargs: Any) -> Any:
        return super().view(*map(_as_numpys, args), **{k: _as_numpys(v) for k, v in kwargs.items()})


def subclass(name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any) -> type:
    """What `class Name(lazyfire.ndarray)` makes: a subclass of NumPy's array."""
    real = tuple(_Subclassable if base is _core.ndarray else base for base in bases)
    return type(name, real, body, **options)


@cache
def for_either_type(name: str) -> Any:
    """`ndarray.name`, for a special method that checks the type of its first argument."""

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_ours = isinstance(self, Array) or self is _core.ndarray
        return getattr(Array if is_ours else numpy.ndarray, name)(self, *args, **kwargs)

    return method


def _add_missing_methods() -> None:
    public = [name for name in vars(numpy.ndarray) if not name.startswith("_")]
    for name in (*public, "__array_wrap__"):
        method = vars(numpy.ndarray)[name]
        if callable(method) and not hasattr(Array, name):
            setattr(Array, name, forward(method, f"Array.{name}", is_method=True))
    _core._seal_arrays()


_add_missing_methods()
