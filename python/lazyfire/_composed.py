"""Functions whose work is calling Python code or choosing between views."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _core
from lazyfire._core import Array

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

__all__ = ["piecewise", "real_if_close", "trim_zeros", "vectorize"]


def vectorize(
    pyfunc: Callable[..., Any], otypes: Any = None, *, excluded: Iterable[int | str] = ()
) -> Callable[..., Any]:
    """Makes a function of numbers broadcast over arrays. It is a Python loop, so nothing fuses."""
    fixed = set(excluded)

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        values: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        varying = [key for key in values if key not in fixed]
        if not varying:
            return pyfunc(*args, **kwargs)
        arrays = _core.broadcast_arrays(*(values[key] for key in varying))
        shape, device = arrays[0].shape, arrays[0].device

        def call(numbers: Iterable[Any]) -> tuple[Any, ...]:
            given = values | dict(zip(varying, numbers, strict=True))
            result = pyfunc(*(given[i] for i in range(len(args))), **{k: given[k] for k in kwargs})
            return result if isinstance(result, tuple) else (result,)

        types = otypes
        if types is None:
            if 0 in shape:
                raise ValueError("vectorize: empty inputs need `otypes`")
            # The first element keeps its own type, and so decides that of the results.
            types = [_core.asarray(part).dtype for part in call(x.flat[0] for x in arrays)]
        rows = [call(row) for row in zip(*(x.ravel().tolist() for x in arrays), strict=True)]
        results = tuple(
            _core.asarray([row[i] for row in rows], dtype, device=device).reshape(shape)
            for i, dtype in enumerate(types)
        )
        return results[0] if len(results) == 1 else results

    return vectorized


def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Applies each function or constant where its condition holds, and any extra one elsewhere."""
    x = _core.asarray(x)
    conditions = _core.asarray(condlist, bool, device=x.device)
    masks = list(conditions) if conditions.ndim > x.ndim else [conditions]
    if len(funclist) == len(masks) + 1:
        masks.append(~_core.any(masks, axis=0))
    if len(funclist) != len(masks):
        raise ValueError(f"piecewise: {len(funclist)} functions for {len(masks)} conditions")
    result = _core.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (selected := x[mask]).size:
            result[mask] = piece(selected, *args, **kw)
    return result


def real_if_close(a: Any, tol: float = 100) -> Array:
    """The real parts if all imaginary ones are below `tol`, which above 1 counts epsilons."""
    x = _core.asarray(a)
    if x.dtype.kind != "c":
        return x
    limit = tol * numpy.finfo(x.dtype).eps if tol > 1 else tol
    return x.real if _core.all(abs(x.imag) < limit) else x


def trim_zeros(filt: Any, trim: str = "fb") -> Array:
    """A view without the all-zero margins at the front ("f"), the back ("b") or both."""
    ends = trim.lower()
    if ends not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: trim must be 'f', 'b' or 'fb', not {trim!r}")
    x = _core.asarray(filt)
    if not x.any():
        return x[(slice(0),) * x.ndim]
    return x[
        tuple(
            slice(used.min() if "f" in ends else None, used.max() + 1 if "b" in ends else None)
            for used in _core.nonzero(x)
        )
    ]
