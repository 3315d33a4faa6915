"""Views whose elements overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lazyfire import _core

__all__ = ["sliding_window_view"]


def sliding_window_view(
    x: Any,
    window_shape: int | Sequence[int],
    axis: int | Sequence[int] | None = None,
    *,
    subok: bool = False,  # there are no subclasses, so both values are honoured
    writeable: bool = False,
) -> _core.Array:
    """A read-only view of every position of a window, whose own axes come last."""
    if writeable:
        raise NotImplementedError("sliding_window_view: writeable=True is not supported")
    return _core._sliding_window_view(x, window_shape, axis)
