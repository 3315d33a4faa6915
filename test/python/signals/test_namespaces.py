"""`lazyfire.scipy` with SciPy, without it, and in its place."""

import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted
from fresh import run_fresh
from scipy_compare import modules

EXAMPLES = Path(__file__).parents[3] / "examples/signals"


@pytest.mark.parametrize("name", ["fft", "ndimage", "signal", "special"])
def test_names_and_signatures_are_scipys(name):
    theirs, ours = modules(name)
    assert set(ours.__all__) == set(dir(ours)) >= set(theirs.__all__)
    for function in vars(ours).values():
        if inspect.isfunction(function) and function.__name__ in ours.__all__:
            assert inspect.signature(function).parameters.keys() == (
                inspect.signature(getattr(theirs, function.__name__)).parameters.keys()
            )
    assert all(hasattr(theirs, public) for public in ours.__all__)


def test_other_names_are_scipys():
    from lazyfire.scipy.linalg import expm

    from lazyfire.scipy import ndimage, signal, stats

    labels, count = ndimage.label(lf.eye(3))
    results = labels, expm(lf.eye(2)), signal.windows.hann(4)
    assert (count, {type(x) for x in results}, stats.norm.cdf(0)) == (3, {lf.ndarray}, 0.5)
    with pytest.raises(AttributeError, match="nonsense"):
        ndimage.nonsense
    with pytest.raises(ModuleNotFoundError):
        __import__("lazyfire.scipy.nonsense")


def test_without_scipy():
    program = """
    sys.modules["scipy"] = None
    from lazyfire.scipy import fft, ndimage, signal, sparse, special

    x = lf.ones((4, 4))
    print(fft.fft2(x)[0, 0].real, ndimage.zoom(x, 2).sum().round(), end=' ')
    print(signal.fftconvolve(x, x).max().round())
    print((sparse.csr_array(x) @ x).sum(), special.gamma(5), special.logsumexp(x[0, :1]))
    for attempt in (lambda: ndimage.label, lambda: ndimage.zoom(x, 2, order=2)):
        try:
            attempt()
        except (AttributeError, NotImplementedError) as error:
            print(type(error).__name__)
    """
    numbers = ["16.0", "64.0", "16.0", "64.0", "24.0", "1.0"]
    assert run_fresh(program) == [*numbers, "AttributeError", "NotImplementedError"]


PROGRAM = """
import numpy as np, scipy, scipy.ndimage, scipy.special as special
from scipy import fft, sparse, stats
from scipy.signal import convolve2d
from scipy.signal.windows import hann

functions = scipy.ndimage.zoom, special.erf, fft.fft, convolve2d, sparse.csr_array, hann
print(*(f.__module__.split(".")[0] for f in functions), stats.__name__, scipy.__version__[0])
print(type(scipy.ndimage.label(np.eye(2))[0]).__module__, scipy.constants.pi > 3)
"""


def test_a_program_that_is_run_gets_our_functions(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "lazyfire", "run", tmp_path / "program.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    want = [*["lazyfire"] * 4, "scipy", "scipy", "scipy.stats", "1", "lazyfire", "True"]
    assert done.stdout.split() == want, done.stderr


@pytest.mark.parametrize("name", ["spectral_solver", "image_pipeline"])
def test_examples(name):
    example = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    theirs, ours = modules("ndimage")

    def result(xp, ndimage):
        extra = [ndimage] * (name == "image_pipeline")
        return example["run"](xp, *extra, example["setup"](xp, 32))

    with Counted() as counts:
        got = np.array(result(lf, ours))
    assert counts["host_fallbacks"] == 0
    np.testing.assert_allclose(got, result(np, theirs), atol=1e-6)


@pytest.mark.parametrize(
    "source",
    [
        *(
            "fftfreq(8, xp=np)",
            "rfftfreq(8, 2)",
            "fft(np.array([1, 2], object))",
            "irfftn(np.ones((2, 1)))",
        ),
        *("rfftn(np.ones(3), axes=())", "fft([1], workers=-9999)", "fft([1], workers='a')"),
    ],
)
def test_scipys_transforms_keep_its_rules(source):
    def outcome(module):
        try:
            return eval(f"module.{source}").tolist()
        except (TypeError, ValueError) as error:
            return type(error)

    theirs, ours = modules("fft")
    assert outcome(ours) == outcome(theirs)
