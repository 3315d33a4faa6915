"""Timing one library in a process of its own, since idle BLAS threads would slow the other."""

import importlib
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any


def as_tuple(result: Any) -> tuple:
    return tuple(result) if isinstance(result, (tuple, list)) else (result,)


def forced(xp: ModuleType, call: Callable[[], Any]) -> Callable[[], Any]:
    """`call` followed by the evaluation of its results, which a lazy library would skip."""
    if xp.__name__ != "lazyfire":
        return call
    force, array = xp.eval, xp.Array

    def run() -> Any:
        result = call()
        if isinstance(result, array):
            force(result)
        else:
            force(*(part for part in as_tuple(result) if isinstance(part, array)))
        return result

    return run


def seconds_per_call(xp: ModuleType, call: Callable[[], Any], budget: float) -> float:
    return seconds_until_done(call, xp.sync if xp.__name__ == "lazyfire" else lambda: None, budget)


def seconds_until_done(call: Callable[[], Any], sync: Callable[[], Any], budget: float) -> float:
    """The median over batches of at least 5 ms, each ended by `sync`, after a warm-up."""

    def batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        sync()
        return time.perf_counter() - start

    count = 1
    warm_until = time.perf_counter() + budget / 2
    while time.perf_counter() < warm_until:
        count *= 2 if batch(count) < 0.005 else 1
    samples: list[float] = []
    deadline = time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < deadline:
        samples.append(batch(count) / count)
    return statistics.median(samples)


def array_bytes_at_peak(xp: ModuleType, call: Callable[[], Any]) -> int:
    """How much more memory the arrays of NumPy or lazyfire hold at the height of `call`."""
    if xp.__name__ == "lazyfire":
        xp._core._take_peak_bytes()
        before = xp._core._take_peak_bytes()
        call()
        return xp._core._take_peak_bytes() - before
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _with_library(job: Callable[..., Any], library: str, folder: Path | None, *rest: Any) -> Any:
    if folder is not None:
        sys.path.insert(0, str(folder))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        os.environ["LAZYFIRE_CACHE_DIR"] = empty  # so that a first call has to compile
        return job(importlib.import_module(library), *rest)


def in_new_process(
    job: Callable[..., Any], library: str, *arguments: Any, folder: Path | None = None
) -> Any:
    """Returns `job(the library's module, *arguments)`. The module may come from `folder`."""
    # These would pin OpenBLAS to an older kernel.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_with_library, job, library, folder, *arguments).result()


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.2f} {unit}"
    return f"{seconds * 1e6:.2f} us"
