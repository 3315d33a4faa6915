"""The awkward values of each dtype, and comparisons that tell the two zeros apart."""

import numpy as np

import lazyfire as lf

UFUNCS = sorted(
    {
        name
        for name in dir(lf)
        if isinstance(getattr(lf, name), lf.ufunc) and getattr(lf, name).__name__ == name
    }
)


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, 12, info.bits - 1, info.bits, 100, info.max // 3, info.max - 1]
        values = [*small, info.max]
        if dtype.kind == "i":
            values += [-1, -2, -7, -100, info.min + 1, info.min]
        return np.array(values, dtype)
    info = np.finfo(dtype)
    if dtype.kind == "f":
        tiny = [info.smallest_subnormal, info.tiny, info.eps]
        huge = [np.sqrt(info.max) * 2, info.max, np.inf]
        positive = np.array([0, *tiny, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 100.25, *huge], dtype)
        return np.concatenate([positive, -positive, [dtype.type(np.nan)]])
    positive = [0, 0.5, 1, 2, np.inf]
    return complex_grid([*positive, *(-float(x) for x in positive), np.nan], dtype)


def complex_grid(parts, dtype):
    grid = np.empty((len(parts), len(parts)), dtype)
    grid.real, grid.imag = np.array(parts)[:, None], np.array(parts)
    return grid.ravel()


def all_pairs(first, second):
    return np.repeat(first, len(second)), np.tile(second, len(first))


def mismatches(got, want, ulps=0, *, signed_zeros=True, scale=0):
    """Where the two differ by more than `ulps`, which for complex numbers count in the larger part.

    A result that comes from cancelling terms of size `scale` is allowed their ULP instead.
    """
    if want.dtype.kind not in "fc":
        return got != want
    parts = [(got.real, want.real)] + [(got.imag, want.imag)] * (want.dtype.kind == "c")
    info = np.finfo(want.dtype)
    with np.errstate(all="ignore"):
        finite = [np.where(np.isfinite(b), abs(b), 0).astype(np.longdouble) for _, b in parts]
        allowed = ulps * np.maximum(
            np.max(finite, axis=0, initial=scale) * info.eps, info.smallest_subnormal
        )
        wrong = np.zeros(want.shape, bool)
        for a, b in parts:
            close = np.isfinite(b) & (abs(a.astype(np.longdouble) - b) <= allowed)
            wrong |= ~(close | (a == b) | (np.isnan(a) & np.isnan(b)))
            wrong |= signed_zeros & (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b))
    return wrong


def describe(name, wrong, inputs, got, want):
    """One line for each of the first few mismatches."""
    return [
        f"{name}({', '.join(str(x[i]) for x in inputs)}) = {got[i]!s}, not {want[i]!s}"
        for i in np.flatnonzero(wrong)[:6]
    ]
