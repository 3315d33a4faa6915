"""What the profiler adds to a tiny launch, from writing the operation to recording it."""

import time

import lazyfire as lf
from timing import duration

LAUNCHES = 20_000


def seconds_per_launch(x: lf.Array, profiled: bool) -> float:
    lf.init(kernel_profiler=profiled)
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        lf.eval(x + x)
    return (time.perf_counter() - start) / LAUNCHES


def main() -> None:
    x = lf.asarray([1.0] * 16)
    rounds = [(seconds_per_launch(x, False), seconds_per_launch(x, True)) for _ in range(15)]
    off, on = map(min, zip(*rounds, strict=True))
    print(f"off {duration(off)}, on {duration(on)}: {duration(on - off)} per launch")


if __name__ == "__main__":
    main()
