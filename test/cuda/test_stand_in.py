"""The stand-in has to object to what a GPU would, or passing on it would mean nothing."""

import subprocess
import sys

import pytest

LAUNCH = """
import sys
from ctypes import *

cuda = CDLL("libcuda.so.1")
context, stream, pool, module, function, data = (c_void_p() for _ in range(6))
source = 'extern "C" __global__ void k(int* p) { %s }' % sys.argv[1]
statuses = [
    cuda.cuInit(0),
    cuda.cuDevicePrimaryCtxRetain(byref(context), 0),
    cuda.cuCtxPushCurrent_v2(context),
    cuda.cuStreamCreate(byref(stream), 0),
    cuda.cuMemPoolCreate(byref(pool), (c_int * 22)(1, 0, 1)),
    cuda.cuMemAllocFromPoolAsync(byref(data), c_size_t(256), pool, stream),
    cuda.cuModuleLoadData(byref(module), b"// stand-in image for sm_90\\n" + source.encode()),
    cuda.cuModuleGetFunction(byref(function), module, b"k"),
    cuda.cuLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, stream, byref(pointer(data)), None),
]
assert not any(statuses), statuses
print(cuda.cuStreamSynchronize(stream))
"""


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("p[threadIdx.x] = __shfl_xor_sync(~0u, 1, 1, 32);", 0),
        ("p[threadIdx.x + 1] = 0;", 700),
        ("p[(int)threadIdx.x - 1] = 0;", 700),
        ("atomicAdd(p + 64, 1);", 700),
        ("*(long long*)(p + 1) = 0;", 716),
        ("if (threadIdx.x != 5) __syncwarp(~0u); __syncthreads();", 719),
        ("if (threadIdx.x % 32 < 16) __shfl_down_sync(0xffff, 1, 1, 32);", 719),
    ],
)
def test_faulty_kernels_fail(body, status):
    done = subprocess.run([sys.executable, "-c", LAUNCH, body], capture_output=True, text=True)
    assert done.stdout == f"{status}\n", done.stderr
