"""Running a program in a process of its own, for tests of what could harm the process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

_PRELUDE = f"""
import os, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
import numpy as np, lazyfire as lf
"""

# Far longer than any of the programs needs, and far shorter than one that is stuck would take.
PATIENCE = 120


def start_fresh(source, before_import="", **variables):
    """Starts a program that has `os`, `sys`, `np` and `lf`, with these LAZYFIRE_ variables."""
    options = {f"LAZYFIRE_{name.upper()}": str(value) for name, value in variables.items()}
    return subprocess.Popen(
        [
            sys.executable,
            "-W",
            "ignore::DeprecationWarning",
            "-c",
            before_import + _PRELUDE + textwrap.dedent(source),
        ],
        env=os.environ | options,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, timeout=PATIENCE):
    """The words that the program printed. It must succeed, and print no complaint."""
    __tracebackhide__ = True
    with process:
        try:
            output, errors = process.communicate(timeout=timeout)
        finally:
            process.kill()
    assert (process.returncode, errors) == (0, ""), f"status {process.returncode}\n{errors}"
    return output.split()


def run_fresh(source, timeout=PATIENCE, **variables):
    __tracebackhide__ = True
    return finish(start_fresh(source, **variables), timeout)
