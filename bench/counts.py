"""Checks what each row launches, copies, allocates, holds and compiles against counts.json.

Unlike times, these are the same on every run, so the tests guard them. After a change that lowers
them, or raises them for a good reason, record them again with --update.
"""

import argparse
import json
import sys
from pathlib import Path
from types import ModuleType

from rows import SUITES, load_row
from timing import array_bytes_at_peak, forced, in_new_process

RECORD = Path(__file__).with_name("counts.json")
PER_WARM_CALL = ("kernel_launches", "gemv_calls", "gemm_calls", "bytes_copied", "bytes_allocated")

# Another processor rounds differently, which can add a step to an iterative solver, and takes
# other amounts of scratch memory.
SLACK = 1.1


def count_rows(lf: ModuleType) -> dict[str, dict[str, int]]:
    """A kernel that several rows share counts as compiled by the first of them."""
    lf.init(device="cpu", cpu_max_num_threads=2, compile="always")
    counts = {}
    for name in SUITES["all"]:
        row = load_row(name)
        inputs = row.setup(lf)
        call = forced(lf, lambda row=row, inputs=inputs: row.run(lf, *inputs))
        cold = lf.stats()
        call()
        warm = lf.stats()
        peak_bytes = array_bytes_at_peak(lf, call)
        end = lf.stats()
        counts[name] = {key: end[key] - warm[key] for key in PER_WARM_CALL}
        counts[name]["peak_bytes"] = peak_bytes
        counts[name]["kernels_compiled"] = end["kernels_compiled"] - cold["kernels_compiled"]
    return counts


def excesses(counts: dict[str, dict[str, int]], recorded: dict[str, dict[str, int]]) -> list[str]:
    return [
        f"{name}: {key} is {count}, but {limit} is recorded"
        for name, row in counts.items()
        for key, count in row.items()
        if count > SLACK * (limit := recorded.get(name, {}).get(key, 0))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="record today's counts")
    update = parser.parse_args().update
    counts = in_new_process(count_rows, "lazyfire")
    if update:
        lines = (f" {json.dumps(name)}: {json.dumps(row)}" for name, row in counts.items())
        RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        return 0
    found = excesses(counts, json.loads(RECORD.read_text()))
    print(*found or ["No count has grown."], sep="\n")
    if found:
        print("If that is intended, run: python bench/counts.py --update")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
