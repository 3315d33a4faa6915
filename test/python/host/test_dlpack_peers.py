"""DLPack in both directions with PyTorch and JAX. `make test-peers` installs them."""

import gc
import importlib

import numpy as np
import pytest

import lazyfire as lf
from compare import assert_same

pytestmark = [pytest.mark.peers, pytest.mark.cpu_only]

DTYPES = [np.dtype(code) for code in "?bhilBHILefdFD"]
VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "stepped": lambda x: x[1:, ::2],
    "column": lambda x: x[:, 2],
    "empty": lambda x: x[:0],
    "no axes": lambda x: x[1, 2, ...],
}


def sample(dtype=np.float32):
    return (np.arange(24).reshape(4, 6) % 5).astype(dtype)


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture
def jnp():
    jax = importlib.import_module("jax")
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        yield jax.numpy


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type_with_torch(torch, dtype):
    assert_same(lf.from_dlpack(torch.from_numpy(sample(dtype))), sample(dtype))
    exported = torch.from_dlpack(lf.asarray(sample(np.int64)).astype(dtype)).numpy()
    np.testing.assert_array_equal(exported, sample(dtype), strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type_with_jax(jnp, dtype):
    assert_same(lf.from_dlpack(jnp.asarray(sample(dtype))), sample(dtype))
    exported = np.asarray(jnp.from_dlpack(lf.asarray(sample(np.int64)).astype(dtype)))
    np.testing.assert_array_equal(exported, sample(dtype), strict=True)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("owner", ["lazyfire", "torch"])
def test_writes_reach_the_other_side_with_torch(torch, owner, view):
    expected = sample() * 2
    if owner == "lazyfire":
        whole = lf.asarray(sample()) * 2
        ours, theirs = view(whole), torch.from_dlpack(view(whole))
    else:
        whole = torch.from_numpy(sample()) * 2
        ours, theirs = lf.from_dlpack(view(whole)), view(whole)
    ours += 1
    theirs *= 3
    view(expected)[...] = (view(expected) + 1) * 3
    assert_same(ours, view(expected))
    np.testing.assert_array_equal(theirs.numpy(), view(expected), strict=True)
    np.testing.assert_array_equal(np.from_dlpack(whole), expected)


def test_memory_outlives_its_first_owner(torch, jnp):
    n = 1 << 20
    shared = [
        torch.from_dlpack(lf.full(n, 7.0)),
        jnp.from_dlpack(lf.full(n, 7.0)),
        lf.from_dlpack(torch.full((n,), 7.0)) + 0,
        lf.from_dlpack(jnp.full(n, 7.0)) + 0,
    ]
    gc.collect()
    for _ in range(4):  # these would reuse it
        lf.eval(lf.zeros(n)), torch.zeros(n), jnp.zeros(n).block_until_ready()
    assert [float(x.sum()) for x in shared] == [7.0 * n] * 4


def test_a_copy_shares_nothing(torch):
    tensor, array = torch.ones(5), lf.ones(5)
    copies = lf.from_dlpack(tensor, copy=True), torch.from_dlpack(array, copy=True)
    tensor += 1
    array += 1
    assert [copy.tolist() for copy in copies] == [[1] * 5] * 2


def test_a_transposed_array_goes_to_jax_and_back(jnp):
    doubled = jnp.from_dlpack(lf.asarray(sample()).T) * 2
    assert_same(lf.from_dlpack(doubled) + 1, sample().T * 2 + 1)


def test_an_array_of_jax_stays_immutable(jnp):
    theirs = jnp.ones(5)
    ours = lf.from_dlpack(theirs)
    assert ours.flags.writeable == np.from_dlpack(theirs).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        ours += 1
    assert theirs.tolist() == [1] * 5


def test_what_cannot_be_shared_is_refused(torch, jnp):
    needs_gradient = torch.ones(3, requires_grad=True)
    for theirs in torch.ones(3, dtype=torch.bfloat16), jnp.ones(3, jnp.bfloat16), needs_gradient:
        with pytest.raises(BufferError):
            lf.from_dlpack(theirs)
