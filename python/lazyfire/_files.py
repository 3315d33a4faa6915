"""NumPy's readers, where they need more than to be forwarded. Each also takes `device`."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy
from numpy.lib.npyio import NpzFile

from lazyfire import _core
from lazyfire._fallback import forward

if TYPE_CHECKING:
    from collections.abc import Callable

__all__ = ["frombuffer", "fromfile", "fromstring", "genfromtxt", "load", "loadtxt"]

_load = forward(numpy.load)
_read_member = forward(NpzFile.__getitem__)


class _Archive(NpzFile[Any] if TYPE_CHECKING else NpzFile):  # type: ignore[misc]
    """An open `.npz` file whose arrays are ours."""

    _device: str | None

    def __getitem__(self, name: str) -> Any:
        return _read_member(self, name, device=self._device)


@functools.wraps(numpy.load, assigned=("__name__", "__qualname__", "__doc__"))
def load(*args: Any, device: str | None = None, **kwargs: Any) -> Any:
    content = _load(*args, device=device, **kwargs)
    if type(content) is NpzFile:
        content.__class__, content._device = _Archive, device  # type: ignore[attr-defined]
    return content


load.__module__ = "lazyfire"


def _in_default_type(theirs: Callable[..., Any]) -> Any:
    """A reader whose second parameter is `dtype`, which is then `default_fp` unless it is given."""
    read = forward(theirs)

    @functools.wraps(theirs, assigned=("__name__", "__qualname__", "__doc__"), updated=())
    def reader(*args: Any, **kwargs: Any) -> Any:
        if len(args) < 2:
            kwargs.setdefault("dtype", _core._default_dtypes()[0])
        return read(*args, **kwargs)

    reader.__module__ = "lazyfire"
    return reader


frombuffer = _in_default_type(numpy.frombuffer)
fromfile = _in_default_type(numpy.fromfile)
fromstring = _in_default_type(numpy.fromstring)
genfromtxt = _in_default_type(numpy.genfromtxt)
loadtxt = _in_default_type(numpy.loadtxt)
