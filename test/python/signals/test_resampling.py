"""Geometric transformations beside SciPy's."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lazyfire as lf
from lazyfire.scipy import ndimage
from scipy_compare import MODES, check_scipy, check_scipy_raises, images, layouts, noise

examples = settings(max_examples=30 * int(os.environ.get("LAZYFIRE_TEST_SCALE", "1")))
TYPES = ["float64", "float32", "uint8", "int16", "complex128"]


def compare(name, x, data, *arguments, **options):
    __tracebackhide__ = True
    order = data.draw(st.sampled_from([0, 1, 3] if x.ndim < 3 or name == "rotate" else [0, 1]))
    mode = data.draw(st.sampled_from(MODES))
    # SciPy's fit of a reflected spline is only approximate on short axes.
    fits = min(x.shape) > 9 or mode not in ("reflect", "grid-mirror")
    options |= {"order": order, "mode": mode, "prefilter": fits and data.draw(st.booleans())}
    options |= {"cval": 2, "output": "complex128" if x.dtype.kind == "c" else "float64"}

    def program(module, x):
        return getattr(module, name)(x, *arguments, **options)

    check_scipy("ndimage", program, x, layout=data.draw(layouts), atol=1e-9)


@examples
@given(images(TYPES, sides=(1, 14)), st.sampled_from([0.5, 0.37]), st.data())
def test_points(x, step, data):
    points = np.random.default_rng(0).integers(-50, 70, (x.ndim, 6, 9)) * step
    compare("map_coordinates", x, data, points)


@examples
@given(
    images(TYPES, sides=(1, 14)),
    st.sampled_from(["diagonal", "square", "wide", "whole"]),
    st.data(),
)
def test_affine_maps(x, form, data):
    whole = np.eye(x.ndim + 1)
    whole[:-1] += noise((x.ndim, x.ndim + 1)) / 2
    matrices = {"diagonal": whole.diagonal()[:-1], "square": whole[:-1, :-1], "wide": whole[:-1]}
    shape = data.draw(st.none() | st.tuples(*[st.integers(1, 6)] * x.ndim))
    compare("affine_transform", x, data, matrices.get(form, whole), 0.3, shape)


@examples
@given(
    images(TYPES, (2, 3), (1, 14)), st.sampled_from([0, 90, -180, 270, 31, -100.5, 400]), st.data()
)
def test_rotations(x, angle, data):
    axes = data.draw(st.permutations(range(x.ndim)))[:2]
    compare("rotate", x, data, angle, axes, data.draw(st.booleans()))


@examples
@given(images(TYPES, sides=(1, 14)), st.data())
def test_zooms_and_shifts(x, data):
    factors = [data.draw(st.sampled_from([0.6, 1, 1.5, 2])) for _ in x.shape]
    grid_mode = x.dtype.kind != "c" and data.draw(st.booleans())  # SciPy would ignore it
    compare("zoom", x, data, factors, grid_mode=grid_mode)
    compare("shift", x, data, [data.draw(st.sampled_from([0, 1, -2.5, 0.3, 20])) for _ in x.shape])


def test_a_cubic_volume():
    x = noise((5, 6, 7))
    check_scipy("ndimage", lambda m, x: m.zoom(x, 1.3, mode="nearest"), x, atol=1e-12)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64", "uint32", "bool", "float32"])
@pytest.mark.parametrize("order", [0, 1, 3])
def test_results_are_rounded_and_clipped(dtype, order):
    x = (noise((12, 13)) * 120).clip(0 if dtype[0] == "u" else -128, 127).astype(dtype)
    if dtype != "bool" or order < 3:  # which would truncate sums that are 1 only to rounding
        check_scipy("ndimage", lambda m, x: m.shift(x, (0.31, -0.77), order=order, cval=-3), x)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", [0, 1, 3])
def test_wild_coordinates_read_nothing_outside(mode, order):
    points = [[np.nan, np.inf, -np.inf, 1e300, -1e300, 2.0**53 + 2, -(2.0**31), 1e19, -4, -8]]
    result = ndimage.map_coordinates(lf.ones(4), points, order=order, mode=mode, cval=1)
    np.testing.assert_allclose(np.asarray(result), 1)


def test_other_orders_are_scipys():
    x = noise((6, 7))
    want = __import__("scipy.ndimage").ndimage.zoom(x, 2, order=2)
    assert np.array_equal(ndimage.zoom(lf.array(x), 2, order=2), want)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("map_coordinates(x, [[0], [0], [0]])", r"\(3, 1\)"),
        ("map_coordinates(x, [0, 0])", r"\(2,\)"),
        ("shift(x, 1, order=6)", "order 6"),
        ("shift(x, [1, 2, 3])", "3 entries"),
        ("zoom(x, 2, mode='other')", "'other'"),
        ("zoom(x, -1)", "-4"),
        ("affine_transform(x, np.eye(4))", r"\(4, 4\)"),
        ("affine_transform(x, np.ones((3, 3)))", "1 in column 0"),
        ("rotate(x[0], 1)", r"\(5,\)"),
        ("rotate(x, 1, (0, 2))", "2"),
    ],
)
def test_bad_input(source, message):
    def program(module, x):
        return eval(f"module.{source}", {"module": module, "x": x, "np": np})

    check_scipy_raises("ndimage", program, noise((4, 5)), match=message)
