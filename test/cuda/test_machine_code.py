"""What NVIDIA's own compiler makes of our kernels."""

import re

import numpy as np
import pytest

import lazyfire as lf
import real_nvrtc
from stand_in_calls import run


def ptx_of(expression, tmp_path, shape=(256, 256)):
    """The PTX of the kernels that really run for `expression` of a large float32 matrix `x`."""
    script = f"import numpy\nx = lf.asarray(numpy.ones({shape}, 'f'))\nlf.eval({expression})"
    run(script, LAZYFIRE_DEVICE="cuda", STAND_IN_SOURCES=str(tmp_path))
    return "".join(real_nvrtc.compile_saved(path, "sm_90") for path in tmp_path.glob("*.cu"))


def test_arithmetic_moves_16_bytes_at_a_time_and_rounds_every_step(tmp_path):
    ptx = ptx_of("lf.sqrt(x * x + 2) / x", tmp_path)
    for instruction in ("mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32"):
        assert instruction in ptx
    assert re.search(r"ld\.global\.(v4\.[fb]32|v2\.b64)", ptx)
    assert re.search(r"st\.global\.(v4\.[fb]32|v2\.b64)", ptx)
    assert not re.search(r"fma\.|\.ftz|\.local|call", ptx)


@pytest.mark.parametrize("axis", [None, 1])
def test_sums_load_vectors_and_fold_by_shuffles(axis, tmp_path):
    ptx = ptx_of(f"(x * x).sum({axis})", tmp_path)
    assert re.search(r"ld\.global\.(v4\.[fb]32|v2\.b64)", ptx)
    assert "shfl.sync" in ptx
    assert not re.search(r"atom\.|\.local", ptx)


def registers_in(ptx):
    return int(re.search(r"Used (\d+) registers", ptx)[1])


def test_a_transposed_sum_has_all_its_loads_under_way_before_the_barrier(tmp_path):
    ptx = ptx_of("x + x.T", tmp_path)
    before, after = ptx.split("bar.sync")
    assert (before.count("ld.global"), after.count("ld.global"), after.count("ld.shared")) == (
        8,
        0,
        4,
    )
    assert registers_in(ptx) <= 32  # so that a multiprocessor is full


def test_softmax_reads_a_row_and_takes_its_exponentials_once(tmp_path):
    softmax = "(lambda e: e / e.sum(1, keepdims=True))(lf.exp(x - x.max(1, keepdims=True)))"
    ptx = ptx_of(softmax, tmp_path, (8, 8192))
    assert (ptx.count("ld.global"), ptx.count("ex2.approx")) == (8192 / 256 / 4, 8192 / 256)
    assert registers_in(ptx) <= 64
    assert " 0 bytes spill stores" in ptx


@pytest.mark.parametrize("architecture", real_nvrtc.ARCHITECTURES)
def test_the_source_that_explain_shows_compiles_by_itself(architecture):
    x = lf.asarray(np.ones((300, 400), "float16"), device="cpu")
    results = [x.sum(), lf.cumsum(x * 2, axis=1), x.argmax(0), x[:, :300] + x[:, :300].T]
    kernels = lf.explain(*results, device="cuda").kernels
    assert len(kernels) >= 4
    for kernel in kernels:
        ptx = real_nvrtc.compile_to_ptx(kernel.source, architecture)
        assert f".entry lf_{kernel.name}" in ptx
