"""Transforms, filters, special functions and sparse products, beside SciPy and OpenCV.

Prints a table of speed-ups over SciPy on one thread. OpenCV has a column if it is installed.
"""

import importlib.util
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from timing import duration, forced, in_new_process, seconds_per_call

IMAGE = (2048, 2048)


@dataclass
class Row:
    run: Callable[..., Any]  # takes the modules, then the inputs
    shapes: list[tuple[int, ...]]
    dtype: str = "float64"
    opencv: Callable[..., Any] | None = None
    is_transform: bool = False


def transform(name: str, shape: tuple[int, ...], dtype: str) -> Row:
    return Row(lambda m, x: getattr(m.fft, name)(x), [shape], dtype, is_transform=True)


def image_row(run: Callable[..., Any], opencv: Callable[..., Any], dtype: str = "float32") -> Row:
    return Row(lambda m, x: run(m.ndimage, x), [IMAGE], dtype, opencv)


def edges(m: Any, image: Any) -> Any:
    smooth = m.ndimage.gaussian_filter(image, 2)
    return m.xp.hypot(m.ndimage.sobel(smooth, 0), m.ndimage.sobel(smooth, 1))


def blur_in_opencv(cv: Any, image: Any) -> Any:
    return cv.GaussianBlur(image, (17, 17), 2, borderType=cv.BORDER_REFLECT)


def edges_in_opencv(cv: Any, image: Any) -> Any:
    smooth = blur_in_opencv(cv, image)
    return cv.magnitude(
        *(cv.Sobel(smooth, -1, dx, 1 - dx, borderType=cv.BORDER_REFLECT) for dx in (0, 1))
    )


def rotation(order: int, flag: str) -> Row:
    def opencv(cv: Any, image: Any) -> Any:
        matrix = cv.getRotationMatrix2D([(n - 1) / 2 for n in IMAGE], 30, 1)
        return cv.warpAffine(image, matrix, IMAGE, flags=getattr(cv, flag))

    return image_row(lambda nd, x: nd.rotate(x, 30, reshape=False, order=order), opencv)


def median(size: int, dtype: str) -> Row:
    return image_row(
        lambda nd, x: nd.median_filter(x, size, mode="nearest"),
        lambda cv, x: cv.medianBlur(x, size),
        dtype,
    )


def laplacian(m: Any, side: int) -> Any:
    theirs = import_module("scipy.sparse")
    line = theirs.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    kind = m.sparse.csr_matrix if m.xp.__name__ == "cupy" else m.sparse.csr_array
    return kind(theirs.csr_matrix(theirs.kronsum(line, line)))


ROWS = {
    "fft of 1024": transform("fft", (1024,), "complex128"),
    "fft of 10007": transform("fft", (10_007,), "complex128"),
    "fft of 2^20": transform("fft", (2**20,), "complex128"),
    "rfft of 4096 rows of 1000": transform("rfft", (4096, 1000), "float64"),
    "rfft of 4096 rows of 1001": transform("rfft", (4096, 1001), "float64"),
    "fft2 of 512 x 512": transform("fft2", (512, 512), "complex128"),
    "rfft2, float32": transform("rfft2", IMAGE, "float32"),
    "fftn of 128^3": transform("fftn", (128, 128, 128), "complex128"),
    "fftconvolve 65 x 65": Row(
        lambda m, a, k: m.signal.fftconvolve(a, k), [(1024, 1024), (65, 65)], is_transform=True
    ),
    "convolve2d 5 x 5": Row(
        lambda m, a, k: m.signal.convolve2d(a, k, "same"),
        [IMAGE, (5, 5)],
        "float32",
        lambda cv, a, k: cv.filter2D(a, -1, k[::-1, ::-1].copy(), borderType=cv.BORDER_CONSTANT),
    ),
    "gaussian, sigma 2": image_row(lambda nd, x: nd.gaussian_filter(x, 2), blur_in_opencv),
    "gaussian, uint8": image_row(lambda nd, x: nd.gaussian_filter(x, 2), blur_in_opencv, "uint8"),
    "gaussian, 64 x 64": Row(
        lambda m, x: m.ndimage.gaussian_filter(x, 2), [(64, 64)], "float32", blur_in_opencv
    ),
    "smoothed edges": Row(edges, [IMAGE], "float32", edges_in_opencv),
    "mean 31 x 31": image_row(
        lambda nd, x: nd.uniform_filter(x, 31),
        lambda cv, x: cv.blur(x, (31, 31), borderType=cv.BORDER_REFLECT),
    ),
    "median 3 x 3": median(3, "float32"),
    "median 7 x 7, uint8": median(7, "uint8"),
    "dilation 5 x 5": image_row(
        lambda nd, x: nd.grey_dilation(x, (5, 5)), lambda cv, x: cv.dilate(x, np.ones((5, 5)))
    ),
    "linear rotation": rotation(1, "INTER_LINEAR"),
    "cubic rotation": rotation(3, "INTER_CUBIC"),
    "gelu, float32": Row(
        lambda m, x: 0.5 * x * (1 + m.special.erf(x / 2**0.5)), [(4 * 10**6,)], "float32"
    ),
    **{
        name: Row(lambda m, x, name=name: getattr(m.special, name)(x), [(10**6,)])
        for name in ("erf", "ndtri", "gamma", "gammaln", "digamma")
    },
    "sparse times vector": Row(lambda m, x: m.matrix @ x, [(700 * 700,)]),
    "sparse times 16 columns": Row(lambda m, x: m.matrix @ x, [(700 * 700, 16)]),
}


def inputs_of(xp: ModuleType, row: Row) -> list[Any]:
    rng = np.random.default_rng(0)
    scale = 255 if row.dtype == "uint8" else 1
    return [xp.array((rng.random(shape) * scale).astype(row.dtype)) for shape in row.shapes]


def modules_of(xp: ModuleType) -> SimpleNamespace:
    top = {"numpy": "scipy", "lazyfire": "lazyfire.scipy", "cupy": "cupyx.scipy"}[xp.__name__]
    parts = ("fft", "ndimage", "signal", "sparse", "special")
    m = SimpleNamespace(xp=xp, **{part: import_module(f"{top}.{part}") for part in parts})
    m.matrix = laplacian(m, 700)
    return m


def measure(xp: ModuleType, column: str, names: list[str]) -> dict[str, tuple[float, Any]]:
    """The seconds for each row that this column has, and a sample of the result."""
    m = modules_of(xp)
    workers = len(os.sched_getaffinity(0)) if column == "threaded" else 1
    results = {}
    for name in names:
        row = ROWS[name]
        run, library = (row.opencv, import_module("cv2")) if column == "opencv" else (row.run, m)
        if run is None or (column == "threaded" and not row.is_transform):
            continue
        inputs = inputs_of(xp, row)
        call = forced(xp, lambda: run(library, *inputs))  # noqa: B023
        with import_module("scipy.fft").set_workers(workers):
            results[name] = seconds_per_call(xp, call, 0.4), np.array(call()).ravel()[::97]
    return results


def main() -> None:
    names = [name for name in ROWS if all(word in name for word in sys.argv[1:])]
    columns = {"scipy": "SciPy", "lazyfire": "lazyfire", "threaded": "`scipy.fft`, threaded"}
    if importlib.util.find_spec("cv2"):
        columns["opencv"] = "OpenCV"
    results = {
        column: in_new_process(measure, column if column == "lazyfire" else "numpy", column, names)
        for column in columns
    }
    print(f"| | {' | '.join(columns.values())} |\n|---|{'--:|' * len(columns)}")
    for name in names:
        (seconds, want), (_, got) = results["scipy"][name], results["lazyfire"][name]
        if np.linalg.norm(got - want) > (
            1e-5 if want.itemsize < 8 or want.dtype == "F" else 1e-12
        ) * np.linalg.norm(want):
            raise SystemExit(f"{name}: lazyfire's values are not SciPy's")
        others = [results[column].get(name) for column in list(columns)[1:]]
        cells = [f"{seconds / other[0]:.3g}x" if other else "-" for other in others]
        print(f"| {name} | {duration(seconds)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
