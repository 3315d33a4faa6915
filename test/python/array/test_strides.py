"""Who owns an array's memory, and views with any strides over it."""

import gc
import weakref

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check, check_raises, sample


def as_strided(xp, *args, **kwargs):
    return xp.lib.stride_tricks.as_strided(*args, **kwargs)


def test_base_is_the_array_that_owns_the_memory():
    def run(xp):
        a = xp.arange(12.0) * 2
        views = [a[1:], a[1:][::2], a.reshape(3, 4).T, a.view(), a.view("int32"), xp.ravel(a)]
        owners = [a, a.copy(), a + 1, a[[0, 1]], a[0], a.sum(), xp.asarray(a)]
        a += 1
        return (
            [view.base is a for view in views],
            [x.base is None for x in owners],
            [x.flags.owndata for x in (a, a[1:])],
        )

    check(run)


def test_base_outlives_the_name_of_the_owner():
    def run(xp):
        matrix = xp.arange(6).reshape(2, 3)
        whole = matrix.base
        whole[0] = 7
        return whole, matrix, matrix[0].base is whole, whole.base is None

    check(run)


def test_a_view_does_not_keep_the_owning_object():
    owner = lf.arange(4)
    view, reference = owner[1:], weakref.ref(owner)
    del owner
    gc.collect()
    others = [lf.ones(2) for _ in range(100)]
    assert reference() is None
    assert not any(view.base is other for other in others)
    assert view.base.tolist() == [0, 1, 2, 3]


def test_protection_can_be_lifted():
    def run(xp, x):
        x.flags.writeable = False
        view = x[1:]
        x.setflags(write=True)
        x[1] = 9
        return x, view, view.flags.writeable

    check(run, sample(3))
    with pytest.raises(ValueError, match="read-only"):
        lf.broadcast_to(lf.ones(1), 3).flags.writeable = True


@pytest.mark.parametrize("shape", [(2, 3), (4,), (2, 4), (0,), ()])
def test_resize_in_place(shape):
    def run(xp):
        x = xp.arange(6) + 1
        earlier = x * 2
        x.resize(shape, refcheck=False)
        return x, earlier, x.base is None, x[...].base is x

    check(run)


def test_resize_keeps_protection_liftable():
    def run(xp):
        x = xp.arange(6) + 1
        x.setflags(write=False)
        x.resize(8)
        was_writeable = x.flags.writeable
        x.setflags(write=True)
        x[6:] = 9  # NumPy clears the new elements only of a writeable array
        return x, was_writeable

    check(run)


@pytest.mark.parametrize(
    "statement",
    [
        "x[1:].resize(9)",
        "v = x[1:]; x.resize(9)",
        "y = x; x.resize(9)",
        "x[::2].resize(1)",
        "x.resize(-1)",
    ],
)
def test_resize_refuses(statement):
    check_raises(lambda xp: exec(statement, {"x": xp.arange(6)}))


@pytest.mark.parametrize("pending", [False, True])
def test_any_strides_read_what_numpy_reads(pending):
    rng = np.random.default_rng(0)
    host = sample((6, 10))
    for _ in range(12):
        shape, steps = rng.integers(1, 4, 3).tolist(), rng.integers(-5, 5, 3)

        def run(xp, x):
            source = x * x[:, :1] if pending else x
            view = as_strided(xp, source[3:], shape, (steps * 8).tolist())
            return view + 1, view.sum(axis=1)

        check(run, host)


def test_windows_fuse_without_a_copy():
    x = lf.asarray(sample(50))
    with Counted() as counts:
        sums = as_strided(lf, x, (48, 3), x.strides * 2).sum(axis=1)
        lf.eval(sums)
    assert (counts["kernel_launches"], counts["bytes_allocated"]) == (1, sums.nbytes)
    assert_same(sums, np.convolve(sample(50), np.ones(3), "valid"))


def test_writes_go_through_unless_elements_overlap():
    def run(xp, x):
        earlier = x + 0
        as_strided(xp, x, (2, 2, 2, 2), (64, 16, 32, 8))[1, 0] += 10
        as_strided(xp, x, (4,), (40,))[:] = -1
        return x, earlier, as_strided(xp, x, (2, 3)), as_strided(xp, x.T), as_strided(xp, x, (0,))

    check(run, sample((4, 4)))
    x = lf.arange(4)
    assert not as_strided(lf, x, (3, 2), (8, 8)).flags.writeable
    assert not as_strided(lf, x, writeable=False).flags.writeable
    assert x.flags.writeable


@pytest.mark.parametrize(
    ("shape", "strides"),
    [
        *(((4,), (8,)), ((3,), (-8,)), ((2, 3), (8, 8)), ((2,), (2**62,)), ((5,), (-(2**63),))),
        *(((2,), (8, 8)), ((-1,), (8,)), ((2**62, 2**62), (0, 0))),
    ],
)
def test_strides_cannot_leave_the_memory(shape, strides):
    with pytest.raises(ValueError, match=r"as_strided|negative|too"):
        as_strided(lf, lf.arange(4)[1:], shape, strides)


def test_strides_that_split_elements():
    check(lambda xp: as_strided(xp, xp.arange(4), (2,), (4,)), ours=False)
