"""Discrete Fourier transforms."""

from lazyfire import _fallback
from lazyfire._core.fft import *

_fallback.complete_from_numpy(globals())
