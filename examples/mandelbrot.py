"""Escape times of the Mandelbrot iteration z -> z^2 + c, by masked updates."""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

# Leaves room for a pixel on the edge of the set to escape a step sooner or later.
RTOL: float = 1e-3


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return the real axis, the imaginary axis and the iteration limit."""
    width, height, limit = {"small": (83, 61, 40), "full": (900, 700, 80)}[size]
    rng = np.random.default_rng(0)
    # The offset keeps pixels off points such as -2 and i, whose orbits are unstable.
    dx, dy = rng.uniform(1e-4, 1e-3, 2)
    re = np.linspace(-2.1, 0.7, width) + dx
    im = np.linspace(-1.2, 1.2, height) + dy
    return xp.asarray(re), xp.asarray(im), limit


def run(xp: ModuleType, re: Array, im: Array, limit: int) -> Array:
    """Return for each pixel how many iterates, up to limit, stayed within radius 2."""
    c = re[None, :] + 1j * im[:, None]
    z = xp.zeros_like(c)
    counts = xp.zeros(c.shape, dtype=xp.int32)
    alive = xp.ones(c.shape, dtype=bool)
    for _ in range(limit):
        z[alive] = z[alive] ** 2 + c[alive]
        alive &= z.real**2 + z.imag**2 <= 4.0
        counts += alive
        if not alive.any():
            break
    return counts


if __name__ == "__main__":
    import lazyfire

    print(run(lazyfire, *setup(lazyfire)))
