"""Finding the outlines in a noisy, tilted and unevenly lit picture."""

import time
from types import ModuleType
from typing import Any

import numpy as np

Array = Any


def setup(xp: ModuleType, n: int = 2048) -> Array:
    """Return a grid of discs on a gradient, with noise and dead pixels."""
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, n)
    discs = np.sin(25 * t) * np.sin(25 * t[:, None]) > 0.5
    image = 0.4 * discs + 0.3 * t + rng.normal(0, 0.03, (n, n))
    return xp.array(np.where(rng.random((n, n)) < 0.02, 1, image), "float32")


def run(xp: ModuleType, ndimage: ModuleType, image: Array) -> Array:
    """Return the strength of the edges that are kept, and zero elsewhere."""
    image = ndimage.median_filter(image, 3)
    image = ndimage.rotate(image, 7, reshape=False, order=1, mode="nearest")
    smooth = ndimage.gaussian_filter(image - ndimage.uniform_filter(image, 63), 1.5)
    strength = xp.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1))
    return xp.where(ndimage.binary_closing(strength > 0.3, iterations=2), strength, 0)


if __name__ == "__main__":
    import scipy.ndimage

    import lazyfire.scipy.ndimage

    for library, filters in ((np, scipy.ndimage), (lazyfire, lazyfire.scipy.ndimage)):
        picture = setup(library)
        start = time.perf_counter()
        share = (run(library, filters, picture) > 0).mean()
        print(f"{library.__name__:9} {share:.4%} edges in {time.perf_counter() - start:.2f} s")
