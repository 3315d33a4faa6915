"""Where the time goes.

Switch the profiler on with `init(kernel_profiler=True)` or `LAZYFIRE_KERNEL_PROFILER=1`, or run
`python -m lazyfire profile script.py`. While it is off, reading the profile raises RuntimeError.
"""

from __future__ import annotations

import contextlib
import sys
from typing import TYPE_CHECKING, NamedTuple

from lazyfire._core import profiler as _native

if TYPE_CHECKING:
    import os
    from collections.abc import Iterable, Iterator

__all__ = [
    "Metric",
    "clear",
    "collect_metrics",
    "export_trace",
    "predefined_metrics",
    "print_info",
    "query",
    "scope",
    "set_toolkit",
    "total_time",
]


class QueryResult(NamedTuple):
    """A number of launches, and their times in milliseconds."""

    counter: int
    min: float
    max: float
    avg: float


class Metric(NamedTuple):
    """A GPU hardware counter as CUPTI names it, with its column's header and `str.format` style."""

    name: str
    header: str = ""
    format: str = "{:.4g}"


def print_info(mode: str = "count") -> None:
    """Print a row for each kernel, by total time (`"count"`), or for each launch (`"trace"`).

    The first form also lists the loops that have been through `compile`.
    """
    print(_native._report(mode), end="")
    if mode == "count" and "lazyfire._loops.source" in sys.modules:
        from lazyfire._loops import report, source

        if loops := report.report([*source.rewritten]):
            print("\nloops", *loops, sep="\n")


def query(name: str) -> QueryResult:
    """Count and time the launches of a kernel, a library call or a scope, without compilation."""
    return QueryResult(*_native._query(name))


def total_time() -> float:
    """Return the seconds spent in all launches, without compilation."""
    return _native._total_time()


def clear() -> None:
    """Forget everything that has been recorded."""
    _native._clear()


def export_trace(path: str | os.PathLike[str]) -> None:
    """Write the latest launches and compilations as Chrome trace JSON, which Perfetto opens."""
    trace = _native._chrome_trace()
    with open(path, "w", encoding="utf-8") as file:
        file.write(trace)


@contextlib.contextmanager
def _inside(name: str) -> Iterator[None]:
    path = _native._enter_scope(name)
    try:
        yield
    finally:
        _native._leave_scope(path)


def scope(name: str) -> contextlib._GeneratorContextManager[None]:
    """Attribute the work written in a `with` block or a decorated function to `name`.

    That holds even if laziness runs the work later. Scopes nest, and belong to their thread.
    """
    if not isinstance(name, str):
        raise TypeError(f"profiler.scope: needs a name, as in scope('step'), not {name!r}")
    return _inside(name)


def set_toolkit(name: str = "default") -> bool:
    """Choose `"default"` (times) or `"cupti"` (GPU counters too), and return whether that worked.

    If it did not, the reason is logged and nothing changes.
    """
    return _native._set_toolkit(name)


def predefined_metrics(name: str) -> list[Metric]:
    """Return a set of counters for `collect_metrics`.

    The sets are `"global_access"`, `"shared_access"`, `"atomic_access"`, `"cache_hit_rate"` and
    `"device_utilization"`.
    """
    return [Metric(*fields) for fields in _native._predefined_metrics(name)]


@contextlib.contextmanager
def collect_metrics(metrics: Iterable[Metric]) -> Iterator[None]:
    """Add these counters to the trace of each GPU launch that runs inside a `with` block.

    The earlier set is restored afterwards. Without the `"cupti"` toolkit this warns, and only times
    are recorded.
    """
    chosen = list(metrics)
    for metric in chosen:
        if not isinstance(metric, Metric):
            raise TypeError(f"profiler.collect_metrics: expected Metric objects, not {metric!r}")
    collecting = _native._collect_metrics(chosen)
    try:
        yield
    finally:
        del collecting  # a traceback would keep it alive


def __dir__() -> list[str]:
    return __all__
