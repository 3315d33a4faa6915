"""Lasso regularisation path by cyclic coordinate descent with warm starts.

Minimises |y - Xw|^2 / 2n + penalty * |w|_1. Each operation touches one short
column and Python branches on its result, so call overhead sets the pace.
"""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

RTOL: float = 1e-11


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return features, targets, the number of penalties and the sweeps per penalty."""
    n, p, penalties, sweeps = {"small": (30, 12, 4, 3), "full": (200, 300, 20, 10)}[size]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))  # correlated features
    truth = np.zeros(p)
    truth[::6] = rng.normal(size=len(truth[::6]))
    y = X @ truth + 0.5 * rng.normal(size=n)
    return xp.asarray(X), xp.asarray(y), penalties, sweeps


def soft_threshold(value: float, threshold: float) -> float:
    """Move value towards zero by threshold, stopping at zero."""
    return max(value - threshold, 0.0) + min(value + threshold, 0.0)


def run(xp: ModuleType, X: Array, y: Array, penalties: int, sweeps: int) -> tuple[Array, Array]:
    """Return the coefficients at each penalty and the last residual."""
    n, p = X.shape
    curvature = (X**2).sum(axis=0)
    largest = xp.abs(X.T @ y).max().item() / n  # any higher penalty gives w = 0
    w = xp.zeros(p)
    residual = y.copy()
    path = []
    for penalty in (largest * xp.logspace(-0.3, -2.5, penalties)).tolist():
        for _ in range(sweeps):
            for j in range(p):
                column, old = X[:, j], w[j]
                pull = float(column @ residual + curvature[j] * old)
                new = soft_threshold(pull, n * penalty) / curvature[j]
                if new != old:
                    w[j] = new  # old is a scalar, so it keeps its value
                    residual -= (new - old) * column
        path.append(w.copy())
    return xp.array(path), residual


if __name__ == "__main__":
    import lazyfire

    print(*run(lazyfire, *setup(lazyfire)), sep="\n")
