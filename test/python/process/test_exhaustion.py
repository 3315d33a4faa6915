"""Running out of memory or threads, and asking for more than any machine has."""

import numpy as np
import pytest

import lazyfire as lf
from fresh import run_fresh
from survival import bystanders

# LLVM and OpenBLAS end the process if an allocation fails, so each attempt is a forked child.
ATTEMPTS = """
from survival import bystanders, in_a_child, in_threads, memory_limit

def accumulate(xp, x):
    total = x + 0
    total += x[:, :64] @ x[:64]
    return total

PROGRAMS = {
    "kernel": lambda xp, x: xp.sin(x).sum(axis=0),
    "product": accumulate,
    "solve": lambda xp, x: xp.linalg.solve(x, x[0]),
    "batch": lambda xp, x: xp.linalg.eigvalsh(x.reshape(-1, 20, 20)),
    "sort": lambda xp, x: xp.argsort(x.ravel()),
}
host = np.random.default_rng(0).random((300, 300)) + 300 * np.eye(300)
x = lf.asarray(host)

def is_right(name, result):
    return np.allclose(np.asarray(result), WANTED[name]) and x.tolist() == host.tolist()

def runs_out(name, spare_megabytes, kind, threads=0):
    def attempt(_):
        try:
            result = PROGRAMS[name](lf, x)
            lf.eval(result)
        except MemoryError:
            return None
        return result

    def limited(_):
        with memory_limit(spare_megabytes, kind):
            return attempt(0)

    results = in_threads(threads, limited) if threads else [limited(0)]
    assert all(result is None or is_right(name, result) for result in results)
    assert is_right(name, attempt(0))
    return any(result is None for result in results)

WANTED = {name: program(np, host) for name, program in PROGRAMS.items()}
"""


@pytest.mark.cpu_only
@pytest.mark.parametrize(("name", "kind"), [("kernel", "AS"), ("product", "AS"), ("solve", "DATA")])
def test_a_first_use_under_a_limit_works_or_raises(name, kind):
    outcomes = run_fresh(
        ATTEMPTS
        + f"""
with bystanders():
    for spare in (0, 1, 20, 45, 80, 120, 900):
        print(in_a_child(runs_out, {name!r}, spare, {kind!r}))
""",
        cache_dir="off",
    )
    assert (outcomes[0], outcomes[-1]) == ("1", "0")


@pytest.mark.cpu_only
def test_threads_that_find_no_room_are_left_out():
    source = """
lf.init(cpu_max_num_threads=1)
lf.eval([program(lf, x) for program in PROGRAMS.values()])
lf.init(cpu_max_num_threads=6)
with bystanders():
    for name in PROGRAMS:
        in_a_child(runs_out, name, 0, "AS", 1)
        print(*(in_a_child(runs_out, name, spare, "AS") for spare in (60, 450)))
"""
    assert set(run_fresh(ATTEMPTS + source)) == {"0"}


@pytest.mark.cpu_only
def test_products_from_many_threads_under_a_limit():
    source = """
from contextlib import ExitStack
from threading import Barrier

big = lf.asarray(np.ones((500, 500)))
assert (big @ big).min() == 500
limit = ExitStack()
all_started = Barrier(6, lambda: limit.enter_context(memory_limit(55)))

def multiply(_):
    all_started.wait()
    done = 0
    for _ in range(5):
        try:
            assert (big @ big)[3, 4] == 500
            done += 1
        except MemoryError:
            pass
    return done

with bystanders(), limit:
    print(sum(in_threads(6, multiply)) > 0)
"""
    assert run_fresh(ATTEMPTS + source) == ["True"]


@pytest.mark.cpu_only
def test_a_process_that_cannot_start_threads_works_alone():
    source = """
import ctypes, threading
libc = ctypes.CDLL(None)
attributes = ctypes.create_string_buffer(256)
libc.pthread_attr_init(attributes)
libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(1 << 60))

def without_threads():
    assert libc.pthread_setattr_default_np(attributes) == 0
    try:
        threading.Thread().start()
    except RuntimeError:
        assert all(is_right(name, program(lf, x)) for name, program in PROGRAMS.items())
        assert lf.sin(lf.zeros(20_000_000)).cumsum()[-1] == 0
        return 1

with bystanders():
    print(in_a_child(without_threads))
    PROGRAMS["solve"](lf, x)  # OpenBLAS restarts the threads of this call after a fork
    print(in_a_child(without_threads))
"""
    assert run_fresh(ATTEMPTS + source, cpu_max_num_threads=4) == ["1", "1"]


@pytest.mark.cpu_only
@pytest.mark.parametrize("length", [500, 50_000, 1_000_000])
def test_arrays_that_fill_the_limit_leave_room_to_go_on(length):
    source = f"""
    from survival import bystanders, memory_limit
    block, kept = np.ones({length}), []
    with bystanders(), memory_limit(160):
        try:
            while True:
                kept.append(lf.array(block))
        except MemoryError:
            print(len(kept) * block.nbytes > 90 << 20)
        print(lf.tanh(kept[-1] - kept[0]).max() == 0)  # which has to be compiled
        kept.clear()
        print(len([block.copy() for _ in range((80 << 20) // block.nbytes)]) > 0)
    """
    assert run_fresh(source) == ["True"] * 3


@pytest.mark.cpu_only
def test_what_could_not_be_evaluated_can_be_later():
    source = """
    from survival import bystanders, memory_limit
    n = 6_000_000
    x, grid = lf.asarray(np.ones(n)), lf.asarray(np.arange(float(n)).reshape(-1, 2))
    doubled = x * 2
    with bystanders(), memory_limit(40):
        for attempt in (lambda: lf.eval(doubled), lambda: x.__setitem__(0, 5), grid[::-1].sort,
                        lambda: grid.__setitem__(slice(1, None), grid[:0:-1])):
            try:
                attempt()
            except MemoryError:
                print("refused")
    print(x.sum() == n, doubled.sum() == 2 * n, grid[1, 0], grid[-1, 1] == n - 1)
    """
    assert run_fresh(source) == [*["refused"] * 4, "True", "True", "2.0", "True"]


@pytest.mark.cpu_only
def test_sums_over_a_broadcast_need_little_more_than_their_result():
    source = """
    from survival import memory_limit
    a, b = lf.asarray(np.ones((2000, 1024), "int32")), lf.asarray(np.ones((1024, 2000), "int32"))
    with memory_limit(300):
        print(np.unique(np.asarray(a @ b)).item())
    """
    assert run_fresh(source, cpu_max_num_threads=2) == ["1024"]


HUGE = 2**62

ABSURD = {
    "zeros": lambda: lf.zeros(HUGE),
    "beyond 64 bits": lambda: lf.zeros(2**64),
    "negative": lambda: lf.ones((2, -1)),
    "overflowing product": lambda: lf.full((2**32, 2**32), 1),
    "empty but huge": lambda: lf.empty((HUGE, 0, HUGE)),
    "arange": lambda: lf.arange(0, 1, 1e-30),
    "linspace": lambda: lf.linspace(0, 1, HUGE),
    "eye": lambda: lf.eye(2**40),
    "tile": lambda: lf.tile(lf.ones(4), HUGE),
    "repeat": lambda: lf.repeat(lf.ones(4), HUGE),
    "pad": lambda: lf.pad(lf.ones(4), HUGE),
    "reshape": lambda: lf.ones(4).reshape(HUGE + 1, 4),
    "bincount": lambda: lf.bincount([HUGE]),
    "random": lambda: lf.random.default_rng(0).random((2**40, 2**40)),
    "broadcast": lambda: many_bytes()[:, None] + many_bytes(),
    "product": lambda: many_bytes()[:, None] @ many_bytes()[None],
    "concatenate": lambda: lf.concatenate([many_bytes()] * 4),
    "wider type": lambda: many_bytes().astype("complex128"),
    "wider result": lambda: many_bytes() + 1j,
    "cumsum": lambda: many_bytes().cumsum(),
    "convolve": lambda: lf.convolve(many_bytes(), lf.ones(4)),
    "rank": lambda: lf.zeros((1,) * 65),
    "rank by expanding": lambda: lf.expand_dims(lf.ones(1), tuple(range(70))),
    "rank by outer": lambda: lf.multiply.outer(lf.ones((1,) * 33), lf.ones((1,) * 33)),
    "rank by nesting": lambda: lf.asarray(list_that_holds_itself()),
}


def many_bytes():
    return lf.broadcast_to(lf.ones(1, "int8"), (HUGE,))


def list_that_holds_itself():
    items = []
    items.append(items)
    return items


def test_absurd_shapes_are_refused_at_the_call():
    with bystanders():
        accepted = []
        for name, make in ABSURD.items():
            try:
                make()
            except (ValueError, OverflowError):
                continue
            accepted.append(name)
        assert accepted == []


def test_an_array_beyond_any_memory_fails_when_it_is_stored():
    with bystanders():
        x = lf.ones(2**57, "float32")
        with pytest.raises(MemoryError, match=str(2**57)):
            np.asarray(x)
        assert x[-1] == 1


@pytest.mark.parametrize(
    "statement", ["x -= big", "x[1:] += big[1:]", "x[...] = big", "x[x > 1] = big[2:]"]
)
def test_an_update_that_does_not_fit_leaves_the_old_values(statement):
    x = lf.array(np.arange(3e5))
    big = (x[:, None] - x) @ lf.ones(x.size)
    with pytest.raises(MemoryError):
        exec(statement)
    del big
    assert x[:3].tolist() == [0, 1, 2]
