"""A soft cube hits the floor: implicit finite elements on tetrahedra.

The material is corotated linear elasticity. Each backward-Euler step solves
(M + dt^2 K) v_new = M v + dt f by matrix-free conjugate gradients, where K is
the rest stiffness turned by each element's current rotation.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

Array = Any

# Well above CG_TOL, so that stopping one iteration earlier or later is harmless.
RTOL: float = 2e-6

YOUNG, POISSON, DENSITY = 5e4, 0.3, 1000.0
MU = YOUNG / (2 * (1 + POISSON))
LAMBDA = YOUNG * POISSON / ((1 + POISSON) * (1 - 2 * POISSON))
GRAVITY, DT = 9.8, 1e-2
CG_TOL, CG_MAX_ITER = 1e-8, 500

# Corners of a unit cell: one tetrahedron in the middle and four around it.
CELL_TETS = [
    [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)],
    [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)],
    [(1, 1, 0), (1, 0, 0), (0, 1, 0), (1, 1, 1)],
    [(1, 0, 1), (1, 0, 0), (0, 0, 1), (1, 1, 1)],
    [(0, 1, 1), (0, 1, 0), (0, 0, 1), (1, 1, 1)],
]


def cube_mesh(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the n^3 vertices of the unit cube and the corners of its tetrahedra."""
    vertices = np.indices((n, n, n)).reshape(3, -1).T / (n - 1)
    cells = np.indices((n - 1,) * 3).reshape(3, -1).T[:, None, None, :]
    # Mirror every other cell along each axis so that neighbours share whole faces.
    corners = cells + np.where(cells % 2 == 0, CELL_TETS, 1 - np.array(CELL_TETS))
    tets = corners @ [n * n, n, 1]
    return np.ascontiguousarray(vertices), tets.reshape(-1, 4)


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return rest shape, tetrahedra, start positions, start velocities, step count."""
    n, steps = {"small": (5, 5), "full": (9, 3)}[size]
    rng = np.random.default_rng(0)
    rest, tets = cube_mesh(n)
    # Squash, shear and roughen the cube, then throw it at the floor y = 0.
    squash = np.array([[1.05, 0.0, 0.0], [0.08, 0.92, 0.0], [0.0, 0.02, 1.03]])
    x = rest @ squash + rng.uniform(-0.03, 0.03, rest.shape) / (n - 1)
    x[:, 1] += 0.01
    v = rng.normal([0.0, -1.0, 0.0], 0.02, rest.shape)
    return xp.asarray(rest), xp.asarray(tets), xp.asarray(x), xp.asarray(v), steps


def edges(x: Array, tets: Array) -> Array:
    """Return one 3x3 matrix per element; its columns are the edges from corner 0."""
    corners = x[tets]
    return (corners[:, 1:] - corners[:, :1]).transpose(0, 2, 1)


def rotations(xp: ModuleType, F: Array) -> Array:
    """Return the proper rotation nearest to each deformation gradient."""
    U, _, Vt = xp.linalg.svd(F)
    U[xp.linalg.det(U) < 0, :, 2] *= -1
    Vt[xp.linalg.det(Vt) < 0, 2, :] *= -1
    return U @ Vt


def stress(xp: ModuleType, R: Array, G: Array) -> Array:
    """Apply Hooke's law to the displacement gradient G in the frame turned by R."""
    local = R.mT @ G
    dilation = xp.trace(local, axis1=1, axis2=2)[:, None, None]
    return R @ (MU * (local + local.mT) + LAMBDA * dilation * xp.eye(3))


def nodal_forces(xp: ModuleType, P: Array, weights: Array, tets: Array, n: int) -> Array:
    """Scatter the element stresses P to forces on the n vertices."""
    on_corners = -(P @ weights).mT
    force = xp.zeros((n, 3))
    xp.add.at(force, tets[:, 1:], on_corners)
    xp.add.at(force, tets[:, 0], -on_corners.sum(axis=1))
    return force


def stiffness_product(
    xp: ModuleType, u: Array, R: Array, rest_inv: Array, weights: Array, tets: Array
) -> Array:
    """Return K u without forming K."""
    dP = stress(xp, R, edges(u, tets) @ rest_inv)
    return -nodal_forces(xp, dP, weights, tets, len(u))


def conjugate_gradients(
    xp: ModuleType, apply: Callable[[Array], Array], b: Array, guess: Array
) -> Array:
    """Solve apply(x) = b for a symmetric positive definite operator."""
    x = guess.copy()
    r = b - apply(x)
    p = r.copy()
    rr = xp.vdot(r, r)
    target = CG_TOL**2 * xp.vdot(b, b)
    for _ in range(CG_MAX_ITER):
        if rr <= target:
            return x
        Ap = apply(p)
        alpha = rr / xp.vdot(p, Ap)
        x += alpha * p
        r -= alpha * Ap
        rr, rr_old = xp.vdot(r, r), rr
        p = r + (rr / rr_old) * p
    raise RuntimeError("conjugate gradients did not converge")


def run(
    xp: ModuleType, rest: Array, tets: Array, x0: Array, v0: Array, steps: int
) -> tuple[Array, Array]:
    """Return the displacement from the start and the final velocity of each vertex."""
    n = len(rest)
    rest_edges = edges(rest, tets)
    rest_inv = xp.linalg.inv(rest_edges)
    volume = xp.abs(xp.linalg.det(rest_edges)) / 6
    weights = volume[:, None, None] * rest_inv.mT
    mass = xp.zeros(n)
    xp.add.at(mass, tets, DENSITY * volume[:, None] / 4)

    x, v = x0.copy(), v0
    for _ in range(steps):
        F = edges(x, tets) @ rest_inv
        R = rotations(xp, F)
        force = nodal_forces(xp, stress(xp, R, F - R), weights, tets, n)
        force[:, 1] -= GRAVITY * mass

        def system(u: Array, R: Array = R) -> Array:
            return mass[:, None] * u + DT**2 * stiffness_product(xp, u, R, rest_inv, weights, tets)

        v = conjugate_gradients(xp, system, mass[:, None] * v + DT * force, v)
        x += DT * v

        # Put sunken vertices back on the floor. The columns are views of x and v.
        height, climb = x[:, 1], v[:, 1]
        sunk = height < 0
        height[sunk] = 0.0
        climb[sunk & (climb < 0)] = 0.0
    return x - x0, v


if __name__ == "__main__":
    import lazyfire

    lazyfire.init(kernel_profiler=True)
    stiffness_product = lazyfire.profiler.scope("stiffness_product")(stiffness_product)
    print(*run(lazyfire, *setup(lazyfire)), sep="\n")
    lazyfire.profiler.print_info()
