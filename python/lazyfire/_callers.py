"""What the code that uses an array expects of it, and whether NumPy watches for errors.

The compiled module asks here once for each source file, and once for each error state.
"""

from __future__ import annotations

import contextvars
import sys
from enum import IntEnum
from pathlib import PurePath
from types import FrameType, ModuleType
from typing import Any

import numpy

from lazyfire import _core


class Caller(IntEnum):
    """As in callers.h."""

    PROGRAM = 0
    WRAPPER = 1
    STANDARD = 2
    LIBRARY = 3


# These hold any kind of array, and Dask reaches its chunks through toolz.
WRAPPERS = frozenset({"dask", "distributed", "toolz", "xarray"})

_by_file: dict[str, Caller] = {}
_standard_packages: set[str] = set()


def package_of(module_name: object) -> str:
    """The first part of a dotted name."""
    return str(module_name).partition(".")[0]


def is_installed(file: str) -> bool:
    """Whether a source file belongs to an installed package, rather than to the user."""
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file).parts)


def _is_from_lazyfire(value: object) -> bool:
    if type(value) is ModuleType:
        return package_of(value.__name__) == "lazyfire"
    is_ours = type(value) in (_core._Forwarder, _core._Ufunc) or value is _core.Array
    return is_ours or value is _core.ndarray or issubclass(type(value), _core._Function)


def _classify(scope: dict[str, Any]) -> Caller:
    file, package = scope["__file__"], package_of(scope.get("__name__"))
    if package in WRAPPERS:
        caller = Caller.WRAPPER
    elif package in _standard_packages:
        caller = Caller.STANDARD
    elif package == "numpy" or is_installed(file):
        knows_us = package == "lazyfire" or any(map(_is_from_lazyfire, [*scope.values()]))
        caller = Caller.PROGRAM if knows_us else Caller.LIBRARY
    else:
        caller = Caller.PROGRAM
    _by_file[file] = caller
    return caller


def caller_in(scope: dict[str, Any]) -> Caller:
    """For code with these globals."""
    if not isinstance(scope.get("__file__"), str):
        return Caller.PROGRAM
    known = _by_file.get(scope["__file__"])
    return _classify(scope) if known is None else known


def note_standard_client() -> None:
    """Treats the library that is asking for the Array API namespace by that standard's rules."""
    frame: FrameType | None = sys._getframe(1)
    while frame and package_of(frame.f_globals.get("__name__")) in ("lazyfire", "array_api_compat"):
        frame = frame.f_back
    scope = frame.f_globals if frame else {}
    package = package_of(scope.get("__name__"))
    if package not in _standard_packages and caller_in(scope) is Caller.LIBRARY:
        _standard_packages.add(package)
        _by_file.clear()


def _error_state_variable() -> contextvars.ContextVar[Any]:
    """Where NumPy keeps its error state: the one variable that `seterr` sets."""
    context = contextvars.Context()
    context.run(numpy.seterr, all="ignore")
    (variable,) = context
    return variable


def _is_watchful() -> bool:
    """Whether the state asks for more than the default one, whose warnings kernels never give."""
    modes = numpy.geterr()
    return modes["under"] != "ignore" or not {"ignore", "warn"}.issuperset(modes.values())


_core._follow_callers(_by_file, _classify)
_error_state = _error_state_variable()
_error_state.set(_error_state.get())  # Python caches a variable's value, but not its default
_core._follow_error_state(_error_state, _is_watchful)
