"""Installs the kit's wheels in a temporary folder, tests and times it, and prints the tables.

It needs no network. The tests run side by side, then the benchmarks one by one. All parts fit in
the time only by leaving out some tests and rows; fewer parts each get more of it.
"""

import argparse
import collections
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

KIT = Path(__file__).resolve().parent
SHAPES = "test/cuda/test_kernel_shapes.py"
NEIGHBOURS = "test/cuda/test_neighbours.py"
GRACE_SECONDS = 20  # for a test that is under way at the deadline
SANITIZER_STATUS = 86
HARMLESS = {"passed", "skipped", "not reached", "lacked a package"}

# Each has its arguments for pytest, and the most processes that share them.
TESTS = {
    "tests": ([SHAPES, "test/python", "--large"], 8),
    "long-programs": (["test/python/engine/test_long_programs.py", "--large"], 2),
    "huge": (["test/python/process/test_huge.py", "--large", "--slow"], 1),
    "neighbours": ([NEIGHBOURS, "--peers", "-k", "not counters"], 1),
    "memcheck": ([SHAPES], 2),
    "racecheck": ([SHAPES], 2),
}
TESTING_WEIGHT = 8

# Each has its command in bench, and its weight in the sharing out of time.
BENCHMARKS = {
    "kernels": ("gpu.py", 3),
    "operations": ("devices.py operations lazyfire cupy", 2),
    "examples": ("devices.py examples lazyfire cupy jax", 2),
    "signals": ("devices.py signals lazyfire cupy", 2),
    "scaling": (
        "devices.py examples lazyfire:1 lazyfire:2 lazyfire:4 lazyfire:8 lazyfire:16 --device=cpu",
        2,
    ),
}
PARTS = [*TESTS, "counters", *BENCHMARKS]


class Shard:
    """A pytest plugin that runs every `count`th test until a deadline, and saves a tally."""

    def __init__(self, index, count, deadline, tally_file):
        self.index, self.count, self.deadline = index, count, deadline
        self.tally_file, self.tally = Path(tally_file), collections.Counter()

    def pytest_collectreport(self, report):
        if report.failed and self.index == 0:
            is_missing = "ModuleNotFoundError" in report.longreprtext
            self.tally["lacked a package" if is_missing else "failed"] += 1

    def pytest_collection_finish(self, session):
        session.items[:] = session.items[self.index :: self.count]
        self.session, self.tally["not reached"] = session, len(session.items)

    def pytest_runtest_logreport(self, report):
        if report.when == "setup":
            self.tally["not reached"] -= 1
        if report.failed and "ModuleNotFoundError" in report.longreprtext:
            self.tally["lacked a package"] += 1
        elif report.when == "call" or not report.passed:
            self.tally[report.outcome] += 1
        self.tally_file.write_text(json.dumps(self.tally))
        if time.time() > self.deadline:
            self.session.shouldstop = "out of time"


def run_shard(job):
    import pytest

    arguments = ["-q", "--tb=short", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
    arguments += job.pop("tests")
    status = pytest.main(arguments, plugins=[Shard(**job)])
    return 0 if status == pytest.ExitCode.INTERRUPTED and time.time() > job["deadline"] else status


class Check:
    """One row of the table: some tests, shared out among processes."""

    def __init__(self, name, tests, processes, deadline, logs, wrapper=()):
        self.name, self.deadline, self.running = name, deadline, []
        for index in range(processes):
            stem = logs / f"{name}-{index}"
            tally_file = stem.with_suffix(".json")
            job = {"tests": tests, "index": index, "count": processes, "deadline": deadline}
            job["tally_file"] = str(tally_file)
            command = [*wrapper, sys.executable, __file__, "--shard", json.dumps(job)]
            scale = {"LAZYFIRE_TEST_SCALE": "30"} if name == "long-programs" else {}
            with open(stem.with_suffix(".log"), "w") as log:
                process = subprocess.Popen(
                    command, cwd=KIT, env=os.environ | scale, stdout=log, stderr=log
                )
            self.running.append((process, tally_file))

    def finish(self, report):
        """Gives the row, and whether every test that ran was sound. Logs go into `report`."""
        tally = collections.Counter()
        for process, tally_file in self.running:
            try:
                status = process.wait(max(0, self.deadline + GRACE_SECONDS - time.time()))
            except subprocess.TimeoutExpired:
                process.kill()
                status = process.wait()
            if tally_file.exists():
                tally.update(json.loads(tally_file.read_text()))
            if status == SANITIZER_STATUS:
                tally["processes with sanitizer errors"] += 1
            elif status not in (0, 1):
                tally["processes that ended abnormally"] += 1
            report.write(f"==== {tally_file.stem}\n{tally_file.with_suffix('.log').read_text()}")
        tally = +tally
        sound = tally["passed"] + tally["lacked a package"] > 0 and set(tally) <= HARMLESS
        counts = ", ".join(f"{count} {outcome}" for outcome, count in tally.items())
        verdict = (
            "FAILED" if not sound else "ok" if set(tally) <= {"passed", "skipped"} else "partial"
        )
        return f"{self.name:26}{verdict:9}{counts}", sound


def run_tests(options, deadline, logs):
    """Gives a row and its soundness for each part."""
    sanitizer = shutil.which("compute-sanitizer")
    checks, outcomes = [], []
    for name in (part for part in TESTS if part in options.parts):
        tests, processes = TESTS[name]
        wrapper = []
        if name.endswith("check"):
            wrapper = [sanitizer, f"--tool={name}", f"--error-exitcode={SANITIZER_STATUS}"]
        if options.device == "cpu" and (wrapper or name in ("neighbours", "huge")):
            outcomes.append((f"{name:26}not run: no GPU", True))
        elif wrapper and sanitizer is None:
            outcomes.append((f"{name:26}not run: no compute-sanitizer", True))
        else:
            processes = min(processes, max(1, len(os.sched_getaffinity(0)) // 2))
            tests = options.files if name == "tests" and options.files else tests
            checks.append(Check(name, tests, processes, deadline, logs, wrapper))
    with open(options.output / "tests.log", "w") as report:
        outcomes += [check.finish(report) for check in checks]
        if (
            "counters" in options.parts and options.device != "cpu"
        ):  # they need the GPU to themselves
            tests = [NEIGHBOURS, "--peers", "-k", "counters"]
            outcomes.append(Check("counters", tests, 1, time.time(), logs).finish(report))
    return outcomes


def run_benchmark(name, device, seconds):
    script, *arguments = BENCHMARKS[name][0].split()
    command = [sys.executable, KIT / "bench" / script, f"--device={device}", f"--seconds={seconds}"]
    done = subprocess.run([*command, *arguments], stdout=subprocess.PIPE, text=True)
    return f"\n== {name}\n{done.stdout.rstrip()}", done.returncode == 0


def run_kit(options, scratch):
    start = time.time()
    for wheel in KIT.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(scratch / "site")
    search_path = [str(scratch / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ.update(
        PYTHONPATH=os.pathsep.join(search_path),
        LAZYFIRE_DEVICE=options.device,
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    subprocess.run([sys.executable, "-m", "lazyfire", "info"], check=True)
    subprocess.run(
        [sys.executable, "-c", "import lazyfire as lf; lf.arange(9).sum().item()"], check=True
    )

    options.output.mkdir(parents=True, exist_ok=True)
    weights = {name: BENCHMARKS[name][1] for name in BENCHMARKS if name in options.parts}
    share = TESTING_WEIGHT / (TESTING_WEIGHT + sum(weights.values()))
    outcomes = run_tests(options, start + share * options.seconds - GRACE_SECONDS, scratch)
    table = options.output / "table.txt"
    for name in [*weights, None]:
        table.write_text("".join(f"{row}\n" for row, _ in outcomes))
        if name is not None:
            share = weights[name] / sum(weights.values())
            del weights[name]
            outcomes.append(
                run_benchmark(name, options.device, share * (start + options.seconds - time.time()))
            )
    print(f"\n{table.read_text()}")
    print(f"{time.time() - start:.0f} s on {options.device}; logs are in {options.output}")
    return 0 if all(sound for _, sound in outcomes) else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="for the part 'tests', only these test files")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--device", default="cuda", help="'cpu' tries the kit without a GPU")
    parser.add_argument("--seconds", type=float, default=470, help="the time for everything")
    parser.add_argument("--output", type=Path, default=Path("gpu-kit-results"))
    parser.add_argument("--shard", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.shard:
        return run_shard(options.shard)
    with tempfile.TemporaryDirectory() as scratch:
        return run_kit(options, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
