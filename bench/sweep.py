"""Times every function beside NumPy's on a million elements, and lists the slowest first.

The exit status is 1 if one fails, gives another shape or dtype, or is more than twice as slow.
Calls that take under 20 us make views or read metadata, and are listed but not judged.
"""

import argparse
import sys
import warnings
from operator import attrgetter
from types import ModuleType
from typing import Any

import numpy as np

from timing import as_tuple, duration, forced, in_new_process, seconds_per_call

SIZE, SIDE = 10**6, 1000
NEGLIGIBLE_SECONDS = 20e-6


def make_inputs(xp: ModuleType) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0.1, 0.9, (2, SIZE))
    stack = rng.random((SIZE // 9, 3, 3)) + 3 * np.eye(3)
    arrays = {
        "x": x,
        "y": y,
        "scratch": x.copy(),
        "ordered": np.sort(x),
        "z": x + 1j * y,
        "mask": x < y,
        "i": rng.integers(0, SIZE, SIZE),
        "small": rng.integers(1, 30, SIZE),
        "bits": rng.integers(0, 256, SIZE, dtype=np.uint8),
        "v": x[:SIDE],
        "few": np.linspace(0, 1, 9),
        "A": x.reshape(SIDE, SIDE),
        "B": y.reshape(SIDE, SIDE),
        "columns": rng.integers(0, SIDE, (SIDE, SIDE)),
        "spd": x.reshape(SIDE, SIDE) + x.reshape(SIDE, SIDE).T + SIDE * np.eye(SIDE),
        "tall": x.reshape(-1, 100),
        "cube": x.reshape(100, 100, 100),
        "points": x[:-1].reshape(-1, 3),
        "stack": stack + stack.transpose(0, 2, 1),
    }
    return {"n": SIZE, "side": SIDE} | {name: xp.array(a) for name, a in arrays.items()}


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
    "tall, x[:10000]": "linalg.lstsq",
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
    "x, 500": "argpartition partition",
    "x, 0.3": "nanpercentile nanquantile percentile quantile",
    "x, 0.3, 0.6": "clip",
    "x, 5, 1.0": "insert",
    "x, 'float32'": "astype",
    "x, (side, side)": "reshape resize",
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
    "scratch.reshape(side, side), columns, B, 1": "put_along_axis",
    "scratch.reshape(side, side), 1.0": "fill_diagonal",
    "mask, x": "compress extract",
    "x, [mask], [0.0, 1.0]": "piecewise",
    "mask, x, y": "where",
    "small % 2, [x, y]": "choose",
    "[mask, ~mask], [x, y]": "select",
    "i, i": "ix_",
    "i, (side, side)": "unravel_index",
    "(small, small), (side, side)": "ravel_multi_index",
    "scratch": "random.shuffle",
    "size=n": "random.exponential random.normal random.random random.uniform",
    "5, size=n": "random.poisson random.gamma random.randint",
    "x, n": "random.choice",
    "x": "random.permutation",
}

# These do no work on elements.
NOT_TIMED = {"broadcast_shapes", "can_cast", "finfo", "iinfo", "result_type"}


def all_calls() -> dict[str, str]:
    """The arguments, as Python source, for each function that is listed or that lazyfire runs."""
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
            calls[name] = ", ".join(["x" if name == "ldexp" else "i", "small"][: function.nin])
    return calls


def time_calls(xp: ModuleType, calls: dict[str, str]) -> dict[str, tuple[float, str]]:
    """For each call, its time and what it gives. A failure takes for ever."""
    warnings.simplefilter("ignore")
    inputs = make_inputs(xp)
    results = {}
    for name, source in calls.items():
        # A function that writes in place returns nothing, so its target is what must be forced.
        results_source = f"(f({source}), scratch)" if "scratch" in source else f"f({source})"
        call = forced(xp, eval(f"lambda: {results_source}", inputs | {"f": attrgetter(name)(xp)}))
        try:
            kinds = [f"{a.dtype}{a.shape}" for a in as_tuple(call()) if hasattr(a, "dtype")]
            results[name] = seconds_per_call(xp, call, budget=0.04), " ".join(kinds)
        except Exception as error:
            results[name] = float("inf"), repr(error)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these functions")
    names = parser.parse_args().names
    calls = {name: source for name, source in all_calls().items() if name in names or not names}
    theirs, ours = (in_new_process(time_calls, library, calls) for library in ("numpy", "lazyfire"))

    faults = []
    print(f"{'':48}{'NumPy':>12}{'lazyfire':>12}{'speed-up':>10}")
    for name in sorted(calls, key=lambda name: theirs[name][0] / ours[name][0]):
        (their_time, want), (our_time, got) = theirs[name], ours[name]
        label = f"{name}({calls[name]})"
        if got != want or our_time == float("inf"):
            print(f"{label:48} gives {got[:200]}; NumPy gives {want[:200]}")
            faults.append(name)
            continue
        times = f"{duration(their_time):>12}{duration(our_time):>12}"
        print(f"{label:48}{times}{their_time / our_time:9.2f}x")
        if our_time > max(2 * their_time, NEGLIGIBLE_SECONDS):
            faults.append(name)
    print(f"{len(calls) - len(faults)} of {len(calls)} hold", *faults, sep=", ")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
