"""What NVIDIA's own compiler makes of our kernels."""

import re

import numpy as np
import pytest

import lazyfire as lf
import real_nvrtc
from test_runtime import run


def ptx_of(expression, tmp_path):
    """The PTX of the kernels that really run for `expression` of a large float32 matrix `x`."""
    script = f"import numpy\nx = lf.asarray(numpy.ones((256, 256), 'f'))\nlf.eval({expression})"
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


def test_transposed_reads_go_through_shared_memory(tmp_path):
    assert "ld.shared" in ptx_of("x + x.T", tmp_path)


@pytest.mark.parametrize("architecture", real_nvrtc.ARCHITECTURES)
def test_the_source_that_explain_shows_compiles_by_itself(architecture):
    x = lf.asarray(np.ones((300, 400), "float16"), device="cpu")
    results = [x.sum(), lf.cumsum(x * 2, axis=1), x.argmax(0), x[:, :300] + x[:, :300].T]
    kernels = lf.explain(*results, device="cuda").kernels
    assert len(kernels) >= 4
    for kernel in kernels:
        ptx = real_nvrtc.compile_to_ptx(kernel.source, [f"--gpu-architecture={architecture}"])
        assert f".entry lf_{kernel.name}" in ptx
