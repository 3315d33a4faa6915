"""Runs the lines of idioms.txt with `np` as NumPy and as lazyfire, and prints those that differ."""

import warnings
from pathlib import Path

import matplotlib
import numpy
import pandas

import lazyfire

matplotlib.use("Agg")
warnings.simplefilter("ignore")

IMPORTS = """
import datetime, decimal, fractions, hashlib, io, json, random, sqlite3, statistics
import matplotlib.pyplot as plt, numba, numpy, pandas as pd
import scipy.io as sio, scipy.io.wavfile, scipy.sparse.linalg as sla
from PIL import Image
from scipy import fft, integrate, interpolate, linalg, ndimage, optimize, signal
from scipy import sparse, spatial, special, stats
from sklearn import cluster, ensemble, linear_model, metrics, model_selection, preprocessing, svm
"""
packages = {}
exec(IMPORTS, packages)


def pix(draw):
    figure, axes = packages["plt"].subplots(figsize=(2, 2), dpi=40)
    draw(axes)
    figure.canvas.draw()
    pixels = numpy.array(figure.canvas.buffer_rgba())
    packages["plt"].close("all")
    return pixels


def names(np):
    rng = numpy.random.default_rng(0)
    m, x = rng.random((6, 6)), rng.random((40, 3))
    arrays = {"A": m @ m.T + numpy.eye(6), "b": rng.random(6), "X": x, "U": (m * 255).astype("u1")}
    made = {
        "t": np.linspace(0, 1, 40),
        "y": np.arange(40) % 2,
        "df": pandas.DataFrame(x, columns=list("abc")),
    }
    return packages | made | {k: np.array(v) for k, v in arrays.items()} | {"np": np, "pix": pix}


def same(got, want):
    is_labelled = isinstance(want, pandas.Series | pandas.DataFrame)
    if is_labelled and (type(got) is not type(want) or not got.index.equals(want.index)):
        return False
    g, w = numpy.asarray(got), numpy.asarray(want)
    if (g.shape, g.dtype) != (w.shape, w.dtype):
        return False
    return bool(
        numpy.allclose(g, w, atol=1e-5, equal_nan=True)
        if w.dtype.kind in "biufc"
        else (g == w).all()
    )


def lines():
    return Path(__file__).with_suffix(".txt").read_text().splitlines()


def compare(sources):
    for source in sources:
        want = eval(source, names(numpy))
        try:
            if not same(eval(source, names(lazyfire)), want):
                print("differs:", source)
        except Exception as error:
            print("raises:", source, repr(error))
