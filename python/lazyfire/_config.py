"""Options."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NoReturn

import numpy

from lazyfire import _core

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# Profiles and warnings name the user's line, not one inside either library.
_core._track_source_lines([os.path.dirname(file) + os.sep for file in (__file__, numpy.__file__)])

_UNNAMED: Any = ...


def _as_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, type):
        return numpy.dtype(value).name
    return str(value)


def init(
    *,
    device: str | None = _UNNAMED,
    default_fp: DTypeLike | int | None = _UNNAMED,
    default_ip: DTypeLike | int | None = _UNNAMED,
    cpu_max_num_threads: int | str | None = _UNNAMED,
    cpu_block_dim: int | str | None = _UNNAMED,
    gpu_block_dim: int | str | None = _UNNAMED,
    compile: str | None = _UNNAMED,
    debug: bool | None = _UNNAMED,
    print_ir: bool | None = _UNNAMED,
    kernel_profiler: bool | None = _UNNAMED,
    cache_dir: str | os.PathLike[str] | None = _UNNAMED,
    log_level: str | None = _UNNAMED,
    **unknown: NoReturn,
) -> None:
    """Change the options that are not None; with no arguments, restore every default.

    Calling this is optional, and safe at any time: existing arrays stay valid. Each option has a
    variable, such as `LAZYFIRE_DEVICE`, which overrides it. A bad name or value raises an error
    that lists what is valid, and changes nothing. docs/configuration.md describes the options.
    """
    named = {name: value for name, value in locals().items() if value is not _UNNAMED}
    del named["unknown"]
    given = {name: value for name, value in named.items() if value is not None} | unknown
    if given or not named:
        _core._configure([(name, _as_text(value)) for name, value in given.items()])
