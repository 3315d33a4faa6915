"""K-means clustering of overlapping Gaussian blobs by Lloyd iterations."""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

RTOL: float = 1e-11


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return the points, the number of clusters and the iteration count."""
    n, dim, k, iterations = {"small": (503, 3, 5, 4), "full": (40_000, 8, 16, 8)}[size]
    rng = np.random.default_rng(0)
    blobs = rng.normal(0.0, 2.0, (k, dim))
    points = blobs[rng.integers(k, size=n)] + rng.normal(size=(n, dim))
    return xp.asarray(points), k, iterations


def run(xp: ModuleType, points: Array, k: int, iterations: int) -> tuple[Array, Array, Array]:
    """Return the centres, the cluster sizes and the inertia at each iteration."""
    centres = points[:k].copy()
    inertia = xp.empty(iterations)
    for i in range(iterations):
        dist2 = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
        labels = dist2.argmin(axis=1)
        inertia[i] = dist2[xp.arange(len(points)), labels].sum()

        counts = xp.bincount(labels, minlength=k)
        sums = xp.stack(
            [xp.bincount(labels, weights=column, minlength=k) for column in points.T], axis=1
        )
        occupied = counts > 0  # an empty cluster keeps its old centre
        centres[occupied] = sums[occupied] / counts[occupied, None]
    return centres, counts, inertia


if __name__ == "__main__":
    import lazyfire

    print(*run(lazyfire, *setup(lazyfire)), sep="\n")
