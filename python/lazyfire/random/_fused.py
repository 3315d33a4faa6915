"""Draws from `Philox4x32`, which fuse: what `Generator` and `RandomState` have in common."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _core
from lazyfire._core import random as _native

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from numpy.typing import ArrayLike, DTypeLike

    Size: TypeAlias = int | Sequence[int] | None
    Drawn: TypeAlias = Any  # an Array, or as in NumPy a Python number for a single draw

_WORD_BITS = 64


class Distributions:
    """Parameters broadcast with each other and with `size`, as in NumPy."""

    _stream: object

    def _integers(
        self, low: Any, high: Any, size: Size, dtype: DTypeLike | None, endpoint: bool
    ) -> Drawn:
        if high is None:
            low, high = 0, low
        if type(high) is int and high == 2**_WORD_BITS and not endpoint:
            high, endpoint = high - 1, True
        for bound in (low, high):
            if type(bound) is int and not -(2 ** (_WORD_BITS - 1)) <= bound < 2**_WORD_BITS:
                raise ValueError(f"integers: {bound} is out of bounds for every integer type")
        drawn = _native._integers(self._stream, low, high, size, dtype, endpoint)
        return (
            drawn.item()
            if (dtype is int or dtype is bool) and size is None and drawn.ndim == 0
            else drawn
        )

    def _choice(
        self, pool: Any, size: Size, replace: bool, p: Any, axis: int, shuffle: bool
    ) -> Drawn:
        if isinstance(pool, _core.Array):
            return _native._choice(self._stream, pool, size, replace, p, axis, shuffle)
        if pool.ndim == 0:
            raise ValueError(f"choice: a must be a sequence or an integer, not {pool.item()!r}")
        length = len(numpy.moveaxis(pool, axis, 0))
        picks = _native._choice(self._stream, length, size, replace, p, 0, shuffle)
        return pool.take(numpy.asarray(picks), axis)

    def _permutation(self, x: Any, axis: int) -> Drawn:
        pool = _core.asarray(x)
        if isinstance(pool, _core.Array):
            return _native._permutation(self._stream, pool, axis)
        shuffled = pool.copy()
        self._shuffle(shuffled, axis)
        return shuffled

    def _shuffle(self, x: Any, axis: int) -> None:
        if isinstance(x, _core.Array):
            _native._shuffle(self._stream, x, axis)
        elif isinstance(x, numpy.ndarray):
            if x.ndim == 0:
                raise TypeError("shuffle: the array has no axis")
            length = len(numpy.moveaxis(x, axis, 0))
            x[...] = x.take(_native._permutation(self._stream, length, 0).tolist(), axis)
        elif axis != 0:
            raise NotImplementedError(f"shuffle: a {type(x).__name__} has no axis {axis}")
        else:
            items = [x[i] for i in _native._permutation(self._stream, len(x), 0).tolist()]
            for position, item in enumerate(items):
                x[position] = item

    def bytes(self, length: int) -> builtins.bytes:
        """Random bytes."""
        words = self._integers(0, 2**_WORD_BITS, -(-length // 8), numpy.uint64, False)
        return builtins.bytes(words.tobytes()[:length])

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Drawn:
        """Beta variates in [0, 1], with positive shapes `a` and `b`."""
        return _native._beta(self._stream, a, b, size)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Drawn:
        """The successes in `n` trials that each succeed with probability `p`."""
        return _native._binomial(self._stream, n, p, size)

    def chisquare(self, df: ArrayLike, size: Size = None) -> Drawn:
        """Sums of `df` squared standard normal variates."""
        return _native._chisquare(self._stream, df, size)

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Drawn:
        """Vectors that sum to one, with concentrations `alpha`, along a new last axis."""
        return _native._dirichlet(self._stream, alpha, size)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Exponential variates with mean `scale`."""
        return _native._exponential(self._stream, scale, size)

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None) -> Drawn:
        """Ratios of two chi-square variates, each over its degrees of freedom."""
        return _native._f(self._stream, dfnum, dfden, size)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Gamma variates, with mean `shape * scale`."""
        return _native._gamma(self._stream, shape, scale, size)

    def geometric(self, p: ArrayLike, size: Size = None) -> Drawn:
        """The trials up to and including the first success, which has probability `p`."""
        return _native._geometric(self._stream, p, size)

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Extreme-value variates with mode `loc`."""
        return _native._gumbel(self._stream, loc, scale, size)

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Size = None
    ) -> Drawn:
        """The good items among `nsample` that are taken without replacement."""
        return _native._hypergeometric(self._stream, ngood, nbad, nsample, size)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Double-exponential variates about `loc`."""
        return _native._laplace(self._stream, loc, scale, size)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Logistic variates about `loc`."""
        return _native._logistic(self._stream, loc, scale, size)

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Variates whose logarithm is normal, with this mean and standard deviation."""
        return _native._lognormal(self._stream, mean, sigma, size)

    def logseries(self, p: ArrayLike, size: Size = None) -> Drawn:
        """Positive integers `k`, with probabilities in proportion to `p**k / k`."""
        return _native._logseries(self._stream, p, size)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None) -> Drawn:
        """How often each outcome occurs in `n` trials, along a new last axis."""
        return _native._multinomial(self._stream, n, pvals, size)

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Drawn:
        """The failures before `n` successes, each of which has probability `p`."""
        return _native._negative_binomial(self._stream, n, p, size)

    def noncentral_chisquare(self, df: ArrayLike, nonc: ArrayLike, size: Size = None) -> Drawn:
        """Sums of `df` squared normal variates whose squared means add up to `nonc`."""
        return _native._noncentral_chisquare(self._stream, df, nonc, size)

    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Size = None
    ) -> Drawn:
        """As `f`, with a noncentral numerator."""
        return _native._noncentral_f(self._stream, dfnum, dfden, nonc, size)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Normal variates with mean `loc` and standard deviation `scale`."""
        return _native._normal(self._stream, loc, scale, size)

    def pareto(self, a: ArrayLike, size: Size = None) -> Drawn:
        """Lomax variates: classical Pareto ones with shape `a`, less one."""
        return _native._pareto(self._stream, a, size)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Poisson counts with mean `lam`."""
        return _native._poisson(self._stream, lam, size)

    def power(self, a: ArrayLike, size: Size = None) -> Drawn:
        """Variates in [0, 1] with density `a * x**(a - 1)`."""
        return _native._power(self._stream, a, size)

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Rayleigh variates with mode `scale`."""
        return _native._rayleigh(self._stream, scale, size)

    def standard_cauchy(self, size: Size = None) -> Drawn:
        """Cauchy variates about zero, with quartiles at -1 and 1."""
        return _native._standard_cauchy(self._stream, size)

    def standard_t(self, df: ArrayLike, size: Size = None) -> Drawn:
        """Student's t variates with `df` degrees of freedom."""
        return _native._standard_t(self._stream, df, size)

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Size = None
    ) -> Drawn:
        """Variates whose density rises from `left` to `mode` and falls to `right`."""
        return _native._triangular(self._stream, left, mode, right, size)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Drawn:
        """Variates spread evenly over [low, high)."""
        return _native._uniform(self._stream, low, high, size)

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Size = None) -> Drawn:
        """Angles in [-pi, pi] about `mu`, with concentration `kappa`."""
        return _native._vonmises(self._stream, mu, kappa, size)

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Size = None) -> Drawn:
        """Inverse Gaussian variates."""
        return _native._wald(self._stream, mean, scale, size)

    def weibull(self, a: ArrayLike, size: Size = None) -> Drawn:
        """Weibull variates with shape `a` and unit scale."""
        return _native._weibull(self._stream, a, size)

    def zipf(self, a: ArrayLike, size: Size = None) -> Drawn:
        """Positive integers `k`, with probabilities in proportion to `k**-a`."""
        return _native._zipf(self._stream, a, size)
