"""Filters and morphology beside SciPy's. Nearly all have its bits."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lazyfire as lf
from compare import COMPLEXES, Counted
from lazyfire.scipy import ndimage
from scipy_compare import (
    IMAGE_TYPES,
    MODES,
    check_scipy,
    check_scipy_raises,
    images,
    layouts,
    noise,
)

examples = settings(max_examples=40 * int(os.environ.get("LAZYFIRE_TEST_SCALE", "1")))
modes = st.sampled_from(MODES)
NUMBERS = [dtype for dtype in IMAGE_TYPES if dtype != "bool"]


def origins(draw, sizes):
    return [draw(st.integers(-(n // 2), (n - 1) // 2)) for n in sizes]


def window(draw, x, largest=5):
    """Some axes, a size for each, and the options that go with them."""
    axes = sorted(draw(st.sets(st.integers(0, x.ndim - 1), min_size=1)))
    sizes = [draw(st.integers(1, largest if len(axes) < 3 else 3)) for _ in axes]
    return sizes, {"axes": axes, "origin": origins(draw, sizes)}


def border(draw, cvals=(0, 3, 1.5, -2)):
    return {"mode": draw(modes), "cval": draw(st.sampled_from(cvals))}


def flags(draw, sizes):
    footprint = noise(sizes, "bool", draw(st.integers(0, 99)))
    footprint.flat[draw(st.integers(0, footprint.size - 1))] = True
    return footprint


def compare(name, x, *arguments, layout="dense", rtol=0.0, atol=0.0, **options):
    __tracebackhide__ = True

    def program(module, x):
        return getattr(module, name)(x, *arguments, **options)

    check_scipy("ndimage", program, x, layout=layout, rtol=rtol, atol=atol)


@examples
@given(
    st.sampled_from(["correlate", "convolve"]), images(IMAGE_TYPES + COMPLEXES), layouts, st.data()
)
def test_weights(name, x, layout, data):
    sizes, options = window(data.draw, x)
    weights = noise(sizes, data.draw(st.sampled_from(["float64", "int8", "complex64"])))
    options |= border(data.draw)
    if options["mode"].startswith("grid"):
        options["mode"] = options["mode"][5:]
    compare(name, x, weights, layout=layout, **options)


@examples
@given(
    st.sampled_from(["correlate1d", "convolve1d"]),
    images(IMAGE_TYPES + COMPLEXES),
    layouts,
    st.data(),
)
def test_weights_along_an_axis(name, x, layout, data):
    weights = noise(data.draw(st.integers(1, 25)))
    weights = weights + data.draw(st.sampled_from([0, 1, -1])) * weights[::-1]
    (origin,) = origins(data.draw, weights.shape)
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    compare(name, x, weights, axis, layout=layout, origin=origin, **border(data.draw))


@examples
@given(images(NUMBERS + COMPLEXES), layouts, st.data())
def test_gaussians(x, layout, data):
    def each(values):
        return data.draw(values | st.lists(values, min_size=x.ndim, max_size=x.ndim))

    sigma = each(st.sampled_from([0, 0.6, 1, 2.5]))
    options = border(data.draw) | {
        "mode": each(modes),
        "radius": each(st.none() | st.integers(0, 4)),
    }
    options["output"] = "complex128" if x.dtype.kind == "c" else "float64"
    order = each(st.integers(0, 3))
    compare("gaussian_filter", x, sigma, order, layout=layout, atol=1e-10, **options)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_gaussians_round_as_scipys_after_each_pass(dtype):
    compare("gaussian_filter", noise((30, 40), dtype), 1.5)
    compare("gaussian_filter1d", noise((30, 40), dtype), 20, 0, truncate=3.5)


@examples
@given(images(IMAGE_TYPES + COMPLEXES), layouts, st.data())
def test_means(x, layout, data):
    sizes, options = window(data.draw, x, 40)
    slack = 1e-6 if x.dtype.char in "fF" else 1e-13 if x.dtype.kind in "fc" else 0
    compare("uniform_filter", x, sizes, layout=layout, atol=slack, **options, **border(data.draw))


@examples
@given(
    st.sampled_from(["sobel", "prewitt", "laplace"]),
    images(NUMBERS + COMPLEXES),
    layouts,
    st.data(),
)
def test_derivatives(name, x, layout, data):
    options = border(data.draw) | {"mode": [data.draw(modes) for _ in x.shape]}
    if name != "laplace":
        options["axis"] = data.draw(st.integers(-x.ndim, x.ndim - 1))
    compare(name, x, layout=layout, **options)


EXTREMES = ["minimum_filter", "maximum_filter", "grey_erosion", "grey_dilation"]
EXTREMES += ["grey_opening", "grey_closing"]


@examples
@given(st.sampled_from(EXTREMES), images(), layouts, st.data())
def test_extremes_of_boxes(name, x, layout, data):
    sizes, options = window(data.draw, x, 40)
    cvals = (0, 1) if x.dtype == bool else (0, 3, 1.5)
    compare(name, x, sizes, layout=layout, **options, **border(data.draw, cvals))


@examples
@given(st.sampled_from(EXTREMES), images(NUMBERS), layouts, st.data())
def test_extremes_of_footprints(name, x, layout, data):
    sizes, options = window(data.draw, x)
    options |= {"footprint": flags(data.draw, sizes), "mode": data.draw(st.sampled_from(MODES[:5]))}
    if name.startswith("grey") and len(sizes) == x.ndim and data.draw(st.booleans()):
        options["structure"] = abs(noise(sizes)) * 5
    compare(name, x, layout=layout, cval=7, **options)


@examples
@given(images(ranks=(2, 3)), layouts, st.data())
def test_ranks(x, layout, data):
    sizes, options = window(data.draw, x)
    options |= border(data.draw, (0, 1))
    options |= (
        {"size": sizes} if data.draw(st.booleans()) else {"footprint": flags(data.draw, sizes)}
    )
    if options["mode"].startswith("grid"):
        options["mode"] = options["mode"][5:]
    compare("median_filter", x, layout=layout, **options)
    compare("percentile_filter", x, data.draw(st.integers(-100, 100)), layout=layout, **options)


@pytest.mark.parametrize("size", [2, 3, 7, 16, 23, 33, 200])
def test_every_rank_of_a_line(size):
    x = noise(1100, "float32")
    for rank in {0, 1, size // 3, -2, -1}:
        compare("rank_filter", x, rank, size, mode="nearest")


def test_medians_of_each_kind_of_window():
    for size in (5, (1, 27), (27, 1), 6):
        compare("median_filter", noise((33, 35), "int8"), size)


@pytest.mark.large
def test_large_windows_and_images():
    compare("median_filter", noise((170, 150), "uint8"), 13)
    compare("median_filter", noise((300, 250)), 7)
    compare("median_filter", noise((5, 3000), "int16"), (1, 101))
    compare("correlate", noise((300, 200)), noise((15, 15)))
    for name in ("uniform_filter1d", "minimum_filter1d", "maximum_filter1d"):
        compare(name, noise((3, 5000), "int32"), 777, origin=-5)


BINARY = ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"]


@examples
@given(st.sampled_from(BINARY), images(["bool", "bool", "float32", "uint8"]), layouts, st.data())
def test_binary_morphology(name, x, layout, data):
    sizes, options = window(data.draw, x, 4)
    options["structure"] = flags(data.draw, sizes)
    options["mask"] = noise(x.shape, "bool", 5) if data.draw(st.booleans()) else None
    options |= {"iterations": data.draw(st.integers(1, 3)), "brute_force": True}
    compare(name, x, layout=layout, border_value=data.draw(st.integers(0, 1)), **options)


def test_morphology_until_nothing_changes():
    seed = np.zeros((12, 30), bool)
    seed[3, 3] = True
    compare("binary_dilation", seed, iterations=0, mask=noise(seed.shape) > -0.6)
    compare("binary_erosion", ~seed, iterations=-1)
    for rank, connectivity in [(0, 1), (1, 0), (2, 1), (3, 2)]:
        check_scipy("ndimage", lambda m: m.generate_binary_structure(rank, connectivity))


def test_outputs():
    def program(module, x):
        target = x * 0
        result = module.sobel(x, output=target)
        module.minimum_filter(x, 3, output=x)
        return result is target, target, x, module.correlate1d(x, [0.4, 0.7], output=np.int8)

    check_scipy("ndimage", program, noise((5, 6)) * 9)
    host = np.zeros((5, 6), "float32")
    assert ndimage.uniform_filter(lf.ones((5, 6)), output=host) is host
    assert host.min() == 1


def test_empty_images():
    for name, argument in [("gaussian_filter", 1), ("median_filter", 3), ("maximum_filter", 2)]:
        compare(name, np.ones((0, 4)), argument)


def test_a_nan_reaches_only_its_own_windows():
    x = np.ones(9)
    x[3] = np.nan
    assert np.isnan(ndimage.uniform_filter(lf.array(x))).nonzero()[0].tolist() == [2, 3, 4]
    assert ndimage.median_filter(lf.array(x), 3).tolist() == [1] * 9


@pytest.mark.compiled
def test_arithmetic_after_a_filter_shares_its_pass():
    x = lf.array(noise((64, 64)))

    def launches(finish):
        with Counted() as counts:
            lf.eval(finish(ndimage.correlate(x, np.ones((3, 3)))))
        return counts["kernel_launches"]

    assert launches(lambda y: lf.sqrt(abs(y - x)) * 2) == launches(lambda y: y)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("correlate(x, [1, 2])", r"2 axes .* \(2,\)"),
        ("correlate(x, np.ones((0, 2)))", r"\(0, 2\)"),
        ("correlate1d(x, [[1]])", r"\(1, 1\)"),
        ("convolve(x, [[1]], mode='other')", "'other'"),
        ("convolve(x, [[1]], mode=['wrap', 'wrap'])", "sequence of modes"),
        ("correlate(x, np.ones((3, 3)), origin=2)", "origin 2"),
        ("correlate1d(x, [1], axis=2)", "axis 2"),
        ("gaussian_filter(x, [1, 2, 3])", "3 entries for 2"),
        ("gaussian_filter(x, 1, order=-1)", "-1"),
        ("gaussian_filter(x, 1, radius=-1)", "-1"),
        ("gaussian_filter(x, 1, axes=(0, 0))", "0"),
        ("gaussian_filter(x.astype('float16'), 1)", "float16"),
        ("uniform_filter1d(x, 0)", "size 0"),
        ("sobel(x, output=np.ones(3))", r"\(3,\)"),
        ("median_filter(x)", "size"),
        ("rank_filter(x, 9, 3)", "rank 9 .* 9 elements"),
        ("percentile_filter(x, 101, 3)", "101"),
        ("minimum_filter(x, footprint=np.zeros((2, 2)))", "zeros"),
        ("minimum_filter(x + 1j, 3)", "omplex"),
        ("grey_dilation(x)", "size"),
        ("binary_erosion(x, [1, 1])", r"\(2,\)"),
        ("binary_erosion(x, mask=[1])", r"\(1,\)"),
    ],
)
def test_bad_input(source, message):
    def program(module, x):
        return eval(f"module.{source}", {"module": module, "x": x, "np": np})

    check_scipy_raises("ndimage", program, noise((4, 5)), match=message)
