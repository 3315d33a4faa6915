"""What evaluation would do, without doing it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy

from lazyfire import _core

if TYPE_CHECKING:
    from lazyfire._loops.report import LoopReport


class Step(NamedTuple):
    """One kernel, library call or copy."""

    kind: str
    """`"kernel"`, `"library"` or `"copy"`."""
    name: str
    """As the profiler shows it."""
    reason: str
    """Why the step ends here instead of fusing further."""
    detail: str
    """A kernel's loops, or a library call's sizes and strides."""
    operations: tuple[str, ...]
    """What was fused, in order."""
    outputs: tuple[str, ...]
    """The type and shape of each stored result."""
    source: str
    """A kernel's self-contained LLVM IR or CUDA C++; empty for other steps."""

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


class Explanation:
    """A plan, which prints readably. `dot` is the pending graph, for Graphviz.

    That of a function has `loops` instead of `steps`.
    """

    def __init__(
        self, steps: list[Step], dot: str, text: str, loops: Sequence[LoopReport] = ()
    ) -> None:
        self.steps = steps
        self.loops = [*loops]
        self.dot = dot
        self._text = text

    @property
    def kernels(self) -> list[Step]:
        """The steps that are generated kernels."""
        return [step for step in self.steps if step.kind == "kernel"]

    def __repr__(self) -> str:
        return self._text.rstrip()


def _arrays_in(item: object) -> list[_core.Array]:
    if isinstance(item, (list, tuple)):
        return [array for part in item for array in _arrays_in(part)]
    if isinstance(item, numpy.generic):
        return []  # a scalar has been computed already
    if not isinstance(item, _core.Array):
        raise TypeError(f"explain: expected lazyfire arrays, not {type(item).__name__}")
    return [item]


def _explain_loops(function: FunctionType | MethodType) -> Explanation:
    from lazyfire._loops import report, source

    if function.__code__ not in source.rewritten:
        raise ValueError(f"explain: {function.__qualname__} has not been through lazyfire.compile")
    loops = report.report(source.codes_in(function.__code__))
    return Explanation([], "", "\n".join(map(str, loops)) or "It has no loop.", loops)


def explain(
    *arrays: _core.Array | Sequence[_core.Array] | Callable[..., Any], device: str | None = None
) -> Explanation:
    """Plan the evaluation of these arrays together, without running or compiling anything.

    The plan shows what fuses, why each boundary is there, and which library calls and copies are
    needed. With `device="cuda"` it is the plan for a GPU, which need not be present.

    Given one function from `compile` instead, it says what has become of each loop so far.
    """
    if len(arrays) == 1 and device is None and isinstance(arrays[0], FunctionType | MethodType):
        return _explain_loops(arrays[0])
    steps, dot, text = _core._explain(_arrays_in(arrays), device)
    return Explanation([Step(*fields) for fields in steps], dot, text)
