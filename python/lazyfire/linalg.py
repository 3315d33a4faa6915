"""Linear algebra, on single matrices and on stacks of them."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from numpy.linalg import LinAlgError as LinAlgError

from lazyfire._core import linalg as _functions
from lazyfire._core.linalg import *

if not _TYPE_CHECKING:
    __all__ = ["LinAlgError", *_functions.__all__]
