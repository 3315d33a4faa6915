"""The Array API standard's entry points."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _callers, _core

if TYPE_CHECKING:
    from types import ModuleType

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
__array_api_version__ = _VERSIONS[-1]

_STANDARD_DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
)


def namespace(api_version: str | None) -> ModuleType:
    """What `Array.__array_namespace__` returns."""
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"version {api_version!r} of the Array API standard is not supported")
    _callers.note_standard_client()
    return sys.modules["lazyfire"]


class __array_namespace_info__:
    """What this library and this machine can do."""

    def capabilities(self) -> dict[str, Any]:
        """The optional parts of the standard."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> str:
        """Where new arrays go."""
        return _core._default_device()

    def devices(self) -> tuple[str, ...]:
        """Every usable device."""
        return _core._devices()

    def default_dtypes(self, *, device: str | None = None) -> dict[str, numpy.dtype[Any]]:
        """The types that new arrays get, which are the same on every device."""
        self._check(device)
        real, integer = _core._default_dtypes()
        return {
            "real floating": real,
            "complex floating": numpy.promote_types(real, numpy.complex64),
            "integral": integer,
            "indexing": numpy.dtype(numpy.int64),
        }

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, numpy.dtype[Any]]:
        """The standard's types of this kind, by name."""
        self._check(device)
        every = {name: numpy.dtype(name) for name in _STANDARD_DTYPES.split()}
        return {n: t for n, t in every.items() if kind is None or numpy.isdtype(t, kind)}

    def _check(self, device: str | None) -> None:
        if device not in (None, "cpu") and device.removesuffix(":0") not in self.devices():
            raise ValueError(f"there is no device {device!r}; there are {self.devices()}")
