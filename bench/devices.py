"""Times single operations, the examples or the signal functions on one device, beside peers.

    python bench/devices.py operations lazyfire cupy
    python bench/devices.py examples lazyfire cupy jax
    python bench/devices.py examples lazyfire:1 lazyfire:4 lazyfire:16 --device cpu

A number after a colon limits the threads. Each ratio is that column's time over the first one's. A
star marks a result whose sum of magnitudes is over 1% from the first column's.
"""

import argparse
import importlib.util
import json
import os
import statistics
import sys
import time
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpu import adapter, rows_within
from suites import SUITES, Call
from timing import as_tuple, duration, seconds_until_done


def measure(tools: SimpleNamespace, call: Call) -> dict[str, float]:
    results: tuple[Any, ...] = ()

    def forced() -> None:
        nonlocal results
        results = as_tuple(call())
        tools.force(results)

    forced()
    first = results[0]
    size = float(np.abs(first if np.isscalar(first) else tools.fetch(first)).sum(dtype=float))
    return {"size": size, "seconds": seconds_until_done(forced, lambda: tools.wait(results), 0.1)}


def measure_column(suite: str, column: str, device: str) -> None:
    """Prints a line per row, so that a process that runs out of time keeps what it has."""
    library, _, threads = column.partition(":")
    os.environ["JAX_ENABLE_X64"] = "1"
    if threads:
        os.environ["LAZYFIRE_CPU_MAX_NUM_THREADS"] = threads
    tools = adapter(library, device)
    for name, call in SUITES[suite](tools.xp, 2048**2 if device == "cpu" else 4096**2):
        try:
            print(json.dumps([name, measure(tools, call)]), flush=True)
        except Exception as error:  # a peer may lack anything
            print(f"{column}, {name}: {type(error).__name__}: {error}"[:200], file=sys.stderr)


def print_table(columns: dict[str, dict[str, Any]]) -> None:
    base, *others = columns.values()
    print(f"{'':28}" + "".join(f"{column:>20}" for column in columns))
    ratios = [
        {name: row["seconds"] / base[name]["seconds"] for name, row in rows.items() if name in base}
        for rows in others
    ]
    for name, ours in base.items():
        cells = [duration(ours["seconds"])]
        for rows, ratio in zip(others, ratios, strict=True):
            if name not in rows:
                cells.append("-")
                continue
            star = "" if np.isclose(rows[name]["size"], ours["size"], rtol=0.01) else "*"
            cells.append(f"{star}{duration(rows[name]['seconds'])} {ratio[name]:6.2f}x")
        print(f"{name:28}" + "".join(f"{cell:>20}" for cell in cells))
    means = (f"{statistics.geometric_mean(r.values()):.2f}x" if r else "-" for r in ratios)
    print(f"{'geometric mean':48}" + "".join(f"{mean:>20}" for mean in means))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("columns", nargs="+", help="those that are not installed are left out")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=600, help="the time for all columns")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        measure_column(options.suite, options.columns[0], options.device)
        return 0
    command = [__file__, f"--device={options.device}", "--child", options.suite]
    installed = [
        name for name in options.columns if importlib.util.find_spec(name.partition(":")[0])
    ]
    columns = rows_within(time.time() + options.seconds, command, installed)
    print_table(columns)
    return 0 if columns[installed[0]] else 1


if __name__ == "__main__":
    sys.exit(main())
