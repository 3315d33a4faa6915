"""Running a program as `python` would, with lazyfire in NumPy's place in the user's own files."""

from __future__ import annotations

import builtins
import os
import runpy
import sys
import sysconfig
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any
from zipfile import is_zipfile

import numpy

import lazyfire
from lazyfire._callers import is_installed, package_of
from lazyfire._loops.source import rewrite_module

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_REPLACED_IN_SCIPY = ("fft", "ndimage", "signal", "special")

# Kept for the profiler's report, since a module's code is dropped once it has run.
_rewritten_modules: list[CodeType] = []


def _is_users(module: object, file: object, own_package: str | None) -> bool:
    package = package_of(module)
    if package in ("__main__", own_package):
        return True
    if not isinstance(file, str) or package in ("lazyfire", "numpy"):
        return False
    return not is_installed(file) and not file.startswith(_STANDARD_LIBRARY)


class _CompilingLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> Any:
        text = self.get_data(self.path)
        code = rewrite_module(self.source_to_code(text, self.path), text)
        _rewritten_modules.append(code)
        return code


class _CompilingFinder:
    def __init__(self, own_package: str | None) -> None:
        self._own_package = own_package

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        is_source = spec is not None and type(spec.loader) is SourceFileLoader
        if spec and is_source and _is_users(name, spec.origin, self._own_package):
            spec.loader = _CompilingLoader(name, str(spec.origin))
        return spec


def compile_loops(own_package: str | None) -> None:
    """From now on, the user's modules are imported as if all their code had `compile`."""
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _CompilingFinder(own_package))


class _Scipy(ModuleType):
    """SciPy, with our modules in place of four of its own."""

    __doc__ = property(lambda self: sys.modules["scipy"].__doc__)

    def __getattr__(self, name: str) -> Any:
        if name in _REPLACED_IN_SCIPY:
            return import_module(f"lazyfire.scipy.{name}")
        return getattr(sys.modules["scipy"], name)

    def __dir__(self) -> list[str]:
        return dir(sys.modules["scipy"])


def replace_numpy(own_package: str | None) -> None:
    """From now on `import numpy` gives lazyfire, except in installed packages but `own_package`."""
    python_import = builtins.__import__
    scipy = _Scipy("scipy")
    vars(scipy).clear()  # so that even its name and its specification are the real one's

    def is_users(scope: dict[str, Any]) -> bool:
        return _is_users(scope.get("__name__"), scope.get("__file__"), own_package)

    def import_for_user(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        # NumPy's own is imported in any case, since compiled code then looks it up by name.
        module = python_import(name, globals, locals, fromlist, level)
        package = package_of(name)
        if (
            level
            or package not in ("numpy", "scipy")
            or "._" in name
            or not is_users(globals or {})
        ):
            return module
        if package == "scipy":
            if name == "scipy" or not fromlist:
                return scipy
            part = name.removeprefix("scipy.")
            return getattr(scipy, part) if part in _REPLACED_IN_SCIPY else module
        return python_import("lazyfire" + name.removeprefix("numpy"), globals, locals, fromlist)

    builtins.__import__ = import_for_user
    lazyfire.__version__ = numpy.__version__  # which is what such a program is asking for


def run_program(target: str, arguments: list[str], *, is_module: bool, compiles: bool) -> None:
    """Runs a script, or a module as `python -m` does."""
    sys.argv = [target, *arguments]
    if is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    sys.path[0] = os.path.dirname(os.path.realpath(target))
    if not compiles or not os.path.isfile(target) or target.endswith(".pyc") or is_zipfile(target):
        runpy.run_path(target, run_name="__main__")
        return
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=target, __cached__=None, __package__="", __builtins__=builtins)
    exec(_CompilingLoader("__main__", target).get_code("__main__"), vars(module))
