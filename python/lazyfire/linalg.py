"""Linear algebra, on single matrices and on stacks of them."""

from numpy.linalg import LinAlgError as LinAlgError

from lazyfire import _fallback
from lazyfire._core.linalg import *

_fallback.complete_from_numpy(globals())
