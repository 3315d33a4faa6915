"""Living inside the interpreter: import, the GIL, Ctrl-C and exit. Each test is a process."""

import subprocess
import sys
import textwrap

import pytest

# Hours of work in one kernel, over hardly any memory.
ENDLESS = "lf.sin(lf.arange(10**13, dtype=float)).sum()"


def output_of(source):
    command = [sys.executable, "-c", "import lazyfire as lf\n" + textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_import_leaves_rarely_used_modules_alone():
    loaded = output_of("import sys; print(*sys.modules)")
    assert not {"lazyfire.random", "lazyfire._protocols", "numpy.random"} & set(loaded)


@pytest.mark.cpu_only
@pytest.mark.parametrize("read", ["float", "numpy.asarray"])
def test_ctrl_c_abandons_a_kernel(read):
    # The other thread can only send the signal if the kernel has dropped the GIL.
    source = f"""
        import numpy, os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = lf.arange(4) * 2
        endless = {ENDLESS}
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {read}(endless)
        except KeyboardInterrupt:
            print("interrupted", x.sum())
    """
    assert output_of(source) == ["interrupted", "12"]


@pytest.mark.cpu_only
def test_exit_with_work_pending_and_running():
    source = """
        import numpy, threading
        shared = lf.asarray(numpy.ones(9), copy=False) + 1
        view, capsule = numpy.asarray(lf.ones(3)), lf.ones(3).__dlpack__()
        queued = lf.zeros(9)
        queued[2:] = shared[2:]
        started = threading.Event()

        def work():
            while True:
                float(lf.sin(lf.arange(1e5)).sum())
                started.set()

        threading.Thread(target=work, daemon=True).start()
        started.wait()
        print("done")
    """
    assert output_of(source) == ["done"]


@pytest.mark.cpu_only
def test_exit_while_a_daemon_thread_compiles(monkeypatch):
    monkeypatch.setenv("LAZYFIRE_CACHE_DIR", "off")
    source = """
        import threading
        started = threading.Event()

        def work():
            for length in range(1, 100):
                x = lf.arange(50.0)
                for _ in range(length):
                    x = lf.sin(x)
                float(x.sum())
                started.set()

        threading.Thread(target=work, daemon=True).start()
        started.wait()
        print("done")
    """
    for _ in range(3):
        assert output_of(source) == ["done"]
