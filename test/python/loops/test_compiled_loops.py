"""`compile` changes how long a function takes, and nothing else."""

import math
import random
import sys
import traceback
import warnings
import weakref

import numpy as np
import pytest

import lazyfire as lf
import loop_programs
from compare import DTYPES, assert_same, sample

pytestmark = pytest.mark.compiled

ON_HOST = lf.__array_namespace_info__().default_device() == "cpu"


@pytest.fixture(autouse=True)
def restore_options():
    yield
    lf.init()


def states(function):
    return [loop.state for loop in lf.explain(function).loops]


def agree(function, *inputs, state="compiled"):
    """The result and the arrays are NumPy's. On a GPU, only kernels leave Python."""
    function.__code__ = function.__code__.replace()  # which has no history
    compiled = lf.compile(function)
    theirs = [x.copy() if isinstance(x, np.ndarray) else x for x in inputs]
    ours = [lf.array(x) if isinstance(x, np.ndarray) else x for x in inputs]
    with warnings.catch_warnings(action="ignore"):
        want = function(np, *theirs)
        assert_same([compiled(lf, *ours), ours], [want, theirs])
    if ON_HOST or state == "kernels":
        assert states(compiled)[0] == state, lf.explain(compiled)
    return compiled


@pytest.mark.parametrize("first", range(0, 120 if ON_HOST else 40, 20))
def test_random_programs(first):
    found = {loop_programs.check(seed) for seed in range(first, first + 20)}
    assert ("compiled" if ON_HOST else "kernels") in found


def test_integers_grow_without_bound():
    def factorials(xp, n):
        product, total = 1, 0
        for i in range(1, n):
            total += i
            product *= i
        return product, total, -(2**62) * 2 - total

    agree(factorials, 40)


@pytest.mark.parametrize("dtype", DTYPES)
def test_scalars_promote_and_wrap(dtype):
    def mix(xp, x, y):
        total, seen = 0, []
        for a, b in zip(x, y, strict=True):
            total = total * 3 + a * b + 100
            seen.append((total, a * 2.5, a + True, abs(a), a / 256, a == 3, xp.square(a)))
        return seen

    agree(mix, sample(12, dtype), sample(12, "uint8", seed=1))


def test_a_float_sum_keeps_its_order():
    def total(xp, x):
        result = 0
        for value in x:
            result += value
        return result

    x = np.random.default_rng(0).normal(size=3000) * 10.0 ** np.arange(-15, 15).repeat(100)
    assert total(np, x) != x.sum()
    agree(total, x)


def test_powers_and_math_have_the_c_librarys_bits():
    def roots(xp, x):
        for i in range(len(x)):
            x[i] = x[i] ** 2 + math.sin(x[i]) * float(x[i]) ** 0.5 + math.log(x[i]) ** 3

    lf.init(cpu_max_num_threads=1)
    agree(roots, np.random.default_rng(0).uniform(0.1, 9, 20_000 if ON_HOST else 20))


@pytest.mark.parametrize("grain", [0, 2])
def test_an_index_error_comes_from_its_line_and_leaves_the_same_state(grain):
    def put(x, i, value):
        x[i] += 1
        x[i + 3] = value

    def fill(rows, count):
        for i, row in enumerate(rows):
            for j in range(-2, count + i):
                put(row, j, 10 * i + j)

    def outcome(function, rows):
        with pytest.raises(IndexError, match="index 8 is out of bounds") as caught:
            function(rows, 2)
        frames = [*traceback.walk_tb(caught.tb)][1:]
        scope = frames[0][0].f_locals
        return [(f.f_code.co_name, line) for f, line in frames], scope["i"], scope["j"], rows

    lf.init(cpu_block_dim=grain)
    assert_same(outcome(lf.compile(fill), lf.zeros((7, 8))), outcome(fill, np.zeros((7, 8))))


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_aliases_see_each_write(shift):
    def smear(xp, x):
        source, target = x[2:-2], x[2 + shift : shift - 2]
        for i in range(len(source)):
            target[i] = source[i] + 1
        for k in range(1, 4):
            x[k:] += x[:-k]

    lf.init(cpu_block_dim=2)
    agree(smear, sample(30), state="kernels" if shift == 0 else "compiled")


def test_pending_readers_keep_their_values():
    def clear(xp, x):
        doubled, total = x * 2, x.sum(keepdims=True)
        last = 0
        for i in range(len(x)):
            x[i] = last = last + 1
        return doubled, total, x * 2

    agree(clear, sample(9))


def test_variables_end_with_their_types_and_identities():
    def swap(xp, a, b):
        first, best = a, 0
        for row in range(3):
            a, b = b, a
            view = a[row]
            fresh = twin = view * 2
            best = max(best, view[0], 1.5)
        view[0] = 7
        fresh[1] = 9
        return a is first, b is first, fresh is twin, twin, best, row

    agree(swap, sample((3, 2)), sample((3, 2), seed=1))


def test_unknown_statements_run_in_python_between_compiled_ones(capsys):
    def talk(xp, x):
        for i in range(4):
            for j, value in enumerate(x):
                x[j] = value + i
                if i == 2 and j == 1:
                    print(f"{i} {j} {x[j]}")
                elif value > 8:
                    break
            else:
                x[0] -= 1

    agree(talk, np.arange(6))
    first, second = capsys.readouterr().out.splitlines()
    assert first == second


def test_a_draw_is_made_once_although_its_statement_fails():
    def walk(xp, x):
        rng, old, own = xp.random.default_rng(1), xp.random.RandomState(2), random.Random(3)
        big = 2**61
        try:
            for i in range(20):
                big += int(rng.integers(2**60)) + old.randint(9) + own.randrange(5)
                x[i] = rng.normal(1, 2) + old.randn() + old.rand() + own.random()
        except IndexError:
            return big, i, rng.random(), old.rand(), own.random()

    agree(walk, np.zeros(6))


def test_slices_products_and_gathers():
    def steps(xp, a, positions):
        for i in range(1, len(a)):
            a[i, :i] -= a[:i, i] * a[i, :i] @ a[:i, :i]
            a[i, positions] += xp.where(a[0, positions] > 0, i, a[i - 1, ::-1][:3]).max()
            a[:2, :2] = a[1:3, :2].T % 7 + a[i, :2].sum(keepdims=True)
            a %= 11

    agree(steps, sample((6, 6)), np.array([4, -1, 4]))


def test_sums_have_the_bits_that_they_have_without_it():
    def sums(x, out):
        for i in range(1, len(x)):
            out[i] = x[i, :i].sum() + (x[:i, :3] * x[0, :3]).mean() + lf.linalg.norm(x[:, i])
            out[i] += lf.exp(out[i - 1] / 99) + x[i, :i] @ x[:i, i] + lf.tanh(x[:i]).sum(0)[1]
        return out

    x = lf.random.default_rng(0).normal(size=(40, 40))
    assert lf.compile(sums)(x, lf.zeros(40)).tolist() == sums(x, lf.zeros(40)).tolist()


def test_numpys_own_arrays_keep_numpys_bits():
    def update(x):
        total = 0
        for i in range(1, len(x)):
            row = x[i] * 2 - x[i - 1]
            total += np.exp(row[0])
            if i % 5 == 0:
                total += np.sum(np.sin(row))
        return total, row

    x = np.random.default_rng(0).normal(size=(12, 50))
    compiled = lf.compile(update)
    (total, row), want = compiled(x), update(x)
    assert (total, row.tolist(), type(row)) == (want[0], want[1].tolist(), np.ndarray)
    assert states(compiled) == ["compiled"]


def test_independent_iterations_are_kernels_on_either_device():
    def stencil(xp, u, out, order):
        for i in range(1, len(u) - 1):
            scale = u[i, order[i]] + i
            for j in range(u.shape[1]):
                if j > 0 and u[i, j] > 0:
                    left = u[i, j - 1]
                    out[i, j] = scale * (u[i - 1, j] + u[i + 1, j] + left)
        return i, j, scale, left

    lf.init(cpu_block_dim=2)
    agree(stencil, sample((9, 9)), sample((9, 9), seed=1), np.arange(9)[::-1], state="kernels")


def test_a_long_independent_loop_is_one_launch():
    @lf.compile
    def count(v):
        for i in range(len(v)):
            v[i] = i

    v = lf.empty(20_000)
    before = lf.stats()
    count(v)
    lf.eval(v)
    assert lf.stats()["kernel_launches"] - before["kernel_launches"] == 1
    assert_same(v, np.arange(20_000.0))


def test_independent_iterations_may_have_loops_of_their_own():
    def collatz(xp, steps):
        for i in range(1, len(steps)):
            n, count = i, 0
            while n != 1:
                n = 3 * n + 1 if n % 2 else n // 2
                count += 1
            steps[i] = count
        return n, count

    lf.init(cpu_block_dim=2, cpu_max_num_threads=3)
    agree(collatz, np.zeros(20, int), state="threads" if ON_HOST else "kernels")


def test_a_sequential_loop_over_a_gpus_arrays_stays_in_python():
    def running(xp, x):
        for i in range(1, len(x)):
            x[i] += x[i - 1]

    (loop,) = lf.explain(agree(running, sample(9))).loops
    assert ON_HOST or (loop.state, "GPU" in loop.reason) == ("python", True)


def test_methods_closures_and_generators():
    class Counter:
        step = 2

        def __init__(self):
            self.seen, self.asked = [], 0

        @property
        def limit(self):
            self.asked += 1
            return 3

        def scaled(self, x, factor=3):
            return x * factor * self.step

        @lf.compile
        def items(self, n):
            total = 0

            def peek():
                return total

            for i in range(n):
                total += self.scaled(i)
                self.seen.append(total)
                if i % 4 == 3:
                    yield peek() + self.limit

    counter = Counter()
    assert list(counter.items(9)) == [39, 171]
    assert (counter.seen[-1], counter.asked, states(counter.items)) == (216, 2, ["compiled"])


def test_a_changed_function_or_type_is_seen():
    def total(function, values):
        result = 0
        for i in range(4):
            result += function(values[i])
        return result

    def double(x):
        return 2 * x

    compiled = lf.compile(total)
    for function in (abs, double, math.floor, lambda x: 1):
        for values in ([1, -2, 3, 4], np.arange(4.0), np.arange(4, dtype="uint8"), (0.5,) * 4):
            assert_same(compiled(function, values), total(function, values))


def test_a_generator_is_closed_when_its_loop_is_left():
    events = []

    def numbers():
        try:
            yield from range(5)
        finally:
            events.append("closed")

    @lf.compile
    def first():
        for n in numbers():
            if n:
                break
        events.append(sorted(locals()))

    first()
    assert events == ["closed", ["events", "n", "numbers"]]


def test_it_holds_no_array_afterwards():
    @lf.compile
    def total():
        x, result = lf.ones(5), 0
        for value in x:
            result += value
        alive = weakref.ref(x)
        del x
        return alive() is None

    assert total()


def test_explain_gives_the_line_and_the_reason():
    @lf.compile
    def several(table, x):
        for i in range(3):
            print(i, end="")
        for i in range(3):
            x += table[i]
        for _ in table:
            x += 1
        return x

    several({0: 1, 1: 2, 2: 3}, 0)
    line = several.__code__.co_firstlineno
    assert [(loop.line - line, loop.state, loop.reason) for loop in lf.explain(several).loops] == [
        (2, "python", f"it calls `print` (line {line + 3})"),
        (4, "python", f"it indexes `table` of type dict (line {line + 5})"),
        (6, "python", "it iterates over a dict"),
    ]
    with pytest.raises(ValueError, match=r"states has not been through lazyfire\.compile"):
        lf.explain(states)


def test_a_function_without_its_source_is_left_alone():
    scope = {}
    exec("def f():\n    for i in range(3): pass\n    return i", scope)
    compiled = lf.compile(scope["f"])
    assert (compiled(), "source" in lf.explain(compiled).loops[0].reason) == (2, True)
    with pytest.raises(TypeError, match="needs a function written in Python, not 3"):
        lf.compile(3)


def test_a_watchful_error_state_is_obeyed():
    @lf.compile
    def inverses(x):
        for i in range(len(x)):
            x[i] = 1 / x[i]

    with lf.errstate(divide="raise"), pytest.raises(FloatingPointError):
        inverses(lf.arange(3.0)[::-1])


def test_only_hot_loops_are_compiled_even_in_their_only_run():
    @lf.compile
    def total(n):
        result = i = 0
        while i < n:
            i += 1
            result += i % 7
        return result

    lf.init(compile="auto")
    assert (total(10), states(total)) == (27, ["python"])
    assert (total(7 * 10**7), states(total)) == (21 * 10**7, ["compiled"])


def test_a_saved_dict_of_locals_is_left_alone():
    @lf.compile
    def total(step):
        options, result = locals(), 0
        for _ in range(3):
            result += step
        return options

    assert total(2) == {"step": 2}


def test_a_method_that_needs_its_frame_keeps_it():
    class Base:
        def step(self, x, i):
            x[i] += 1

    class Derived(Base):
        def step(self, x, i):
            x[i] = i
            if i == 2:
                super().step(x, i)

    def steps(xp, x):
        for i in range(4):
            stepper.step(x, i)

    stepper = Derived()
    agree(steps, np.zeros(4), state="python")


def test_a_global_is_the_same_variable_through_its_module():
    @lf.compile
    def total(module):
        global latest
        result = 0
        for i in range(10):
            latest = i
            result += module.latest
        return result

    assert total(sys.modules[__name__]) == 45


def test_numpy_arrays_that_a_nest_made_own_their_memory():
    @lf.compile
    def scale(x):
        for i in range(3):
            whole = x.T * i
            part = whole[1:]
        return whole, part

    whole, part = scale(np.arange(6.0).reshape(2, 3))
    assert (whole.flags.owndata, whole.flags.f_contiguous, part.base is whole) == (True,) * 3
    assert part.tolist() == [[2, 8], [4, 10]]
    assert states(scale) != ["python"]
