"""Times every function, method and fold beside NumPy's, and lists the slowest first.

By default the arrays have a million float64 elements. `--all` goes through the sizes from 10 to
1e7, and at two of them through the other dtypes. The exit status is 1 if a call fails, gives
another shape or dtype, or takes over twice NumPy's time plus 3 us.
"""

import argparse
import math
import os
import sys
import time
import warnings
from collections.abc import Callable
from operator import attrgetter
from types import ModuleType
from typing import Any

import numpy as np

from timing import as_tuple, duration, in_new_process

NEGLIGIBLE_SECONDS = 3e-6
SIZES = (10, 10**3, 10**5, 10**6, 10**7)
DTYPES = ("float32", "float16", "complex128", "int64", "int32", "uint8", "bool")
SIZES_OF_DTYPES = (10**3, 10**6)


def make_inputs(xp: ModuleType, size: int, dtype: str) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    side, edge = (max(2, round(size ** (1 / rank) / 2) * 2) for rank in (2, 3))
    kind = np.dtype(dtype).kind

    def values(*shape: int) -> np.ndarray:
        reals = rng.uniform(0.1, 0.9, shape)
        scaled = {"f": reals, "c": reals + 1j * reals[::-1], "b": reals < 0.5}
        return scaled.get(kind, 100 * reals).astype(dtype)

    x, y, square = values(size), values(size), rng.random((side, side))
    stack = rng.random((size // 9, 3, 3)) + 3 * np.eye(3)
    arrays = {
        "x": x,
        "y": y,
        "scratch": x.copy(),
        "board": values(side, side),
        "ordered": np.sort(x),
        "z": x + 1j * y,
        "mask": rng.random(size) < 0.5,
        "i": rng.integers(0, size, size),
        "starts": np.sort(rng.integers(0, size, size // 10)),
        "small": rng.integers(1, min(size, 30), size),
        "bits": rng.integers(0, 256, size, dtype=np.uint8),
        "v": values(side),
        "few": np.linspace(0, 1, 9),
        "A": values(side, side),
        "B": values(side, side),
        "columns": rng.integers(0, side, (side, side)),
        "spd": square + square.T + 2 * side * np.eye(side),
        "tall": values(edge * edge, edge),
        "cube": values(edge, edge, edge),
        "points": values(size // 3, 3),
        "stack": stack + stack.transpose(0, 2, 1),
    }
    names = {"xp": xp, "force": getattr(xp, "eval", id), "n": size, "side": side}
    return names | {name: xp.array(a) for name, a in arrays.items()}


# Arguments, and the functions that take them. Ufuncs choose their own, and the rest take `x`.
ARGUMENTS = {
    "n": "arange bartlett blackman hamming hanning empty ones zeros random.rand random.randn",
    "side": "eye identity tri tril_indices triu_indices diag_indices",
    "z": "angle imag real iscomplex isreal",
    "small": "bincount unique unique_all unique_counts unique_inverse unique_values",
    "mask": "all any argwhere count_nonzero flatnonzero nonzero packbits",
    "bits": "unpackbits",
    "v": "diag diagflat vander",
    "A": "diagonal fliplr flipud matrix_transpose rot90 trace tril triu tril_indices_from "
    "triu_indices_from diag_indices_from unstack cov corrcoef linalg.diagonal "
    "linalg.matrix_norm linalg.matrix_transpose linalg.trace",
    "spd": "linalg.cholesky linalg.det linalg.eigh linalg.eigvalsh linalg.inv linalg.slogdet",
    "tall": "linalg.cond linalg.matrix_rank linalg.pinv linalg.qr linalg.svdvals",
    "stack": "linalg.eig linalg.eigvals linalg.svd",
    "x, y": "allclose append array_equal array_equiv broadcast_arrays dot inner isclose vdot "
    "vecdot linalg.vecdot shares_memory may_share_memory",
    "i, small": "intersect1d isin setdiff1d setxor1d union1d",
    "A, B": "matmul linalg.matmul linalg.tensordot tensordot",
    "A, v": "matvec",
    "v, A": "vecmat",
    "v, v": "kron meshgrid outer linalg.outer",
    "spd, v": "linalg.solve linalg.tensorsolve",
    "spd, 3": "linalg.matrix_power",
    "tall, tall[:, 0]": "linalg.lstsq",
    "spd, 1": "linalg.tensorinv",
    "[A, B, v]": "linalg.multi_dot",
    "points, points[::-1]": "cross linalg.cross",
    "'ij,ij->i', A, B": "einsum",
    "[x, y]": "block column_stack concat concatenate dstack hstack lexsort stack vstack",
    "x, few": "convolve correlate digitize polyadd polymul polysub",
    "few, x": "polyval",
    "x, y, 3": "polyfit",
    "x, y, 10": "histogram2d",
    "points": "histogramdd",
    "x, few, few": "interp",
    "ordered, y": "searchsorted",
    "x, 2": "delete full_like pad repeat roll round around tile array_split split hsplit",
    "A, 2": "vsplit",
    "cube, 2": "dsplit",
    "x, 0": "expand_dims",
    "x, n // 2": "argpartition partition",
    "x, 0.3": "nanpercentile nanquantile percentile quantile",
    "x, 0.3, 0.6": "clip",
    "x, 5, 1.0": "insert",
    "x, 'float32'": "astype",
    "A, (2, -1)": "reshape",
    "x, (side, side)": "resize",
    "x, (2, n)": "broadcast_to",
    "A, 0, 1": "moveaxis swapaxes",
    "A, (1, 0)": "permute_dims",
    "(side, side)": "indices",
    "n, 2.0": "full kaiser",
    "lambda i, j: i - j, (side, side)": "fromfunction",
    "range(n), int": "fromiter",
    "lambda row: row.sum(), 1, A": "apply_along_axis",
    "x[:300]": "roots poly",
    "x[:300], few + 1": "polydiv",
    "A, 1": "rollaxis",
    "lambda a, axis: a.sum(axis), cube, (0, 2)": "apply_over_axes",
    "side, lambda a, k: a": "mask_indices",
    "1, 2, n": "geomspace linspace logspace",
    "x, i": "take",
    "A, columns, 1": "take_along_axis",
    "scratch, y": "copyto",
    "scratch, i, y": "put",
    "scratch, mask, y": "place putmask",
    "board, columns, B, 1": "put_along_axis",
    "board, 1.0": "fill_diagonal",
    "mask, x": "compress extract",
    "x, [mask], [0.0, 1.0]": "piecewise",
    "mask, x, y": "where",
    "small % 2, [x, y]": "choose",
    "[mask, ~mask], [x, y]": "select",
    "i, i": "ix_",
    "columns, (side, side)": "unravel_index",
    "(columns, columns), (side, side)": "ravel_multi_index",
    "scratch": "random.shuffle",
    "size=n": "random.exponential random.normal random.random random.uniform",
    "5, size=n": "random.poisson random.gamma random.randint",
    "x, n": "random.choice",
    "x": "random.permutation",
    "x, small": "ldexp",
}

# These do no work on elements.
NOT_TIMED = {"broadcast_shapes", "can_cast", "finfo", "iinfo", "result_type"}

ALONG_AXES = (
    "sum prod mean var min argmax any count_nonzero cumsum cumprod nansum nanmax nanargmax ptp "
    "median sort argsort diff flip linalg.norm"
)
FOLDS = "add subtract multiply maximum fmax logical_or bitwise_xor hypot"
METHODS = (
    "x.copy(); A.T.copy(); A.T.flatten(); x.astype('float32'); x.astype(int); x.tolist(); "
    "x.tobytes(); x.round(2); x.clip(0.2, 0.7); x.conj(); x.nonzero(); x.take(i); x.repeat(small); "
    "x.compress(mask); x.dot(y); A.trace(); scratch.fill(1); x[i]; x[mask]; x[::-1].copy(); "
    "A[columns[0]]; A[:, columns[0]]; A[columns, columns.T]; scratch.__setitem__(i, y); "
    "scratch.__setitem__(mask, 0); board.__setitem__(columns[0], B); A @ v; v @ A; "
    "A[::2, ::2] @ v[::2]; A[:2] @ B; x ** 2; x // y; -x; x < y; A + v; A + v[:, None]; A + B.T; "
    "points * points[:, :1]"
)


def all_calls() -> dict[str, str]:
    """Python source for each function that is listed or that lazyfire runs, and for the methods."""
    from lazyfire import _core

    listed = {name: source for source, names in ARGUMENTS.items() for name in names.split()}
    calls = {}
    native = [*dir(_core), *(f"linalg.{name}" for name in dir(_core.linalg))]
    for name in dict.fromkeys([*listed, *(name for name in native if "__" not in name)]):
        try:
            function = attrgetter(name)(np)
        except AttributeError:
            continue
        if not callable(function) or isinstance(function, type) or name in NOT_TIMED:
            continue
        if name in listed or not isinstance(function, np.ufunc):
            calls[name] = listed.get(name, "x")
        elif any(loop.startswith("d" * function.nin + "->") for loop in function.types):
            calls[name] = ", ".join(["x", "y"][: function.nin])
        else:
            calls[name] = ", ".join(["i", "small"][: function.nin])
    sources = {f"{name}({source})": name for name, source in calls.items()}
    for name in ALONG_AXES.split():
        for source in (
            "A, axis=0",
            "A, axis=1",
            "points, axis=0",
            "points, axis=1",
            "cube, axis=1",
        ):
            sources[f"{name}({source})"] = name
    for name in FOLDS.split():
        for fold in (
            "reduce(x)",
            "reduce(A)",
            "accumulate(x)",
            "reduceat(x, starts)",
            "outer(v, v)",
        ):
            sources[f"{name}.{fold}"] = name
        sources[f"{name}.at(scratch, small, y)"] = name
    methods = dict.fromkeys(METHODS.split("; "), "methods")
    return {f"xp.{source}": name for source, name in sources.items()} | methods


def batch_seconds(xp: ModuleType, call: Callable[[], Any], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    seconds = (time.perf_counter() - start) / count
    getattr(xp, "sync", lambda: None)()  # which waits for the compiler
    return seconds


def kinds_in(result: Any) -> str:
    return " ".join(f"{a.dtype}{a.shape}" for a in as_tuple(result)[:4] if hasattr(a, "dtype"))


def time_calls(
    lf: ModuleType, sources: list[str], size: int, dtype: str
) -> dict[str, tuple[float, float] | str]:
    """NumPy's time and ours, taken in turns since the machine's speed drifts; or what is wrong."""
    warnings.simplefilter("ignore")
    inputs = {xp: make_inputs(xp, size, dtype) for xp in (np, lf)}
    results: dict[str, tuple[float, float] | str] = {}
    for source in sources:
        # A function that writes in place returns nothing, so its target is what must be forced.
        targets = "".join(f", {name}" for name in ("scratch", "board") if name in source)
        force = "id" if "tolist" in source else "force"
        plain, calls = (
            {xp: eval(f"lambda: {wrap}(({source}{targets}))", inputs[xp]) for xp in inputs}
            for wrap in ("", force)
        )
        try:
            want = kinds_in(plain[np]())
        except (TypeError, ValueError, IndexError, OverflowError, np.linalg.LinAlgError):
            continue
        try:
            got = kinds_in(plain[lf]())
        except Exception as error:
            got = repr(error)
        if got != want:
            results[source] = f"gives {got[:200]}; NumPy gives {want[:200]}"
            continue
        once = batch_seconds(np, calls[np], 1)
        count = math.ceil(2e-3 / max(once, 1e-6))
        for _ in range(2 if once < 0.02 else 0):
            batch_seconds(lf, calls[lf], count)
        turns = [
            [batch_seconds(xp, calls[xp], count) for xp in calls]
            for _ in range(5 if once < 0.02 else 2)
        ]
        results[source] = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these functions, or `methods`")
    parser.add_argument("--sizes", nargs="+", type=lambda text: int(float(text)), default=[10**6])
    parser.add_argument("--dtypes", nargs="+", default=["float64"])
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    sources = [s for s, name in all_calls().items() if name in options.names or not options.names]
    cases = [(size, dtype) for size in options.sizes for dtype in options.dtypes]
    if options.all:
        cases = [(size, "float64") for size in SIZES]
        cases += [(size, dtype) for size in SIZES_OF_DTYPES for dtype in DTYPES]

    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "16"  # or NumPy's idle threads would spin beside ours
    rows, faults = [], 0
    for size, dtype in cases:
        for source, result in in_new_process(time_calls, "lazyfire", sources, size, dtype).items():
            label = f"{source.removeprefix('xp.'):48}{dtype:>11}{size:>9}"
            if isinstance(result, str):
                rows.append((0.0, f"{label} {result}"))
                faults += 1
                continue
            theirs, ours = result
            times = f"{duration(theirs):>12}{duration(ours):>12}"
            rows.append((theirs / ours, f"{label}{times}{theirs / ours:9.2f}x"))
            faults += ours > 2 * theirs + NEGLIGIBLE_SECONDS
    print(f"{'':68}{'NumPy':>12}{'lazyfire':>12}{'speed-up':>10}")
    print(*(row for _, row in sorted(rows)), sep="\n")
    print(f"{len(rows) - faults} of {len(rows)} hold")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
