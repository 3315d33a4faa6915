"""Monte Carlo prices of path-dependent options under time-varying volatility.

The results are averages, so any sound random generator gives nearly the same.
"""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

# Sampling noise, not rounding, sets this. Both sizes draw equally many paths.
RTOL: float = 2e-2

SPOT, STRIKE, RATE, YEARS = 100.0, 90.0, 0.05, 1.0
BATCHES, PATHS_PER_BATCH = 10, 30_000


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return the volatility during each time step and a random seed."""
    steps = {"small": 4, "full": 32}[size]
    rng = np.random.default_rng(0)
    return xp.asarray(rng.uniform(0.2, 0.4, steps)), 1


def run(xp: ModuleType, vol: Array, seed: int) -> Array:
    """Return the prices of a lookback call, an Asian call and a drawdown contract."""
    rng = xp.random.default_rng(seed)
    dt = YEARS / vol.size
    drift = (RATE - 0.5 * vol**2) * dt
    shock = vol * xp.sqrt(dt)
    means = []
    for _ in range(BATCHES):
        noise = rng.standard_normal((PATHS_PER_BATCH, vol.size))
        paths = SPOT * xp.exp(xp.cumsum(drift + shock * noise, axis=1))
        lookback = xp.maximum(paths.max(axis=1) - STRIKE, 0.0)
        asian = xp.maximum(paths.mean(axis=1) - STRIKE, 0.0)
        drawdown = xp.max(xp.maximum.accumulate(paths, axis=1) - paths, axis=1)
        means.append(xp.column_stack([lookback, asian, drawdown]).mean(axis=0))
    return xp.exp(-RATE * YEARS) * xp.mean(xp.stack(means), axis=0)


if __name__ == "__main__":
    import lazyfire

    print(run(lazyfire, *setup(lazyfire)))
