"""Large uniform and normal draws: NumPy's numbers from NumPy's state, made by our threads."""

from __future__ import annotations

import ctypes
import math
import operator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy
from numpy.random import MT19937, PCG64, Generator, RandomState

from lazyfire import _core

if TYPE_CHECKING:
    from collections.abc import Callable

# As `Stream` in routines.h.
_PCG_UNIFORM, _PCG_NORMAL, _TWISTER_UNIFORM, _TWISTER_NORMAL = range(4)
_FEWEST = 1 << 14
_WORD = (1 << 64) - 1


@cache
def _normal_sampler() -> int:
    """The address of the function that NumPy exports for extensions, or 0."""
    library = ctypes.CDLL(numpy.random._generator.__file__)
    return ctypes.cast(getattr(library, "random_standard_normal", 0), ctypes.c_void_p).value or 0


def _bits_of(source: Any) -> Any:
    return source.bit_generator if isinstance(source, Generator) else source._bit_generator


def _continue(source: Any, stream: int, shape: tuple[int, ...]) -> Any:
    bits = _bits_of(source)
    with bits.lock:
        is_legacy = stream == _TWISTER_NORMAL
        state: Any = RandomState.get_state(source, legacy=False) if is_legacy else bits.state
        inner = state["state"]
        if stream < _TWISTER_UNIFORM:
            halves = [
                inner[name] >> shift & _WORD for name in ("state", "inc") for shift in (64, 0)
            ]
            words = numpy.array(halves, numpy.uint64)
        else:
            if not 0 <= inner["pos"] <= len(inner["key"]):
                raise ValueError(f"the generator's state has the position {inner['pos']}")
            words = numpy.zeros(627, numpy.uint64)
            words[:624], words[624:626] = inner["key"], (inner["pos"], state.get("has_gauss", 0))
            words.view(float)[626] = state.get("gauss", 0.0)
        sampler = _normal_sampler() if stream == _PCG_NORMAL else 0
        later, values = _core._continue_stream(
            stream, _core.array(words, device="cpu"), shape, sampler
        )
        words = numpy.asarray(later)
        if stream < _TWISTER_UNIFORM:
            inner["state"] = int(words[0]) << 64 | int(words[1])
        else:
            inner["key"], inner["pos"] = words[:624].astype(numpy.uint32), int(words[624])
        if is_legacy:
            state["has_gauss"], state["gauss"] = int(words[625]), words.view(float)[626]
            RandomState.set_state(source, state)
        else:
            bits.state = state
    return values


@cache
def _is_numpys(stream: int) -> bool:
    """NumPy may change a stream, or round differently on some machine, so each is tried once."""
    if stream == _PCG_NORMAL and not _normal_sampler():
        return False
    make: Any = numpy.random.default_rng if stream < _TWISTER_UNIFORM else RandomState
    ours, theirs = make(1), make(1)
    is_normal = stream in (_PCG_NORMAL, _TWISTER_NORMAL)
    expected = (theirs.normal if is_normal else theirs.uniform)(0.3, 1.7, 4097)
    got = 0.3 + (1.7 if is_normal else 1.7 - 0.3) * numpy.asarray(_continue(ours, stream, (4097,)))
    return bool((got == expected).all()) and ours.normal() == theirs.normal()


def _stream_of(source: Any, is_normal: bool) -> int | None:
    kind = type(_bits_of(source))
    if not is_normal:
        return {PCG64: _PCG_UNIFORM, MT19937: _TWISTER_UNIFORM}.get(kind)
    if isinstance(source, Generator):
        return _PCG_NORMAL if kind is PCG64 else None
    return _TWISTER_NORMAL if kind is MT19937 else None


def _draw(
    source: Any, is_normal: bool, size: Any, affine: tuple[float, float] | None = None
) -> Any:
    sizes = size if isinstance(size, (tuple, list)) else (size,)
    if not all(
        isinstance(n, (int, numpy.integer)) and type(n) is not bool and n > 0 for n in sizes
    ):
        return NotImplemented
    shape = tuple(map(operator.index, sizes))
    stream = _stream_of(source, is_normal)
    if stream is None or not _FEWEST <= math.prod(shape) < 1 << 48 or not _is_numpys(stream):
        return NotImplemented
    values = _continue(source, stream, shape)
    values = values.to_device(getattr(source, "_device", None) or _core._default_device())
    if affine is not None:
        values = affine[0] + affine[1] * values
    return values.astype(_core._default_dtypes()[0], copy=False)


def _are_numbers(*values: Any) -> bool:
    return all(isinstance(x, (int, float)) and abs(x) < 1e300 for x in values)


# Each takes any arguments, and declines those that it does not know, valid or not.


def _random(source: Any, /, size: Any = None, *more: Any, **named: Any) -> Any:
    return NotImplemented if more or named else _draw(source, False, size)


def _standard_normal(source: Any, /, size: Any = None, *more: Any, **named: Any) -> Any:
    return NotImplemented if more or named else _draw(source, True, size)


def _rand(source: Any, /, *shape: Any, **named: Any) -> Any:
    return _random(source, shape) if not named else NotImplemented


def _randn(source: Any, /, *shape: Any, **named: Any) -> Any:
    return _standard_normal(source, shape) if not named else NotImplemented


def _uniform(
    source: Any, /, low: Any = 0.0, high: Any = 1.0, size: Any = None, *more: Any, **named: Any
) -> Any:
    if more or named or not _are_numbers(low, high) or high <= low:
        return NotImplemented
    return _draw(source, False, size, (float(low), float(high) - float(low)))


def _normal(
    source: Any, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *more: Any, **named: Any
) -> Any:
    if more or named or not _are_numbers(loc, scale) or scale <= 0:
        return NotImplemented
    return _draw(source, True, size, (float(loc), float(scale)))


BULK_DRAWS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("random", "random_sample", "ranf", "sample"), _random),
    "rand": _rand,
    "uniform": _uniform,
    "standard_normal": _standard_normal,
    "randn": _randn,
    "normal": _normal,
}
