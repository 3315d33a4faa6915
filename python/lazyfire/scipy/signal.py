"""Convolution of matrices and of larger arrays."""

from lazyfire._core.signal import *
from lazyfire.scipy._fallback import complete_from_scipy as _complete

_complete(globals())
