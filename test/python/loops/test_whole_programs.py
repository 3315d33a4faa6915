"""Compiled loops under `python -m lazyfire run`, and beside signals, threads and Numba."""

import os
import subprocess
import sys
import textwrap

import pytest

from fresh import run_fresh

HELPER = """
def squares(n):
    total = 0
    for i in range(n):
        total += i * i
    return total
"""


@pytest.fixture
def launch(tmp_path):
    def run(source, *command, **variables):
        (tmp_path / "helper.py").write_text(HELPER)
        (tmp_path / "program.py").write_text(textwrap.dedent(source))
        options = {"LAZYFIRE_COMPILE": "always", "LAZYFIRE_CACHE_DIR": "off", **variables}
        done = subprocess.run(
            [sys.executable, "-m", "lazyfire", *(command or ["run"]), "program.py"],
            cwd=tmp_path,
            env=os.environ | options,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


PROGRAM = """
import numpy as np, helper
count = 0
for k in range(100):
    count += k
for word in "ab":
    print(word, end=" ")
print(count, k, helper.squares(10), [name for name in globals() if "." in name])
print(np.stats()["kernels_compiled"])
"""


def test_run_compiles_the_users_loops_unless_told_not_to(launch):
    assert launch(PROGRAM).splitlines() == ["a b 4950 99 285 []", "2"]
    assert launch(PROGRAM, "run", "--no-compile").splitlines() == ["a b 4950 99 285 []", "0"]


def test_a_nest_is_kept_on_disk(launch, tmp_path):
    cache = {"LAZYFIRE_CACHE_DIR": str(tmp_path / "cache")}
    assert [launch(PROGRAM, **cache).split()[-1] for _ in range(2)] == ["2", "0"]


def test_the_profiler_lists_the_loops(launch):
    report = launch(PROGRAM, "profile", "--replace-numpy")
    assert report.partition("\nloops\n")[2].splitlines() == [
        "helper.py:4  compiled",
        "program.py:4  compiled",
        "program.py:6  runs in Python: it calls `print` (line 7)",
    ]
    assert any("loop" in line and line.endswith("program.py:4") for line in report.splitlines())


def test_ctrl_c_stops_a_nest_with_its_variables_assigned(launch):
    source = """
    import os, signal, threading, time
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def press():
        while turns < 1000:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)
    turns = twice = 0
    threading.Thread(target=press).start()
    try:
        while True:
            turns += 1
            for k in range(2):
                twice += 1
    except KeyboardInterrupt:
        print(turns >= 1000, 0 <= 2 * turns - twice <= 2)
    """
    assert launch(source).split() == ["True", "True"]


def test_a_nest_sees_what_another_thread_assigns(launch):
    source = """
    import threading, time, lazyfire
    class State:
        is_done = False
    state, spins = State(), 0
    def spin():
        global spins
        while not state.is_done:
            spins += 1
    thread = threading.Thread(target=spin)
    thread.start()
    while spins < 10**7:
        time.sleep(0.001)
    state.is_done = True
    thread.join()
    print(lazyfire.explain(spin).loops[0].state)
    """
    assert launch(source).split() == ["compiled"]


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("test", "change"),
    [
        ("not queue", "queue.append(1)"),
        ("x[0] >= 0", "x[0] = -1e99"),
        ("turns >= 0", "turns = -9**19"),
    ],
)
def test_a_nest_sees_what_a_signal_handler_changes(launch, test, change):
    source = f"""
    import signal, numpy as np
    def handle(*_):
        global turns
        if turns > 10**5:
            {change}
    queue, x, turns = [], np.zeros(3), 0
    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    while {test}:
        x = x + 1
        turns += 1
    signal.setitimer(signal.ITIMER_REAL, 0)
    print("ended")
    """
    assert launch(source) == "ended\n"


def test_a_function_can_be_pickled_by_value(launch):
    pytest.importorskip("cloudpickle")
    source = """
    import cloudpickle, pickle
    def total(n):
        result = 0
        for a in range(n):
            for i, (b, c) in enumerate(zip(range(n), range(n), strict=True), start=1):
                while b > 0:
                    b -= 1
                    result += a * i + c
        return result
    print(pickle.loads(cloudpickle.dumps(total))(4) == total(4))
    """
    assert launch(source).split() == ["True"]


@pytest.mark.cpu_only
def test_numba_gets_the_loops_as_they_were_written(launch):
    pytest.importorskip("numba")
    assert launch("import numba, helper; print(numba.njit(helper.squares)(10))") == "285\n"


@pytest.mark.cpu_only
def test_threads_record_array_statements_side_by_side(tmp_path):
    # Every row has slices of new lengths, so each thread keeps making and freeing graphs.
    (tmp_path / "rows.py").write_text(
        "import lazyfire as lf\n"
        "@lf.compile\n"
        "def fill(a, b):\n"
        "    for i in range(len(a)):\n"
        "        a[i, : i + 2] = b[: i + 2] * 2 + b[1 : i + 3] - b[2 : i + 4]\n"
        "a, b = lf.zeros((2000, 2002)), lf.ones(2004)\n"
        "for _ in range(40):\n"
        "    fill(a, b)\n"
        "print(int(a.sum()))\n"
    )
    program = f"import runpy; runpy.run_path({str(tmp_path / 'rows.py')!r})"
    options = {"compile": "always", "cpu_block_dim": 200, "cpu_max_num_threads": 4}
    assert run_fresh(program, **options) == [str(2 * sum(range(2, 2002)))]
