"""Heat flow in a plate: explicit five-point finite differences, updated in place.

The top edge is held hot, the bottom edge cold, and the sides are insulated.
"""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

RTOL: float = 1e-12

FOURIER = 0.2  # diffusivity * dt / dx^2; the scheme is stable up to 0.25


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return the start temperature and the step count."""
    shape, steps = {"small": ((33, 47), 25), "full": ((600, 700), 200)}[size]
    rng = np.random.default_rng(0)
    u = rng.uniform(0.0, 1.0, shape)
    u[0], u[-1] = 2.0, 0.0
    return xp.asarray(u), steps


def run(xp: ModuleType, start: Array, steps: int) -> Array:
    """Return the final temperature."""
    u = start.copy()
    # These views are made once and see every later write to u.
    centre = u[1:-1, 1:-1]
    north, south = u[:-2, 1:-1], u[2:, 1:-1]
    west, east = u[1:-1, :-2], u[1:-1, 2:]
    for _ in range(steps):
        # The right side overlaps the target and must be read before any write.
        centre += FOURIER * (north + south + west + east - 4 * centre)
        u[:, 0] = u[:, 1]
        u[:, -1] = u[:, -2]
    return u


if __name__ == "__main__":
    import lazyfire

    print(run(lazyfire, *setup(lazyfire)))
