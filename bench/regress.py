"""Builds two git revisions and names the rows, and their kernels, that the second has slowed.

Both run today's rows, in turns and in fresh processes. A few rounds screen every row. A suspect
gets more rounds, and only those count, so that the noise which singled it out cannot convict it.
The exit status is 1 if a row has slowed.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from rows import ROOT, SUITES, load_row
from timing import duration, forced, in_new_process, seconds_per_call

SCREENING_ROUNDS, CONFIRMING_ROUNDS, MOST_CONFIRMATIONS = 3, 11, 3
SIGNIFICANCE = 0.01 / MOST_CONFIRMATIONS


def install(revision: str) -> Path:
    """The folder from which that revision's package imports. It is built once and kept."""
    git = ["git", "-C", str(ROOT)]
    found = subprocess.run(
        [*git, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"],
        stdout=subprocess.PIPE,
        text=True,
    )
    if found.returncode != 0:
        raise SystemExit(f"{revision} is not a revision of this repository")
    commit = found.stdout.strip()
    folder, source = ROOT / "build/revisions" / commit, ROOT / "build/revisions/source"
    if (folder / "lazyfire").exists():
        return folder
    print(f"Building {revision} ({commit[:10]})", flush=True)
    shutil.rmtree(source, ignore_errors=True)  # one path for all, so that ccache serves them
    source.mkdir(parents=True)
    archive = subprocess.check_output([*git, "archive", commit])
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    options = ["--no-build-isolation", "--no-deps", "-C", "build-dir=build", "--target", folder]
    environment = {"CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0))), **os.environ}
    subprocess.run([*pip, *options, source], env=environment, check=True)
    return folder


@dataclass
class Sample:
    seconds: float
    kernel_seconds: dict[str, float]  # per call, from the profiler


Samples = tuple[list[Sample], list[Sample]]  # of the old revision and the new, in pairs


def measure(lf: ModuleType, name: str) -> Sample:
    row = load_row(name)
    inputs = row.setup(lf)
    call = forced(lf, lambda: row.run(lf, *inputs))
    seconds = seconds_per_call(lf, call, budget=0.15)

    calls = math.ceil(min(0.03 / seconds, 20))
    lf.init(kernel_profiler=True)
    for _ in range(calls):
        call()
    with tempfile.NamedTemporaryFile() as trace:
        lf.profiler.export_trace(trace.name)
        events = json.load(trace)["traceEvents"]
    kernels: Counter[str] = Counter()
    for event in events:
        if event["ph"] == "X" and event["cat"] != "compile":
            kernels[event["name"]] += event["dur"] * 1e-6 / calls
    return Sample(seconds, dict(kernels))


def take_turns(name: str, folders: list[Path], rounds: int) -> Samples:
    samples: Samples = [], []
    for turn in range(rounds):
        for side in (turn % 2, 1 - turn % 2):
            samples[side].append(in_new_process(measure, "lazyfire", name, folder=folders[side]))
    return samples


def median_ratio(old: list[float], new: list[float]) -> float:
    return statistics.median(n / o if o else math.inf for o, n in zip(old, new, strict=True))


def signed_rank_chance(differences: list[float]) -> float:
    """How often differences of these sizes but random signs would lean as far upwards."""
    ranked = list(enumerate(sorted(differences, key=abs), 1))
    ways = Counter({0: 1})  # to reach each sum of ranks
    for rank, _ in ranked:
        ways += Counter({total + rank: count for total, count in ways.items()})
    observed = sum(rank for rank, difference in ranked if difference > 0)
    return sum(count for total, count in ways.items() if total >= observed) / 2 ** len(ranked)


def has_slowed(old: list[float], new: list[float], tolerance: float) -> bool:
    """Slower by more than `tolerance`, and than chance would give over these paired rounds."""
    differences = [(n - o) / (n + o) for o, n in zip(old, new, strict=True) if n != o]
    return median_ratio(old, new) > 1 + tolerance and signed_rank_chance(differences) < SIGNIFICANCE


def times_of(samples: Samples) -> tuple[list[float], list[float]]:
    return [sample.seconds for sample in samples[0]], [sample.seconds for sample in samples[1]]


def examine(name: str, folders: list[Path], tolerance: float) -> Samples:
    screening = take_turns(name, folders, SCREENING_ROUNDS)
    if median_ratio(*times_of(screening)) <= 1 + tolerance / 2:
        return screening
    samples: Samples = [], []
    for _ in range(MOST_CONFIRMATIONS):
        for side, more in zip(samples, take_turns(name, folders, CONFIRMING_ROUNDS), strict=True):
            side += more
        old, new = times_of(samples)
        if median_ratio(old, new) <= 1 + tolerance or has_slowed(old, new, tolerance):
            break
    return samples


def explain_slowdown(old: list[Sample], new: list[Sample], tolerance: float) -> list[str]:
    lines = []
    for kernel in sorted({kernel for sample in new for kernel in sample.kernel_seconds}):
        times = [[sample.kernel_seconds.get(kernel, 0.0) for sample in side] for side in (old, new)]
        if has_slowed(*times, tolerance):
            before, after = map(statistics.median, times)
            lines.append(f"{kernel}: {duration(before) if before else 'new'} -> {duration(after)}")
    return lines or ["no kernel is slower: the time goes between the kernels"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--only", default="", help="keep the rows whose name contains this")
    parser.add_argument("--tolerance", type=float, default=0.1, help="the slowdown that matters")
    options = parser.parse_args()
    names = [name for name in SUITES["all"] if options.only in name]
    if not names:
        parser.error("nothing to measure")
    folders = [install(options.old), install(options.new)]

    slowed = []
    print(f"{'':30}{'old':>12}{'new':>12}{'new / old':>11}")
    for name in names:
        samples = examine(name, folders, options.tolerance)
        old, new = times_of(samples)
        times = "".join(f"{duration(statistics.median(side)):>12}" for side in (old, new))
        print(f"{name:30}{times}{median_ratio(old, new):11.2f}", flush=True)
        if has_slowed(old, new, options.tolerance):
            slowed.append(name)
            print(
                *(f"    {line}" for line in explain_slowdown(*samples, options.tolerance)), sep="\n"
            )
        elif median_ratio(old, new) > 1 + options.tolerance:
            print("    undecided: the machine is too noisy")
    print("Slower: " + ", ".join(slowed) if slowed else "Nothing is slower beyond the noise.")
    return int(bool(slowed))


if __name__ == "__main__":
    sys.exit(main())
