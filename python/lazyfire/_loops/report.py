"""Which loops were compiled, and why the others were not."""

from __future__ import annotations

import os
from collections.abc import Iterable
from types import CodeType
from typing import NamedTuple

from lazyfire import _core
from lazyfire._loops.source import rewritten
from lazyfire._loops.syntax import Loop


class LoopReport(NamedTuple):
    """What has become of one loop so far."""

    file: str
    line: int
    state: str
    """`"kernels"`, `"threads"`, `"compiled"`, `"inside"` such a loop, or `"python"`."""
    reason: str
    """Why it runs in Python, always or at times; empty if there is nothing to say."""

    def __str__(self) -> str:
        words = {
            "kernels": "runs as kernels",
            "threads": "compiled, on several threads",
            "inside": "compiled with the loop around it",
            "python": "runs in Python",
        }.get(self.state, self.state)
        joint = ": " if self.state == "python" else "; at times in Python: "
        place = f"{os.path.basename(self.file)}:{self.line}"
        return f"{place}  {words}{joint if self.reason else ''}{self.reason}"


def _verdict(loop: Loop, compiled_until: int) -> tuple[str, str, int]:
    if loop.site is None:
        return "python", loop.reason, loop.reason_line
    has_run, compiled, threaded, as_arrays, reason, line = _core._loop_record(loop.site)
    if compiled:
        return "kernels" if as_arrays else "threads" if threaded else "compiled", reason, line
    if loop.line <= compiled_until and not reason:
        return "inside", "", 0
    cold = (
        "it has not run long enough to repay compiling" if has_run else "it has not run by itself"
    )
    return "python", reason or cold, line


def report(codes: Iterable[CodeType]) -> list[LoopReport]:
    reports = []
    for code in codes:
        compiled_until = 0
        for loop in rewritten[code].loops if code in rewritten else ():
            state, reason, line = _verdict(loop, compiled_until)
            if state != "python":
                compiled_until = max(compiled_until, loop.last_line)
            where = f" (line {line})" if line and line != loop.line else ""
            reports.append(LoopReport(code.co_filename, loop.line, state, reason + where))
    return sorted(dict.fromkeys(reports))
