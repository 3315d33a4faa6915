"""`lazyfire.scipy.signal`."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from scipy_compare import check_scipy, check_scipy_raises, images, layouts, noise

TYPES = ["float64", "float32", "int8", "uint8", "int64", "complex64", "complex128"]
modes = st.sampled_from(["full", "same", "valid"])


def nests(a, b):
    return min(np.subtract(a, b), default=0) >= 0 or max(np.subtract(a, b)) <= 0


def slack(*arrays):
    return 1e-2 if any(x.dtype.char in "fF" for x in arrays) else 1e-9


@settings(max_examples=60)
@given(
    st.sampled_from(["convolve2d", "correlate2d"]),
    *(images(TYPES, (2, 2)), images(TYPES, (2, 2), (1, 5)), modes),
    *(st.sampled_from(["fill", "wrap", "symm"]), layouts),
)
def test_matrices(name, a, b, mode, boundary, layout):
    assume(mode != "valid" or nests(a.shape, b.shape))

    def program(signal, a, b):
        return getattr(signal, name)(a, b, mode, boundary, 2)

    check_scipy("signal", program, a, b, layout=layout, atol=slack(a, b) / 10)


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
def test_a_large_kernel(name):
    check_scipy(
        "signal", lambda m, a, b: getattr(m, name)(a, b), noise((3, 4)), noise((11, 9)), atol=1e-13
    )


@settings(max_examples=60)
@given(images(TYPES), st.sampled_from(TYPES), modes, layouts, st.data())
def test_through_transforms(a, dtype, mode, layout, data):
    axes = sorted(data.draw(st.sets(st.integers(0, a.ndim - 1), min_size=1)))
    shape = [
        data.draw(st.integers(1, 9) if axis in axes else st.sampled_from([1, n]))
        for axis, n in enumerate(a.shape)
    ]
    b = noise(shape, dtype)
    assume(mode != "valid" or nests(a.shape, b.shape))

    def program(signal, a, b):
        return signal.fftconvolve(a, b, mode, axes)

    check_scipy("signal", program, a, b, layout=layout, atol=slack(a, b))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("convolve2d(x, x[0])", r"\(4, 5\) and \(5,\)"),
        ("convolve2d(x, x.T, 'valid')", r"\(4, 5\) and \(5, 4\)"),
        ("convolve2d(x, x, 'other')", "other"),
        ("correlate2d(x, x, boundary='other')", "other"),
        ("convolve2d(x, x, fillvalue=[1, 2])", r"\(2,\)"),
        ("fftconvolve(x, x[0])", r"\(4, 5\) and \(5,\)"),
        ("fftconvolve(x, x.T, axes=0)", r"\(4, 5\) and \(5, 4\)"),
        ("fftconvolve(x, x, axes=[])", "empty"),
    ],
)
def test_bad_input(source, message):
    def program(signal, x):
        return eval(f"signal.{source}", {"signal": signal, "x": x})

    check_scipy_raises("signal", program, noise((4, 5)), match=message)
