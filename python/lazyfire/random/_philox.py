"""The bit generator whose draws fuse."""

from __future__ import annotations

import operator
from typing import Any

import numpy

from lazyfire._core import random as _native

_WORD_BITS = 64

# Saved generators must open for ever, so a format never changes: add another.
_STATE_FORMAT = 1
_STATE_FIELDS = ("key", "counter", "children", "device")


def _seed_words(seed: Any) -> list[int]:
    """Each integer as its number of 64-bit words, then those words, so no two seeds coincide."""
    if isinstance(seed, numpy.ndarray):
        seed = seed.tolist()
    if isinstance(seed, (list, tuple, range)):
        return [word for part in seed for word in _seed_words(part)]
    if hasattr(seed, "generate_state"):
        return _seed_words(seed.generate_state(2, numpy.uint64))
    try:
        number = operator.index(seed)
    except TypeError:
        raise TypeError(f"a seed is made of integers, not {seed!r}") from None
    if number < 0:
        raise ValueError(f"a seed is made of non-negative integers, not {number}")
    shifts = range(0, max(number.bit_length(), 1), _WORD_BITS)
    return [len(shifts), *((number >> shift) % 2**_WORD_BITS for shift in shifts)]


class Philox4x32(numpy.random.BitGenerator):
    """A counter-based stream, whose draws are made inside the kernels that read them.

    They are the same on every device and for any number of threads. An integer seed below 2**64
    gives the stream that it gives in C++.
    """

    __module__ = "lazyfire.random"

    def __init__(self, seed: Any = None, *, device: str | None = None) -> None:
        words = None if seed is None else _seed_words(seed)
        super().__init__(seed if isinstance(seed, numpy.random.SeedSequence) else words)
        self._stream = _native._seeded(words[1:] if words and len(words) == 2 else words, device)
        _native._serve_numpy(self._stream, self.capsule)

    def __reduce__(self) -> tuple[Any, ...]:
        return Philox4x32, (0,), self.__getstate__()

    def __getstate__(self) -> Any:
        return (_STATE_FORMAT, *_native._state(self._stream))

    def __setstate__(self, state: Any) -> None:
        number, *fields = state
        if number != _STATE_FORMAT:
            raise ValueError(f"this generator was saved in format {number!r}; upgrade lazyfire")
        _native._restore(self._stream, *fields)

    @property
    def state(self) -> Any:
        """The position in the stream, which can be set."""
        fields = dict(zip(_STATE_FIELDS, _native._state(self._stream), strict=True))
        return {"bit_generator": "Philox4x32", "state": fields}

    @state.setter
    def state(self, state: Any) -> None:
        if not isinstance(state, dict) or state.get("bit_generator") != "Philox4x32":
            raise ValueError("state must be for a Philox4x32 bit generator")
        _native._restore(self._stream, *(state["state"][name] for name in _STATE_FIELDS))

    def spawn(self, n_children: int) -> list[Any]:
        """Streams that are independent of this one and of those spawned before."""
        states = map(_native._state, _native._spawn(self._stream, n_children))
        return [restored((_STATE_FORMAT, *state)) for state in states]


def restored(state: Any) -> Philox4x32:
    """The bit generator whose `__getstate__` gave this."""
    source = Philox4x32(0)
    source.__setstate__(state)
    return source
