"""Random numbers from `Philox4x32`: the streams, the distributions and NumPy's interface."""

import copy
import itertools
import math
import pickle
import threading
import warnings
from collections import Counter

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, check_raises
from lazyfire.random import Philox4x32

ON_CPU = lf.ones(1).device == "cpu"
DRAWS = 200_000 if ON_CPU else 4_000


def default_rng(seed, device=None):
    return lf.random.default_rng(Philox4x32(seed, device=device))


def generator_of(xp):
    return default_rng(0) if xp is lf else np.random.default_rng(0)


def philox(counter, key):
    """Philox4x32-10 on Python integers, with the lowest word first."""
    words = [counter >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96)]
    keys = [key & 0xFFFFFFFF, key >> 32]
    for _ in range(10):
        a, b = divmod(words[0] * 0xD2511F53, 2**32), divmod(words[2] * 0xCD9E8D57, 2**32)
        words = [b[0] ^ words[1] ^ keys[0], b[1], a[0] ^ words[3] ^ keys[1], a[1]]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return sum(word << 32 * i for i, word in enumerate(words))


def next_blocks(rng, count):
    _format, key, counter, *_ = rng.bit_generator.__getstate__()
    return [philox(counter << 64 | position, key) for position in range(count)]


def test_the_reference_gives_the_published_vectors():
    assert philox(0, 0) == 0x9B00DBD8_BC57AC4C_E169C58D_6627E8D5
    assert philox(2**128 - 1, 2**64 - 1) == 0x6D5451FD_A20BC7C6_41C83B0E_408F276D
    assert (
        philox(0x03707344_13198A2E_85A308D3_243F6A88, 0x299F31D0_A4093822)
        == 0x24126EA1_5001E420_94FDCCEB_D16CFE09
    )


@pytest.mark.parametrize("count", [1, 6, 2**32 + 1, 3 * 2**62, 2**64 - 1, 2**64])
def test_integers_scale_all_128_bits(count):
    rng = default_rng(1)
    want = [block * count >> 128 for block in next_blocks(rng, 100)]
    assert rng.integers(count, size=100, dtype="uint64").tolist() == want


def test_reals_are_accurate_functions_of_the_bits():
    def halves(rng):
        blocks = next_blocks(rng, 2000)
        return (np.array([b >> shift & 2**52 - 1 for b in blocks]) / 2**52 for shift in (12, 76))

    rng = default_rng(2)
    low, _ = halves(rng)
    np.testing.assert_array_equal(rng.random(2000), low)
    low, _ = halves(rng)
    np.testing.assert_array_equal(rng.random(2000, "float32"), np.floor(low * 2**24) / 2**24)
    low, _ = halves(rng)
    np.testing.assert_allclose(rng.standard_exponential(2000), -np.log(low + 2**-53), rtol=1e-15)
    low, high = halves(rng)
    normal = np.sqrt(-2 * np.log(low + 2**-53)) * np.sin(np.pi * (high - 0.5 + 2**-53))
    np.testing.assert_allclose(rng.standard_normal(2000), normal, rtol=1e-15)


@pytest.mark.parametrize("name", ["random", "standard_normal", "standard_exponential"])
def test_a_draw_has_the_same_bits_on_the_host_and_on_each_device(name):
    for seed in range(20):
        draw = lambda *size, **device: getattr(default_rng(seed, **device), name)(*size)
        assert draw(33).tolist() == draw(33, device="cpu").tolist()
        assert draw(33)[0] == draw()


@pytest.mark.large
def test_threads_do_not_change_a_stream():
    draw = lambda: np.array(default_rng(3).gamma(2.0, size=300_000))
    together = draw()
    lf.init(cpu_max_num_threads=1)
    try:
        np.testing.assert_array_equal(draw(), together)
    finally:
        lf.init()


def test_draws_are_fixed_at_the_call():
    rng, replay = default_rng(5), default_rng(5)
    scale = lf.ones(50)
    early, late = rng.normal(0, scale), rng.random(50)
    scale[:] = 7
    doubled = (late * 2).tolist()
    assert early[10:20].tolist() == replay.normal(size=50).tolist()[10:20]
    assert doubled == [2 * value for value in replay.random(50).tolist()]


@pytest.mark.compiled
def test_draws_fuse_and_never_recompile():
    inside = lambda rng: float(lf.mean(rng.uniform(size=999) ** 2 + rng.normal(size=999) ** 2 < 1))
    first = inside(default_rng(0))
    with Counted() as counts:
        assert inside(default_rng(1)) != first
    assert (counts["kernel_launches"], counts["kernels_compiled"]) == (1, 0)
    assert counts["bytes_allocated"] < 999


def assert_alike(ours, theirs):
    """Two-sample tests at a level of about one in a million: on the whole, then on the tails."""
    ours, theirs = np.sort(np.asarray(ours)), np.sort(theirs)
    points = theirs[:: len(theirs) // 2000]
    share = lambda sample, at: np.searchsorted(sample, at, "right") / len(sample)
    scale = math.sqrt(1 / len(ours) + 1 / len(theirs))
    assert np.abs(share(ours, points) - share(theirs, points)).max() < 2.7 * scale
    tail = np.array([50, 200, 800]) * len(theirs) // len(ours)
    points = theirs[np.concatenate([tail, -tail])]
    want = share(theirs, points)
    assert np.all(
        np.abs(share(ours, points) - want)
        <= 5.5 * scale * np.sqrt(want * (1 - want)) + 2 * scale**2
    )


DISTRIBUTIONS = {
    "random": [()],
    "standard_normal": [()],
    "standard_exponential": [()],
    "standard_cauchy": [()],
    "standard_t": [(0.7,), (30,)],
    "uniform": [(-2, 5)],
    "normal": [(3, 0.5), (1, 0)],
    "lognormal": [(1, 2)],
    "exponential": [(3,)],
    "laplace": [(1, 2)],
    "logistic": [(1, 2)],
    "gumbel": [(1, 2)],
    "rayleigh": [(2,)],
    "weibull": [(1.5,), (0,)],
    "pareto": [(3,)],
    "power": [(0.5,)],
    "triangular": [(-1, 0, 3), (0, 0, 1), (0, 1, 1)],
    "wald": [(2, 3), (100, 0.1)],
    "standard_gamma": [(0,), (0.1,), (1,), (2.5,), (1e12,)],
    "gamma": [(3, 2)],
    "beta": [(2, 5), (0.5, 0.5), (0.002, 3)],
    "chisquare": [(1,), (7,)],
    "noncentral_chisquare": [(0.5, 3), (4, 50), (2, 0)],
    "f": [(3, 8)],
    "noncentral_f": [(3, 8, 2)],
    "vonmises": [(0, 0), (1, 0.5), (3, 20), (0, 1e8)],
    "integers": [(-3, 4), (-(2**63), 2**63 - 1)],
    "geometric": [(0.2,), (1,), (1e-9,)],
    "logseries": [(0.9,), (0,)],
    "zipf": [(1.3,), (4,), (5000,)],
    "poisson": [(0,), (0.9,), (3.5,), (9.99,), (10,), (300,), (1e12,)],
    "binomial": [(0, 0.5), (1, 0.3), (9, 1), (19, 0.5), (20, 0.5), (500, 0.93), (10**12, 3e-11)],
    "negative_binomial": [(3, 0.3), (0.5, 0.9), (2, 1)],
    "hypergeometric": [(7, 3, 6), (40, 900, 100), (5, 0, 2), (6, 6, 12), (10**8, 10**7, 10**8)],
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distributions_match_numpys(name):
    ours, theirs = getattr(default_rng(11), name), getattr(np.random.default_rng(11), name)
    for parameters in DISTRIBUTIONS[name]:
        got, want = ours(*parameters, size=DRAWS), theirs(*parameters, size=DRAWS)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert_alike(got, want)
        single, numpys = ours(*parameters), theirs(*parameters)
        assert type(single) is type(numpys) or single.dtype == numpys.dtype
    assert ours(*parameters, size=(0, 3)).shape == (0, 3)


@pytest.mark.parametrize(
    "name", ["normal", "integers", "standard_gamma", "poisson", "binomial", "hypergeometric"]
)
def test_each_element_follows_its_own_parameters(name):
    cases = DISTRIBUTIONS[name]
    columns = [np.array(column) for column in zip(*cases, strict=True)]
    got = getattr(default_rng(12), name)(*columns, size=(DRAWS // 4, len(cases)))
    for parameters, column in zip(cases, np.asarray(got).T, strict=True):
        assert_alike(column, getattr(np.random.default_rng(12), name)(*parameters, size=DRAWS))


def assert_frequencies(counts, probabilities):
    """Pearson's test, on the outcomes that are expected often enough."""
    expected = np.sum(counts) * np.asarray(probabilities)
    common = expected > 20
    statistic = np.sum((np.asarray(counts) - expected)[common] ** 2 / expected[common])
    assert statistic < common.sum() + 6 * math.sqrt(2 * common.sum()) + 10


@pytest.mark.large
@pytest.mark.parametrize("mean", [2, 9.9, 10, 37.5])
def test_counts_have_their_exact_probabilities(mean):
    rng, n = default_rng(13), 90
    ks, p = range(n + 1), mean / n
    counted = lambda draws: np.bincount(np.asarray(draws), minlength=n + 1)[: n + 1]
    poisson = [math.exp(-mean) * mean**k / math.factorial(k) for k in ks]
    assert_frequencies(counted(rng.poisson(mean, 2_000_000)), poisson)
    binomial = [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in ks]
    assert_frequencies(counted(rng.binomial(n, p, 2_000_000)), binomial)


@pytest.mark.cpu_only
@pytest.mark.parametrize(("name", "parameter"), [("gamma", 0.5), ("poisson", 3), ("poisson", 12)])
def test_single_draws_follow_the_distribution(name, parameter):
    draw = getattr(default_rng(14), name)
    want = getattr(np.random.default_rng(14), name)(parameter, size=DRAWS)
    assert_alike([draw(parameter) for _ in range(3000)], want)


def test_neighbours_calls_and_children_are_uncorrelated():
    rng = default_rng(0)
    streams = [rng, rng, default_rng(1), *rng.spawn(2), *rng.spawn(1)[0].spawn(1)]
    draws = [np.asarray(stream.standard_normal(DRAWS)) for stream in streams]
    correlations = np.corrcoef([*draws, np.roll(draws[0], 1)]) - np.eye(len(draws) + 1)
    assert np.abs(correlations).max() < 5 / math.sqrt(DRAWS)


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(method):
    mean, cov = [1, -2], [[2, 1.2], [1.2, 1]]
    got = np.asarray(default_rng(15).multivariate_normal(mean, cov, DRAWS, method=method))
    want = np.random.default_rng(15).multivariate_normal(mean, cov, DRAWS)
    for direction in ([1, 0], [0, 1], [1, -1.5]):
        assert_alike(got @ direction, want @ direction)


def test_an_invalid_covariance():
    draw = lambda **check: default_rng(0).multivariate_normal([0, 0], [[1, 2], [2, 1]], **check)
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        assert draw().shape == (2,)
    with pytest.raises(ValueError, match="positive-semidefinite"):
        draw(check_valid="raise")


@pytest.mark.parametrize(
    ("name", "parameters", "total"),
    [
        ("multinomial", (60, [0.5, 0, 0.05, 0.25, 0.1]), 60),
        ("dirichlet", ([2, 5, 1],), 1),
        ("dirichlet", ([0.3, 0, 0.5],), 1),
    ],
)
def test_shares_of_a_whole(name, parameters, total):
    got = np.asarray(getattr(default_rng(16), name)(*parameters, size=DRAWS // 2))
    want = getattr(np.random.default_rng(16), name)(*parameters, size=DRAWS)
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got.sum(axis=1), total, rtol=1e-14)
    for ours, theirs in zip(got.T, want.T, strict=True):
        assert_alike(ours, theirs)


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["gamma", "poisson", "binomial", "hypergeometric", "vonmises"])
def test_options_change_the_type_of_a_draw_but_not_its_values(name):
    """Under `debug`, rejected candidates must not be reported as the user's NaNs either."""
    parameters = {"gamma": (1,), "poisson": (12,), "binomial": (40, 0.3), "vonmises": (0, 2)}
    draw = lambda: getattr(default_rng(9), name)(*parameters.get(name, (7, 3, 6)), size=500)
    want = np.asarray(draw())
    lf.init(default_fp=lf.float32, default_ip=lf.int32, debug=True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            got = draw()
    finally:
        lf.init()
    np.testing.assert_array_equal(got, want.astype(f"{want.dtype.kind}4"), strict=True)


def test_tiny_shapes_do_not_underflow_to_nan():
    rng = default_rng(17)
    assert 0.45 < float(rng.beta(1e-6, 1e-6, 4000).mean()) < 0.55
    np.testing.assert_allclose(rng.dirichlet([1e-6] * 3, 50).sum(axis=1), 1)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32"])
def test_integers_reach_both_ends_of_their_type(dtype):
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for first, last in [(low, low + 1), (high - 1, high)]:
        got = default_rng(18).integers(first, last, 100, dtype, endpoint=True)
        assert (got.dtype, set(got.tolist())) == (dtype, {first, last})


def test_every_order_is_as_likely():
    rows = default_rng(19).permuted(lf.tile(lf.arange(4), (DRAWS // 4, 1)), axis=1)
    counts = Counter(map(tuple, rows.tolist()))
    assert set(counts) == set(itertools.permutations(range(4)))
    assert_frequencies(list(counts.values()), [1 / 24] * 24)


@pytest.mark.parametrize("size", [0, 1, 1000, pytest.param(2**21 + 1, marks=pytest.mark.large)])
def test_a_permutation_has_each_element_once(size):
    order = np.asarray(default_rng(20).permutation(size))
    np.testing.assert_array_equal(np.sort(order), np.arange(size), strict=True)
    assert abs(np.sum(np.diff(order) > 0) - size / 2) <= 2 * math.sqrt(size)


def test_shuffle_works_in_place_on_arrays_views_and_lists():
    order = default_rng(21).permutation(6).tolist()
    base, host, items = lf.arange(24).reshape(4, 6), np.arange(12).reshape(2, 6), list("abcdef")
    default_rng(21).shuffle(base[2:], axis=1)
    default_rng(21).shuffle(host, axis=-1)
    default_rng(21).shuffle(items)
    assert base[1].tolist() == list(range(6, 12))
    assert (base[3] - 18).tolist() == host[0].tolist() == order != sorted(order)
    assert items == ["abcdef"[i] for i in order]


def test_choice_with_replacement():
    rng, p = default_rng(22), [0, 0.1, 0.6, 0, 0.3, 0]
    counts = np.bincount(np.asarray(rng.choice(6, DRAWS, p=p)), minlength=6)
    assert counts[[0, 3, 5]].sum() == 0
    assert_frequencies(counts, p)
    assert_frequencies(np.bincount(np.asarray(rng.choice([2, 0, 1], DRAWS))), [1 / 3] * 3)


@pytest.mark.parametrize(
    ("population", "size"), [(50, 50), (1000, 400), (8000, 1000), (2**50, 500)]
)
def test_choice_without_replacement(population, size):
    picked = np.asarray(default_rng(23).choice(population, size, replace=False))
    assert len(set(picked)) == size
    assert 0 <= picked.min() <= picked.max() < population
    for half in np.split(picked / population, 2):
        assert abs(half.mean() - 0.5) < 2 / math.sqrt(size)
    in_order = default_rng(23).choice(population, size, replace=False, shuffle=False)
    assert in_order.tolist() == sorted(picked)


@pytest.mark.cpu_only
def test_weighted_choice_without_replacement():
    rng, p = default_rng(24), [0.5, 0.3, 0, 0.2]
    counts = Counter(tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(2000))
    assert set(counts) == set(itertools.permutations([0, 1, 3], 2))
    assert_frequencies(list(counts.values()), [p[i] * p[j] / (1 - p[i]) for i, j in counts])


SHAPED = {
    "0-d": lambda xp, rng: rng.random(()),
    "0-d integers": lambda xp, rng: rng.integers(5, size=()),
    "0-d gamma": lambda xp, rng: rng.gamma(2, size=()),
    "float32": lambda xp, rng: rng.standard_gamma(2, (2, 3), xp.float32),
    "out": lambda xp, rng: rng.random(out=xp.zeros((2, 3))),
    "broadcast": lambda xp, rng: rng.uniform(xp.zeros((2, 1), xp.float32), [1, 2, 3]),
    "broadcast gamma": lambda xp, rng: rng.gamma([[1], [2]], [1, 2, 3]),
    "no integers": lambda xp, rng: rng.integers(0, size=0),
    "row": lambda xp, rng: rng.choice(xp.ones((4, 3))),
    "element": lambda xp, rng: rng.choice(xp.ones(4, xp.int8), p=[0.25] * 4),
    "columns": lambda xp, rng: rng.choice(xp.ones((4, 7)), (2, 3), replace=False, axis=1),
    "no choice": lambda xp, rng: rng.choice(xp.ones(0), 0),
    "one multinomial": lambda xp, rng: rng.multinomial(5, [0.2, 0.8]),
    "certain multinomial": lambda xp, rng: rng.multinomial(5, [1.0], 3),
    "many multinomials": lambda xp, rng: rng.multinomial([[5], [6]], xp.full((4, 3), 1 / 3)),
    "permuted": lambda xp, rng: rng.permuted(xp.ones((2, 3))),
    "rand": lambda xp, rng: xp.random.rand(2, 3),
    "randn": lambda xp, rng: xp.random.randn(4),
    "randint": lambda xp, rng: xp.random.randint(2, [5, 9], dtype="uint8"),
    "reversed uniform": lambda xp, rng: xp.random.uniform(1, 0, 3),
}


@pytest.mark.parametrize("case", SHAPED)
def test_shapes_and_types_are_numpys(case):
    got, want = (SHAPED[case](xp, generator_of(xp)) for xp in (lf, np))
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert np.asarray(got).shape == want.shape


REFUSED = [
    "random(-1)",
    "random(2.5)",
    "random(3, 'int32')",
    "random(3, out=xp.zeros(4))",
    "random(out=xp.zeros(4, 'float32'))",
    "normal(0, -1)",
    "normal(0, [1, -0.0])",
    "normal([0, 1], [1, 2, 3])",
    "normal([[0], [1]], 1, 3)",
    "normal(1j)",
    "uniform(1, 0)",
    "uniform(0, xp.inf)",
    "integers(0)",
    "integers(3, 2, endpoint=True)",
    "integers([1, 5], 5)",
    "integers(257, dtype='uint8')",
    "integers(-1, 5, dtype='uint64')",
    "integers(2**63 + 1)",
    "integers(2**70)",
    "integers(5, size=(2**32, 2**32))",
    "integers(5, dtype=float)",
    "beta(1, 0)",
    "gamma(1, -1)",
    "standard_t(0)",
    "triangular(0, 2, 1)",
    "poisson(xp.nan)",
    "poisson([1, 1e19])",
    "binomial(-1, 0.5)",
    "binomial(xp.asarray([1.5]), 0.5)",
    "binomial(3, 1.5)",
    "geometric(0)",
    "logseries(1)",
    "zipf(1)",
    "negative_binomial(1, 0)",
    "hypergeometric(2, 2, 5)",
    "multinomial(3, [0.7, 0.7, 0])",
    "dirichlet([1, -1])",
    "multivariate_normal([0, 0], [[1]])",
    "multivariate_normal([0], [[1]], method='qr')",
    "choice(0)",
    "choice(2.5)",
    "choice([])",
    "choice(3, 4, replace=False)",
    "choice(3, 2, False, [1, 0, 0])",
    "choice(2, p=[0.5, 0.6])",
    "choice(2, p=[1.5, -0.5])",
    "choice(2, p=[1])",
    "permutation(xp.ones(3), axis=1)",
    "shuffle(xp.broadcast_to(xp.ones(1), 3))",
    "shuffle([1, 2], axis=1)",
]


@pytest.mark.parametrize("call", REFUSED)
def test_bad_calls_raise_numpys_error_and_leave_the_stream_alone(call):
    generators = {xp: generator_of(xp) for xp in (lf, np)}
    check_raises(lambda xp: eval(f"rng.{call}", {"rng": generators[xp], "xp": xp}))
    assert generators[lf].random() == default_rng(0).random()


def test_an_error_shows_the_offending_value():
    with pytest.raises(ValueError, match=r"normal: scale < 0 \(got -2.5\)"):
        default_rng(0).normal(0, [1, -2.5, 3])


def test_seeds():
    seeds = [0, 1, [0, 0], [0, 1], [1, 0], 2**64, [], np.random.SeedSequence(0), None, None]
    assert len({default_rng(seed).random() for seed in seeds}) == len(seeds)
    same = [7, [7], np.uint8(7), np.array([7]), lf.asarray(7)]
    assert len({default_rng(seed).random() for seed in same}) == 1
    for seed in (-1, 1.5):
        check_raises(lambda xp: (default_rng if xp is lf else np.random.default_rng)(seed))
    rng = default_rng(0)
    assert lf.random.default_rng(rng) is rng


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_copy_carries_on_from_the_same_point(clone):
    rng = default_rng(25)
    rng.random(3), rng.spawn(2)
    twin = clone(rng)
    assert twin.bytes(13) == rng.bytes(13) != bytes(13)
    assert twin.spawn(1)[0].random() == rng.spawn(1)[0].random()


def test_threads_that_share_a_generator_get_different_draws():
    rng, drawn = default_rng(26), []
    work = lambda: drawn.extend(rng.random() for _ in range(500))
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(drawn)) == 2000


def test_the_older_functions_can_go_on_from_a_saved_state():
    own = lf.random.RandomState(Philox4x32(27))
    lf.random.set_state(own.get_state())
    assert lf.random.rand(3).tolist() == own.random_sample(3).tolist()
    state = lf.random.get_state()
    first = (lf.random.randn(), lf.random.randint(10**9), lf.random.choice(10**9))
    assert [type(value) for value in first] == [float, int, int]
    other = lf.random.RandomState(0)
    other.set_state(state)
    assert (other.randn(), other.randint(10**9), other.choice(10**9)) == first
    lf.random.seed(0)
    assert lf.random.rand() == np.random.RandomState(0).rand()


def test_numpy_can_draw_from_the_stream():
    source = Philox4x32(3)
    state, words = source.state, source.random_raw(2).tolist()
    source.state = state
    assert np.random.Generator(source).integers(2**64, size=2, dtype="uint64").tolist() == words
    assert default_rng(3).multivariate_hypergeometric([5, 5], 4).sum() == 4


@pytest.mark.parametrize(
    "make", [default_rng, lambda seed: lf.random.RandomState(Philox4x32(seed))]
)
def test_names_are_drawn_as_their_positions_are(make):
    names = np.array(["ab", "c", "d", "e"])
    for draw in (
        lambda rng, pool: rng.choice(pool),
        lambda rng, pool: rng.choice(pool, (2, 3), p=[0.5, 0.25, 0, 0.25]),
        lambda rng, pool: rng.choice(pool, 3, replace=False),
        lambda rng, pool: rng.permutation(pool),
    ):
        got, want = draw(make(1), names.tolist()), names[np.asarray(draw(make(1), 4))]
        assert type(got) is type(want)
        np.testing.assert_array_equal(got, want)
    with pytest.raises(ValueError, match="sequence"):
        make(1).choice("ab")
