"""`numpy.lib`."""

from lazyfire import _fallback
from lazyfire.lib import stride_tricks as stride_tricks

_fallback.complete_from_numpy(globals())
