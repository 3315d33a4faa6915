"""Options."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NoReturn

import numpy

from lazyfire import _core

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# Profiles and warnings name the user's line, not one inside either library.
_core._track_source_lines([os.path.dirname(file) + os.sep for file in (__file__, numpy.__file__)])


def _as_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, type):
        return numpy.dtype(value).name
    return str(value)


def init(
    *,
    device: str | None = None,
    default_fp: DTypeLike | int | None = None,
    default_ip: DTypeLike | int | None = None,
    cpu_max_num_threads: int | str | None = None,
    cpu_block_dim: int | str | None = None,
    gpu_block_dim: int | str | None = None,
    debug: bool | None = None,
    print_ir: bool | None = None,
    kernel_profiler: bool | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    log_level: str | None = None,
    **unknown: NoReturn,
) -> None:
    """Change the options that are given and keep the others; with none, restore every default.

    Calling this is optional, and safe at any time: existing arrays stay valid. Each option has a
    variable, such as `LAZYFIRE_DEVICE`, which overrides it. A bad name or value raises an error
    that lists what is valid, and changes nothing. docs/configuration.md describes the options.
    """
    named = dict(locals())
    del named["unknown"]
    given = {name: value for name, value in named.items() if value is not None} | unknown
    _core._configure([(name, _as_text(value)) for name, value in given.items()])
