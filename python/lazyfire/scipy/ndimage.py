"""Filters, morphology and resampling, which fuse with the operations around them."""

from lazyfire._core.ndimage import *
from lazyfire.scipy._fallback import complete_from_scipy as _complete

_complete(globals())
