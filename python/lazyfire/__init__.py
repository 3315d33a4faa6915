"""NumPy's interface, computed lazily by fused native kernels.

>>> import lazyfire as lf
>>> x = lf.linspace(0, 1, 5)
>>> float(lf.sum(x * x))
1.875
"""

from os import register_at_fork as _register_at_fork
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from lazyfire import _callers, _core, _fallback, _ndarray, _pickling, _small_calls  # noqa: F401
from lazyfire._array_api import __array_api_version__ as __array_api_version__
from lazyfire._array_api import __array_namespace_info__ as __array_namespace_info__
from lazyfire._compile import compile as compile
from lazyfire._config import init as init
from lazyfire._core import *
from lazyfire._core import __version__ as __version__
from lazyfire._core import eval as eval
from lazyfire._explain import explain as explain
from lazyfire._files import *
from lazyfire._grids import *
from lazyfire._import_hook import follow_imports as _follow_imports
from lazyfire._iteration import *
from lazyfire._vocabulary import *

if _TYPE_CHECKING:
    from lazyfire import fft as fft
    from lazyfire import lib as lib
    from lazyfire import linalg as linalg
    from lazyfire import profiler as profiler
    from lazyfire import random as random
    from lazyfire import scipy as scipy
    from lazyfire import typing as typing

    def __getattr__(name: str) -> _Any: ...


# Pickles name a function by its module, and only the public name is kept for ever.
compile.__module__ = explain.__module__ = __name__
init.__module__ = __array_namespace_info__.__module__ = __name__

_fallback.complete_from_numpy(globals(), submodules=["profiler", "scipy"])

_follow_imports(
    {
        "dask": "lazyfire._dask",
        "dask.array": "lazyfire._dask.chunks",
        "numba": "lazyfire._numba",
        "scipy.sparse": "lazyfire._scipy_sparse",
        "scipy.sparse.linalg": "lazyfire._scipy_superlu",
        "scipy.special": "lazyfire._scipy_special",
        "threadpoolctl": "lazyfire._threadpoolctl",
    }
)

_register_at_fork(
    before=_core._before_fork, after_in_parent=_core._after_fork, after_in_child=_core._after_fork
)
