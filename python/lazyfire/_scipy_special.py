"""Makes SciPy's special functions lazy on our arrays, and gives ours SciPy's as their twins."""

from scipy.special import _ufuncs  # type: ignore[import-untyped, import-not-found, unused-ignore]

from lazyfire import _core

for ours in vars(_core.special).values():
    if isinstance(ours, _core._Ufunc):
        _core._pair_ufunc(ours, getattr(_ufuncs, (ours.__name__.replace("digamma", "psi"))))
