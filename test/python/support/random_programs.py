"""Writes random array programs, runs them with NumPy and with lazyfire, and shrinks failures.

A program is a list of lines of Python. The writer runs each line with NumPy as it goes, and throws
away those that fail. Besides `xp`, the lines use these names:

    see(x)    records the values of `x`; the two runs must record exactly the same
    force(x)  evaluates, and `sync()` finishes queued writes; neither does anything in NumPy
    whole(x)  `x`, in which NumPy's run insists on small whole numbers: they add up in any order
    dense(x)  `x` in C order, or as a scalar, so that both sides agree on what is a view
    apart(x)  a copy for NumPy, some of whose assignments mishandle overlap; `x` for lazyfire

`python random_programs.py FIRST COUNT` tries a range of seeds.
"""

import argparse
import sys
import warnings

import numpy as np

import lazyfire as lf
from random_expressions import REFUSALS, Unsuitable, namespace
from random_statements import Writer


def strictly(function, *arguments):
    """Calls NumPy code with its warnings as errors, except those about floating point."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error")
        return function(*arguments)


def write_program(seed, large=False, steps=(12, 25, 40)):
    on_cpu = lf.__array_namespace_info__().default_device() == "cpu"
    writer = Writer(seed, large, exports=on_cpu)
    return strictly(writer.write, writer.pick(*steps))


def run(xp, lines):
    names = namespace(xp)
    try:
        for line in lines:
            exec(line, names)
        return names["seen"]
    finally:
        names.clear()


def difference(lines):
    """How lazyfire's run differs from NumPy's, or None."""
    wanted = strictly(run, np, lines)
    try:
        results = run(lf, lines)
    except Exception as error:
        return f"raises {error!r}"
    for number, (got, want) in enumerate(zip(results, wanted, strict=True)):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"result {number} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
        wrong = np.argwhere((got != want) & ((got == got) | (want == want)))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            return f"result {number} has {len(wrong)} wrong: {got[at]} at {at}, not {want[at]}"
    return None


def shrink(lines):
    """Removes lines for as long as a difference remains."""

    def still_differs(candidate):
        try:
            return difference(candidate) is not None
        except (Unsuitable, Warning, *REFUSALS):
            return False

    while True:
        before = len(lines)
        for run_length in (16, 1):
            for start in reversed(range(0, len(lines), run_length)):
                if still_differs(candidate := lines[:start] + lines[start + run_length :]):
                    lines = candidate
        if len(lines) == before:
            return lines


def report(lines):
    """None if the two libraries agree, or else a shrunk program and how they differ."""
    first = difference(lines)
    if first is None:
        return None
    lines = shrink(lines)
    return "\n".join([*lines, f"# {difference(lines) or first}"])


def main():
    parser = argparse.ArgumentParser(description="Tries a range of seeds, and prints what fails.")
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--large", action="store_true", help="arrays large enough for threads")
    parser.add_argument("--steps", type=int, nargs="+", default=(12, 25, 40), help="their lengths")
    options = parser.parse_args()
    failures = 0
    for seed in range(options.first, options.first + options.count):
        print(f"seed {seed}", end="\r", file=sys.stderr)
        if text := report(write_program(seed, options.large, options.steps)):
            print(f"# seed {seed}\n{text}\n", flush=True)
            failures += 1
    print(f"{options.count} programs from seed {options.first}: {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
