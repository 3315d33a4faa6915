"""lazyfire and each other numerical library work in one process, whichever is loaded first, and
that library's settings are the ones that it has alone."""

import functools
import subprocess
import sys

import pytest

pytestmark = pytest.mark.cpu_only

# Uses LLVM, SLEEF, Highway, our pool and, for the large inverse, OpenBLAS's own threads.
OURS = """
import lazyfire as lf
lf.init(cpu_max_num_threads=3)
x = lf.linspace(0.1, 1, 300_000)
assert lf.allclose(lf.sort(lf.arctan(lf.tan(x))[::-1]), x)
m = lf.eye(600) + 1
assert lf.allclose(lf.linalg.inv(m) @ m, lf.eye(600))
"""
OURS_WITH_GLOBAL_SYMBOLS = """
import os, sys, numpy
flags = sys.getdlopenflags()
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import lazyfire
sys.setdlopenflags(flags)
"""

# Each does some work, and defines `threads`.
THEIRS = {
    "numpy": """
import numpy
assert (numpy.ones((300, 300)) @ numpy.ones((300, 300)) == 300).all()
threads = lambda: None
""",
    "scipy": """
import numpy, scipy.fft, scipy.linalg
assert numpy.allclose(scipy.linalg.inv(numpy.eye(300) / 2), 2 * numpy.eye(300))
threads = scipy.fft.get_workers
""",
    "numba": """
import numba, numpy
compiled = numba.njit(parallel=True)(lambda x: numpy.sqrt(x).sum())
assert compiled(numpy.full(1000, 4.0)) == 2000
threads = lambda: (numba.get_num_threads(), numba.threading_layer())
""",
    "jax": """
import jax
assert jax.jit(lambda x: jax.numpy.sqrt(x @ x).sum())(jax.numpy.ones((16, 16))) == 1024
threads = jax.devices
""",
    "torch": """
import torch
x = torch.linspace(0.1, 1, 300_000)
assert torch.allclose(x.tan().arctan(), x) and (torch.ones(99, 99) @ torch.ones(99) == 99).all()
threads = lambda: (torch.get_num_threads(), torch.get_num_interop_threads())
""",
}

REPORT = """
import os, subprocess, threadpoolctl
pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] != "lazyfire"]
print(threads(), os.sched_getaffinity(0), sys.float_info.min / 2)
print(sorted((pool["filepath"], pool["num_threads"]) for pool in pools))
variables = subprocess.check_output("env", text=True).splitlines()
print(sorted(line for line in variables if "THREAD" in line or "OMP" in line))
"""


@functools.cache
def report_after(*steps):
    script = "\n".join(["import sys", *steps, REPORT])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def peers(*names):
    return [pytest.param(name, marks=pytest.mark.peers) for name in names]


@pytest.mark.parametrize("order", ["before", "after", "before, with global symbols"])
@pytest.mark.parametrize("library", ["numpy", "scipy", *peers("numba", "jax", "torch")])
def test_loading(library, order):
    theirs = THEIRS[library]
    steps = {
        "before": (OURS, theirs, OURS),
        "after": (theirs, OURS, theirs),
        "before, with global symbols": (OURS_WITH_GLOBAL_SYMBOLS, theirs, OURS),
    }
    assert report_after(*steps[order]) == report_after(theirs)


@pytest.mark.peers
def test_loading_after_torch_has_made_its_own_sleef_global():
    theirs = "import os; os.environ['TORCH_USE_RTLD_GLOBAL'] = '1'", THEIRS["torch"]
    assert report_after(*theirs, OURS) == report_after(*theirs)
