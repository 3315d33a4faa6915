"""Decaying turbulence in a periodic square: the vorticity equation by a pseudo-spectral method.

Derivatives are products in Fourier space, and the advection is a product on the grid.
"""

import time
from types import ModuleType
from typing import Any

import numpy as np

Array = Any

VISCOSITY = 1e-3
TIME_STEP = 2e-3


def setup(xp: ModuleType, n: int = 512) -> Array:
    """Return the vorticity of two opposite shear layers, slightly disturbed."""
    x = xp.linspace(0, 2 * np.pi, n, endpoint=False)
    y = x[:, None]
    layers = xp.exp(-8 * (y - np.pi / 2) ** 2) - xp.exp(-8 * (y - 3 * np.pi / 2) ** 2)
    return 5 * layers + 0.2 * xp.cos(2 * x)


def run(xp: ModuleType, vorticity: Array, steps: int = 20) -> Array:
    """Return the vorticity after so many midpoint steps, with the diffusion taken exactly."""
    n = len(vorticity)
    kx, ky = xp.fft.rfftfreq(n, 1 / n), xp.fft.fftfreq(n, 1 / n)[:, None]
    k2 = kx**2 + ky**2
    inverse = (k2 > 0) / xp.maximum(k2, 1)
    is_kept = (kx < n / 3) & (abs(ky) < n / 3)  # so that products do not alias
    decay = xp.exp(-VISCOSITY * k2 * TIME_STEP / 2)

    def advection(w: Array) -> Array:
        u, v = xp.fft.irfft2(1j * ky * inverse * w), xp.fft.irfft2(-1j * kx * inverse * w)
        along_x, along_y = xp.fft.irfft2(1j * kx * w), xp.fft.irfft2(1j * ky * w)
        return is_kept * xp.fft.rfft2(-u * along_x - v * along_y)

    w = xp.fft.rfft2(vorticity)
    for _ in range(steps):
        middle = decay * (w + TIME_STEP / 2 * advection(w))
        w = decay * (decay * w + TIME_STEP * advection(middle))
    return xp.fft.irfft2(w)


if __name__ == "__main__":
    import lazyfire

    for library in (np, lazyfire):
        start = time.perf_counter()
        enstrophy = (run(library, setup(library)) ** 2).mean()
        print(f"{library.__name__:9} {enstrophy:.9f} in {time.perf_counter() - start:.2f} s")
