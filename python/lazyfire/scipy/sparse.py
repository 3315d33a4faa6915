"""Sparse matrices in compressed rows, whose products are lazy and use all cores, or the GPU."""

from lazyfire.scipy._csr import csr_array as csr_array
from lazyfire.scipy._csr import issparse as issparse
from lazyfire.scipy._fallback import complete_from_scipy as _complete

csr_array.__module__ = issparse.__module__ = __name__

_complete(globals())
