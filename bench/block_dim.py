"""Compare the automatic `cpu_block_dim` with manual ones and with one thread.

    python bench/block_dim.py [--largest 1e8] [--all]

The automatic choice should be within 15% of the best manual one, and no slower than one thread.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import lazyfire as lf
from timing import duration

ROUNDS = 15
BATCH_SECONDS = 0.004


def fill(size: int) -> Callable[[], None]:
    return lambda: lf.eval(lf.full(size, 1.5, lf.float32))


def reduction(size: int) -> Callable[[], None]:
    x = lf.ones(size, lf.float32)
    lf.eval(x)
    return lambda: lf.eval(lf.sum(x))


def batch_seconds(call: Callable[[], None], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def median_times(
    call: Callable[[], None], setups: dict[str, Callable[[], None]]
) -> dict[str, float]:
    """The setups take turns, so that a change in the machine's speed affects them all alike."""
    lf.init()
    warm_until = time.perf_counter() + 0.3  # long enough to reach optimised code
    while time.perf_counter() < warm_until:
        estimate = batch_seconds(call, 3)
    count = max(1, round(BATCH_SECONDS / estimate))
    samples: dict[str, list[float]] = {name: [] for name in setups}
    for _ in range(ROUNDS):
        for name, setup in setups.items():
            lf.init()
            setup()
            call()
            samples[name].append(batch_seconds(call, count))
    return {name: statistics.median(times) for name, times in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--largest", type=float, default=1e8, help="elements")
    parser.add_argument("--all", action="store_true", help="show every manual choice")
    options = parser.parse_args()

    print("| Kernel | Elements | Automatic | Best manual (block) | Ratio | One thread | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for kernel in (fill, reduction):
        for size in (10**power for power in range(3, 10) if 10**power <= options.largest):
            blocks = [4**power for power in range(4, 16) if size // 20_000 < 4**power < size // 2]
            manual = {str(b): partial(lf.init, cpu_block_dim=b) for b in [*blocks, size // 2, size]}
            others = {"auto": lf.init, "serial": partial(lf.init, cpu_max_num_threads=1)}
            times = median_times(kernel(size), others | manual)
            auto, serial, best = times["auto"], times["serial"], min(manual, key=times.__getitem__)
            print(
                f"| {kernel.__name__} | {size:,} | {duration(auto)} "
                f"| {duration(times[best])} ({best}) | {auto / times[best]:.2f} "
                f"| {duration(serial)} | {auto / serial:.2f} |",
                flush=True,
            )
            if options.all:
                print("  " + ", ".join(f"{block}: {duration(times[block])}" for block in manual))


if __name__ == "__main__":
    main()
