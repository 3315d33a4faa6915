"""Memory that is not held, and work that is not done twice."""

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check, sample
from fresh import run_fresh

pytestmark = pytest.mark.compiled

GROWTH = """
import resource
def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
lf.eval(lf.ones(10**5) * 2)
start = megabytes()
"""


@pytest.mark.cpu_only
def test_zeros_take_memory_only_where_they_are_written():
    source = """
x = lf.zeros((10_000, 10_000))
x[0], x[-1, -1] = 1, 2
print(x[0].sum(), x[5000].sum(), x[-1].sum(), megabytes() - start < 100)
"""
    assert run_fresh(GROWTH + source) == ["10000.0", "0.0", "2.0", "True"]


@pytest.mark.cpu_only
def test_zeros_in_recycled_memory_are_zeros():
    for _ in range(3):
        x = lf.zeros(6_000_000)
        x[1] = 1
        assert x.sum() == 1
        x += 5
        lf.eval(x)


@pytest.mark.cpu_only
def test_kept_columns_do_not_keep_their_tables():
    source = """
columns = [lf.asarray(np.full((200_000, 7), float(i)))[:, 0].copy() for i in range(40)]
print(megabytes() - start < 220, sum(column[-1] for column in columns))
"""
    assert run_fresh(GROWTH + source) == ["True", "780.0"]


@pytest.mark.large
def test_a_long_formula_stores_none_of_its_named_steps():
    def formula(xp, x):
        steps = [(x + k) * (x - k) + 2 * k for k in range(60)]
        for k in range(0, 118, 2):
            steps.append(steps[k] - steps[k + 1])
        return steps[-1]

    x = lf.array(sample(300_000))
    with Counted() as counts:
        result = formula(lf, x)
        lf.eval(result)
    assert_same(result, formula(np, np.array(x)))
    assert counts["bytes_allocated"] < 2 * x.nbytes


@pytest.mark.large
def test_held_results_that_share_costly_work_are_computed_together():
    def both(xp, x):
        costly = xp.exp(xp.sin(x[:, None] * x))
        return (costly + 1).sum(axis=1), (costly * x).max(axis=1)

    x = lf.array(sample(2000))
    first, second = both(lf, x)
    with Counted() as counts:
        lf.eval(first)
        lf.eval(second)
    assert counts["kernel_launches"] == 1
    assert_same((first, second), both(np, np.array(x)), rtol=1e-13)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_two_products_in_one_pass_have_the_bits_of_each_alone(dtype):
    rng = np.random.default_rng(0)
    host = rng.normal(size=(2051, 2053)).astype(dtype)
    a, x, y = lf.array(host), lf.array(host[0]), lf.array(host[:, 0])
    alone = [np.array(a @ x), np.array(y @ a)]
    pair = a @ x, y @ a
    assert "gemv_pair" in str(lf.explain(*pair))
    assert_same(list(pair), alone)
    assert_same((a @ x) @ a, np.array(lf.array(alone[0]) @ a))
    assert_same(list(pair), [host @ host[0], host[:, 0] @ host], atol=1e-2)


def test_a_strided_matrix_is_packed_once_and_again_after_a_write():
    def program(xp, a, v):
        coarse, results = a[::2, ::2], []
        for step in range(12):
            results.append(coarse @ v)
            getattr(xp, "eval", id)(results[-1])
            if step == 4:
                a[0, 0] = 9
            elif step == 8:
                a[2:] += 1
        return results

    check(program, sample((160, 160)), sample(80))
    a, v = lf.array(sample((160, 160))), lf.array(sample(80))
    with Counted() as counts:
        for _ in range(10):
            lf.eval(a[::2, ::2] @ v)
    assert counts["kernel_launches"] <= 2


@pytest.mark.cpu_only
def test_the_steps_of_one_function_fuse_on_shared_memory():
    host = sample(100_000)
    x, before = lf.asarray(host), host.copy()
    with Counted() as counts:
        result = lf.isclose(x, 1.0)
        host[:] = 1
    assert_same(result, np.isclose(before, 1.0))
    assert counts["kernel_launches"] == 1
