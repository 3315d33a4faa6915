"""Compiles generated kernels with NVIDIA's own NVRTC, which needs no GPU.

As a program, it takes the folder in which the stand-in saved the kernels of a test run
(STAND_IN_SOURCES), and compiles with CUDA 12 and 13 a selection that contains every kind of
statement found in any of them.
"""

import argparse
import ctypes
import functools
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ARCHITECTURES = {"sm_80": 12, "sm_90": 13}  # and the release of CUDA that compiles for each


class CompileError(Exception):
    pass


def library_path(release):
    """NVIDIA's wheel. The bare name would find the stand-in."""
    name = f"nvidia/{'cu13' if release == 13 else 'cuda_nvrtc'}/lib/libnvrtc.so.{release}"
    for entry in sys.path:
        if Path(entry, name).exists():
            return Path(entry, name)
    raise FileNotFoundError(f"{name} is missing: pip install 'lazyfire[test]'")


@functools.cache
def _library(release):
    for builtins in library_path(release).parent.glob(f"libnvrtc-builtins.so.{release}.*"):
        ctypes.CDLL(builtins)
    return ctypes.CDLL(library_path(release))


def _output(nvrtc, program, kind):
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{kind}")(program, buffer)
    return buffer.raw


def compile_to_ptx(source, architecture, options=()):
    """Goes all the way to machine code. Gives the PTX, and then the assembler's report."""
    nvrtc, program = _library(ARCHITECTURES[architecture]), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    try:
        options = [f"--gpu-architecture={architecture}", "--ptxas-options=-v", *options]
        words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        failed = nvrtc.nvrtcCompileProgram(program, len(options), words)
        log = _output(nvrtc, program, "ProgramLog").decode()
        if failed or not _output(nvrtc, program, "CUBIN").startswith(b"\x7fELF"):
            raise CompileError(log)
        return _output(nvrtc, program, "PTX").decode() + log
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def compile_saved(path, architecture):
    """The first line of a saved kernel is a comment with the options that lazyfire gave."""
    source = Path(path).read_text()
    options = source.partition("\n")[0].split()[1:]
    return compile_to_ptx(source, architecture, options)


def _statement_kinds(source):
    """Its lines without their names, numbers and index arithmetic, but with their types."""
    source = re.sub(r"\blf_\w+|\b0x\w+|(?<![\w.])\d[\w.+-]*", "0", source)
    source = re.sub(
        r"\b([a-z]+?)\d+(?:_\d+)?(?<![iuf]16)(?<![iuf]32)(?<![iuf]64)(?<![iu]8)\b", r"\1", source
    )
    source = re.sub(r"\b([ps])\d+_", r"\1_", source)
    source = re.sub(r"\(i \+ 0( \* groups)?\)", "i", source)
    source = re.sub(r"(-?0 \* )?(n \* )?\bi\b( \+ (-?0 \* )?(n \* )?i\b)*( \+ -?0)?", "i", source)
    return {line.strip(" ,){") for line in source.splitlines()}


def covering_selection(paths):
    seen, selection = set(), []
    kinds = {path: _statement_kinds(path.read_text()) for path in paths}
    for path in sorted(paths, key=lambda path: (-len(kinds[path]), path)):
        if not kinds[path] <= seen:
            seen |= kinds[path]
            selection.append(path)
    return selection


def _complaint(job):
    try:
        compile_saved(*job)
    except CompileError as error:
        return f"{job[0]} for {job[1]}:\n{error}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true", help="compile every kernel")
    options = parser.parse_args()
    saved = sorted(options.folder.glob("*.cu"))
    if not saved:
        parser.error(f"there are no kernels in {options.folder}")
    chosen = saved if options.all else covering_selection(saved)
    for release in ARCHITECTURES.values():
        _library(release)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [(path, architecture) for path in chosen for architecture in ARCHITECTURES]
        complaints = list(filter(None, pool.map(_complaint, jobs)))
    print(*complaints[:10], sep="\n", end="")
    print(
        f"NVRTC: {len(chosen)} of {len(saved)} kernels for {' and '.join(ARCHITECTURES)}, "
        f"{len(complaints)} failed"
    )
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
