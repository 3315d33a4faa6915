"""`lazyfire.fft` and `lazyfire.scipy.fft`."""

import numpy as np
import pytest
import scipy.fft
from hypothesis import given, settings
from hypothesis import strategies as st

import lazyfire as lf
from compare import DTYPES, Counted, check, check_raises
from scipy_compare import LAYOUTS, check_scipy, check_scipy_raises, images, layouts, noise

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
SOME_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
norms = st.sampled_from([None, "backward", "ortho", "forward"])


def compare(name, x, layout="dense", roundoffs=8, **options):
    if name.startswith(("rfft", "ihfft")):
        x = x.real.copy()
    theirs, ours = (LAYOUTS[layout](xp, xp.array(x)) for xp in (np, lf))
    want = getattr(np.fft, name)(theirs, **options)
    with Counted() as counts:
        got = getattr(lf.fft, name)(ours, **options)
    assert counts["host_fallbacks"] == 0
    assert (type(got), got.dtype, got.shape) == (lf.ndarray, want.dtype, want.shape)
    if x.shape == want.shape:
        assert got.flags.f_contiguous == want.flags.f_contiguous
    unit = np.finfo(x.dtype if x.dtype == "float16" else want.dtype).eps
    error = np.linalg.norm(np.asarray(got).astype(complex) - want)
    assert error <= roundoffs * unit * max(np.linalg.norm(want.astype(complex)), 1)


@settings(max_examples=120)
@given(st.sampled_from(ONE_AXIS), images(DTYPES, sides=(2, 13)), layouts, norms, st.data())
def test_along_one_axis(name, x, layout, norm, data):
    n, axis = data.draw(st.none() | st.integers(1, 20)), data.draw(st.integers(-x.ndim, x.ndim - 1))
    compare(name, x, layout, n=n, axis=axis, norm=norm)


@settings(max_examples=80)
@given(st.sampled_from(SOME_AXES), images(DTYPES, (1, 4), (2, 7)), layouts, norms, st.data())
def test_along_several_axes(name, x, layout, norm, data):
    axes = data.draw(st.lists(st.integers(0, x.ndim - 1), min_size=1, unique=True))
    lengths = st.lists(st.integers(1, 9) | st.just(-1), min_size=len(axes), max_size=len(axes))
    compare(name, x, layout, s=data.draw(st.none() | lengths), axes=axes, norm=norm)


@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_every_kind_of_length(name, dtype):
    """Each radix, primes beyond them, and lines that are long enough to be split."""
    for n in [*range(2, 34), 49, 113, 121, 127, 128, 226, 254, 257, 1000, 1009, 4097, 8232]:
        compare(name, noise(n, dtype), n=n)
    for shape in [(9, 127), (5, 262), (11, 360)]:
        compare(name, noise(shape, dtype), n=shape[1])
        compare(name, noise(shape[::-1], dtype), n=shape[1], axis=0)
    compare(name, noise((3, 130, 2), dtype), axis=1)


@pytest.mark.large
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_long_lines_and_their_bits_on_any_number_of_threads(name):
    for shape, axis in [(2**18, 0), (100_003, 0), (3**11, 0), ((9, 9000), 1), ((40_000, 5), 0)]:
        x = noise(shape, "complex128")
        compare(name, x, axis=axis)
        results = []
        for threads in (1, 3):
            lf.init(cpu_max_num_threads=threads)
            results.append(np.array(getattr(lf.fft, name)(lf.array(x.real), axis=axis)))
        assert np.array_equal(*results)


def test_two_dimensions_and_empty_batches():
    for name in ("fft2", "ifft2", "rfft2", "irfft2"):
        compare(name, noise((3, 6, 10), "complex128"))
    check(lambda xp: xp.fft.fft(xp.ones((0, 4))))
    check(lambda xp: xp.fft.rfft(xp.ones((2, 0)), n=4))


def test_small_whole_numbers_stay_whole():
    check(lambda xp: xp.fft.ifft(xp.fft.fft([1, 2, 3, 4])))
    check(lambda xp: xp.fft.fft(xp.ones(16)))


def test_a_nan_stays_in_its_own_row():
    x = noise((9, 12))
    x[4, 3] = np.nan
    for name in ("fft", "rfft", "irfft"):
        check(lambda xp, x: xp.isnan(getattr(xp.fft, name)(x)).any(axis=1), x)


def test_the_input_is_kept_and_the_result_is_lazy():
    x = lf.array(noise((4, 9), "complex128"))
    before = np.array(x)
    y = lf.fft.irfft(x)
    assert "fft" in str(lf.explain(y))
    lf.eval(y)
    assert np.array_equal(x, before)


def test_an_input_at_an_odd_address():
    check(lambda xp, x: xp.fft.rfft(x[1:]), noise(9), atol=1e-14)
    check(lambda xp, x: xp.fft.fft(x[1:].view(complex)), noise(9), atol=1e-14)


def test_more_lengths_than_plans_are_kept():
    for n in [*range(40, 80), 40]:
        compare("fft", noise(n))


@pytest.mark.parametrize("n", [1, 2, 7, 10])
def test_helpers(n):
    check(lambda xp: (xp.fft.fftfreq(n, 0.3), xp.fft.rfftfreq(n, d=2)))
    for axes in (None, 1, (0, -1)):
        check(lambda xp, x: (xp.fft.fftshift(x, axes), xp.fft.ifftshift(x, axes)), noise((n, 5)))


@pytest.mark.parametrize(
    "source",
    [
        *("fft(x, n=0)", "fft(x, axis=2)", "fft(x, norm='other')", "rfft(x + 0j)", "fft(x[0, 0])"),
        *("irfft(x[:, :1])", "fftn(x, (2, 3), (0,))", "fft2(x[0])", "fftfreq(2.5)", "fftfreq(0)"),
    ],
)
def test_bad_input(source):
    check_raises(lambda xp, x: eval(f"xp.fft.{source}", {"xp": xp, "x": x}), noise((3, 4)))


@pytest.mark.parametrize("name", [*ONE_AXIS, *SOME_AXES, "fft2", "ifft2", "rfft2", "irfft2"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "int16"])
def test_scipys_signatures(name, dtype):
    size = 6 if name in ONE_AXIS else (5, 6)

    def program(fft, x):
        return getattr(fft, name)(x, size, norm="ortho", overwrite_x=False, workers=2)

    check_scipy("fft", program, noise((2, 4, 7), dtype), layout="transposed", atol=1e-5)


def test_scipys_errors_and_fast_lengths():
    x = noise((3, 4))
    check_scipy_raises("fft", lambda fft, x: fft.fftn(x, axes=(0, 0)), x, match="repeated")
    check_scipy_raises("fft", lambda fft, x: fft.fftn(x, (1, 2, 3)), x, match=r"\(1, 2, 3\)")
    check_scipy_raises("fft", lambda fft, x: fft.fft(x, workers=0), x, match="workers")
    check_scipy_raises("fft", lambda fft: fft.next_fast_len(-1), match="-1")
    for real in (False, True):
        targets = [*range(300), 10**6 + 1, 2**40 + 1]
        check_scipy("fft", lambda fft: [fft.next_fast_len(n, real) for n in targets])


def test_as_a_backend_of_scipy():
    x = noise((4, 6))
    want = scipy.fft.rfft2(x)
    with scipy.fft.set_backend(lf.scipy.fft, only=True):
        ours, theirs = scipy.fft.rfft2(lf.array(x)), scipy.fft.rfft2(x)
    assert (type(ours), type(theirs)) == (lf.ndarray, np.ndarray)
    np.testing.assert_allclose([np.asarray(ours), theirs], [want, want], atol=1e-14)
    with scipy.fft.set_backend(lf.scipy.fft):
        assert scipy.fft.dct(x).shape == x.shape
