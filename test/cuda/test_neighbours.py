"""Beside CuPy, PyTorch and JAX, and with hardware counters. The kit runs these on a GPU."""

import contextlib
import functools
import importlib

import numpy as np
import pytest

import lazyfire as lf
from fresh import run_fresh

pytestmark = pytest.mark.peers


@pytest.fixture
def keep_busy():
    """A function that queues some tenths of a second of our work, and returns at once."""
    a = lf.full((8192, 8192), 1e-4)
    lf.eval(a @ a)
    return lambda: [lf.eval(a @ a) for _ in range(10)]


IMPORTS = {
    "dlpack": lambda x: lf.from_dlpack(x) * 3 - 2,
    "copy": lambda x: lf.from_dlpack(x, copy=True),
    "interface": lambda x: lf.asarray(x) * 3 - 2,
}


@pytest.mark.parametrize("consume", IMPORTS.values(), ids=IMPORTS)
def test_jax_does_not_reuse_memory_that_we_have_yet_to_read(consume, keep_busy):
    jax = importlib.import_module("jax")
    make = jax.jit(lambda value: jax.numpy.full(1 << 24, value, "float32"))
    for _ in range(2):  # the first round compiles
        source = make(1.0).block_until_ready()
        keep_busy()
        lf.eval(y := consume(source))
        del source
        others = [make(7.0).block_until_ready() for _ in range(6)]
        assert (y.max(), y.min(), len(others)) == (1, 1, 6)


@pytest.mark.parametrize("consume", IMPORTS.values(), ids=IMPORTS)
@pytest.mark.parametrize("non_blocking", [None, False, True])
def test_cupy_may_write_once_we_have_let_go(consume, non_blocking, keep_busy):
    cupy = importlib.import_module("cupy")
    with (
        contextlib.nullcontext()
        if non_blocking is None
        else cupy.cuda.Stream(non_blocking=non_blocking)
    ):
        for _ in range(2):
            source = cupy.ones(1 << 22, "float32")
            keep_busy()
            lf.eval(y := consume(source))
            source.fill(7)
            assert (y.max(), y.min()) == (1, 1)


@pytest.mark.parametrize("take", [lf.from_dlpack, lf.asarray])
def test_an_import_waits_for_the_producer(take):
    cupy = importlib.import_module("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        m = cupy.ones((8192, 8192))
        results = [m @ m for _ in range(4)]
        assert take(results[-1])[-1, -1] == 8192


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("function", ["from_dlpack", "asarray"])
def test_writes_reach_the_other_side(library, function):
    module = importlib.import_module(library)
    take = getattr(module, function)
    if (library, function) == ("torch", "asarray"):  # which insists on the buffer protocol
        take = functools.partial(module.as_tensor, device="cuda")
    x = lf.arange(6.0) * 2
    theirs = take(x[1::2])
    theirs += 1
    for _ in range(100):
        x += 1
    assert theirs.tolist() == x[1::2].tolist() == [103, 107, 111]
    assert getattr(lf, function)(theirs).tolist() == [103, 107, 111]
    assert tuple(take(lf.zeros((0, 3))).shape) == (0, 3)


USES = {
    "torch": "import torch; t = torch.rand(99, 99, device='cuda'); torch.linalg.eigvalsh(t @ t.T)",
    "jax": "import jax; assert jax.default_backend() == 'gpu'; jax.numpy.linalg.qr(np.eye(9))",
}


@pytest.mark.parametrize("library", USES)
def test_a_library_that_is_imported_later_finds_its_own_cuda(library):
    importlib.import_module(library)
    program = f"""
    a = lf.eye(64)
    lf.eval(a @ a + 1, lf.linalg.qr(a)[1])
    {USES[library]}
    names = ("libcublas", "libcusolver", "libnvrtc.")
    paths = [line.split()[-1] for line in open("/proc/self/maps") if any(n in line for n in names)]
    print(len({{"/nvidia/" in path for path in paths}}))
    """
    assert run_fresh(program) == ["1"]


def test_counters_replay_a_kernel_without_repeating_its_effect(capsys):
    lf.init(kernel_profiler=True)
    try:
        assert lf.profiler.set_toolkit("cupti")
        x, a = lf.asarray(np.ones(1 << 20)), lf.asarray(np.ones((256, 256)))
        instructions = lf.profiler.Metric("sm__inst_executed.sum", "instructions", "{:.0f}")
        with lf.profiler.collect_metrics(
            [*lf.profiler.predefined_metrics("cache_hit_rate"), instructions]
        ):
            x += 1
            lf.eval(x, product := a @ a)
        lf.profiler.print_info("trace")
    finally:
        lf.profiler.set_toolkit("default")
        lf.init(kernel_profiler=False)
    assert (x[5], product[0, 0]) == (2, 256)
    assert "instructions" in capsys.readouterr().out
