"""Functions that take several kernels here and one tight loop in NumPy, which wins on short arrays.

Each limit is the size at which `bench/sweep.py` finds the two level.
"""

from operator import attrgetter

from lazyfire import _core

_LIMITS = {
    300: "lexsort",
    500: "nonzero Array.nonzero",
    3000: "convolve correlate",
    5000: "linalg.det linalg.slogdet unpackbits",
    20_000: "bincount packbits unique_values",
}

for _limit, _names in _LIMITS.items():
    for _name in _names.split():
        _core._leave_small_calls(attrgetter(_name)(_core), _limit)
