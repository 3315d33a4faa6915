"""The methods of a `RandomState` whose bit generator is `Philox4x32`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lazyfire import _core
from lazyfire._core import random as _native
from lazyfire.random._fused import Distributions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from lazyfire.random._fused import Drawn, Size


class FusedRandomState(Distributions):
    """The older names and signatures, on the same streams as `Generator`."""

    def random_sample(self, size: Size = None) -> Drawn:
        """Variates spread evenly over [0, 1)."""
        return _native._random(self._stream, size, None)

    random = random_sample

    def rand(self, *shape: int) -> Drawn:
        """As `random_sample`, with each extent as an argument."""
        return _native._random(self._stream, shape or None, None)

    def standard_normal(self, size: Size = None) -> Drawn:
        """Normal variates with mean 0 and standard deviation 1."""
        return _native._standard_normal(self._stream, size, None)

    def randn(self, *shape: int) -> Drawn:
        """As `standard_normal`, with each extent as an argument."""
        return _native._standard_normal(self._stream, shape or None, None)

    def standard_exponential(self, size: Size = None) -> Drawn:
        """Exponential variates with mean 1."""
        return _native._standard_exponential(self._stream, size, None)

    def standard_gamma(self, shape: ArrayLike, size: Size = None) -> Drawn:
        """Gamma variates with unit scale."""
        return _native._standard_gamma(self._stream, shape, size, None)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Variates spread evenly between two bounds, which may come in either order."""
        return super().uniform(_core.minimum(low, high), _core.maximum(low, high), size)

    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike | None = None,
    ) -> Drawn:
        """Equally likely integers in [low, high), or in [0, low)."""
        drawn = self._integers(low, high, size, dtype, False)
        return drawn.item() if dtype is None and size is None and drawn.ndim == 0 else drawn

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
    ) -> Drawn:
        """Normal vectors with this mean and covariance, along a new last axis."""
        return _native._multivariate_normal(self._stream, mean, cov, size, check_valid, tol, "svd")

    def choice(
        self, a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike | None = None
    ) -> Drawn:
        """A sample of the vector `a`, or of `arange(a)`, with probabilities `p` or equal ones."""
        pool = _core.asarray(a)
        if pool.ndim > 1:
            raise ValueError(f"choice: a must be one-dimensional, but has shape {pool.shape}")
        return self._choice(pool, size, replace, p, 0, True)

    def permutation(self, x: ArrayLike) -> Drawn:
        """A copy of `x` with its first axis in random order, or such a copy of `arange(x)`."""
        return self._permutation(x, 0)

    def shuffle(self, x: Any) -> None:
        """Reorder an array along its first axis, or a list, in place."""
        self._shuffle(x, 0)
