"""What the tests of faults share. Their subprocesses import it too, so it does without pytest."""

import contextlib
import faulthandler
import os
import resource
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np

import lazyfire as lf


@contextlib.contextmanager
def bystanders():
    """Arrays in every state are as they should be afterwards, and the library still works."""
    host = np.arange(60.0).reshape(6, 10)
    stored, queued = lf.array(host), lf.array(host)
    view, pending, exported = stored[::2, 3], stored * 2, np.asarray(lf.array(host))
    queued[1] = stored[0] * 2
    yield
    assert stored.tolist() == exported.tolist() == host.tolist()
    assert view.tolist() == host[::2, 3].tolist()
    assert pending.tolist() == (host * 2).tolist()
    assert queued.tolist() == [host[0].tolist(), (host[0] * 2).tolist(), *host[2:].tolist()]
    assert (stored @ pending.T).tolist() == (host @ host.T * 2).tolist()


def megabytes(field):
    """A figure of this process's memory, such as VmRSS (resident) or VmHWM (its peak)."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


@contextlib.contextmanager
def memory_limit(spare_megabytes, kind="AS"):
    """As under `ulimit -v` ("AS") or `ulimit -d` ("DATA"), with this much left."""
    which = getattr(resource, f"RLIMIT_{kind}")
    before = resource.getrlimit(which)
    used = megabytes("VmSize" if kind == "AS" else "VmData")
    resource.setrlimit(which, (int((used + spare_megabytes) * 2**20), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(which, before)


def in_a_child(work, *arguments):
    """Runs `work` in a forked child, and gives what it returned: a small number, or None for 0."""
    child = os.fork()
    if child == 0:
        status = 1
        try:
            faulthandler.enable()
            faulthandler.register(signal.SIGALRM, chain=True)
            signal.alarm(60)  # a child that hangs must not outlive the test
            status = 10 + int(work(*arguments) or 0)
        except BaseException:
            traceback.print_exc()
            sys.stderr.flush()
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert 10 <= status < 20, f"the child for {arguments} ended with status {status}"
    return status - 10


def in_threads(count, work):
    """`work(0)`, `work(1)` and so on, all at once, with the interpreter switching often."""
    barrier = Barrier(count)

    def run(index):
        barrier.wait()
        return work(index)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(run, range(count)))
    finally:
        sys.setswitchinterval(interval)
