"""Times lazyfire beside NumPy, after checking that their values agree.

    demo       sliced products and a fused expression
    kernels    every row of kernels.py
    programs   the programs in examples/

Times are the steady state. "First call" is lazyfire's, and includes compiling.
"""

import argparse
import json
import runpy
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from kernels import KERNELS
from timing import as_tuple, duration, forced, in_new_process, seconds_per_call

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
DEMO = [
    *(f"sliced {kind} {n}" for n in (64, 512) for kind in ("column", "row")),
    "arithmetic 1e7",
    "softmax 4096x1024",
]


@dataclass
class Measurement:
    values: list[np.ndarray]  # from the first call, then from a warm one
    rtol: float
    first_seconds: float
    seconds: float


def measure(xp: ModuleType, name: str) -> Measurement:
    if name in KERNELS:
        run, inputs, rtol = KERNELS[name].run, KERNELS[name].setup(xp), KERNELS[name].rtol
    else:
        example = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        run, inputs, rtol = example["run"], example["setup"](xp), example["RTOL"]
    call = forced(xp, lambda: run(xp, *inputs))

    start = time.perf_counter()
    result = call()
    first_seconds = time.perf_counter() - start
    values = [np.array(part) for part in as_tuple(result)]
    del result
    seconds = seconds_per_call(xp, call, budget=0.3)
    values += [np.array(part) for part in as_tuple(call())]
    return Measurement(values, rtol, first_seconds, seconds)


def require_same(name: str, ours: Measurement, theirs: Measurement) -> None:
    for got, want in zip(ours.values, theirs.values, strict=True):
        exact = want.astype(np.result_type(want, np.float64))
        same_kind = (got.shape, got.dtype) == (want.shape, want.dtype)
        if not (same_kind and np.linalg.norm(got - exact) <= ours.rtol * np.linalg.norm(exact)):
            raise SystemExit(f"{name}: the result differs from NumPy's")


def compare(name: str, rounds: int) -> dict[str, float]:
    """Medians over rounds in which the two libraries take turns."""
    samples = []
    for _ in range(rounds):
        theirs, ours = (in_new_process(measure, library, name) for library in ("numpy", "lazyfire"))
        require_same(name, ours, theirs)
        samples.append((theirs.seconds, ours.seconds, ours.first_seconds))
    medians = map(statistics.median, zip(*samples, strict=True))
    return dict(zip(("numpy", "lazyfire", "first_call"), medians, strict=True))


def main() -> None:
    suites = {
        "demo": DEMO,
        "kernels": list(KERNELS),
        "programs": sorted(path.stem for path in EXAMPLES.glob("*.py")),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--only", default="", help="keep the rows whose name contains this")
    parser.add_argument("--rounds", type=int, default=1, help="report the median of this many")
    parser.add_argument("--json", type=Path, help="also write the times, in seconds, to this file")
    options = parser.parse_args()
    names = [name for name in suites[options.suite] if options.only in name]
    if not names or options.rounds < 1:
        parser.error("nothing to measure")

    print(f"{'':30}{'NumPy':>12}{'lazyfire':>12}{'speed-up':>10}{'first call':>13}")
    rows = {}
    for name in names:
        row = rows[name] = compare(name, options.rounds)
        print(
            f"{name:30}{duration(row['numpy']):>12}{duration(row['lazyfire']):>12}"
            f"{row['numpy'] / row['lazyfire']:9.2f}x{duration(row['first_call']):>13}",
            flush=True,
        )
    mean = statistics.geometric_mean(row["numpy"] / row["lazyfire"] for row in rows.values())
    print(f"{'geometric mean':54}{mean:9.2f}x")
    if options.json:
        options.json.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
