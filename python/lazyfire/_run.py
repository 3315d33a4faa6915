"""Running a program as `python` would, with lazyfire in NumPy's place in the user's own files."""

from __future__ import annotations

import builtins
import os
import runpy
import sys
import sysconfig
from typing import Any

import numpy

import lazyfire
from lazyfire._callers import is_installed, package_of

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def replace_numpy(own_package: str | None) -> None:
    """From now on `import numpy` gives lazyfire, except in installed packages but `own_package`."""
    python_import = builtins.__import__

    def is_users(scope: dict[str, Any]) -> bool:
        package = package_of(scope.get("__name__"))
        if package in ("__main__", own_package):
            return True
        file = scope.get("__file__")
        if not isinstance(file, str) or package in ("lazyfire", "numpy"):
            return False
        return not is_installed(file) and not file.startswith(_STANDARD_LIBRARY)

    def import_for_user(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        # NumPy's own is imported in any case, since compiled code then looks it up by name.
        module = python_import(name, globals, locals, fromlist, level)
        if level or package_of(name) != "numpy" or "._" in name or not is_users(globals or {}):
            return module
        return python_import("lazyfire" + name.removeprefix("numpy"), globals, locals, fromlist)

    builtins.__import__ = import_for_user
    lazyfire.__version__ = numpy.__version__  # which is what such a program is asking for


def run_program(target: str, arguments: list[str], *, is_module: bool) -> None:
    """Runs a script, or a module as `python -m` does."""
    sys.argv = [target, *arguments]
    if is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(target))
        runpy.run_path(target, run_name="__main__")
