"""Launches that are held back, to be replayed as graphs or while their kernels compile."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lazyfire as lf
from compare import assert_same, sample
from stand_in_calls import calls, run, stand_in


@pytest.fixture(autouse=True)
def nothing_shared():
    gc.collect()


def relax(xp, steps, look=lambda step, x: None):
    """Three kernels a step, with changing scalars, addresses and sizes."""
    a, x = xp.asarray(np.eye(20)[::-1] / 2), xp.asarray(sample((20, 7)))
    force = getattr(xp, "eval", id)
    for step in range(steps):
        force(y := a @ x[:, step % 7])
        force(y := y[: 15 + step % 5] + step)
        x[: len(y), (step + 1) % 7] = y
        look(step, x)
    return x


def test_a_loop_goes_to_the_driver_as_graphs():
    counted = ("cuLaunchKernel", "cuMemAllocFromPoolAsync", "cuMemFreeAsync")
    before = calls(*counted), calls("cuGraphLaunch")
    assert_same(relax(lf, 2000), relax(np, 2000))
    assert calls("cuGraphLaunch") - before[1] > 6000 / 32 * 0.8
    assert calls(*counted) - before[0] < 2500


def test_a_loop_that_keeps_reading_is_not_held_back():
    before = calls("cuGraphLaunch")
    relax(lf, 300, lambda step, x: step % 5 or float(x[0, 0]))
    assert calls("cuGraphLaunch") == before


@pytest.mark.parametrize("period", [13, 50])
def test_libraries_and_transfers_follow_what_is_held(period):
    def program(xp):
        def look(step, x):
            if step % period == 0:
                x[:] = xp.sort(x @ xp.asarray(np.eye(7)), axis=0)

        return relax(xp, 400, look)

    assert_same(program(lf), program(np))


def test_nothing_is_held_while_memory_is_shared():
    x = relax(lf, 40)
    capsule = x.__dlpack__(stream=-1)
    lf.explain(x[:2] + 1)
    before = calls("cuLaunchKernel")
    for _ in range(100):
        x += 1
    assert calls("cuLaunchKernel") == before + 100
    del capsule


def test_held_memory_is_returned():
    before = stand_in.stand_in_bytes_in_use(0)
    relax(lf, 100)
    lf.sync()
    assert stand_in.stand_in_bytes_in_use(0) <= before


def test_threads_interleave_their_loops():
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda steps: np.asarray(relax(lf, steps)), [200, 250, 300]))
    np.testing.assert_equal(results, [relax(np, steps) for steps in (200, 250, 300)])


COUNT_UP = """
    import ctypes
    x, failures = lf.zeros(4), 0
    for step in range(600):
        x += 1
        if step == 100:
            ctypes.CDLL("libcuda.so.1").stand_in_fail_once(b"{}", 1)
        try:
            lf.eval(x)
        except RuntimeError:
            failures += 1
    print(x[0], failures)
"""


@pytest.mark.parametrize(
    ("function", "failures"),
    [("cuLaunchKernel", 1), ("cuGraphAddKernelNode_v2", 0), ("cuGraphLaunch", 0)],
)
def test_a_failure_loses_no_launch(function, failures):
    assert run(COUNT_UP.format(function), LAZYFIRE_DEVICE="cuda") == f"600.0 {failures}\n"


def test_arrays_that_are_freed_make_room_for_held_launches():
    ballast = lf.asarray(np.ones(10**5))
    x = relax(lf, 40)
    del ballast
    before = calls("cuMemPoolTrimTo")
    stand_in.stand_in_fail_once(b"cuLaunchKernel", 2)  # out of memory
    assert_same(x, relax(np, 40))
    assert calls("cuMemPoolTrimTo") == before + 1


@pytest.mark.parametrize("fails", [False, True])
def test_kernels_compile_on_other_threads(fails):
    script = f"""
        import ctypes, numpy
        x = lf.asarray(numpy.ones(50))
        if {fails}:
            ctypes.CDLL("libcuda.so.1").stand_in_fail_once(b"nvrtcCompileProgram", 1)
        for function in (lf.sqrt, lf.floor, lf.negative, lf.exp2, lf.square):
            lf.eval(x := function(x))
        try:
            lf.sync()
        except RuntimeError as error:  # if it was this thread that met the failure
            assert "NVRTC" in str(error)
        print(x[0])
        lf.eval(lf.sin(x))  # and the exit waits for this one
    """
    options = {"LAZYFIRE_COMPILE": "auto", "LAZYFIRE_CPU_MAX_NUM_THREADS": "4"}
    assert run(script, LAZYFIRE_DEVICE="cuda", **options) == "0.25\n"
