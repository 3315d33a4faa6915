"""Our arrays as the chunks of `dask.array`. Imported along with it.

Dask reaches a chunk through NumPy's functions, which come to us by NumPy's protocols. That covers
`concatenate`, `tensordot`, `einsum` and `take`. Here is what it would otherwise do in NumPy.
"""

from typing import Any

import dask.array as da
import numpy
from dask.array import dispatch
from dask.array.backends import NumpyBackendEntrypoint, array_creation_dispatch
from dask.utils import Dispatch

from lazyfire import _core
from lazyfire._core import Array


def _count_elements(x: Array, **options: Any) -> Array:
    """How many elements a reduction folds into each of its results."""
    counts = dispatch.numel_lookup.dispatch(numpy.ndarray)(x, **options)
    if counts.size == 0:
        return _core.asarray(counts, device=x.device)
    return _core.full(counts.shape, counts.flat[0], device=x.device)


def _to_numpy(x: Array) -> Any:
    return numpy.array(x)


def _to_ours(chunk: Any, **options: Any) -> Any:
    """A copy, since Dask may keep the original, and shared memory does not fuse."""
    return (_core.asarray if isinstance(chunk, Array) else _core.array)(chunk, **options)


def _created(name: str, template: str) -> Any:
    """Dask's own function of this name, with an array of ours for its `template` parameter."""

    def create(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(template) is None:
            kwargs[template] = _core.empty(0)
        return getattr(array_creation_dispatch.dispatch("numpy"), name)(*args, **kwargs)

    return staticmethod(create)


_to_lazyfire = Dispatch("to_lazyfire")
_to_lazyfire.register(object, _to_ours)


class Backend(NumpyBackendEntrypoint):
    """What `array.backend: lazyfire` in Dask's configuration and `to_backend("lazyfire")` use."""

    arange = _created("arange", "like")
    empty = _created("empty", "meta")
    full = _created("full", "meta")
    ones = _created("ones", "meta")
    zeros = _created("zeros", "meta")

    @classmethod
    def to_backend_dispatch(cls) -> Any:
        return _to_lazyfire

    @classmethod
    def to_backend(cls, data: Any, **kwargs: Any) -> Any:
        if isinstance(data._meta, Array) and not kwargs:
            return data
        return data.map_blocks(_to_ours, **kwargs)


da.register_chunk_type(Array)
array_creation_dispatch.register_backend("lazyfire", Backend())
dispatch.numel_lookup.register(Array, _count_elements)
dispatch.to_numpy_dispatch.register(Array, _to_numpy)
dispatch.empty_lookup.register(Array, _core.empty)
dispatch.percentile_lookup.register(Array, dispatch.percentile_lookup.dispatch(numpy.ndarray))
