"""Lets SciPy's direct sparse solvers take our arrays. Their compiled code insists on NumPy's."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

import numpy

from lazyfire import _core

_superlu = import_module("scipy.sparse.linalg._dsolve._superlu")


def _taking_ours(function: Callable[..., Any]) -> Callable[..., Any]:
    def theirs(value: Any) -> Any:
        return numpy.asarray(value) if isinstance(value, _core.Array) else value

    @wraps(function)
    def converting(*args: Any, **kwargs: Any) -> Any:
        result = function(*map(theirs, args), **{name: theirs(v) for name, v in kwargs.items()})
        return _Factors(result) if type(result) is _superlu.SuperLU else result

    return converting


class _Factors:
    """Stands for a `SuperLU`, a class that can be neither changed nor derived from."""

    __class__ = _superlu.SuperLU

    def __init__(self, factors: Any) -> None:
        self._factors = factors
        self.solve = _taking_ours(factors.solve)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_factors"), name)


for _name in ("gssv", "gstrf", "gstrs"):
    setattr(_superlu, _name, _taking_ours(getattr(_superlu, _name)))
