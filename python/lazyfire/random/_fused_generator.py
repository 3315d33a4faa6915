"""The methods of a `Generator` whose bit generator is `Philox4x32`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lazyfire import _core
from lazyfire._core import random as _native
from lazyfire.random._fused import Distributions

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import ArrayLike, DTypeLike

    from lazyfire.random._fused import Drawn, Size


def _into(out: _core.Array, size: Size, draw: Callable[[Size], Drawn], dtype: Any) -> Drawn:
    if not isinstance(out, _core.Array):
        raise TypeError(f"out must be a lazyfire array, not {type(out).__name__}")
    if size is not None and _core.broadcast_shapes(size) != out.shape:
        raise ValueError(f"size {size} differs from the shape of out, {out.shape}")
    if out.dtype != _core.empty(0, dtype).dtype:
        raise TypeError(f"out has dtype {out.dtype}; name that as dtype, too")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    out[...] = draw(out.shape)
    return out


class FusedGenerator(Distributions):
    """Threads may share one."""

    def random(
        self, size: Size = None, dtype: DTypeLike | None = None, out: _core.Array | None = None
    ) -> Drawn:
        """Variates spread evenly over [0, 1)."""
        if out is None:
            return _native._random(self._stream, size, dtype)
        return _into(out, size, lambda shape: self.random(shape, dtype), dtype)

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike | None = None, out: _core.Array | None = None
    ) -> Drawn:
        """Normal variates with mean 0 and standard deviation 1."""
        if out is None:
            return _native._standard_normal(self._stream, size, dtype)
        return _into(out, size, lambda shape: self.standard_normal(shape, dtype), dtype)

    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        method: str = "inv",
        out: _core.Array | None = None,
    ) -> Drawn:
        """Exponential variates with mean 1. The only `method` is inversion."""
        if method != "inv":
            raise NotImplementedError(f"standard_exponential: method={method!r} is not supported")
        if out is None:
            return _native._standard_exponential(self._stream, size, dtype)
        return _into(out, size, lambda shape: self.standard_exponential(shape, dtype), dtype)

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: _core.Array | None = None,
    ) -> Drawn:
        """Gamma variates with unit scale."""
        if out is None:
            return _native._standard_gamma(self._stream, shape, size, dtype)
        return _into(out, size, lambda whole: self.standard_gamma(shape, whole, dtype), dtype)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
    ) -> Drawn:
        """Equally likely integers in [low, high), or in [0, low). `endpoint` includes the end."""
        return self._integers(low, high, size, dtype, endpoint)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Drawn:
        """Normal vectors with this mean and covariance, along a new last axis."""
        return _native._multivariate_normal(self._stream, mean, cov, size, check_valid, tol, method)

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Drawn:
        """A sample of `a` along `axis`, or of `arange(a)`, with probabilities `p` or equal ones."""
        return self._choice(_core.asarray(a), size, replace, p, axis, shuffle)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Drawn:
        """A copy of `x` in random order along `axis`, or such a copy of `arange(x)`."""
        return self._permutation(x, axis)

    def permuted(
        self, x: ArrayLike, *, axis: int | None = None, out: _core.Array | None = None
    ) -> _core.Array:
        """Shuffle each line along `axis` on its own, or with no axis all elements together."""
        return _native._permuted(self._stream, x, axis, out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Reorder an array along `axis`, or a list, in place."""
        self._shuffle(x, axis)
