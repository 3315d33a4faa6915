"""What the tests of the runtime share: the stand-in's counters, and fresh processes."""

import ctypes
import os
import subprocess
import sys
import textwrap

stand_in = ctypes.CDLL("libcuda.so.1")
stand_in.stand_in_calls.restype = stand_in.stand_in_bytes_in_use.restype = ctypes.c_int64


def calls(*functions):
    return sum(stand_in.stand_in_calls(function.encode()) for function in functions)


def waits():
    return calls("cuStreamSynchronize", "cuEventSynchronize")


def run(script, **variables):
    """What a new process prints. Its default device is the CPU unless a variable says otherwise."""
    fixed = {"LAZYFIRE_DEVICE": "", "LAZYFIRE_CACHE_DIR": "off", "LAZYFIRE_COMPILE": "always"}
    environment = {**os.environ, **fixed, **variables}
    command = [sys.executable, "-c", "import lazyfire as lf\n" + textwrap.dedent(script)]
    done = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
