"""Black-Scholes prices of a book of European calls and puts, in float32."""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

RTOL: float = 1e-5

RATE = 0.03
INV_SQRT_2PI = 0.3989422804014327


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return spot price, strike, years to expiry and volatility of each option."""
    n = {"small": 1_003, "full": 4_000_000}[size]
    rng = np.random.default_rng(0)
    ranges = [(50.0, 150.0), (50.0, 150.0), (0.1, 3.0), (0.1, 0.6)]
    return tuple(xp.asarray(rng.uniform(lo, hi, n).astype(np.float32)) for lo, hi in ranges)


def normal_cdf(xp: ModuleType, x: Array) -> Array:
    """Standard normal distribution function (Abramowitz and Stegun 26.2.17)."""
    t = 1 / (1 + 0.2316419 * xp.abs(x))
    series = 1.330274429
    for coefficient in (-1.821255978, 1.781477937, -0.356563782, 0.319381530):
        series = series * t + coefficient
    tail = INV_SQRT_2PI * xp.exp(-0.5 * x**2) * series * t
    return xp.where(x > 0, 1 - tail, tail)


def run(
    xp: ModuleType, spot: Array, strike: Array, years: Array, vol: Array
) -> tuple[Array, Array]:
    """Return call and put prices. Python scalars must not widen them to float64."""
    spread = vol * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (RATE + 0.5 * vol**2) * years) / spread
    n1, n2 = normal_cdf(xp, d1), normal_cdf(xp, d1 - spread)
    discounted = strike * xp.exp(-RATE * years)
    call = spot * n1 - discounted * n2
    put = discounted * (1 - n2) - spot * (1 - n1)
    return call, put


if __name__ == "__main__":
    import lazyfire

    print(*run(lazyfire, *setup(lazyfire)), sep="\n")
