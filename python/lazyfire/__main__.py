"""`python -m lazyfire`, with the commands `run`, `profile`, `demo`, `info` and `cmake-dir`."""

from __future__ import annotations

import argparse
import os
import platform
import signal
import sys

import numpy

import lazyfire
from lazyfire import _callers, _core, _demo, _run, profiler


def _launch(options: argparse.Namespace) -> None:
    package = _callers.package_of(options.program) if options.is_module else None
    compiles = options.replace_numpy and options.compiles
    if options.replace_numpy:
        _run.replace_numpy(package)
    if compiles:
        _run.compile_loops(package)
    _run.run_program(
        options.program, options.arguments, is_module=options.is_module, compiles=compiles
    )


def _profile(options: argparse.Namespace) -> None:
    # The variable outlasts the script's own calls of `init`.
    os.environ["LAZYFIRE_KERNEL_PROFILER"] = "1"
    lazyfire.init(kernel_profiler=True)
    trace = options.export and os.path.abspath(options.export)
    try:
        _launch(options)
    finally:
        profiler.print_info(options.mode)
        if trace:
            profiler.export_trace(trace)


def _add_program(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument(
        "--no-compile", dest="compiles", action="store_false", help="leave all loops to Python"
    )
    parser.add_argument("program", help="a script, or with -m a module")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the program")


def _print_section(title: str, lines: list[str]) -> None:
    print(f"\n{title}", *lines, sep="\n  ")


def _describe(device: str) -> list[str]:
    try:
        return _core._describe_device(device).splitlines()
    except RuntimeError as error:
        return [f"not available: {error}"]


def _info() -> None:
    print(f"lazyfire {lazyfire.__version__} in {os.path.dirname(lazyfire.__file__)}")
    print(f"Python {platform.python_version()}, NumPy {numpy.__version__}, {platform.platform()}")
    for device in ["cpu", "cuda", *_core._devices()[2:]]:
        _print_section(device, _describe(device))
    options = [
        f"{name}: {value or 'off'}" + (f" (from {variable})" if os.environ.get(variable) else "")
        for name, variable, *_, value in _core._options()
    ]
    _print_section("options", options)


def _main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lazyfire")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run a program, with lazyfire for its `import numpy`")
    run.set_defaults(replace_numpy=True)
    _add_program(run)
    commands.add_parser("demo", help="check and time a few programs beside NumPy")
    commands.add_parser("info", help="print what a bug report needs")
    commands.add_parser("cmake-dir", help="print the value of lazyfire_DIR, for an extension")
    profile = commands.add_parser("profile", help="run a program, then print its profile")
    profile.add_argument(
        "--mode",
        choices=["count", "trace"],
        default="count",
        help="a row for each kernel (the default), or for each launch",
    )
    profile.add_argument("--export", metavar="PATH", help="also write a trace for Perfetto")
    profile.add_argument("--replace-numpy", action="store_true", help="as `run` does")
    _add_program(profile)
    options = parser.parse_args()

    try:
        lazyfire.init()
    except ValueError as error:
        sys.exit(f"lazyfire: {error}")
    if options.command == "cmake-dir":
        print(os.path.join(os.path.dirname(_core.__file__), "cmake"))
    elif options.command in ("demo", "info"):
        # `info | head` ends quietly. A program keeps Python's BrokenPipeError.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        (_demo.run if options.command == "demo" else _info)()
    elif not options.is_module and not os.path.exists(options.program):
        parser.error(f"there is no script {options.program!r}")
    else:
        (_launch if options.command == "run" else _profile)(options)


if __name__ == "__main__":
    _main()
