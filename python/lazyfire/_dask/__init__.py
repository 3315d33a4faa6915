"""What Dask needs in order to name, weigh and keep our arrays. Imported along with `dask`."""

import sys
from math import prod
from typing import Any

import numpy
from dask.sizeof import sizeof
from dask.tokenize import normalize_token

from lazyfire import _core
from lazyfire._core import Array

# A worker spills at 60% of its memory limit and pauses at 80%. Memory that we keep for reuse looks
# to it as if spilling had freed nothing, so that must fit well into the gap.
_SHARE_OF_WORKER_MEMORY_TO_CACHE = 0.05


def _token(array: Array) -> tuple[Any, ...]:
    values = normalize_token(numpy.asarray(array, order="C"))
    return "lazyfire", array.device, values


def _fit_cache_to_worker() -> None:
    get_worker = getattr(sys.modules.get("distributed"), "get_worker", None)
    try:
        limit = get_worker and get_worker().memory_manager.memory_limit
    except ValueError:  # not in a task
        return
    if limit:
        _core._limit_host_cache(int(limit * _SHARE_OF_WORKER_MEMORY_TO_CACHE))


def _evaluate_and_weigh(array: Array) -> int:
    """A worker weighs each result on the task's own thread, before it calls the task finished.

    So this is where a task's work is done. A result that stayed pending would keep its inputs alive
    behind the worker's back, and be computed by whoever sends or spills it.
    """
    _fit_cache_to_worker()
    _core.eval(array)
    stored = (n for n, stride in zip(array.shape, array.strides, strict=True) if stride or not n)
    return prod(stored) * array.itemsize


normalize_token.register(Array, _token)
sizeof.register(Array, _evaluate_and_weigh)
