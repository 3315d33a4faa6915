"""`Generator` and `RandomState`: subclasses of NumPy's, whose draws are NumPy's as our arrays."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy

from lazyfire import _core
from lazyfire._fallback import Facade, forward
from lazyfire.random._bulk import BULK_DRAWS
from lazyfire.random._fused_generator import FusedGenerator
from lazyfire.random._fused_legacy import FusedRandomState
from lazyfire.random._philox import Philox4x32, restored

_MODULE = "lazyfire.random"
_PICKS = frozenset({"choice", "permutation", "permuted", "shuffle"})
_NO_DRAWS = frozenset({"get_state", "seed", "set_state", "spawn"})

# What `get_state` puts in front of a `Philox4x32`'s state.
_FUSED_STATE = "Philox4x32-10"


def forward_draw(theirs: Any, name: str, **options: Any) -> Any:
    """One of NumPy's functions or methods that draw."""
    method = name.rpartition(".")[2]
    function = forward(
        theirs, name, _MODULE, kind="pick" if method in _PICKS else "draw", **options
    )
    if bulk := BULK_DRAWS.get(method):
        is_method = options.get("is_method")
        _core._try_in_bulk(
            function, bulk if is_method else partial(bulk, numpy.random.mtrand._rand)
        )
    return function


def draw_names(theirs: type) -> list[str]:
    """The methods of one of NumPy's two classes that draw."""
    public = (name for name in vars(theirs) if name[0] != "_" and name not in _NO_DRAWS)
    return [name for name in public if callable(getattr(theirs, name))]


def _subclass(base: type, theirs: type, fused: type | None, device: str | None = None) -> Any:
    name = theirs.__name__
    body: dict[str, Any] = {"__module__": _MODULE, "__doc__": theirs.__doc__}
    for method in draw_names(theirs):
        body[method] = getattr(fused, method, None) or forward_draw(
            getattr(theirs, method), f"{name}.{method}", device=device, is_method=True
        )
    return type(name, (fused, base) if fused else (base,), body | {"_device": device})


def is_fused_state(state: Any) -> bool:
    """Whether `get_state` gave this for a `Philox4x32`."""
    return isinstance(state, (tuple, list)) and [*state[:1]] == [_FUSED_STATE]


class _GeneratorBase(numpy.random.Generator):
    _device: str | None

    def __init__(self, bit_generator: Any) -> None:
        super().__init__(bit_generator)
        self._stream = getattr(bit_generator, "_stream", None)

    def __reduce__(self) -> Any:
        return Generator, (self.bit_generator,), {"_device": self._device}

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):
            self.__init__(restored(state))  # type: ignore[misc]
        device = state["_device"] if isinstance(state, dict) else None
        self.__class__ = _generator_class(isinstance(self.bit_generator, Philox4x32), device)


@cache
def _generator_class(is_fused: bool = False, device: str | None = None) -> Any:
    fused = FusedGenerator if is_fused else None
    return _subclass(_GeneratorBase, numpy.random.Generator, fused, device)


def default_rng(seed: Any = None, *, device: str | None = None) -> Any:
    """A `Generator` that draws what NumPy's does, or whose draws fuse if `seed` is a `Philox4x32`.

    Draws go to the device of their array parameters, or else to `device`, or else to the default.
    """
    is_fused = isinstance(seed, Philox4x32)
    if device is not None and (is_fused or isinstance(seed, numpy.random.Generator)):
        raise ValueError(f"default_rng: an existing {type(seed).__name__} keeps its device")
    if isinstance(seed, numpy.random.Generator):
        return seed
    if isinstance(seed, numpy.ndarray):
        seed = numpy.asarray(seed)
    return _generator_class(is_fused, device)(numpy.random.default_rng(seed).bit_generator)


default_rng.__module__ = _MODULE


class _RandomStateBase(numpy.random.RandomState):
    def __init__(self, seed: Any = None) -> None:
        super().__init__(numpy.asarray(seed) if isinstance(seed, numpy.ndarray) else seed)
        self._source = seed if isinstance(seed, numpy.random.BitGenerator) else None
        self._stream = getattr(seed, "_stream", None)

    def _switch_to(self, source: Any) -> None:
        _RandomStateBase.__init__(self, source)
        self.__class__ = _random_state_class(isinstance(source, Philox4x32))

    def seed(self, seed: Any = None) -> None:
        """Restarts from a seed, or by default from the system's entropy."""
        if isinstance(self._source, Philox4x32):
            self._source.state = Philox4x32(seed).state
        else:
            super().seed(seed)

    def get_state(self, legacy: bool = True) -> Any:
        """What `set_state` needs to come back to this point of the stream."""
        if legacy and isinstance(self._source, Philox4x32):
            return (_FUSED_STATE, *self._source.__getstate__())
        return super().get_state(legacy=legacy)  # type: ignore[call-overload]

    def set_state(self, state: Any) -> None:
        """Returns to a state that `get_state` gave."""
        if is_fused_state(state):
            self._switch_to(restored(state[1:]))
        else:
            super().set_state(state)

    def __reduce__(self) -> Any:
        return RandomState, (self._source,), self.get_state(legacy=False)

    def __setstate__(self, state: Any) -> None:
        self.set_state((_FUSED_STATE, *state) if isinstance(state, tuple) else state)


@cache
def _random_state_class(is_fused: bool = False) -> Any:
    fused = FusedRandomState if is_fused else None
    return _subclass(_RandomStateBase, numpy.random.RandomState, fused)


class _Stored:
    """How a pickle of format 1 opens, which makes an empty instance and then sets its state."""

    def __new__(cls) -> Any:
        real = cls._base()  # type: ignore[attr-defined]
        return real.__new__(real)

    # Protocols 0 and 1 make the instance without `__new__`, so it has to stand for the real one.
    def __setstate__(self, state: Any) -> None:
        self._real = _Stored.__new__(type(self))
        self._real.__setstate__(state)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_real"), name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._real.__reduce_ex__(protocol)


class Generator(_Stored, metaclass=Facade):
    """NumPy's `Generator`, giving our arrays. It takes what `default_rng` does."""

    __module__ = _MODULE
    _theirs = numpy.random.Generator
    _base = staticmethod(_generator_class)

    @staticmethod
    def _make(bit_generator: Any = None, *, device: str | None = None) -> Any:
        return default_rng(bit_generator, device=device)


class RandomState(_Stored, metaclass=Facade):
    """NumPy's `RandomState`, giving our arrays."""

    __module__ = _MODULE
    _theirs = numpy.random.RandomState
    _base = staticmethod(_random_state_class)

    @staticmethod
    def _make(seed: Any = None) -> Any:
        return _random_state_class(isinstance(seed, Philox4x32))(seed)
