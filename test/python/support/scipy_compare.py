"""Comparing `lazyfire.scipy` with SciPy, and strategies for the inputs."""

import importlib
import warnings

import numpy as np
import pytest
from hypothesis import strategies as st

import lazyfire as lf
from compare import INTEGERS, Counted, assert_same

IMAGE_TYPES = ["float64", "float32", "uint8", "float64", "bool", *INTEGERS]
MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
MODES += ["grid-constant", "grid-mirror", "grid-wrap"]

LAYOUTS = {
    "dense": lambda xp, x: x,
    "transposed": lambda xp, x: xp.asfortranarray(x) if x.ndim else x,
    "backwards": lambda xp, x: xp.flip(xp.flip(x).copy()) if x.ndim else x,
    "spread": lambda xp, x: xp.stack([x, x], -1)[..., 1],
}


def noise(shape, dtype="float64", seed=0):
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind in "fc":
        values = rng.normal(size=shape) + (1j * rng.normal(size=shape) if kind == "c" else 0)
    else:
        values = rng.integers(-100 if kind == "i" else 0, 2 if kind == "b" else 100, shape)
    return np.asarray(values).astype(dtype)


@st.composite
def images(draw, dtypes=IMAGE_TYPES, ranks=(1, 3), sides=(1, 9)):
    shape = draw(st.lists(st.integers(*sides), min_size=ranks[0], max_size=ranks[1]))
    return noise(shape, draw(st.sampled_from(dtypes)), draw(st.integers(0, 99)))


layouts = st.sampled_from(list(LAYOUTS))


def modules(name):
    return [importlib.import_module(f"{top}scipy.{name}") for top in ("", "lazyfire.")]


def outcomes(module, program, inputs, layout="dense"):
    """SciPy's result and ours, which SciPy has had no part in."""
    theirs, ours = modules(module)
    with warnings.catch_warnings(action="ignore"):
        want = program(theirs, *(LAYOUTS[layout](np, x.copy()) for x in inputs))
    arrays = [LAYOUTS[layout](lf, lf.array(x)) for x in inputs]
    with Counted() as counts:
        got = program(ours, *arrays)
    assert counts["host_fallbacks"] == 0
    return got, want


def check_scipy(module, program, *inputs, layout="dense", rtol=0.0, atol=0.0):
    """`program(module, *inputs)` gives SciPy's result."""
    __tracebackhide__ = True
    assert_same(*outcomes(module, program, inputs, layout), rtol=rtol, atol=atol)


def check_scipy_raises(module, program, *inputs, match):
    __tracebackhide__ = True
    theirs, ours = modules(module)
    with pytest.raises(Exception) as expected:
        program(theirs, *inputs)
    with pytest.raises(expected.type, match=match):
        program(ours, *map(lf.array, inputs))
