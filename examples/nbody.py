"""A star cluster under softened gravity: all-pairs forces and leapfrog steps.

The run is much shorter than a crossing time, so the orbits are not yet chaotic.
"""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

RTOL: float = 1e-11

SOFTENING, DT = 0.05, 0.01


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return positions, velocities, masses and the step count."""
    n, steps = {"small": (37, 4), "full": (900, 4)}[size]
    rng = np.random.default_rng(0)
    pos = rng.normal(0.0, 1.0, (n, 3))
    vel = rng.normal(0.0, 0.3, (n, 3))
    mass = rng.uniform(0.5, 1.5, n) / n
    return xp.asarray(pos), xp.asarray(vel), xp.asarray(mass), steps


def separations(xp: ModuleType, pos: Array) -> tuple[Array, Array]:
    """Return the vector from body i to body j and its softened length."""
    delta = pos[xp.newaxis, :, :] - pos[:, xp.newaxis, :]
    return delta, xp.sqrt(xp.sum(delta**2, axis=-1) + SOFTENING**2)


def acceleration(xp: ModuleType, pos: Array, mass: Array) -> Array:
    """Sum the pull of all bodies on each body."""
    delta, dist = separations(xp, pos)
    return xp.sum(delta * (mass / dist**3)[..., xp.newaxis], axis=1)


def run(
    xp: ModuleType, pos: Array, vel: Array, mass: Array, steps: int
) -> tuple[Array, Array, Array]:
    """Return final positions, final velocities and (kinetic, potential) energy."""
    pos, vel = pos.copy(), vel.copy()
    acc = acceleration(xp, pos, mass)
    for _ in range(steps):
        vel += 0.5 * DT * acc
        pos += DT * vel
        acc = acceleration(xp, pos, mass)
        vel += 0.5 * DT * acc

    _, dist = separations(xp, pos)
    kinetic = 0.5 * xp.einsum("i,ij,ij->", mass, vel, vel)
    potential = -xp.triu(xp.outer(mass, mass) / dist, k=1).sum()
    return pos, vel, xp.array([kinetic, potential])


if __name__ == "__main__":
    import lazyfire

    print(*run(lazyfire, *setup(lazyfire)), sep="\n")
