"""Compiles generated kernels with NVIDIA's own NVRTC, which needs no GPU.

As a program, it takes the folder in which the stand-in saved the kernels of a test run
(STAND_IN_SOURCES), and compiles for sm_80 and sm_90 a selection that contains every kind of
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

ARCHITECTURES = ("sm_80", "sm_90")


class CompileError(Exception):
    pass


def library_path():
    """NVIDIA's wheel, or else the toolkit. The bare name would find the stand-in."""
    folders = [Path(entry, "nvidia/cu13/lib") for entry in sys.path]
    folders.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64"))
    for folder in folders:
        if (folder / "libnvrtc.so.13").exists():
            return folder / "libnvrtc.so.13"
    raise FileNotFoundError("NVRTC is missing: pip install 'nvidia-cuda-nvrtc>=13,<14'")


@functools.cache
def _library():
    for builtins in library_path().parent.glob("libnvrtc-builtins.so.13.*"):
        ctypes.CDLL(builtins)
    return ctypes.CDLL(library_path())


def _output(program, kind):
    size = ctypes.c_size_t()
    getattr(_library(), f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(_library(), f"nvrtcGet{kind}")(program, buffer)
    return buffer.raw


def compile_to_ptx(source, options):
    """Goes all the way to machine code, and gives the PTX on the way."""
    nvrtc, program = _library(), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    try:
        words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        failed = nvrtc.nvrtcCompileProgram(program, len(options), words)
        if failed or not _output(program, "CUBIN").startswith(b"\x7fELF"):
            raise CompileError(_output(program, "ProgramLog").decode())
        return _output(program, "PTX").decode()
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def compile_saved(path, architecture):
    """The first line of a saved kernel is a comment with the options that lazyfire gave."""
    source = Path(path).read_text()
    options = source.partition("\n")[0].split()[1:]
    return compile_to_ptx(source, [f"--gpu-architecture={architecture}", *options])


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
    _library()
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
