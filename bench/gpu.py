"""Times lazyfire on a GPU beside whichever of CuPy, PyTorch and JAX are installed.

Each library has a process of its own, and its values are checked against NumPy's. The last column
is lazyfire's memory traffic as a share of what the fastest plain copy achieves.
"""

import argparse
import functools
import importlib.util
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from timing import duration, seconds_until_done


def five_operations(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return (a * b + c) * a - b * 2.5


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.amax(x, axis=1, keepdims=True))
    return e / xp.sum(e, axis=1, keepdims=True)


def each_column(xp: Any, a: Any, b: Any) -> Any:
    force = getattr(xp, "eval", lambda _: None)
    for i in range(256):
        y = a @ b[:, i]
        force(y)
    return y


@dataclass
class Row:
    run: Callable[..., Any]
    operands: int
    arrays_moved: int = 0  # read or written, if memory is the limit
    side: int = 0  # of the square float32 operands, unless it is the device's usual one
    compilable: bool = True  # false where a compiler would drop the products that nobody reads


ROWS = {
    "copy": Row(lambda xp, a: xp.clone(a) if hasattr(xp, "clone") else xp.copy(a), 1, 2, 0, False),
    "five operations": Row(five_operations, 3, 4),
    "transposed add": Row(lambda xp, a, b: a + b.T, 2, 3),
    "sum of products": Row(lambda xp, a, b: xp.sum(a * b), 2, 2),
    "row sums": Row(lambda xp, a: xp.sum(a, axis=1), 1, 1),
    "column sums": Row(lambda xp, a: xp.sum(a, axis=0), 1, 1),
    "softmax": Row(softmax, 1, 2),
    "sort": Row(
        lambda xp, a: xp.sort(xp.ravel(a)) if xp.__name__ != "torch" else xp.msort(xp.ravel(a)),
        1,
        side=4096,
        compilable=False,
    ),
    "256 sliced products, 512": Row(each_column, 2, side=512, compilable=False),
    "gemm": Row(lambda xp, a, b: a @ b, 2, compilable=False),
}
LIBRARIES = ["numpy", "lazyfire", "cupy", "torch", "torch.compile", "jax.jit"]


def usual_side(device: str) -> int:
    return 1024 if device == "cpu" else 8192


def adapter(library: str, device: str) -> SimpleNamespace:
    """How to move data, compile a function, wait for a result, and bring it back."""
    name = library.partition(".")[0]
    xp: Any = importlib.import_module("jax.numpy" if name == "jax" else name)
    tools = SimpleNamespace(xp=xp, place=xp.asarray, fetch=np.asarray, compile=None)
    tools.force, tools.wait = (lambda result: None), (lambda result: None)
    if name == "lazyfire":
        xp.init(device=device)
        tools.force, tools.wait = xp.eval, lambda result: xp.sync()
    elif name == "cupy":
        tools.fetch, tools.wait = xp.asnumpy, lambda result: xp.cuda.Device().synchronize()
    elif name == "torch":
        tools.place = functools.partial(xp.asarray, device=device)
        tools.fetch = lambda result: result.cpu().numpy()
        tools.compile = xp.compile if library == "torch.compile" else None
        if device != "cpu":
            tools.wait = lambda result: xp.cuda.synchronize()
    elif name == "jax":
        jax = importlib.import_module("jax")
        jax.config.update("jax_default_matmul_precision", "highest")  # the others have TF32 off
        tools.compile, tools.wait = jax.jit, jax.block_until_ready
    return tools


def measure_row(tools: SimpleNamespace, row: Row, operands: list[Any]) -> dict[str, Any]:
    def plain(*arrays: Any) -> Any:
        return row.run(tools.xp, *arrays)

    function = tools.compile(plain) if tools.compile and row.compilable else plain
    result = None

    def call() -> None:
        nonlocal result
        result = function(*operands)
        tools.force(result)

    call()
    values = tools.fetch(result).ravel()
    measured = {"sample": values[:: max(1, values.size // 509)].tolist()}
    if tools.xp is not np:
        measured["seconds"] = seconds_until_done(call, lambda: tools.wait(result), budget=0.15)
    return measured


def measure_library(library: str, device: str) -> None:
    """Prints a line per row, so that a process that runs out of time keeps what it has."""
    tools = adapter(library, device)

    @functools.cache
    def operand(side: int, seed: int) -> Any:
        return tools.place(np.random.default_rng(seed).random((side, side), np.float32))

    for name, row in ROWS.items():
        if library == "torch.compile" and not row.compilable:
            continue
        operands = [operand(row.side or usual_side(device), i) for i in range(row.operands)]
        print(json.dumps([name, measure_row(tools, row, operands)]), flush=True)


def rows_within(
    deadline: float, script: list[str], libraries: list[str]
) -> dict[str, dict[str, Any]]:
    """Runs a script with each library as its last argument, and collects the rows it prints."""
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    results = {}
    for position, library in enumerate(libraries):
        # Each may use up to twice its share of what is left, since most need far less.
        seconds = min(1, 2 / (len(libraries) - position + 1)) * (deadline - time.time())
        command = [sys.executable, *script, library]
        try:
            lines = subprocess.run(
                command, stdout=subprocess.PIPE, env=environment, timeout=seconds
            ).stdout
        except subprocess.TimeoutExpired as expired:
            print(f"{library} ran out of time", file=sys.stderr)
            lines = expired.stdout or b""
        results[library] = dict(
            json.loads(line) for line in lines.splitlines() if line.endswith(b"}]")
        )
    return results


def agrees(got: dict[str, Any], want: dict[str, Any]) -> bool:
    error = np.linalg.norm(np.subtract(got["sample"], want["sample"]))
    return bool(error <= 1e-4 * np.linalg.norm(want["sample"]))


def print_table(times: dict[str, dict[str, float | None]], device: str) -> None:
    """A time of None stands for a wrong result."""
    print(f"{'':26}" + "".join(f"{library:>15}" for library in times) + f"{'of a copy':>12}")
    copy = min((rows["copy"] for rows in times.values() if rows.get("copy")), default=None)
    for name, row in ROWS.items():
        cells = [
            "-" if name not in rows else duration(seconds) if (seconds := rows[name]) else "WRONG"
            for rows in times.values()
        ]
        ours = times["lazyfire"].get(name)
        share = (
            f"{row.arrays_moved / ours * copy / 2:.0%}"
            if row.arrays_moved and ours and copy
            else ""
        )
        print(f"{name:26}" + "".join(f"{cell:>15}" for cell in cells) + f"{share:>12}")
    side = usual_side(device)
    speed = f"; a copy moves {8 * side * side / copy / 1e9:.0f} GB/s" if copy else ""
    print(f"float32, {side} x {side}, on {device}{speed}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=300, help="the time for all libraries")
    parser.add_argument("--json", type=Path, help="also write the times, in seconds, to this file")
    parser.add_argument("--library", choices=LIBRARIES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.library:
        measure_library(options.library, options.device)
        return 0

    deadline = time.time() + options.seconds
    installed = [name for name in LIBRARIES if importlib.util.find_spec(name.partition(".")[0])]
    results = rows_within(
        deadline, [__file__, f"--device={options.device}", "--library"], installed
    )
    reference = results.pop("numpy")
    times = {
        library: {
            name: got["seconds"] if agrees(got, reference[name]) else None
            for name, got in rows.items()
            if name in reference
        }
        for library, rows in results.items()
    }
    print_table(times, options.device)
    if options.json:
        options.json.write_text(json.dumps(times, indent=2) + "\n")
    return 0 if all(times["lazyfire"].get(name) for name in ROWS) else 1


if __name__ == "__main__":
    sys.exit(main())
