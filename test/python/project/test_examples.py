"""Every program in examples/ gives NumPy's result, without falling back to the host."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.py"))


def results(example, xp, size):
    result = example["run"](xp, *example["setup"](xp, size))
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("size", ["small", pytest.param("full", marks=pytest.mark.large)])
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example(path, size):
    example = runpy.run_path(str(path))
    with Counted() as counts:
        got = results(example, lf, size)
        lf.eval(*got)
    assert counts["host_fallbacks"] == 0
    for ours, theirs in zip(got, results(example, np, size), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        exact = theirs.astype(np.result_type(theirs, np.float64))
        assert np.linalg.norm(np.asarray(ours) - exact) <= example["RTOL"] * np.linalg.norm(exact)


def test_the_example_of_loops():
    example = runpy.run_path(str(EXAMPLES[0].parent / "loops" / "alignment.py"))
    align, sequences = example["align"], example["sequences"]
    lf.init(compile="always")
    assert lf.compile(align)(lf, *sequences(lf, 30)) == align(np, *sequences(np, 30))
