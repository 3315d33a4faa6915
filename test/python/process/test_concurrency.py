"""Threads that share arrays, and forks among them."""

import numpy as np
import pytest

import lazyfire as lf
from compare import assert_same, check, sample
from fresh import run_fresh
from survival import bystanders, in_threads

# Kernels over the larger size run without the lock and the GIL.
SIZES = [64, pytest.param(1 << 17, marks=pytest.mark.large)]


@pytest.mark.parametrize("size", SIZES)
def test_eight_threads_share_pending_arrays(size):
    def build(xp, x):
        y = x * 2 + 1
        z = y * y - x
        queued = xp.zeros_like(x)
        queued[1:] = z[:-1] + y[1:]
        return y, z, z @ y.T, z.sum(axis=1), queued

    readers = [
        lambda xp, y, z, product, sums, queued: y + z,
        lambda xp, y, z, product, sums, queued: z[::-1, 3],
        lambda xp, y, z, product, sums, queued: product - sums,
        lambda xp, y, z, product, sums, queued: queued.max(),
        lambda xp, y, z, product, sums, queued: xp.sort(z),
        lambda xp, y, z, product, sums, queued: y[z > 9],
        lambda xp, y, z, product, sums, queued: queued @ y[0],
        lambda xp, y, z, product, sums, queued: sums,
    ]
    with bystanders():
        for turn in range(12):
            host = sample((8, size // 8), seed=turn)
            x = lf.array(host)
            shared = build(lf, x)

            def read(index):
                if index == turn % 8:
                    x[0] = 99  # the pending arrays keep the old values
                result = readers[index](lf, *shared)
                lf.eval(result)
                return result

            wanted = build(np, host)
            assert_same(in_threads(8, read), [reader(np, *wanted) for reader in readers])


WRITERS = {
    "number": lambda x, mask, step: x.__setitem__(mask, step),
    "update": lambda x, mask, step: x.__setitem__(mask, x[mask] + 1),
    "through a view": lambda x, mask, step: x[1:].__setitem__(mask[1:], step),
    "putmask": lambda x, mask, step: lf.putmask(x, mask, x + 1),
    "copyto": lambda x, mask, step: lf.copyto(x, x + 1, where=mask),
    "ufunc": lambda x, mask, step: lf.add(x, 1, out=x, where=mask),
}


@pytest.mark.parametrize("size", [SIZES[0], pytest.param(1 << 16, marks=pytest.mark.large)])
@pytest.mark.parametrize("writer", WRITERS)
def test_threads_write_through_disjoint_masks(writer, size):
    x, steps = lf.array(np.zeros(size)), 60
    masks = [lf.array(np.arange(size) % 4 == index) for index in range(4)]

    def write(index):
        for step in range(1, steps + 1):
            WRITERS[writer](x, masks[index], step)
            if step % 7 == 0:
                assert x[4 + index] == step

    in_threads(4, write)
    assert (np.asarray(x)[1:] == steps).all()


@pytest.mark.cpu_only
def test_processes_write_through_disjoint_masks_to_one_file(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(1 << 16))
    source = f"""
    x = lf.load({str(tmp_path / "x.npy")!r}, "r+")
    child = os.fork()
    mine = lf.array(np.arange(x.size) % 2 == (child == 0))
    for step in range(1, 300, 2):
        x[mine] = step
        lf.add(x, 1, out=x, where=mine)
        assert (x[mine] == step + 1).all()
    if child:
        print(os.waitpid(child, 0)[1], x.min(), x.max())
    """
    assert run_fresh(source) == ["0", "300.0", "300.0"]


@pytest.mark.parametrize("is_exported", [False, True])
def test_masked_writes_broadcast(is_exported):
    def program(xp, x, row, mask):
        export = np.asarray(x) if is_exported else None
        x[mask] = 7
        x[mask[:, 0]] = row
        x.T[:, mask[:, 1]] = row[:, None] * 2
        xp.copyto(x, row[None, None], where=mask[0])
        xp.copyto(x[::-1], x, where=mask[:, :1])
        xp.copyto(x[0, 0, ...], 5, where=True)
        xp.putmask(x, x > 1, row[:2])
        xp.divmod(x, 3, out=(x, xp.empty_like(x)), where=~mask)
        del export
        return x

    check(program, sample((5, 4)), sample(4, seed=1), sample((5, 4), "bool"))


@pytest.mark.cpu_only
def test_a_write_meets_a_running_kernel_that_reads_its_target():
    run_fresh("""
    import threading
    n = 1 << 19
    for _ in range(20):
        t, w = lf.array(np.zeros(n)), lf.array(np.zeros(n))
        y = lf.cos(lf.exp(t + w) - 1) ** 1.7
        del t
        reader = threading.Thread(target=lf.eval, args=(y,))
        reader.start()
        w[0] = 5
        reader.join()
        assert (y == 1).all() and w[0] == 5
    """)


@pytest.mark.cpu_only
def test_a_masked_write_keeps_another_threads_write():
    run_fresh("""
    import threading
    n = 1 << 19
    mask = lf.array(np.arange(n) > 0)
    for _ in range(20):
        x = lf.array(np.zeros(n))
        pending = lf.cos(x) ** 1.7
        writer = threading.Thread(target=x.__setitem__, args=(0, 7))
        writer.start()
        x[mask] = 1
        writer.join()
        assert x[0] == 7 and x.sum() == n + 6 and (pending == 1).all()
    """)


@pytest.mark.cpu_only
def test_a_fork_that_waits_lets_other_threads_start_and_end():
    source = """
    import threading, time
    from survival import in_a_child

    threading.Thread(target=lambda: lf.eval(lf.sin(lf.arange(2e8)).sum())).start()
    threading.Timer(0.1, int).start()
    time.sleep(0.05)
    print(in_a_child(lambda: int(lf.ones(3).sum())))
    """
    assert run_fresh(source) == ["3"]


@pytest.mark.cpu_only
def test_a_fork_survives_work_that_starts_between_its_hooks():
    source = """
    import threading, time
    from survival import in_a_child

    def start_work():
        threading.Thread(target=lambda: lf.sin(lf.arange(2e8)).sum()).start()
        threading.Timer(0.1, int).start()
        time.sleep(0.05)

    print(in_a_child(lambda: int(lf.ones(3).sum())))
    """
    # Hooks that are registered first run last, so this one has to precede the import.
    hook = "import os; os.register_at_fork(before=lambda: start_work())"
    assert run_fresh(source, before_import=hook) == ["3"]


@pytest.mark.cpu_only
def test_a_fork_after_the_package_is_reloaded():
    source = """
    import importlib
    from survival import in_a_child
    importlib.reload(lf)
    print(in_a_child(lambda: int(lf.ones(3).sum())))
    """
    assert run_fresh(source) == ["3"]


@pytest.mark.cpu_only
def test_more_threads_than_openblas_has_buffers():
    source = """
    a = lf.array(np.ones((2000, 2000)))
    print((a @ a).min(), lf.linalg.det(lf.broadcast_to(lf.eye(100), (400, 100, 100))).min())
    """
    assert run_fresh(source, cpu_max_num_threads=300) == ["2000.0", "1.0"]


@pytest.mark.cpu_only
def test_forks_while_other_threads_compute():
    source = """
    import itertools, threading
    from survival import bystanders, in_a_child

    matrix = lf.array(2 * np.eye(200))
    latest = lf.zeros(1 << 18)
    updated = lf.array(np.zeros(1 << 18))
    rng = lf.random.default_rng(lf.random.Philox4x32(0))
    new_numbers = itertools.count(2)

    def run_a_kernel():
        global latest
        latest = lf.sin(updated * 0)
        assert latest.max() == 0

    def compile_a_kernel():
        x = lf.zeros(9)
        for bit in bin(next(new_numbers)):
            x = x * x if bit == "1" else -x
        assert x.max() == 0

    def update():
        updated[1:] = lf.sqrt(updated[1:]) * 0
        assert updated[5] == 0

    def multiply_and_solve():
        assert lf.linalg.solve(matrix @ matrix, matrix)[3, 3] == 0.5

    def draw_and_sort():
        assert lf.sort(rng.random(50_000))[0] < 0.5

    jobs = [run_a_kernel, compile_a_kernel, update, multiply_and_solve, draw_and_sort]
    stop = threading.Event()
    sys.setswitchinterval(1e-4)

    def repeat(job):
        while not stop.is_set():
            job()

    def use_everything():
        assert latest.sum() == 0
        for job in jobs:
            job()
        return 1

    with bystanders():
        use_everything()
        threads = [threading.Thread(target=repeat, args=(job,), daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        print(sum(in_a_child(use_everything) for _ in range(8)))
        stop.set()
        for thread in threads:
            thread.join()
    """
    assert run_fresh(source, cache_dir="off", cpu_max_num_threads=3) == ["8"]
