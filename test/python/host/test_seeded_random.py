"""A seed gives NumPy's numbers, and other packages take our generators."""

import copy
import pickle

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check

COMMON = [
    "random(3)", "random()", "normal(xp.arange(3.0), 2)", "uniform(1, 2, (2, 2))", "poisson(9, 4)",
    "choice(9, 3, replace=False)", "choice(xp.arange(4.0), 3, p=xp.full(4, 0.25))",
    "choice(['a', 'b'], 2)",
    "permutation(5)", "permutation(xp.eye(3))", "multivariate_normal([0, 0], xp.eye(2), 2)",
    "dirichlet(xp.ones(2), 2)", "bytes(3)", "standard_normal(3)", "beta(1, 2, 3)",
]  # fmt: skip
LEGACY = [*COMMON, "rand(2, 2)", "randn(3)", "randint(9, size=3)", "randint(9)", "random_sample(2)"]
MODERN = [
    *COMMON,
    "integers(9, size=3, dtype='i1')",
    "random(out=xp.zeros(3))",
    "permuted(xp.eye(3))",
]


def draws(xp, source, calls):
    found = [eval(f"source.{call}", {"source": source, "xp": xp}) for call in calls]
    rows, items = xp.arange(12.0).reshape(6, 2), [xp.ones(1) * i for i in range(5)]
    before = rows + 0
    source.shuffle(rows[1:])
    source.shuffle(items)
    return found, rows, before, items


def test_the_older_functions():
    def run(xp):
        xp.random.seed(xp.arange(3))
        return (
            draws(xp, xp.random, LEGACY),
            np.random.rand(),
            draws(xp, xp.random.RandomState(4), LEGACY),
        )

    check(run)


@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_every_bit_generator(name):
    def run(xp):
        kind = getattr(xp.random, name)
        rng = xp.random.Generator(kind(xp.arange(3)))
        assert isinstance(rng.bit_generator, kind)
        return (
            draws(xp, rng, MODERN),
            rng.spawn(1)[0].random(2),
            draws(xp, xp.random.RandomState(kind(1)), LEGACY),
        )

    check(run)


def test_a_draw_is_no_fallback_and_is_not_copied():
    with Counted() as counts:
        drawn = lf.random.default_rng(0, device="cpu").random(10_000)
        drawn * 2
    assert counts["host_fallbacks"] == counts["bytes_copied"] == counts["kernel_launches"] == 0
    assert_same(drawn, np.random.default_rng(0).random(10_000))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 0))])
@pytest.mark.parametrize("make", ["default_rng", "RandomState"])
def test_a_copy_goes_on_from_the_same_point(clone, make):
    def run(xp):
        rng = getattr(xp.random, make)(5)
        rng.standard_normal(3)
        return clone(rng).standard_normal(3), rng.standard_normal(3)

    check(run)


def test_saved_states():
    def run(xp):
        rng = xp.random.default_rng()
        rng.bit_generator.state = np.random.default_rng(1).bit_generator.state
        xp.random.set_state(np.random.RandomState(2).get_state())
        xp.random.set_state(xp.random.get_state())
        return rng.random(2), xp.random.rand(2)

    check(run)


def test_either_librarys_generators_are_instances_of_both_classes():
    for xp in (lf, np):
        assert isinstance(xp.random.default_rng(), (lf.random.Generator))
        assert isinstance(xp.random.RandomState(), lf.random.RandomState)
    fused = lf.random.default_rng(lf.random.Philox4x32(0))
    assert np.random.default_rng(fused) is fused

    class Mine(lf.random.RandomState):
        pass

    assert_same(Mine(1).rand(2), np.random.RandomState(1).rand(2))


def test_other_packages_draw_from_our_generators():
    import pandas as pd
    from scipy import stats
    from sklearn.cluster import KMeans

    points = np.random.default_rng(0).random((30, 2))

    def run(xp):
        xp.random.seed(0)
        return [
            pd.Series(range(50)).sample(3).tolist(),
            pd.Series(range(50)).sample(3, random_state=xp.random.default_rng(1)).tolist(),
            stats.norm.rvs(size=2, random_state=xp.random.default_rng(2)).tolist(),
            KMeans(3, random_state=xp.random.RandomState(3)).fit(points).labels_.tolist(),
        ]

    check(run)
