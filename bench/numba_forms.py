"""The rows of kernels.py as explicit loops, for Numba to compile."""

import numpy as np
from numba import prange


def sliced_column(a, b):
    for i in range(min(b.shape[1], 256)):
        y = a @ np.ascontiguousarray(b[:, i])
    return y


sliced_dot = sliced_column


def sliced_row(a, b):
    for i in range(min(b.shape[0], 256)):
        y = b[i] @ a
    return y


def collected_by_stack(a, b):
    c = np.empty((b.shape[0], a.shape[1]), a.dtype)
    for i in range(b.shape[0]):
        c[i] = b[i] @ a
    return c


def collected_by_assignment(a, b):
    c = np.empty((a.shape[0], b.shape[1]), a.dtype)
    for i in range(b.shape[1]):
        c[:, i] = a @ np.ascontiguousarray(b[:, i])
    return c


def gemm(a, b):
    return a @ b


def fill():
    out = np.empty(10**8, np.float32)
    for i in prange(out.size):
        out[i] = np.int32(i)
    return out


def arithmetic(a, b, c, d):
    out = np.empty_like(a)
    for i in prange(a.size):
        out[i] = (a[i] * b[i] + c[i] * d[i] - np.float32(2.5) * a[i]) / (b[i] + np.float32(1))
    return out


def transcendental(a, b):
    out = np.empty_like(a)
    for i in prange(a.size):
        out[i] = np.exp(-a[i] * b[i]) * np.log(a[i]) + np.tanh(b[i]) * np.sin(a[i])
    return out


def sum_of_products(a, b):
    total = np.float32(0)
    for i in prange(a.size):
        total += a[i] * b[i]
    return total


def softmax(x):
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        top, total = x[i, 0], np.float32(0)
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        for j in range(x.shape[1]):
            out[i, j] = np.exp(x[i, j] - top)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


def stencil(u):
    out = np.empty((u.shape[0] - 2, u.shape[1] - 2), u.dtype)
    for i in prange(out.shape[0]):
        above, row, below = u[i], u[i + 1], u[i + 2]
        for j in range(out.shape[1]):
            out[i, j] = 0.2 * (row[j + 1] + below[j + 1] + above[j + 1] + row[j + 2] + row[j])
    return out


def pairwise(p):
    x, y, z = p[:, 0].copy(), p[:, 1].copy(), p[:, 2].copy()
    out = np.empty_like(x)
    for i in prange(x.size):
        total = np.float32(0)
        for j in range(x.size):
            dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
            total += np.float32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + np.float32(0.01))
        out[i] = total
    return out


def transposed_add(a, b):
    tile = 16
    out = np.empty_like(b)
    for band in prange((b.shape[0] + tile - 1) // tile):
        for left in range(0, b.shape[1], tile):
            for i in range(band * tile, min(band * tile + tile, b.shape[0])):
                for j in range(left, min(left + tile, b.shape[1])):
                    out[i, j] = a[j, i] + b[i, j]
    return out
