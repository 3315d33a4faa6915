"""What bench/devices.py times. A suite gives each row's name and call, for one library."""

import runpy
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

Call = Callable[[], Any]
Rows = Iterator[tuple[str, Call]]


def operations(xp: ModuleType, n: int) -> Rows:
    rng = np.random.default_rng(0)
    side = int(n**0.5)
    host = rng.random(n, np.float32)
    x, d = xp.asarray(host), xp.asarray(rng.random(n))
    index, bins = xp.asarray(rng.integers(0, n, n)), xp.asarray(rng.integers(0, 256, n))
    square, tall = x.reshape(side, side), x[: n // 4 * 3].reshape(-1, 3)
    cube = d[: 128**3].reshape(128, 128, 128)
    small, ordered = xp.asarray(rng.random(100)), xp.asarray(np.sort(host[:4096]))
    batch = xp.asarray(rng.random((4096, 3, 3)) + np.eye(3))
    dense = xp.asarray(rng.random((1024, 1024)) + 1024 * np.eye(1024))
    generator, target = xp.random.default_rng(0), xp.zeros(n, "float32")
    force = getattr(xp, "eval", lambda *arrays: None)

    def steps(body: Callable[[int], Any]) -> Call:
        def run() -> Any:
            for i in range(100):
                force(result := body(i))
            return result

        return run

    def scatter() -> Any:
        target[index] = x
        return target

    def accumulate() -> Any:
        totals = xp.zeros(256, "float32")
        xp.add.at(totals, bins, x)
        return totals

    def recurrence() -> Any:
        for i in range(1, 100):
            small[i] = 0.5 * small[i - 1] + 0.25
        return small

    yield "100 small expressions", steps(lambda i: small * 0.5 + small)
    yield "100 small sums read", lambda: [float(small.sum()) for _ in range(100)][-1]
    yield "100 row dots", steps(lambda i: dense[i] @ dense[:, i])
    yield "99 element updates", recurrence
    yield "upload", lambda: xp.array(host)
    yield "download", lambda: getattr(xp, "asnumpy", np.array)(x).size
    yield "float64 exp log sin", lambda: xp.exp(-d) * xp.log(d + 1) + xp.sin(d)
    yield "float64 power", lambda: d**1.7
    yield "transposed copy", lambda: xp.ascontiguousarray(square.T)
    yield "permuted copy", lambda: xp.ascontiguousarray(cube.transpose(2, 0, 1))
    yield "roll", lambda: xp.roll(square, 1, 0) + xp.roll(square, -1, 1)
    yield "concatenate", lambda: xp.concatenate([square, square], axis=1)
    yield "pad", lambda: xp.pad(square, 2, mode="edge")
    yield "sum of 3 columns", lambda: tall.sum(axis=0)
    yield "norms of 3-vectors", lambda: xp.linalg.norm(tall, axis=1)
    yield "variance", lambda: square.var(axis=0)
    yield "argmax", lambda: x.argmax()
    yield "cumsum", lambda: xp.cumsum(x)
    yield "column cumsum", lambda: xp.cumsum(square, axis=0)
    yield "gather", lambda: x[index]
    yield "scatter", scatter
    yield "add.at, 256 targets", accumulate
    yield "mask", lambda: x[x > 0.5]
    yield "nonzero", lambda: xp.nonzero(square > 0.9)
    yield "bincount", lambda: xp.bincount(bins)
    yield "histogram", lambda: xp.histogram(x, 100)
    yield "sort", lambda: xp.sort(x)
    yield "row sort", lambda: xp.sort(square, axis=1)
    yield "argsort", lambda: xp.argsort(x)
    yield "median", lambda: xp.median(x)
    yield "unique", lambda: xp.unique(bins)
    yield "searchsorted", lambda: xp.searchsorted(ordered, x)
    yield "interp", lambda: xp.interp(x, ordered, ordered)
    yield "convolve, 63 taps", lambda: xp.convolve(x, ordered[:63], "same")
    yield "uniform", lambda: generator.random(n)
    yield "normal", lambda: generator.standard_normal(n)
    yield "gemv", lambda: square @ square[0]
    yield "3x3 products", lambda: batch @ batch
    yield "3x3 inverses", lambda: xp.linalg.inv(batch)
    yield "3x3 SVDs", lambda: xp.linalg.svd(batch)[1]
    yield "3x3 eigh", lambda: xp.linalg.eigh(batch)[0]
    yield "solve 1024", lambda: xp.linalg.solve(dense, dense[0])
    yield "3x3 QR", lambda: tuple(xp.linalg.qr(batch))
    yield "partition", lambda: xp.partition(x, n // 3)
    yield "einsum", lambda: xp.einsum("ijk,kl->ijl", cube, cube[0])


def examples(xp: ModuleType, _: int) -> Rows:
    for path in sorted(Path(__file__).resolve().parents[1].glob("examples/*.py")):
        example = runpy.run_path(str(path))
        if xp.__name__ != "jax.numpy":
            yield path.stem, partial(example["run"], xp, *example["setup"](xp, "full"))
        elif call := import_module("peers").jitted(
            import_module("jax"), example["run"], example["setup"](np, "full")
        ):
            yield path.stem, call


def signals(xp: ModuleType, _: int) -> Rows:
    table = import_module("signals")
    modules = table.modules_of(xp)
    for name, row in table.ROWS.items():
        yield name, partial(row.run, modules, *table.inputs_of(xp, row))


SUITES = {"operations": operations, "examples": examples, "signals": signals}
