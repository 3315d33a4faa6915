"""Memory, accuracy and reproducibility over long loops and long arrays."""

import math

import numpy as np
import pytest

import lazyfire as lf
from fresh import run_fresh

pytestmark = pytest.mark.cpu_only

PEAK = """
from survival import megabytes
peak_megabytes = lambda: int(megabytes("VmHWM"))
"""


def test_a_million_dependent_operations_run_in_bounded_memory():
    loop = """
x = lf.arange(8)
for step in range(500_000):
    x = (x + step) ^ 5
    if step == 50_000:
        lf.sync()  # for the kernels that another thread is still compiling
        early, compiled = peak_megabytes(), lf.stats()["kernels_compiled"]
print(peak_megabytes() - early, lf.stats()["kernels_compiled"] - compiled, int(x[3]))
"""
    growth, compiled, value = map(int, run_fresh(PEAK + loop))
    want = 3
    for step in range(500_000):
        want = (want + step) ^ 5
    assert value == want
    assert growth <= 8
    assert compiled <= 1  # the loop's kernel may come to repay it


def test_pending_sums_do_not_keep_every_input_alive():
    loop = """
block = np.ones(2 << 20)
total = lf.array(block) + 0
lf.eval(total)
early = peak_megabytes()
for _ in range(60):
    total = total + lf.array(block)
print(int(total[0]), peak_megabytes() - early)
"""
    value, growth = map(int, run_fresh(PEAK + loop))
    assert value == 61
    assert growth <= 8 * 16


def test_bits_depend_on_neither_threads_nor_compile_level(tmp_path):
    source = """
    import hashlib
    x = lf.array(np.random.default_rng(0).normal(size=(301, 403)))
    def results(y):
        sums = (lf.sin(y * 1e6) * lf.exp(y)).sum(), y.sum(axis=0), lf.roll(y, 5, 1).sum(axis=1)
        signed_zeros = (y * 0).max(axis=1)
        return *sums, y.var(axis=1), lf.tanh(y) / 3, (1 + y / 64).prod(axis=1), signed_zeros
    def digest():
        parts = [part for y in (x, x.astype("float32"), x[:9, :21]) for part in results(y)]
        return hashlib.sha256(b"".join(np.asarray(part).tobytes() for part in parts)).hexdigest()
    first = digest()
    compiled = lf.stats()["kernels_compiled"]
    for _ in range(60):
        lf.eval(*results(x), *results(x.astype("float32")))
        digest()
    assert lf.stats()["kernels_compiled"] > compiled
    print(first, digest())
    """
    digests = run_fresh(source, cpu_max_num_threads=1, cache_dir=tmp_path / "a")
    digests += run_fresh(
        source, cpu_max_num_threads=3, cpu_block_dim=1000, cache_dir=tmp_path / "b"
    )
    assert len(digests) == 4
    assert len(set(digests)) == 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_are_at_least_as_accurate_as_numpys(dtype):
    host = np.random.default_rng(0).uniform(0, 1, (24, 50_001)).astype(dtype)
    exact = np.array([math.fsum(row) for row in host.tolist()], dtype=np.longdouble)

    def error(sums):
        return np.abs(np.asarray(sums) - exact).sum()

    x = lf.array(host)
    numpys = error(host.sum(axis=1))
    assert error(x.sum(axis=1)) <= numpys
    assert error([np.asarray(row.sum()) for row in x]) <= numpys
    assert error(lf.array(host.T.copy()).sum(axis=0)) <= numpys


@pytest.mark.parametrize("update", ["x = x * 0.5 + 1", "x = lf.array(block)"])
def test_a_history_of_sums_does_not_keep_every_array(update):
    loop = f"""
block = np.full(1 << 18, 2.0)
x, history = lf.full(1 << 18, 2.0), []
float(lf.array(block).sum())
early = peak_megabytes()
for _ in range(300):
    {update}
    history.append(x.sum() / 4)
print(peak_megabytes() - early, *set(map(int, history)))
"""
    growth, value = map(int, run_fresh(PEAK + loop))
    assert value == 1 << 17
    assert growth <= 64


@pytest.mark.parametrize(
    ("operations", "on_disk"), [(40_000, False), pytest.param(10**6, True, marks=pytest.mark.slow)]
)
def test_ever_new_expressions_leave_memory_flat(operations, on_disk, tmp_path):
    # The warm-up fills the cache of 2,048 kernels.
    source = f"import soak; print(*soak.soak({operations}, warm_up=22_000))"
    folder = tmp_path if on_disk else "off"
    report = run_fresh(source, timeout=3600, cache_dir=folder, compile="always")
    kernels, memory_growth, code_growth = map(float, report)
    print(f"{kernels:.0f} kernels, {memory_growth:.1f} MiB more, {code_growth:.1f} MiB more code")
    assert kernels > (operations - 22_000) / 10
    assert memory_growth < 8
    assert code_growth < 2
    assert sum(entry.stat().st_size for entry in tmp_path.iterdir()) < 300 << 20


@pytest.mark.parametrize(
    "call",
    [
        lambda x: lf.searchsorted(x, lf.arange(30_000.0)),
        lambda x: lf.linalg.solve(
            x[:90_000].reshape(300, 300) % 7 + 1e4 * lf.eye(300), lf.ones((300, 40))
        ),
    ],
)
def test_kept_results_of_library_calls_let_go_of_their_operands(call):
    lf._core._take_peak_bytes()
    before = lf._core._take_peak_bytes()
    results = [call(lf.array(np.arange(200_000.0))) for _ in range(100)]
    assert lf._core._take_peak_bytes() - before < sum(x.nbytes for x in results) + 20e6
