"""Living inside the interpreter: import, the GIL, Ctrl-C and exit. Each test is a process."""

import textwrap

import pytest

from fresh import run_fresh


def test_import_leaves_rarely_used_modules_alone():
    loaded = run_fresh("print(*sys.modules)")
    assert not {"lazyfire.random", "lazyfire._protocols", "numpy.random"} & set(loaded)
    assert not {"dask", "threadpoolctl"} & set(loaded)


def test_an_old_threadpoolctl_does_not_stop_the_import():
    source = """
        import importlib, types, warnings
        sys.modules["threadpoolctl"] = types.ModuleType("threadpoolctl")
        with warnings.catch_warnings(record=True) as caught:
            print(importlib.reload(lf).ones(3).sum(), "threadpoolctl" in str(caught[0].message))
    """
    assert run_fresh(source) == ["3.0", "True"]


INTERRUPTS = """
import signal, threading
from survival import bystanders
signal.signal(signal.SIGINT, signal.default_int_handler)

# Days of work for any kernel, over no memory.
waves = lf.sin(lf.arange(1e16))

def press_ctrl_c_soon():
    # The other thread can only send the signal if the work has dropped the GIL.
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()

def interrupt(work):
    try:
        press_ctrl_c_soon()
        work()
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.cpu_only
@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_abandons_a_kernel_of_any_form(threads):
    source = """
rows = waves.reshape(4, -1)
with bystanders():
    interrupt(lambda: float(waves.sum()))
    interrupt(lambda: np.asarray(waves.argmax()))
    interrupt(lambda: lf.eval(waves.reshape(-1, 1000).sum(axis=0)))
    interrupt(lambda: lf.eval(waves[: 10**13].reshape(-1, 10**6).sum(axis=1)))
    interrupt(lambda: lf.eval((rows - rows.mean(axis=1, keepdims=True)).max(axis=1)))
    interrupt(lambda: print(rows.sum(axis=1).cumsum()))
    interrupt(lambda: lf.eval(lf.concatenate([rows.sum(axis=1), lf.ones(1)])))
"""
    assert run_fresh(INTERRUPTS + source, cpu_max_num_threads=threads) == ["interrupted"] * 7


@pytest.mark.cpu_only
def test_ctrl_c_ends_a_wait_for_another_threads_kernel():
    source = """
import time
total = waves.sum(keepdims=True)
with bystanders():
    compiled = lf.stats()["kernels_compiled"]
    threading.Thread(target=total.item, daemon=True).start()
    while lf.stats()["kernels_compiled"] == compiled:
        time.sleep(0.01)
    interrupt(total.item)
sys.stdout.flush()
os._exit(0)
"""
    assert run_fresh(INTERRUPTS + source, cache_dir="off") == ["interrupted"]


@pytest.mark.cpu_only
def test_interrupted_work_gives_the_right_values_afterwards():
    source = """
n = 1 << 20
x, counts = lf.array(np.arange(float(n))), lf.array(np.zeros(n))

def go_on(step):
    try:
        press_ctrl_c_soon()
        while True:
            step()
    except KeyboardInterrupt:
        pass

def update():
    counts[1:] += lf.cos(x[1:] * 0)
    lf.eval(counts)

def add_up():
    total = lf.array(np.zeros(3))
    sums = lf.cos(lf.arange(3e8) * 0).reshape(2, -1).sum(axis=1)
    totals.append((total, sums))
    total[1:] = sums  # large enough to run at the call

with bystanders():
    go_on(update)
    print(counts[1:].min() == counts[1:].max() > 0)
    totals = []
    go_on(add_up)
    total, sums = totals[-1]
    print(total.tolist() == [0, *sums.tolist()] == [0, 1.5e8, 1.5e8])
"""
    assert run_fresh(INTERRUPTS + source) == ["True", "True"]


@pytest.mark.cpu_only
def test_exit_with_work_pending_and_running():
    source = """
        import numpy, threading
        shared = lf.array(numpy.ones(9), copy=False) + 1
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
    assert run_fresh(source) == ["done"]


@pytest.mark.cpu_only
@pytest.mark.parametrize("work", ["lf.sin(lf.arange(1e16)).sum()", "lf.linalg.svd(matrix)"])
def test_exit_abandons_a_kernel_and_waits_for_a_library(work):
    source = f"""
        import threading, time
        matrix = lf.array(np.random.default_rng(0).random((1200, 1200)))
        threading.Thread(target=lambda: lf.eval({work}), daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert run_fresh(source) == ["done"]


@pytest.mark.cpu_only
def test_exit_while_a_daemon_thread_frees_shared_memory_under_a_limit():
    source = """
        import resource, threading
        resource.setrlimit(resource.RLIMIT_AS, (32 << 30, 32 << 30))
        matrix, started = lf.ones((300, 300)), threading.Event()

        def work():
            while True:
                product = (lf.array(np.ones((300, 300)), copy=False) + 1) @ matrix
                started.set()
                lf.eval(product)

        threading.Thread(target=work, daemon=True).start()
        started.wait()
        print("done")
    """
    for _ in range(4):
        assert run_fresh(source) == ["done"]


@pytest.mark.cpu_only
def test_a_programs_own_signal_handler_runs_after_the_kernel():
    source = """
    total = lf.sin(lf.arange(3e8)).sum()
    signal.signal(signal.SIGINT, lambda *_: print(abs(float(total)) < 3))
    press_ctrl_c_soon()
    lf.eval(total)
    for timer in set(threading.enumerate()) - {threading.current_thread()}:
        timer.join()
    """
    assert run_fresh(INTERRUPTS + textwrap.dedent(source)) == ["True"]


@pytest.mark.cpu_only
def test_one_ctrl_c_during_a_kernel_calls_an_asyncio_handler_once():
    source = """
    import asyncio

    async def main():
        calls = []
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, calls.append, 1)
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        lf.sin(lf.arange(3e8)).sum()
        while not calls:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        print(len(calls))

    asyncio.run(main())
    """
    assert run_fresh(INTERRUPTS + textwrap.dedent(source)) == ["1"]


@pytest.mark.cpu_only
def test_the_first_product_loses_no_variable_that_another_thread_sets():
    source = """
    import ctypes, threading, time
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    a, names, done = lf.array(np.ones((600, 600))), [], threading.Event()

    def keep_setting():
        while not done.is_set():
            names.append(f"SETTING_{len(names)}")
            os.environ[names[-1]] = "1"
            time.sleep(0.0001)

    thread = threading.Thread(target=keep_setting)
    thread.start()
    lf.eval(a @ a)
    done.set()
    thread.join()
    print(all(getenv(name.encode()) for name in names), getenv(b"OPENBLAS_THREAD_TIMEOUT"))
    """
    assert run_fresh(source) == ["True", "None"]


@pytest.mark.cpu_only
def test_exit_while_a_daemon_thread_compiles():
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
        assert run_fresh(source, cache_dir="off") == ["done"]
