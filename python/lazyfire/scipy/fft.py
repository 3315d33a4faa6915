"""Fourier transforms with SciPy's signatures. The module is also a backend for `scipy.fft`.

All of them run on lazyfire's own pool of threads, which is the only one, whatever `workers` says.
"""

import operator as _operator
import os as _os
from collections.abc import Callable as _Callable
from typing import Any as _Any

import numpy as _numpy

from lazyfire import _core
from lazyfire._core.fft import fftshift as fftshift
from lazyfire._core.fft import ifftshift as ifftshift
from lazyfire.scipy._fallback import complete_from_scipy as _complete
from lazyfire.scipy._fallback import or_scipy as _or_scipy

_TRANSFORMS: dict[str, _Callable[..., _Any]] = {}


def _run(name: str, x: _Any, where: tuple[_Any, ...], workers: int | None, plan: object) -> _Any:
    if plan is not None:
        raise NotImplementedError(f"{name}: a precomputed plan is not supported")
    if workers is not None and (workers == 0 or _operator.index(workers) < -(_os.cpu_count() or 1)):
        raise ValueError(f"{name}: workers cannot be {workers}")
    x = _core.asarray(x)
    if x.dtype == _numpy.float16:
        x = x.astype(_numpy.float32)
    return _core.asarray(getattr(_core.fft, name)(x, *where), order="C")


def _named(function: _Callable[..., _Any], name: str) -> _Callable[..., _Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = getattr(_core.fft, name).__doc__
    _TRANSFORMS[name] = function
    # NumPy's rules, which ours follow, refuse a few calls that SciPy takes.
    return _or_scipy(function, __name__, name, (TypeError, ValueError, IndexError))


def _along_one_axis(name: str) -> _Callable[..., _Any]:
    def transform(
        x: _Any,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: object = None,
    ) -> _Any:
        return _run(name, x, (n, axis, norm), workers, plan)

    return _named(transform, name)


def _along_axes(name: str, default: tuple[int, ...] | None) -> _Callable[..., _Any]:
    def transform(
        x: _Any,
        s: _Any = None,
        axes: _Any = default,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: object = None,
    ) -> _Any:
        rank = _numpy.ndim(x)
        if axes is not None:
            axes = _numpy.lib.array_utils.normalize_axis_tuple(axes, rank, "axes")
        elif s is not None and _numpy.size(s) > rank:
            raise ValueError(f"{name}: the shape {s} has more than the {rank} axes of the input")
        return _run(name, x, (s, axes, norm), workers, plan)

    return _named(transform, name)


fft, ifft, rfft, irfft = map(_along_one_axis, ("fft", "ifft", "rfft", "irfft"))
hfft, ihfft = map(_along_one_axis, ("hfft", "ihfft"))
fft2, ifft2 = _along_axes("fft2", (-2, -1)), _along_axes("ifft2", (-2, -1))
rfft2, irfft2 = _along_axes("rfft2", (-2, -1)), _along_axes("irfft2", (-2, -1))
fftn, ifftn = _along_axes("fftn", None), _along_axes("ifftn", None)
rfftn, irfftn = _along_axes("rfftn", None), _along_axes("irfftn", None)


def _frequencies(name: str) -> _Callable[..., _Any]:
    def frequencies(n: int, d: float = 1.0, *, xp: _Any = None, device: _Any = None) -> _Any:
        if xp is not None and xp.__name__ != "lazyfire":
            raise NotImplementedError(f"{name}: xp={xp.__name__} needs SciPy")
        return getattr(_core.fft, name)(n, d, device=device)

    frequencies.__name__ = frequencies.__qualname__ = name
    frequencies.__doc__ = getattr(_core.fft, name).__doc__
    return _or_scipy(frequencies, __name__, name)


fftfreq, rfftfreq = map(_frequencies, ("fftfreq", "rfftfreq"))


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on whose transform is quick."""
    return _core.fft._next_fast_len(target, real)


__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: _Any, args: tuple[_Any, ...], kwargs: dict[str, _Any]) -> _Any:
    """As a backend, it gives the kind of array that it is given."""
    transform = _TRANSFORMS.get(method.__name__)
    if transform is None:
        return NotImplemented
    result = transform(*args, **kwargs)
    given = args[0] if args else kwargs["x"]
    return result if isinstance(given, _core.Array) else _numpy.asarray(result)


_complete(globals())
