"""Runs the benchmarks one after another, and writes performance.md and speed.svg to a folder."""

import argparse
import json
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from chart import LEGEND, draw
from rows import SUITES
from timing import duration

BENCH = Path(__file__).resolve().parent

OUTSIDE_COLUMNS = {
    "lazyfire": "Import changed",
    "compiled": "Loops compiled",
    "numba": "Numba's port",
    "jax": "JAX's port",
}

# The sweep's rows that are worth listing are those slower than this, and not over at once.
LOSING_RATIO = 0.9
SHORTEST_LISTED = re.compile(r"\b(\d+\.\d+ m?s|([2-9]\d|\d{3})\.\d+ us)\s+\d+\.\d+x$")


def output_of(script: str, *arguments: object, check: bool = True) -> str:
    print(f"== {script}", flush=True)
    command = [sys.executable, BENCH / f"{script}.py", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=check).stdout.rstrip()


def block(text: str) -> str:
    return f"```text\n{text}\n```"


def table(lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def comparison(rows: dict[str, dict]) -> str:
    libraries = list(dict.fromkeys(library for row in rows.values() for library in row))[1:]
    names = [LEGEND.get(library, library) for library in libraries]
    lines = [
        ["", "NumPy", *names, "First call", "Array MB (NumPy's)"],
        ["---", *["--:"] * (len(names) + 3)],
    ]
    ours = []
    for name, row in rows.items():
        ratios = {library: row["numpy"]["seconds"] / row[library]["seconds"] for library in row}
        best = max(ratios, key=ratios.__getitem__)
        cells = {library: f"{ratio:.3g}x" for library, ratio in ratios.items()}
        cells[best] = f"**{cells[best]}**"
        megabytes = [row[library]["array_bytes"] / 1e6 for library in ("lazyfire", "numpy")]
        lines.append(
            [
                name,
                duration(row["numpy"]["seconds"]),
                *(cells.get(library, "-") for library in libraries),
                duration(row["lazyfire"]["first_seconds"]),
                "{:.1f} ({:.1f})".format(*megabytes),
            ]
        )
        ours.append(ratios["lazyfire"])
    return f"{table(lines)}\n\nlazyfire's geometric mean is {statistics.geometric_mean(ours):.1f}x."


def outside_table(root: Path | None) -> str:
    if root is None:
        return "They were not run."
    with tempfile.NamedTemporaryFile() as file:
        arguments = ["--libraries", *OUTSIDE_COLUMNS, "--json", file.name]
        print(output_of("outside", root, *arguments, check=False))
        results = json.load(file)
    reference = {name: result["seconds"] for name, result in results["numpy"].items()}
    columns = [
        {
            name: reference[name] / r["seconds"]
            for name, r in results[key].items()
            if "error" not in r
        }
        for key in OUTSIDE_COLUMNS
    ]
    lines = [["", "NumPy", *OUTSIDE_COLUMNS.values()], ["---", *["--:"] * (len(columns) + 1)]]
    for name, seconds in reference.items():
        cells = (f"{column[name]:.3g}x" if name in column else "-" for column in columns)
        lines.append([name, duration(seconds), *cells])
    lines.append(["Kernels", "", *(str(len(column)) for column in columns)])
    means = (statistics.geometric_mean(column.values() or [1]) for column in columns)
    lines.append(["**Geometric mean**", "", *(f"**{mean:.2f}x**" for mean in means)])
    return table(lines)


def sweep_fields() -> dict[str, object]:
    header, *rows, _ = output_of("sweep", check=False).splitlines()  # it fails if any is slow
    losing = [
        row
        for row in rows
        if " gives " in row
        or (SHORTEST_LISTED.search(row) and float(row.split()[-1][:-1]) < LOSING_RATIO)
    ]
    return {
        "functions": len(rows),
        "losing": LOSING_RATIO,
        "sweep": block("\n".join([header, *losing])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=1, help="of the comparison with peers")
    parser.add_argument("--outside", type=Path, help="the folder that outside.py needs")
    options = parser.parse_args()
    with tempfile.NamedTemporaryFile() as file:
        print(output_of("compare", "all", "--rounds", options.rounds, "--json", file.name))
        report = json.load(file)
    machine, rows = report["machine"], report["rows"]
    versions = machine["versions"].items()
    page = (
        (BENCH / "performance.md.in")
        .read_text()
        .format(
            threads=machine["threads"],
            processor=machine["processor"],
            python=platform.python_version(),
            versions=", ".join(f"{library} {version}" for library, version in versions),
            rounds=options.rounds,
            outside=outside_table(options.outside),
            **{
                suite: comparison({name: rows[name] for name in SUITES[suite]})
                for suite in ("programs", "kernels")
            },
            **sweep_fields(),
            **{name: block(output_of(name)) for name in ("small_calls", "cold_start", "scaling")},
            **{
                name: output_of(name)
                for name in ("signals", "distributions", "dask_chunks", "profiler_overhead")
            },
        )
    )
    (options.folder / "performance.md").write_text(page)
    (options.folder / "speed.svg").write_text(draw(report))


if __name__ == "__main__":
    main()
