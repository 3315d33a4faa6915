"""The names that we lack, taken from NumPy: its modules, their functions and their classes."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _core

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

# Their functions compute nothing, or must see the very objects that they are given.
_USED_AS_THEY_ARE = ("numpy.testing", "numpy.typing", "numpy.f2py", "numpy.distutils")


def forward(
    theirs: Any,
    name: str | None = None,
    module: str = "lazyfire",
    *,
    ours: Callable[..., Any] | None = None,
    kind: str = "fallback",
    device: str | None = None,
    is_method: bool = False,
) -> Any:
    """NumPy's function, taking and giving our arrays. With `ours`, it runs only if that refuses.

    fallback.h describes each `kind`. `name` is where to find it in `module`.
    """
    qualified = name or getattr(theirs, "__name__", "function")
    attributes = {
        "__name__": qualified.rpartition(".")[2],
        "__qualname__": qualified,
        "__module__": module,
        "__doc__": theirs.__doc__,
        "__wrapped__": theirs,
    }
    function = _core._forward(theirs, attributes, kind, device, is_method)
    if ours is not None:
        _core._try_first(function, ours)
    return function


def _numpy_module(ours: str) -> ModuleType:
    """NumPy's module for one of our names. Some, such as `emath`, are only attributes."""
    theirs = "numpy" + ours.removeprefix("lazyfire")
    try:
        return import_module(theirs)
    except ModuleNotFoundError as error:
        parent, _, name = ours.rpartition(".")
        found = getattr(_numpy_module(parent), name, None)
        if error.name != theirs or not isinstance(found, ModuleType):
            raise
        return found


def _translate(theirs: ModuleType, name: str, module: str) -> Any:
    value = getattr(theirs, name)
    if name.startswith("_"):
        return value
    if isinstance(value, ModuleType):
        return import_module(f"{module}.{name}") if value.__name__.startswith("numpy.") else value
    if theirs is not numpy and vars(numpy).get(name, numpy) is value:
        return getattr(sys.modules["lazyfire"], name)
    is_function = callable(value) and not isinstance(value, (type, numpy.ufunc))
    if not is_function or theirs.__name__.startswith(_USED_AS_THEY_ARE):
        return value
    return forward(value, name, module)


def complete_from_numpy(scope: dict[str, Any], submodules: Iterable[str] = ()) -> None:
    """Gives one of our modules all the other names of NumPy's, each when it is first used."""
    module = scope["__name__"]
    theirs = _numpy_module(module)

    def __getattr__(name: str) -> Any:
        if name in submodules:
            return import_module(f"{module}.{name}")
        if name.startswith("__") and name not in ("__config__", *getattr(theirs, "__all__", ())):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return scope.setdefault(name, _translate(theirs, name, module))

    if hasattr(theirs, "__path__"):
        scope.setdefault("__path__", [])
    scope["__getattr__"] = __getattr__
    scope["__dir__"] = lambda: {*scope, *submodules, *(n for n in dir(theirs) if n[0] != "_")}
    # Names of our own stay out, or `from lazyfire import *` would hide a program's `stats`.
    scope["__all__"] = [*getattr(theirs, "__all__", (n for n in dir(theirs) if n[0] != "_"))]


class _Mirrors:
    """Finds and loads `lazyfire.polynomial` and every other module that only NumPy has."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("lazyfire.") or name.startswith("lazyfire.scipy.") or "._" in name:
            return None
        try:
            _numpy_module(name)
        except ModuleNotFoundError as error:
            if not (error.name or "").startswith("numpy."):
                raise
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__doc__ = _numpy_module(module.__name__).__doc__
        complete_from_numpy(vars(module))


sys.meta_path.append(_Mirrors())


class Facade(type):
    """The type of a class that stands for one of NumPy's, whose instances count as its own.

    Calling it calls `_make`. A program's subclass derives from `_base()` instead.
    """

    _theirs: type
    _make: Callable[..., Any]
    _base: Callable[[], type]

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any
    ) -> Any:
        if not any(isinstance(base, Facade) for base in bases):
            return super().__new__(cls, name, bases, body)
        real = tuple(base._base() if isinstance(base, Facade) else base for base in bases)
        return type(name, real, body, **options)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return cls._make(*args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls._theirs)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or issubclass(subclass, cls._theirs)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")
        return getattr(cls._base(), name)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._theirs

    __hash__ = type.__hash__

    def __dir__(cls) -> list[str]:
        return dir(cls._base())
