"""Special functions, which fuse like any other ufunc."""

from importlib import import_module as _import_module

from lazyfire._core.special import *
from lazyfire.scipy import _fallback

if _fallback.has_scipy():  # its ufuncs take complex numbers, once they are paired with ours
    _import_module("scipy.special")

_fallback.complete_from_scipy(globals())
