"""Our arrays as Dask's chunks, on a cluster of two worker processes on loopback."""

import logging
import os

import dask
import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof
from dask.tokenize import tokenize
from distributed import Client, LocalCluster, wait

import lazyfire as lf
from compare import assert_same, sample
from fresh import run_fresh

WORKERS = 2
MEMORY_LIMIT = 400 << 20
HOST = sample((12, 10))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        processes=True,
        memory_limit=MEMORY_LIMIT,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its other pages are always served
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster) as client:
        yield client


def total(client, counter):
    return sum(client.run(lambda: lf.stats()[counter]).values())


def assigned(xp, x):
    x = x.copy()
    x[1:7, 2] = 9
    x[x < 0] = 3
    return x


def overlapped(xp, x):
    def smooth(block):
        return block + np.roll(block, 1, axis=0) - np.roll(block, -1, axis=1)

    if xp is np:
        return smooth(np.pad(x, 1, "symmetric"))[1:-1, 1:-1]
    return x.map_overlap(smooth, depth=1, boundary="reflect")


PROGRAMS = {
    "elementwise": lambda xp, x: xp.where(x > 0, xp.sqrt(abs(x)) * x - 1, x.astype("float32") / 3),
    "sum": lambda xp, x: (x * x).sum(),
    "mean": lambda xp, x: x - x.mean(axis=0),
    "std": lambda xp, x: x.std(axis=1),
    "cumsum": lambda xp, x: x.cumsum(axis=0),
    "slices": lambda xp, x: x[1:11:2, None, ::-1],
    "indices": lambda xp, x: x[[1, 11, 3]],
    "mask": lambda xp, x: x[:, 0][x[:, 1] > 0],
    "assignment": assigned,
    "matmul": lambda xp, x: x @ x.T,
    "tensordot": lambda xp, x: xp.tensordot(x, x, axes=(0, 0)),
    "einsum": lambda xp, x: xp.einsum("ij,kj->ki", x, x[:3]),
    "concatenate": lambda xp, x: xp.concatenate([x, -x]).reshape(-1, 2, 5),
    "windows": lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, 3, axis=0),
    "map_overlap": overlapped,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_are_numpys_and_chunks_stay_ours(client, name):
    fallbacks = total(client, "host_fallbacks")
    x = da.from_array(lf.array(HOST), chunks=(6, 5))
    result = client.persist(PROGRAMS[name](da, x))
    kinds = [client.submit(lambda chunk: isinstance(chunk, (lf.Array, np.generic)), future)
             for future in client.futures_of(result)]  # fmt: skip
    assert set(client.gather(kinds)) == {True}
    assert_same(client.compute(result).result(), PROGRAMS[name](np, HOST), rtol=1e-14)
    assert total(client, "host_fallbacks") == fallbacks


def test_functions_that_need_records(client):
    def run(xp, x):
        return x.argmax(axis=0), *xp.unique(x, return_counts=True)

    x = da.from_array(lf.array(HOST), chunks=(6, 5))
    for got, want in zip(client.compute(run(da, x), sync=True), run(np, HOST), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_a_task_is_one_kernel_and_runs_within_the_task(client):
    client.run(lf.init, compile="always")
    x = client.persist(da.from_array(HOST, chunks=(4, 5)).to_backend("lazyfire"))
    wait(x)
    before = total(client, "kernel_launches")
    result = client.persist((np.tanh(x) * x + 2.5 * x) / (abs(x) + 1))
    wait(result)
    assert total(client, "kernel_launches") - before == x.npartitions

    before = total(client, "kernel_launches")
    sums = client.persist(
        (x * x - x).map_blocks(np.sum, keepdims=True, chunks=(1, 1), meta=x._meta)
    )
    wait(sums)
    assert total(client, "kernel_launches") - before == x.npartitions
    assert client.compute(sums.sum()).result() == (HOST * HOST - HOST).sum()


@pytest.mark.large
def test_workers_see_the_true_size_of_a_chunk(client):
    with dask.config.set({"array.backend": "lazyfire"}):
        x = client.persist(da.ones((1000, 500), chunks=500, dtype="float32") * 2)
    edges = client.persist(x[499:501])
    wait([x, edges])
    sizes = client.nbytes(summary=False)
    assert [sizes[future.key] for future in client.futures_of(x)] == [500 * 500 * 4] * 2
    assert [sizes[future.key] for future in client.futures_of(edges)] == [500 * 4] * 2
    # A small slice must not keep its whole chunk alive behind the worker's back.
    bases = client.map(lambda chunk: chunk.base, client.futures_of(edges))
    assert client.gather(bases) == [None, None]


def numbered_chunks(total_bytes, on_creation=None):
    """Chunk `i` is 8 MiB of `i`, in real memory."""
    length = 1 << 20

    def create(block_id):
        if on_creation:
            on_creation(block_id[0])
        return lf.array(np.full(length, float(block_id[0])))

    chunks = ((length,) * (total_bytes // (8 * length)),)
    x = da.map_blocks(create, chunks=chunks, meta=lf.empty(0))
    return x, length * sum(range(x.npartitions))


def worker_ids(client):
    return set(client.run(os.getpid).values())


@pytest.mark.cpu_only
def test_a_reduction_over_four_times_the_workers_memory(client):
    before = worker_ids(client)
    x, wanted = numbered_chunks(4 * WORKERS * MEMORY_LIMIT)
    assert client.compute((x * 2 - x).sum()).result(timeout=120) == wanted
    assert worker_ids(client) == before


@pytest.mark.cpu_only
def test_chunks_beyond_the_workers_memory_spill_and_come_back(client):
    before = worker_ids(client)
    x, wanted = numbered_chunks(WORKERS * MEMORY_LIMIT)
    x = client.persist(x)
    wait(x, timeout=120)
    assert sum(client.run(lambda dask_worker: len(dask_worker.data.slow)).values()) > 0
    assert client.compute(x.sum()).result(timeout=120) == wanted
    assert worker_ids(client) == before


@pytest.mark.cpu_only
def test_a_reduction_finishes_when_a_worker_is_lost(client, tmp_path):
    def die_once(index):
        if index == 9 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)

    before = worker_ids(client)
    x, wanted = numbered_chunks(160 << 20, die_once)
    assert client.compute((x + 0).sum()).result(timeout=120) == wanted
    client.wait_for_workers(WORKERS, timeout=120)
    assert len(before - worker_ids(client)) == 1


def test_dask_arrays_mix_with_ours():
    ours, x = lf.array(HOST), da.from_array(HOST, chunks=6)
    for result, wanted in [(x * ours, HOST**2), (ours[0] - x, HOST[0] - HOST)]:
        assert_same(result.compute(scheduler="threads"), wanted)
    back = (ours @ x.T).to_backend("numpy").compute(scheduler="threads")
    assert type(back) is np.ndarray
    assert back.tolist() == (HOST @ HOST.T).tolist()


def test_percentiles_are_those_of_numpy_chunks():
    x = da.from_array(HOST.ravel(), chunks=60)
    got = da.percentile(x.to_backend("lazyfire"), [30, 50]).compute(scheduler="sync")
    assert_same(got, da.percentile(x, [30, 50]).compute(scheduler="sync"))


def test_the_backend_setting_creates_our_chunks():
    def create(xp, **chunks):
        return [
            xp.ones(5, **chunks),
            xp.zeros(5, **chunks),
            xp.full(5, 2.5, **chunks),
            xp.arange(5, **chunks),
            xp.empty(0, **chunks),
        ]

    with dask.config.set({"array.backend": "lazyfire"}):
        assert_same(list(dask.compute(*create(da, chunks=3), scheduler="sync")), create(np))


def test_tokens_follow_the_values():
    square = HOST[:10]
    x = lf.array(square)
    token = tokenize(x, ensure_deterministic=True)
    assert tokenize(x * 1) == tokenize(lf.asfortranarray(x)) == token
    others = [x.T, x.reshape(-1), x.view("int64"), square, x[0, 0], x[0, 0, ...]]
    assert len({token, *map(tokenize, others)}) == 1 + len(others)
    x[3, 3] += 1
    assert tokenize(x) != token


def test_a_broadcast_weighs_what_it_stores():
    row = lf.array(HOST[0])
    assert [sizeof(x) for x in (row, lf.broadcast_to(row, (9, 10)), row[:0])] == [80, 80, 0]


@pytest.mark.cpu_only
def test_dask_imported_after_us_knows_our_arrays():
    source = """
    print("dask" in sys.modules)
    import dask.array as da
    print(type(da.__loader__).__name__, type((da.ones(3) + lf.ones(3)).compute()) is lf.ndarray)
    """
    assert run_fresh(source) == ["False", "SourceFileLoader", "True"]
