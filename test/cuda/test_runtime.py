"""The CUDA runtime's behaviour, on the stand-in: it can count calls and fail on request."""

import ctypes
import gc
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lazyfire as lf
import real_nvrtc
from compare import assert_same, sample

stand_in = ctypes.CDLL("libcuda.so.1")
stand_in.stand_in_calls.restype = stand_in.stand_in_bytes_in_use.restype = ctypes.c_int64


def calls(*functions):
    return sum(stand_in.stand_in_calls(function.encode()) for function in functions)


def waits():
    return calls("cuStreamSynchronize", "cuEventSynchronize")


def run(script, **variables):
    """What a new process prints. Its default device is the CPU unless a variable says otherwise."""
    fixed = {"LAZYFIRE_DEVICE": "", "LAZYFIRE_CACHE_DIR": "off", "LAZYFIRE_COMPILE": "always"}
    environment = {**os.environ, **fixed, **variables}
    command = [sys.executable, "-c", "import lazyfire as lf\n" + textwrap.dedent(script)]
    done = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def driver_alone(folder):
    """A folder with only the stand-in's driver, for LD_LIBRARY_PATH."""
    with open("/proc/self/maps") as maps:
        ours = next(line.split(maxsplit=5)[5].strip() for line in maps if "cuda_stand_in" in line)
    (folder / "libcuda.so.1").symlink_to(ours)
    return str(folder)


UNUSABLE = [
    ({"STAND_IN_DEVICES": "0"}, "CUDA_ERROR_NO_DEVICE"),
    ({"STAND_IN_DRIVER": "12040"}, "supports CUDA 12.4"),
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


def test_the_real_nvrtc_is_loaded_and_gives_machine_code(tmp_path):
    output = run(
        """
        import os
        lf.eval(lf.sin(lf.arange(5.0)))
        print(lf.stats()["kernels_compiled"], lf._core._describe_device("cuda"), flush=True)
        os._exit(0)
        """,
        LAZYFIRE_DEVICE="cuda",
        LD_LIBRARY_PATH=driver_alone(tmp_path),
        CUDA_HOME=str(real_nvrtc.library_path().parents[1]),
    )
    assert output.startswith("1 ")
    assert "NVRTC: 13." in output
    assert "stand_in" not in output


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
    a, b = (lf.asarray(sample((64, 64), "float32", seed)) for seed in (0, 1))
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


@pytest.mark.parametrize(("stream", "expected"), [(None, 1), (1, 1), (2, 1), (0x7F00, 1), (-1, 0)])
def test_a_dlpack_export_is_ready_for_the_consumers_stream(stream, expected):
    x = lf.arange(100.0, device="cuda") * 2
    lf.eval(x)
    before = waits()
    x.__dlpack__(stream=stream)
    assert waits() - before == expected


class Lender:
    """Passes for another library's array."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_imported_memory_goes_back_only_after_its_readers_have_run():
    x = lf.from_dlpack(Lender(lf.arange(100.0, device="cuda")))
    y = x * 2
    lf.eval(y)
    before = waits()
    del x
    assert waits() == before + 1
    assert y.tolist() == list(range(0, 200, 2))


def test_an_empty_dlpack_export_has_no_address():
    capsule = lf.empty((0, 3), device="cuda").__dlpack__()
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    assert ctypes.c_void_p.from_address(tensor).value is None


def test_a_dlpack_import_names_the_stream_that_orders_ours():
    class Producer:
        array = lf.arange(3.0, device="cuda")
        __dlpack_device__ = array.__dlpack_device__

        def __dlpack__(self, *, stream, **keywords):
            streams.append(stream)
            return self.array.__dlpack__(stream=stream, **keywords)

    streams = []
    for device in ("cuda", "cpu"):
        assert lf.from_dlpack(Producer(), device=device).tolist() == [0, 1, 2]
    assert streams == [1, None]
