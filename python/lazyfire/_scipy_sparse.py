"""Makes one of SciPy's CSR matrices times one of our arrays a product of ours.

SciPy has no protocol for that: its operators convert any operand that they can. This also has it
count our `csr_array` as sparse.
"""

import sys
from functools import wraps
from importlib import import_module
from typing import Any

from scipy import sparse  # type: ignore[import-untyped, import-not-found, unused-ignore]

from lazyfire import _core
from lazyfire._callers import Caller, caller_in
from lazyfire.scipy._csr import csr_array


def _is_ours_to_multiply(matrix: Any, dense: _core.Array) -> bool:
    frame = sys._getframe(2)
    if frame.f_code is sparse.csr_array.dot.__code__ and frame.f_back:
        frame = frame.f_back
    is_plain = matrix.ndim == 2 and dense.ndim in (1, 2) and matrix.dtype.char in "fdFD"
    return is_plain and caller_in(frame.f_globals) is not Caller.LIBRARY


def _try_ours_first(kind: type, name: str) -> None:
    theirs = getattr(kind, name)

    @wraps(theirs)
    def product(self: Any, other: Any) -> Any:
        if isinstance(other, _core.Array) and _is_ours_to_multiply(self, other):
            parts = self.data, self.indices, self.indptr
            return _core.sparse._rows_times_dense(*parts, self.shape, other)
        return theirs(self, other)

    setattr(kind, name, product)


_try_ours_first(sparse.csr_array, "__matmul__")
_try_ours_first(sparse.csr_matrix, "__matmul__")
_try_ours_first(sparse.csr_matrix, "__mul__")
import_module("scipy._lib._sparse").SparseABC.register(csr_array)
