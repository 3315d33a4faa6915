"""Random numbers. A seed gives NumPy's, and the functions here share NumPy's own global state.

`default_rng(Philox4x32(seed))` gives another stream, whose draws fuse into whatever reads them.
"""

import typing as _typing

import numpy as _numpy

from lazyfire import _core, _fallback
from lazyfire.random import _generators
from lazyfire.random._generators import Generator as Generator
from lazyfire.random._generators import RandomState as RandomState
from lazyfire.random._generators import default_rng as default_rng
from lazyfire.random._philox import Philox4x32 as Philox4x32

if _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.Any: ...


def _seedable(theirs: type) -> _typing.Any:
    """One of NumPy's classes that take a seed, which may then be one of our arrays."""
    make = staticmethod(_fallback.forward(theirs, kind="library"))
    body = {"_theirs": theirs, "_make": make, "_base": staticmethod(lambda: theirs)}
    return _fallback.Facade(
        theirs.__name__, (), {"__module__": __name__, "__doc__": theirs.__doc__, **body}
    )


MT19937 = _seedable(_numpy.random.MT19937)
PCG64 = _seedable(_numpy.random.PCG64)
PCG64DXSM = _seedable(_numpy.random.PCG64DXSM)
Philox = _seedable(_numpy.random.Philox)
SFC64 = _seedable(_numpy.random.SFC64)
SeedSequence = _seedable(_numpy.random.SeedSequence)

_ALIASES = {"ranf": "random_sample", "sample": "random_sample"}
_functions = {
    name: _generators.forward_draw(getattr(_numpy.random, name), name)
    for name in (*_generators.draw_names(_numpy.random.RandomState), *_ALIASES)
    if hasattr(_numpy.random, name)
}
_functions["get_state"] = _fallback.forward(
    _numpy.random.get_state, module=__name__, kind="library"
)
globals().update(_functions)


_own_source: list[_typing.Any] = [None]


def _global_source() -> _typing.Any:
    """NumPy's global `RandomState`, or None if the functions do not use that."""
    return None if _own_source[0] else _numpy.random.mtrand._rand


def _draw_from(source: _typing.Any) -> None:
    """Makes the functions use a `RandomState`, or with None NumPy's global one."""
    _own_source[0] = source
    for name, function in _functions.items():
        _core._try_first(function, source and getattr(source, _ALIASES.get(name, name)))


def _seed(seed: _typing.Any = None) -> None:
    _numpy.random.seed(seed)
    _draw_from(None)


seed = _fallback.forward(_numpy.random.seed, module=__name__, ours=_seed)


def set_state(state: _typing.Any) -> None:
    """Returns to a state that `get_state` gave, which may be that of a `Philox4x32`."""
    source: _typing.Any = RandomState() if _generators.is_fused_state(state) else None
    (source or _numpy.random).set_state(state)
    _draw_from(source)


_fallback.complete_from_numpy(globals())
