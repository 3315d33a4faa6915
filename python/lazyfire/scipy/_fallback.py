"""The names and the cases that we lack, taken from SciPy if it is installed."""

from __future__ import annotations

import inspect
import sys
from abc import ABC, abstractmethod
from functools import cache, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _core
from lazyfire._fallback import forward

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


@cache
def has_scipy() -> bool:
    return find_spec("scipy") is not None


def _scipy_module(ours: str) -> ModuleType:
    return import_module(ours.removeprefix("lazyfire."))


class Convertible(ABC):
    """A class of ours that SciPy's functions get a copy of, in its own kind."""

    __slots__ = ()

    @abstractmethod
    def to_scipy(self) -> Any: ...


def _theirs(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_theirs, value))
    return value.to_scipy() if isinstance(value, Convertible) else value


def taking_ours(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of SciPy's functions, which gets a copy of its own kind for each matrix of ours."""

    @wraps(function, updated=())
    def converting(*args: Any, **kwargs: Any) -> Any:
        return function(*_theirs(args), **{name: _theirs(v) for name, v in kwargs.items()})

    return converting


@cache
def from_scipy(module: str, name: str) -> Any:
    """What SciPy has in place of this name in one of our modules."""
    if not has_scipy():
        raise AttributeError(f"{module}.{name} is not native, and SciPy is not installed")
    value = getattr(_scipy_module(module), name)
    if isinstance(value, ModuleType) and value.__name__.startswith("scipy."):
        return import_module(f"lazyfire.{value.__name__}")
    if name.startswith("_") or not callable(value) or isinstance(value, (type, numpy.ufunc)):
        return value
    if not inspect.isroutine(value):  # a distribution, say, whose methods matter
        return value
    function = forward(value, name, module)
    return taking_ours(function) if module.startswith("lazyfire.scipy.sparse") else function


def or_scipy(
    ours: Callable[..., Any],
    module: str,
    name: str,
    refusals: tuple[type[Exception], ...] = (NotImplementedError, TypeError),
) -> Callable[..., Any]:
    """`ours`, but SciPy's function has the last word on a call that it refuses."""

    @wraps(ours, updated=())
    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            return ours(*args, **kwargs)
        except refusals as refusal:
            if not has_scipy():
                raise
            reason = f"lazyfire: {refusal}"
        try:
            return from_scipy(module, name)(*args, **kwargs)
        except Exception as error:
            error.add_note(reason)
            raise

    function.__module__ = module
    return function


def complete_from_scipy(scope: dict[str, Any], submodules: Iterable[str] = ()) -> None:
    """Lets SciPy take what one of our modules' native functions refuse, and all other names."""
    module = scope["__name__"]
    for name, value in scope.items():
        if isinstance(value, _core._Function) and not name.startswith("_"):
            is_numpys = getattr(value, "_theirs", None) is not None
            scope[name] = value if is_numpys else or_scipy(value, module, name)  # type: ignore[arg-type]

    def names() -> list[str]:
        ours = (n for n, v in scope.items() if getattr(v, "__module__", None) == module)
        theirs = getattr(_scipy_module(module), "__all__", ()) if has_scipy() else ()
        return sorted({*(name for name in ours if name[0] != "_"), *submodules, *theirs})

    def __getattr__(name: str) -> Any:
        if name in submodules:
            return import_module(f"{module}.{name}")
        if name == "__all__":
            return names()
        if name.startswith("__") and name != "__version__":
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return from_scipy(module, name)

    scope.setdefault("__path__", [])
    scope.update(__getattr__=__getattr__, __dir__=names)


class _Mirrors:
    """Finds and loads `lazyfire.scipy.linalg` and every other module that only SciPy has."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("lazyfire.scipy.") or "._" in name or not has_scipy():
            return None
        if find_spec(name.removeprefix("lazyfire.")) is None:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        complete_from_scipy(vars(module))


sys.meta_path.append(_Mirrors())
