"""Local alignment of two DNA sequences by Smith and Waterman's method, element by element.

Each cell depends on three earlier ones, so no NumPy expression replaces the loops. This times the
function on NumPy, and then with `lazyfire.compile`.
"""

import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy

import lazyfire

Array = Any
GAP = 2


def similarity(a: int, b: int) -> int:
    return 3 if a == b else -3


def align(xp: ModuleType, first: Array, second: Array) -> tuple[int, int, int]:
    """Return the best score, and where that alignment ends in each sequence."""
    scores = xp.zeros((len(first) + 1, len(second) + 1), int)
    best = end_of_first = end_of_second = 0
    for i, a in enumerate(first, start=1):
        for j, b in enumerate(second, start=1):
            paired = scores[i - 1, j - 1] + similarity(a, b)
            scores[i, j] = max(paired, scores[i - 1, j] - GAP, scores[i, j - 1] - GAP, 0)
            if scores[i, j] > best:
                best, end_of_first, end_of_second = scores[i, j], i, j
    return int(best), end_of_first, end_of_second


def sequences(xp: ModuleType, length: int) -> tuple[Array, Array]:
    """Two random sequences that share a stretch."""
    first, second = xp.random.default_rng(0).integers(4, size=(2, length))
    second[length // 2 :][: length // 5] = first[length // 4 :][: length // 5]
    return first, second


def timed(function: Callable[..., Any], xp: ModuleType, length: int) -> tuple[Any, float]:
    inputs = sequences(xp, length)
    start = time.perf_counter()
    return function(xp, *inputs), time.perf_counter() - start


def main(length: int = 1500) -> None:
    expected, plain = timed(align, numpy, length)
    print(f"NumPy        {plain:8.3f} s  {expected}")
    compiled = lazyfire.compile(align)
    for call in ("first", "second"):
        result, seconds = timed(compiled, lazyfire, length)
        print(f"{call + ' call':12} {seconds:8.3f} s  {result}  {plain / seconds:.0f}x")
    print(lazyfire.explain(compiled))


if __name__ == "__main__":
    main()
