"""The CUDA runtime's behaviour, on the stand-in: it can count calls and fail on request."""

import ctypes
import gc
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lazyfire as lf
import real_nvrtc
from compare import assert_same, sample
from stand_in_calls import calls, run, stand_in, waits


def driver_alone(folder):
    """A folder with only the stand-in's driver, for LD_LIBRARY_PATH."""
    with open("/proc/self/maps") as maps:
        ours = next(line.split(maxsplit=5)[5].strip() for line in maps if "cuda_stand_in" in line)
    (folder / "libcuda.so.1").symlink_to(ours)
    return str(folder)


UNUSABLE = [
    ({"STAND_IN_DEVICES": "0"}, "CUDA_ERROR_NO_DEVICE"),
    ({"STAND_IN_DRIVER": "11080"}, "supports CUDA 11.8"),
    ({"STAND_IN_CAPABILITY": "70"}, "compute capability, 7.0, is too old"),
]
ASK_FOR_CUDA = """
    for request in (lambda: lf.init(device="cuda"), lambda: lf.ones(3).to_device("cuda")):
        try:
            request()
        except RuntimeError as error:
            print(error)
    print(lf.ones(3).sum(), lf.ones(3).device)
"""


@pytest.mark.parametrize(("machine", "cause"), UNUSABLE)
def test_an_unusable_gpu_is_an_error_that_names_the_cause(machine, cause):
    *errors, result = run(ASK_FOR_CUDA, **machine).splitlines()
    assert [cause in error and "'cuda'" in error for error in errors] == [True, True]
    assert result == "3.0 cpu"


def test_a_driver_that_cannot_be_loaded_is_named(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    assert "cannot load libcuda.so.1" in run(ASK_FOR_CUDA, LD_LIBRARY_PATH=str(tmp_path))


def test_auto_takes_a_gpu_or_says_why_not():
    script = "print(lf.ones(1).device)"
    assert run(script, LAZYFIRE_DEVICE="auto") == "cuda\n"
    output = run(script, LAZYFIRE_DEVICE="auto", LAZYFIRE_LOG_LEVEL="info", STAND_IN_DEVICES="0")
    assert "CUDA_ERROR_NO_DEVICE" in output
    assert output.endswith("cpu\n")


def test_the_cpu_and_explain_open_no_cuda_library():
    output = run("""
        x = lf.asarray([1.0, 2.0]) * 2
        print(lf.explain(x, device="cuda").kernels[0].source.count("__global__"), x.sum())
        lf.sync()
        print("libcuda" in open("/proc/self/maps").read())
    """)
    assert output == "1 6.0\nFalse\n"


@pytest.mark.parametrize("capability", ["75", "89", "101", "130"])
def test_older_and_newer_gpus_get_an_image_that_they_can_load(capability):
    script = "print(lf.arange(5).sum())"
    assert run(script, LAZYFIRE_DEVICE="cuda", STAND_IN_CAPABILITY=capability) == "10\n"


@pytest.mark.parametrize("release", [12, 13])
def test_nvidias_wheels_come_before_the_system_and_give_machine_code(release, tmp_path):
    shutil.copy(lf._core.__file__, tmp_path / f"libnvrtc.so.{release}")  # loads, but is no NVRTC
    output = run(
        """
        import os
        lf.eval(lf.sin(lf.arange(5.0)))
        print(lf.stats()["kernels_compiled"], lf._core._describe_device("cuda"), flush=True)
        os._exit(0)
        """,
        LAZYFIRE_DEVICE="cuda",
        LD_LIBRARY_PATH=driver_alone(tmp_path),
        STAND_IN_DRIVER=f"{release}000",
    )
    assert output.startswith("1 ")
    assert f"NVRTC: {release}." in output
    assert str(real_nvrtc.library_path(release)) in output


def test_cuda_12_runs_everything():
    script = """
        from lazyfire.scipy.sparse import csr_array
        a = lf.eye(40) * 2
        results = a @ a, lf.linalg.qr(a)[1], lf.linalg.eigvals(a), lf.fft.fft(a), csr_array(a) @ a
        print(*(round(abs(x).max()) for x in results), lf.profiler.total_time() > 0)
    """
    machine = {"STAND_IN_DRIVER": "12000", "LAZYFIRE_KERNEL_PROFILER": "1"}
    assert run(script, LAZYFIRE_DEVICE="cuda", **machine) == "4 2 2 2 4 True\n"


def test_the_disk_cache_keeps_architectures_apart(tmp_path):
    script = "print(int(lf.arange(50).sum()), lf.stats()['kernels_compiled'])"
    place = {"LAZYFIRE_DEVICE": "cuda", "LAZYFIRE_CACHE_DIR": str(tmp_path / "cache")}
    outputs = [run(script, STAND_IN_CAPABILITY=gpu, **place) for gpu in ("90", "80", "90")]
    assert outputs == ["1225 1\n", "1225 1\n", "1225 0\n"]


def test_a_second_gpu_has_its_own_memory_kernels_and_libraries():
    x = sample((20, 20)) + 30 * np.eye(20)
    results = [
        (lf.sort(y @ y + 1), lf.linalg.solve(y, y[0]))
        for y in (lf.asarray(x, device="cuda:1"), lf.asarray(x).to_device("cuda:1"), lf.asarray(x))
    ]
    assert [result[0].device for result in results] == ["cuda:1", "cuda:1", "cuda"]
    for result in results:
        assert_same(result, (np.sort(x @ x + 1), np.linalg.solve(x, x[0])), rtol=1e-12)
    with pytest.raises(RuntimeError, match="'cuda:2': this machine has 2 GPUs"):
        lf.asarray(x, device="cuda:2")


def test_gpus_copy_to_each_other_in_order_and_without_the_host():
    x = lf.arange(6000.0).reshape(60, 100)
    counted = ("cuMemcpyPeerAsync", "cuMemcpyDtoHAsync_v2", "cuMemcpyHtoDAsync_v2")
    before = [*map(calls, counted), waits()]
    there = [view.to_device("cuda:1") for view in (x, x.T, x[::2, 5:], x[:0])]
    x[0] = -1
    back = (there[0] * 2).to_device("cuda")
    assert np.subtract([*map(calls, counted), waits()], before).tolist() == [4, 0, 0, 0]
    want = np.arange(6000.0).reshape(60, 100)
    assert x[0, 0] == -1
    assert_same([back, *there], [want * 2, want, want.T, want[::2, 5:], want[:0]])


@pytest.mark.parametrize("name", ["svd", "eigh", "qr"])
def test_many_small_factorisations_take_one_library_call(name):
    single = ("cusolverDnDgesvd", "cusolverDnDsyevd", "cusolverDnDgeqrf", "cusolverDnDorgqr")
    batched = ("cusolverDnDgesvdjBatched", "cusolverDnDsyevjBatched", "cublasDgeqrfBatched")
    before = calls(*single), calls(*batched)
    lf.eval(*getattr(lf.linalg, name)(lf.asarray(sample((300, 3, 3)))))
    assert (calls(*single), calls(*batched)) == (before[0], before[1] + 1)


def test_lapack_takes_over_what_does_not_converge():
    script = "print(lf.linalg.svdvals(lf.ones((5, 2, 2))).max().round(9))"
    assert run(script, LAZYFIRE_DEVICE="cuda", STAND_IN_DIVERGES="1") == "2.0\n"


def test_a_median_sorts_nothing():
    script = "print(lf.median(lf.arange(20_001.0)[::-1]))"
    output = run(script, LAZYFIRE_DEVICE="cuda", LAZYFIRE_LOG_LEVEL="info")
    assert ("sort_pieces" in output, output.split()[-1]) == (False, "10000.0")


def test_a_warp_shares_its_swaps_of_one_element():
    count, x = 2048, lf.ones(4)
    before = calls("atomicCAS")
    lf.multiply.at(x, lf.zeros(count, int), -1.0)
    lf.multiply.at(x, lf.zeros(count, int), 1.0001)
    assert float(x[0]) == pytest.approx(1.0001**count)
    assert calls("atomicCAS") - before < count / 4


@pytest.mark.parametrize("other", ["cpu", "cuda:1"])
@pytest.mark.parametrize("combine", [lf.add, lf.matmul, lambda a, b: lf.concatenate([a, b])])
def test_mixing_devices_is_an_error(other, combine):
    with pytest.raises(ValueError, match=other):
        combine(lf.ones((20, 20)), lf.ones((20, 20), device=other))


def test_only_reading_a_value_waits():
    host = sample((40, 40))

    def work():
        x = lf.asarray(host)
        for i in range(5):
            x[:, i] = lf.tanh(x @ x[i]) / lf.sum(x * x, axis=None, keepdims=True)[0]
            x = lf.sort(x, axis=0) + lf.cumsum(x, axis=1) * lf.dot(x[:1], x[1]) - x[1, 2, ...]
            lf.eval(x)
        return x

    np.asarray(work())
    before = waits()
    x = work()
    assert waits() == before
    float(x[0, 0])
    assert waits() == before + 1
    lf.sync()
    assert waits() > before + 1


def test_slices_reach_cublas_without_a_copy():
    a, b = (lf.asarray(sample((1100, 1100), "float32", seed)) for seed in (0, 1))
    counted = ("cublasSgemv_v2_64", "cuLaunchKernel", "cuMemcpyDtoDAsync_v2")
    before = [calls(name) for name in counted]
    lf.eval(a[::2, 8:] @ b[8:, 3])
    lf.eval(b[5] @ a.T)
    assert [calls(name) - count for name, count in zip(counted, before, strict=True)] == [2, 0, 0]


def test_memory_is_returned_and_no_context_is_left_current():
    gc.collect()
    before = stand_in.stand_in_bytes_in_use(0)
    x = lf.asarray(sample(50_000))
    x[lf.argsort(x)] = lf.cumsum(x) + x.sum()
    np.asarray(x)
    del x
    assert stand_in.stand_in_bytes_in_use(0) == before
    context = ctypes.c_void_p(1)
    assert stand_in.cuCtxGetCurrent(ctypes.byref(context)) == 0
    assert context.value is None


def test_running_out_of_memory_can_be_survived():
    output = run(
        """
        import numpy
        kept = lf.asarray(numpy.ones(2**20, "uint8"))
        wanted = lf.broadcast_to(kept, (3, 2**20)) + 1
        ballast = lf.asarray(numpy.ones(13 * 2**20, "uint8"))
        try:
            lf.eval(wanted)
        except MemoryError as error:
            print(error)
        del ballast
        print(wanted[-1, -1])
        # The pool now holds all free memory, and must let go of some for cuBLAS.
        lf.eval(lf.asarray(numpy.ones(12 * 2**20 - 4096, "uint8")))
        a = lf.asarray(numpy.ones((20, 20)))
        print((a @ a)[0, 0])
        """,
        LAZYFIRE_DEVICE="cuda",
        STAND_IN_MEMORY=str(16 * 2**20),
    )
    error, *results = output.splitlines()
    assert "cannot allocate 3145728 bytes" in error
    assert "on cuda" in error
    assert results == ["2", "20.0"]


def test_a_forked_child_gets_an_error_and_keeps_the_cpu():
    output = run("""
        import os
        x = lf.arange(4, device="cuda") + 1
        lf.eval(x)
        if os.fork() == 0:
            for use in (lambda: int(x.sum()), lambda: lf.ones(2).to_device("cuda:1")):
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error))
            del x
            lf.sync()
            print(lf.arange(4).sum(), flush=True)
            os._exit(0)
        os.wait()
        print(x.sum())
    """)
    assert output.split() == ["True", "True", "6", "10"]


FALLIBLE = [
    "nvrtcCompileProgram",
    "cuModuleLoadData",
    "cuModuleGetFunction",
    "cuMemAllocFromPoolAsync",
    "cuMemcpyHtoDAsync_v2",
    "cuLaunchKernel",
    "cublasDgemm_v2_64",
    "cusolverDnDgeqrf",
    "cuMemcpyDtoHAsync_v2",
    "cuEventSynchronize",
]


@pytest.mark.parametrize("function", FALLIBLE)
def test_a_failed_call_raises_and_can_be_repeated(function):
    def program(xp):
        x = xp.asarray(sample((20, 20)))
        for bit in f"{FALLIBLE.index(function):04b}":  # a kernel that has not been compiled yet
            x = xp.arcsinh(x) if bit == "1" else xp.cbrt(x)
        return np.asarray(abs(xp.linalg.qr(x @ x.T + 99 * xp.eye(20), mode="r")))

    stand_in.stand_in_fail_once(function.encode(), 1)
    with pytest.raises(RuntimeError, match="NVRTC" if "nvrtc" in function else function):
        program(lf)
    np.testing.assert_allclose(program(lf), program(np), atol=1e-9)


def test_threads_share_a_gpu():
    x = sample((30, 30))

    def program(xp, shift):
        y = xp.asarray(x) + shift
        return np.asarray(xp.sort(y @ y).sum(0))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda shift: program(lf, shift), range(16)))
    np.testing.assert_equal(results, [program(np, shift) for shift in range(16)])


def test_the_profiler_times_kernels_with_events():
    output = run(
        """
        lf.eval(lf.sin(lf.arange(3000.0)))
        print(lf.profiler.total_time() > 0)
        lf.profiler.print_info("trace")
        """,
        LAZYFIRE_DEVICE="cuda",
        LAZYFIRE_KERNEL_PROFILER="1",
    )
    assert output.startswith("True\n")
    assert "block 256, 32 registers" in output
