"""Memory, accuracy and reproducibility over long loops and long arrays."""

import math
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import lazyfire as lf

pytestmark = pytest.mark.cpu_only


def run_fresh(source, **variables):
    """The output of a program in a process of its own, with these LAZYFIRE_ variables."""
    options = {f"LAZYFIRE_{name.upper()}": str(value) for name, value in variables.items()}
    program = "import numpy as np, lazyfire as lf\n" + textwrap.dedent(source)
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | options, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


PEAK = """
def peak_megabytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) >> 10
"""


def test_a_million_dependent_operations_run_in_bounded_memory():
    loop = """
x = lf.arange(8)
for step in range(500_000):
    x = (x + step) ^ 5
    if step == 50_000:
        early, compiled = peak_megabytes(), lf.stats()["kernels_compiled"]
print(peak_megabytes() - early, lf.stats()["kernels_compiled"] - compiled, int(x[3]))
"""
    growth, compiled, value = map(int, run_fresh(PEAK + loop).split())
    want = 3
    for step in range(500_000):
        want = (want + step) ^ 5
    assert value == want
    assert growth <= 8
    assert compiled <= 1  # the loop's kernel may move up to the optimised level


def test_pending_sums_do_not_keep_every_input_alive():
    loop = """
block = np.ones(2 << 20)
total = lf.asarray(block) + 0
lf.eval(total)
early = peak_megabytes()
for _ in range(60):
    total = total + lf.asarray(block)
print(int(total[0]), peak_megabytes() - early)
"""
    value, growth = map(int, run_fresh(PEAK + loop).split())
    assert value == 61
    assert growth <= 8 * 16


def test_bits_depend_on_neither_threads_nor_compile_level(tmp_path):
    source = """
    import hashlib
    x = lf.asarray(np.random.default_rng(0).normal(size=(301, 403)))
    def results(y):
        return (lf.sin(y * 1e6) * lf.exp(y)).sum(), y.sum(axis=0), y.var(axis=1), lf.tanh(y) / 3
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
    digests = run_fresh(source, cpu_max_num_threads=1, cache_dir=tmp_path / "a").split()
    digests += run_fresh(
        source, cpu_max_num_threads=3, cpu_block_dim=1000, cache_dir=tmp_path / "b"
    ).split()
    assert len(digests) == 4
    assert len(set(digests)) == 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_are_at_least_as_accurate_as_numpys(dtype):
    host = np.random.default_rng(0).uniform(0, 1, (24, 50_001)).astype(dtype)
    exact = np.array([math.fsum(row) for row in host.tolist()], dtype=np.longdouble)

    def error(sums):
        return np.abs(np.asarray(sums) - exact).sum()

    x = lf.asarray(host)
    numpys = error(host.sum(axis=1))
    assert error(x.sum(axis=1)) <= numpys
    assert error([np.asarray(row.sum()) for row in x]) <= numpys
    assert error(lf.asarray(host.T.copy()).sum(axis=0)) <= numpys


class TestDiskCache:
    PROGRAM = """
    total = int((lf.arange(50) * 3).sum())
    print(total, lf.stats()["kernels_compiled"] > 0)
    """

    def compiles(self, folder):
        total, compiled = run_fresh(self.PROGRAM, cache_dir=folder).split()
        assert total == "3675"
        return compiled == "True"

    def test_a_second_process_compiles_nothing(self, tmp_path):
        assert self.compiles(tmp_path / "new" / "cache")
        assert not self.compiles(tmp_path / "new" / "cache")

    @pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-1] + b"?"])
    def test_a_damaged_entry_is_replaced(self, tmp_path, damage):
        self.compiles(tmp_path)
        for entry in tmp_path.iterdir():
            entry.write_bytes(damage(entry.read_bytes()))
        assert self.compiles(tmp_path)
        assert not self.compiles(tmp_path)

    def test_a_folder_that_others_can_write_is_not_trusted(self, tmp_path):
        self.compiles(tmp_path)
        tmp_path.chmod(0o777)
        assert self.compiles(tmp_path)

    def test_an_impossible_folder_costs_only_the_compilation(self, tmp_path):
        (tmp_path / "file").touch()
        assert self.compiles(tmp_path / "file" / "cache")


@pytest.mark.parametrize("update", ["x = x * 0.5 + 1", "x = lf.asarray(block)"])
def test_a_history_of_sums_does_not_keep_every_array(update):
    loop = f"""
block = np.full(1 << 18, 2.0)
x, history = lf.full(1 << 18, 2.0), []
float(lf.asarray(block).sum())
early = peak_megabytes()
for _ in range(300):
    {update}
    history.append(x.sum() / 4)
print(peak_megabytes() - early, *set(map(int, history)))
"""
    growth, value = map(int, run_fresh(PEAK + loop).split())
    assert value == 1 << 17
    assert growth <= 64


def test_a_write_meets_a_running_kernel_that_reads_its_target():
    run_fresh("""
    import threading
    n = 1 << 19
    for _ in range(20):
        t, w = lf.asarray(np.zeros(n)), lf.asarray(np.zeros(n))
        y = lf.cos(lf.exp(t + w) - 1) ** 1.7
        del t
        reader = threading.Thread(target=lf.eval, args=(y,))
        reader.start()
        w[0] = 5
        reader.join()
        assert (y == 1).all() and w[0] == 5
    """)


def test_a_masked_write_keeps_another_threads_write():
    run_fresh("""
    import threading
    n = 1 << 19
    mask = lf.asarray(np.arange(n) > 0)
    for _ in range(20):
        x = lf.asarray(np.zeros(n))
        pending = lf.cos(x) ** 1.7
        writer = threading.Thread(target=x.__setitem__, args=(0, 7))
        writer.start()
        x[mask] = 1
        writer.join()
        assert x[0] == 7 and x.sum() == n + 6 and (pending == 1).all()
    """)
