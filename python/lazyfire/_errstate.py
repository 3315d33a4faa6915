"""Floating-point error modes. Kernels do not watch for such errors, so the one mode is "ignore"."""

from __future__ import annotations

import numpy

__all__ = ["errstate", "geterr", "seterr"]

_KINDS = ("divide", "over", "under", "invalid")
_OTHER_MODES = ("warn", "raise", "call", "print", "log")


def _check_modes(function: str, modes: dict[str, str | None]) -> None:
    for kind, mode in modes.items():
        if mode in _OTHER_MODES:
            raise NotImplementedError(
                f"{function}: {kind}={mode!r} is not supported, because lazyfire does not detect "
                "floating-point errors; test the results with isfinite"
            )
        if mode not in (None, "ignore"):
            raise ValueError(f"{function}: invalid error mode {mode!r}")


def geterr() -> dict[str, str]:
    """How each kind of floating-point error is treated: always "ignore"."""
    return dict.fromkeys(_KINDS, "ignore")


def seterr(
    all: str | None = None,
    divide: str | None = None,
    over: str | None = None,
    under: str | None = None,
    invalid: str | None = None,
) -> dict[str, str]:
    """Accepts "ignore" and refuses every other mode. Returns the settings, which never change."""
    modes = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    _check_modes("seterr", modes)
    return geterr()


def errstate(
    *,
    all: str | None = None,
    divide: str | None = None,
    over: str | None = None,
    under: str | None = None,
    invalid: str | None = None,
) -> numpy.errstate:
    """A context or decorator for the mode "ignore", which it also applies to NumPy's own values."""
    modes = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    _check_modes("errstate", modes)
    return numpy.errstate(**modes)  # type: ignore[arg-type]
