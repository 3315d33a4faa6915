"""Times NPBench and pyhpc-benchmarks with only the import changed, beside the suites' own ports.

    python bench/outside.py DIR --libraries lazyfire compiled numba jax

DIR holds checkouts of github.com/spcl/npbench and github.com/dionhaefner/pyhpc-benchmarks, under
those names. `compiled` is lazyfire with `compile` on every function. Other libraries are `cupy`,
`lazyfire:cuda` and `jax:cuda`. Each has a process of its own, which is restarted after a crash or a
time-out. Results are forced, and checked against NumPy's.
"""

import argparse
import importlib
import json
import os
import pickle
import select
import statistics
import subprocess
import sys
import tempfile
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

OCEAN = {
    "equation_of_state": "eos",
    "isoneutral_mixing": "isoneutral",
    "turbulent_kinetic_energy": "tke",
}
OCEAN_SIZE = {"S": 2**16, "M": 2**20, "L": 2**22}
PORTS = {"cupy": ["cupy"], "jax": ["jax"], "numba": ["numba_n", "numba_np", "numba_npr", "numba"]}
OURS = ("lazyfire", "compiled")
Job = types.SimpleNamespace


def module_from(path: Path, library: str) -> types.ModuleType:
    source = path.read_text()
    if library in OURS:
        source = source.replace("import numpy as np", "import lazyfire as np")
    module = sys.modules[path.stem] = types.ModuleType(path.stem)
    exec(compile(source, path, "exec"), module.__dict__)
    for name, value in list(vars(module).items()):
        if library == "compiled" and isinstance(value, types.FunctionType):
            setattr(module, name, importlib.import_module("lazyfire").compile(value))
    return module


def npbench_job(root: Path, name: str, preset: str) -> Job:
    info = json.loads((root / f"npbench/bench_info/{name}.json").read_text())["benchmark"]
    stem = root / "npbench/npbench/benchmarks" / info["relative_path"] / info["module_name"]
    data = dict(info["parameters"][preset])
    if init := info.get("init"):
        make = getattr(module_from(stem.with_suffix(".py"), "numpy"), init["func_name"])
        made = make(*(data[a] for a in init["input_args"]))
        names = init["output_args"]
        data.update(zip(names, made if len(names) > 1 else [made], strict=False))
    written = [info["input_args"].index(a) for a in info.get("output_args", [])]
    inputs = [data[a] for a in info["input_args"]]
    tolerance = max(info.get("norm_error", 1e-5), info.get("rtol", 0))
    return Job(
        stem=stem, entry=info["func_name"], inputs=inputs, written=written, tolerance=tolerance
    )


def ocean_job(root: Path, name: str, preset: str) -> Job:
    folder = root / "pyhpc-benchmarks/benchmarks" / name
    inputs = module_from(folder / "__init__.py", "numpy").generate_inputs(OCEAN_SIZE[preset])
    return Job(
        stem=folder / OCEAN[name], entry="run", inputs=list(inputs), written=[], tolerance=1e-5
    )


def adapter(library: str) -> tuple[Callable, Callable, Callable]:
    """How a library takes an array, finishes a list of them, and gives one back."""
    if library in OURS:
        lf = importlib.import_module("lazyfire")
        return (
            lf.array,
            lambda xs: (lf.eval(*(x for x in xs if isinstance(x, lf.Array))), lf.sync()),
            np.asarray,
        )
    if library == "cupy":
        cp = importlib.import_module("cupy")
        return cp.array, lambda xs: cp.cuda.Device().synchronize(), cp.asnumpy
    if library == "jax":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        return importlib.import_module("jax.numpy").array, jax.block_until_ready, np.asarray
    return np.array, lambda xs: None, np.asarray


def sample(array: np.ndarray) -> np.ndarray:
    return array.flat[:: max(1, array.size // 10007) | 1].astype(complex)


def measure(job: Job, library: str, port: str) -> dict[str, Any]:
    place, finish, fetch = adapter(library)
    function = getattr(module_from(Path(f"{job.stem}_{port}.py"), library), job.entry)
    times: list[float] = []
    began = time.perf_counter()
    while len(times) < 2 or (len(times) < 8 and time.perf_counter() - began < 0.8):
        arguments = [place(x) if isinstance(x, np.ndarray) else x for x in job.inputs]
        finish(arguments)
        start = time.perf_counter()
        result = function(*arguments)
        outputs = (
            [] if result is None else list(result) if isinstance(result, tuple | list) else [result]
        )
        if library != "jax":  # its ports return what the others write in place
            outputs += [arguments[i] for i in job.written]
        finish(outputs + arguments)
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            began = time.perf_counter()
            if times[0] > 2 and library not in ("jax", "numba"):
                break
    values = [sample(np.asarray(fetch(x))) for x in outputs]
    return {"first": times[0], "seconds": statistics.median(times[1:] or times), "values": values}


def worker(root: Path, library: str, preset: str, out: Path, names: list[str]) -> None:
    for name in names:
        job = (ocean_job if name in OCEAN else npbench_job)(root, name, preset)
        tries, error = [], "no port"
        for port in PORTS.get(library, ["numpy"]):
            if Path(f"{job.stem}_{port}.py").exists():
                try:
                    tries.append(measure(job, library, port) | {"tolerance": job.tolerance})
                except Exception as failure:
                    error = f"{type(failure).__name__}: {failure}"[:150]
        best = min(tries, key=lambda t: t["seconds"]) if tries else {"error": error}
        (out / name).write_bytes(pickle.dumps(best))
        os.write(int(os.environ["PROGRESS"]), b".")


def run_library(options: argparse.Namespace, spec: str, names: list[str]) -> dict[str, Any]:
    library, _, device = spec.partition(":")
    results: dict[str, Any] = {}
    while left := [name for name in names if name not in results]:
        with tempfile.TemporaryDirectory() as out:
            reader, writer = os.pipe()
            env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
            env |= {
                "LAZYFIRE_DEVICE": device or "cpu",
                "JAX_PLATFORMS": device or "cpu",
                "PROGRESS": str(writer),
            }
            env |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "LAZYFIRE_CACHE_DIR": f"{out}/cache"}
            command = [
                sys.executable,
                "-B",
                "-W",
                "ignore",
                __file__,
                "--worker",
                options.root,
                library,
            ]
            process = subprocess.Popen(
                [*command, options.preset, out, *left], env=env, pass_fds=[writer]
            )
            os.close(writer)
            for name in left:
                ready = select.select([reader], [], [], options.timeout)[0]
                if not (ready and os.read(reader, 1)):
                    results[name] = {"error": "crashed" if ready else f"over {options.timeout:g} s"}
                    break
                results[name] = pickle.loads(Path(out, name).read_bytes())
            process.kill()
            process.wait()
            os.close(reader)
    return results


def agrees(got: dict[str, Any], want: dict[str, Any], swapped: bool) -> bool:
    def close(g: np.ndarray, w: np.ndarray) -> bool:
        if g.shape != w.shape or not np.array_equal(np.isfinite(g), finite := np.isfinite(w)):
            return False
        return np.linalg.norm(g[finite] - w[finite]) <= want["tolerance"] * np.linalg.norm(
            w[finite]
        )

    if swapped:
        return len(got["values"]) == len(want["values"]) and all(
            map(close, got["values"], want["values"])
        )
    return any(
        close(g, w) for g in got["values"] for w in want["values"]
    )  # a port may return fewer


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("root", type=Path)
    parser.add_argument("--libraries", nargs="+", default=["lazyfire"])
    parser.add_argument("--preset", default="M", choices=list(OCEAN_SIZE))
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--skip", nargs="+", default=[])
    parser.add_argument("--timeout", type=float, default=60)
    parser.add_argument("--json", type=Path)
    parser.add_argument(
        "--mean", type=float, default=0, help="target for the first library's geometric mean"
    )
    parser.add_argument("--least", type=float, default=0, help="target for its slowest row")
    options = parser.parse_args()
    for suite in ("npbench/bench_info", "pyhpc-benchmarks/benchmarks"):
        if not (options.root / suite).is_dir():
            parser.error(f"there is no folder {options.root / suite}")
    every = sorted(p.stem for p in (options.root / "npbench/bench_info").glob("*.json")) + list(
        OCEAN
    )
    names = [name for name in options.only or every if name not in options.skip]

    reference = run_library(options, "numpy", names)
    names = [name for name in names if "error" not in reference[name]]
    table: dict[str, dict[str, Any]] = {
        "numpy": {n: {"seconds": reference[n]["seconds"]} for n in names}
    }
    for spec in options.libraries:
        table[spec] = run_library(options, spec, names)
        for name, got in table[spec].items():
            if "error" not in got and not agrees(got, reference[name], spec.startswith(OURS)):
                got["error"] = "WRONG"
            got.pop("values", None)
        if options.json:
            options.json.write_text(json.dumps(table))

    ratios = {
        spec: {
            n: reference[n]["seconds"] / r["seconds"]
            for n, r in table[spec].items()
            if "error" not in r
        }
        for spec in options.libraries
    }
    print(f"{'':26}{'NumPy ms':>9}" + "".join(f"{spec:>15}" for spec in options.libraries))
    for name in names:
        cells = (
            f"{ratios[s][name]:.2f}" if name in ratios[s] else table[s][name]["error"][:14]
            for s in ratios
        )
        print(
            f"{name:26}{reference[name]['seconds'] * 1e3:9.1f}" + "".join(f"{c:>15}" for c in cells)
        )
    for spec in reversed(options.libraries):
        found = ratios[spec]
        mean = statistics.geometric_mean(found.values() or [1])
        slower = sum(ratio < 0.9 for ratio in found.values())
        right = f"{len(found)} of {len(names)} right"
        print(f"{spec}: {right}; geometric mean {mean:.2f}x NumPy; {slower} below 0.9x")
    return int(
        len(found) < len(names) or mean < options.mean or min(found.values()) < options.least
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        worker(Path(sys.argv[2]), sys.argv[3], sys.argv[4], Path(sys.argv[5]), sys.argv[6:])
    else:
        sys.exit(main())
