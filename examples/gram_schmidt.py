"""Least squares by Gram-Schmidt QR, one column at a time.

Each column is first cleaned against the finished columns (two matrix-vector
products), then removed from the remaining ones (a rank-1 update in place).
"""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

RTOL: float = 1e-11


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return a tall, well-conditioned matrix and a right-hand side."""
    m, n = {"small": (41, 17), "full": (1200, 400)}[size]
    rng = np.random.default_rng(0)
    return xp.asarray(rng.normal(size=(m, n))), xp.asarray(rng.normal(size=m))


def run(xp: ModuleType, A: Array, b: Array) -> tuple[Array, Array, Array]:
    """Return Q and R with A = QR, and the x that minimises |Ax - b|."""
    n = A.shape[1]
    Q = A.copy()
    R = xp.zeros((n, n), dtype=A.dtype)
    for j in range(n):
        q = Q[:, j]  # a view: changing q changes Q
        done, todo = Q[:, :j], Q[:, j + 1 :]  # empty in the first and the last round

        leftover = done.T @ q
        q -= done @ leftover
        R[:j, j] += leftover

        R[j, j] = xp.linalg.norm(q)
        q /= R[j, j]
        R[j, j + 1 :] = q @ todo
        todo -= xp.outer(q, R[j, j + 1 :])

    # Back substitution in R x = Q^T b.
    x = Q.T @ b
    for i in reversed(range(n)):
        x[i] = (x[i] - xp.dot(R[i, i + 1 :], x[i + 1 :])) / R[i, i]
    return Q, R, x


if __name__ == "__main__":
    import lazyfire

    print(*run(lazyfire, *setup(lazyfire)), sep="\n")
