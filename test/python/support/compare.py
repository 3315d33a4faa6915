"""Comparing lazyfire with NumPy: values, shapes, dtypes and exception types."""

import warnings

import numpy as np
import pytest

import lazyfire as lf

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEXES]


def sample(shape, dtype="float64", seed=0):
    """A NumPy array of small whole numbers, whose sums and products are exact in any order."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    values = rng.integers(0 if kind in "bu" else -4, 2 if kind == "b" else 5, shape)
    if kind == "c":
        values = values + 1j * rng.integers(-4, 5, shape)
    return np.asarray(values).astype(dtype)


def _is_ours(want):
    """Whether lazyfire holds such a value itself. Scalars, text and the like stay NumPy's."""
    return type(want) is np.ndarray and want.dtype in DTYPES


def assert_same(got, want, *, rtol=0.0, atol=0.0, ours=True):
    """`got` is lazyfire's form of NumPy's `want`, which may be nested in tuples and lists.

    Unless `ours` is true, an array may also be one of NumPy's.
    """
    __tracebackhide__ = True
    if isinstance(want, (tuple, list)):
        assert isinstance(got, tuple if isinstance(want, tuple) else list), type(got)
        assert len(got) == len(want)
        for part, theirs in zip(got, want, strict=True):
            assert_same(part, theirs, rtol=rtol, atol=atol, ours=ours)
    elif isinstance(want, (np.ndarray, np.generic)):
        kinds = [lf.Array] * _is_ours(want) + [type(want)] * (not ours or not _is_ours(want))
        assert issubclass(type(got), tuple(kinds)), type(got)
        assert (got.shape, got.dtype) == (want.shape, want.dtype), (
            f"got {got.dtype}{got.shape}, NumPy gives {want.dtype}{want.shape}"
        )
        if rtol or atol:
            np.testing.assert_allclose(np.asarray(got), want, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(np.asarray(got), want)
    else:
        assert type(got) is type(want), f"got {got!r}, NumPy gives {want!r}"
        assert got == want or (got != got and want != want), f"got {got!r}, NumPy gives {want!r}"


def _run_numpy(program, inputs):
    copies = [x.copy(order="K") if isinstance(x, np.ndarray) else x for x in inputs]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return program(np, *copies)


def _run_lazyfire(program, inputs):
    return program(lf, *(lf.array(x) if isinstance(x, np.ndarray) else x for x in inputs))


def check(program, *inputs, rtol=0.0, atol=0.0, ours=True):
    """`program(xp, *inputs)` gives NumPy's result. Each side gets its own copy of array inputs."""
    __tracebackhide__ = True
    want = _run_numpy(program, inputs)
    assert_same(_run_lazyfire(program, inputs), want, rtol=rtol, atol=atol, ours=ours)


def _public_type(error):
    return next(kind for kind in type(error).__mro__ if "._" not in kind.__module__)


def check_raises(program, *inputs, match=None):
    """`program(xp, *inputs)` fails in NumPy, and raises the same type of exception in lazyfire."""
    __tracebackhide__ = True
    try:
        _run_numpy(program, inputs)
    except Exception as error:
        expected = _public_type(error)
    else:
        pytest.fail("NumPy raises nothing")
    with pytest.raises(expected, match=match):
        _run_lazyfire(program, inputs)


def check_outcome(program, *inputs, rtol=0.0, atol=0.0):
    """For sweeps in which NumPy refuses some cases: the same result, or the same exception."""
    __tracebackhide__ = True
    try:
        want = _run_numpy(program, inputs)
    except Exception as error:
        with pytest.raises(_public_type(error)):
            _run_lazyfire(program, inputs)
    else:
        assert_same(_run_lazyfire(program, inputs), want, rtol=rtol, atol=atol)


class Counted:
    """`with Counted() as counts:` leaves the growth of each `lf.stats()` total in `counts`."""

    def __enter__(self):
        lf.sync()
        self.before, self.counts = lf.stats(), {}
        return self.counts

    def __exit__(self, *error):
        self.counts.update({key: now - self.before[key] for key, now in lf.stats().items()})
