"""Native forms of parts of SciPy: `fft`, `ndimage`, `signal`, `sparse` and `special`.

They work without SciPy. With it, every other name and module is SciPy's, and takes our arrays.
"""

from lazyfire.scipy._fallback import complete_from_scipy as _complete

_complete(globals(), submodules=["fft", "ndimage", "signal", "sparse", "special"])
