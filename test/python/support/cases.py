"""Programs on which a lazy array library can easily differ from NumPy.

Each case takes the array module `xp`. The expected result is what the case
returns with `xp = numpy`. Plain `numpy` only builds inputs.
"""

import io
import multiprocessing
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy


def _whole(xp, shape, dtype="float64", seed=0):
    """Small whole numbers, so that sums of products are exact in any order."""
    return xp.asarray(numpy.random.default_rng(seed).integers(-4, 5, shape).astype(dtype))


# ---- laziness, mutation and views ----


def case_result_ignores_later_write_to_operand(xp):
    """A result keeps the values its operands had when it was written, even if it is read after
    they change.
    """
    grid = xp.arange(20.0).reshape(4, 5).copy()
    grid.tolist()
    scaled = grid * 3 - 1
    totals = grid.sum(axis=0)
    gram = grid @ grid.T
    grid[1:3, ::2] = -50
    between = grid + 0.5
    grid *= 2
    return grid, between, gram, totals, scaled


def case_result_ignores_later_write_to_host_buffer(xp):
    """Refilling a host buffer does not change copies of it or results already computed from it."""
    staging = numpy.empty(5000, dtype="float32")
    kept = []
    for batch in range(3):
        staging[:] = numpy.arange(5000) + 10000 * batch
        kept.append(xp.asarray(staging) * 2)
        kept.append(xp.asarray(staging, copy=True))
    staging[:] = -1
    return tuple(kept)


def case_equal_expressions_get_separate_storage(xp):
    """Two arrays built by identical expressions are independent: writing to one leaves the
    other alone.
    """
    left, right = xp.ones((2, 3)), xp.ones((2, 3))
    left[1, 1:] = 8
    base = xp.arange(6.0)
    first, second, same = base * base, base * base, base * 1
    first += 100
    same[::2] = -3
    return left, right, xp.ones((2, 3)), first, second, same, base


def case_inplace_update_with_own_transpose(xp):
    """An in-place operation with a transposed view of its target acts as if the view had been
    copied first.
    """
    results = []
    for n in (5, 301):
        m = _whole(xp, (n, n), "int32")
        m -= m.T
        k = _whole(xp, (n, n), seed=1)
        xp.multiply(k.T, 2, out=k)
        results += [m, k]
    return tuple(results)


def case_stepped_view_of_stepped_view(xp):
    """Steps and offsets of nested slices compose, for reads and for writes that must reach the
    base.
    """
    base = xp.arange(13 * 40).reshape(13, 40)
    outer = base[1::2, 37:2:-3]
    inner = outer[::-2, 1::4]
    before = inner + 0
    inner[1:, ::-1] = xp.asarray([-1, -2, -3])
    base[11] += 1000
    return before, inner, outer, base


def case_single_element_is_a_value_not_a_view(xp):
    """Indexing every axis with integers gives a snapshot, while adding an ellipsis gives a live
    0-d view.
    """
    m = xp.arange(6).reshape(2, 3) * 11
    m[0, 1], m[1, 2] = m[1, 2], m[0, 1]
    snapshot, live = m[1, 0], m[1, 0, ...]
    counter = m[0, 2]
    counter += 5
    m[1, 0] = -7
    return m, snapshot, live, counter, live.ndim


# ---- matrix products on views ----


def case_matmul_on_slices_with_length_one_axes(xp):
    """Products of one-row and one-column slices of a wider matrix use the right strides."""
    m = _whole(xp, (7, 9), "float32")
    block, col, row, one = m[1:5, 2:6], m[2:6, 7:8], m[6:7, 1:5], m[3:4, 5:6]
    return (
        block @ col,
        row @ block,
        block.T @ row.T,
        col.T @ block.T,
        col @ row,
        row @ col,
        one @ row,
        col @ one,
        m[1:5, 0][:, None] @ m[0, ::2][None, :],
    )


def case_matmul_on_reversed_and_stepped_operands(xp):
    """Products with negative or non-unit strides on either axis are correct and not far slower
    than dense ones.
    """
    m, v = _whole(xp, (600, 600)), _whole(xp, 600, seed=1)
    return (
        m[::-1] @ v,
        m[:, ::-1] @ v,
        m @ v[::-1],
        v[::-2] @ m[::-2, ::-1],
        xp.dot(v[::-3], m[::3, 4]),
        m[::2, ::2] @ m[::-2, 1::2],
    )


def case_product_built_one_slice_at_a_time(xp):
    """Multiplying by each column or row slice in turn gives the full product, with little cost
    per slice.
    """
    n = 256
    a, b = _whole(xp, (n, n), "float32"), _whole(xp, (n, n), "float32", seed=1)
    by_column = xp.empty((n, n), dtype=xp.float32)
    for j in range(n):
        by_column[:, j] = xp.dot(a, b[:, j])
    by_row = xp.stack([xp.dot(a[i], b) for i in range(n)])
    return by_column, by_row


# ---- graph size and kernel reuse ----


def case_very_long_chain_of_operations(xp):
    """A chain of over a hundred thousand operations can be dropped unread or evaluated without
    a crash.
    """
    unread = xp.arange(3)
    for _ in range(150_000):
        unread = -unread
    del unread
    state = xp.arange(1, 6)
    for _ in range(40_000):
        state = (state * 5 + 3) % 10007
    return state


def case_heavily_shared_subexpressions(xp):
    """A recurrence that reuses each intermediate several times costs time linear in its length."""
    p, q = xp.arange(1, 33), xp.arange(40, 8, -1)
    for _ in range(70):
        p, q = (p * q + p) % 1009, (p - 2 * q + 1) % 1013
    return p, q


def case_scalar_changes_on_every_step(xp):
    """Thousands of evaluations differing only in a Python scalar each use that scalar and stay
    quick.
    """
    x = xp.arange(64.0)
    seen = []
    for step in range(3000):
        seen.append(float(xp.maximum(x * (step / 8) - step, 0.25 * step).sum()))
    return xp.asarray(seen)


def case_same_operations_wired_differently(xp):
    """Expressions with the same operations but different operand wiring or types each get their
    own result.
    """
    results = []
    for dtype in ("int32", "float32", "uint32"):
        u, v, w = (xp.arange(k, k + 9 * k, k).astype(dtype) for k in (1, 2, 5))
        for i, j, k in ((0, 1, 0), (0, 1, 1), (1, 0, 0), (0, 0, 1), (1, 1, 1)):
            terms = (u + v, v * w)
            value = (terms[i] - terms[j]) // 3 + terms[k]
            value.tolist()
            results.append(value)
    return tuple(results)


# ---- arithmetic ----


def case_float32_sum_of_many_values(xp):
    """Full float32 sums and means of tens of millions of values do not stall or drift."""
    n = 24_000_000
    x = xp.full(n, 0.7, dtype=xp.float32)
    total = x.sum()
    errors = (
        float(total) / (0.7 * n) - 1,
        float(x.mean()) / 0.7 - 1,
        float((x * x).sum()) / (0.49 * n) - 1,
    )
    return xp.asarray([abs(e) < 1e-5 for e in errors]), bool(total.dtype == xp.float32)


def case_nan_wins_in_extrema(xp):
    """Minima and maxima propagate NaN from any position, and the arg forms give the first NaN."""
    m = _whole(xp, (6, 1031), "float32")
    for r, c in ((0, 0), (1, 1030), (2, 517), (2, 900), (4, 15), (4, 16)):
        m[r, c] = xp.nan
    return (
        m.max(axis=1),
        m.min(axis=0),
        xp.argmax(m, axis=1),
        xp.argmin(m, axis=1),
        xp.argmax(m[1:]),
        m[1:].min(),
        xp.maximum(m, 0),
        xp.minimum(0, m),
    )


def case_integer_division_by_zero(xp):
    """Integer floor division and remainder give zero for a zero divisor and round down
    otherwise.
    """
    results = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for dtype in (xp.int8, xp.int32, xp.int64):
            top = xp.asarray([-13, -1, 0, 6, 13], dtype=dtype)[:, None]
            bottom = xp.asarray([-4, 0, 1, 4], dtype=dtype)
            results += [top // bottom, top % bottom, top // 0, top % (bottom - bottom)]
    return tuple(results)


def case_shift_by_width_or_more(xp):
    """Shifting by the bit width or more gives zero, or minus one for a negative value shifted
    right.
    """
    results = []
    for dtype, bits in ((xp.int8, 8), (xp.uint16, 16), (xp.int32, 32), (xp.int64, 64)):
        values = xp.asarray([1, 91, -1, -91]).astype(dtype)[:, None]
        counts = xp.asarray([0, bits - 1, bits, bits + 1, 32, 64, 67], dtype=dtype)
        results += [values << counts, values >> counts, values << bits, values >> bits]
    return tuple(results)


def case_integer_intermediates_wrap(xp):
    """Every intermediate of a longer integer expression wraps in its own type before it is used
    again.
    """
    pixels = xp.arange(0, 256, 15).astype(xp.uint8)
    near_top = xp.arange(2**31 - 20, 2**31 - 1).astype(xp.int32)
    return (
        (pixels + pixels[::-1] + pixels) // 3,
        (pixels * 7).astype(xp.float32),
        pixels - 100 > 150,
        near_top + 10 > near_top,
        (near_top * 4) // 4,
        (near_top + 15).astype(xp.int64),
    )


def case_integer_power_is_exact(xp):
    """Integer powers are exact to the last digit, including results too large for a float to
    hold.
    """
    bases = xp.asarray([3, -7, 11, 2_000_000_011, -1, 0])
    powers = xp.asarray([39, 21, 17, 2, 2**53 + 1, 0])
    small = xp.arange(-12, 13, dtype=xp.int32)
    return (bases**powers) % 1000, (bases**2) % 1000, small**3, small**8 % 1000


def case_python_scalars_do_not_widen_arrays(xp):
    """Python scalars adopt the array's type, while 0-d arrays and typed scalars take part in
    promotion.
    """
    f = xp.asarray([0.1, 2.0**24, 3.0], dtype=xp.float32)
    i = xp.asarray([100, -100, 7], dtype=xp.int8)
    return (
        (f + 1.0) - f,
        f == 0.1,
        f * xp.asarray(1.5),
        f * xp.float64(1.5),
        i + 100,
        i * 0.5,
        i + xp.asarray(100, dtype=xp.int16),
        i < 1000,
    )


def case_products_are_rounded_before_subtraction(xp):
    """Each product is rounded on its own, so equal products cancel exactly within one
    expression.
    """
    results = []
    for dtype in ("float32", "float64"):
        host = numpy.random.default_rng(0).uniform(1e8, 1e9, (2, 257)).astype(dtype)
        p, q = xp.asarray(host[0]), xp.asarray(host[1])
        p2, q2 = xp.asarray(host[0].copy()), xp.asarray(host[1].copy())
        results += [p * q - q2 * p2, xp.isnan(xp.sqrt(p * p - p2 * p2))]
    return tuple(results)


# ---- sizes and indices ----


def case_reductions_of_empty_arrays(xp):
    """Reducing an empty array gives the right shape and identity, or an error where no identity
    exists.
    """
    hollow = xp.ones((3, 5, 2))[:, 5:] * 2
    try:
        hollow.max(axis=1).tolist()
        refused = False
    except ValueError:
        refused = True
    return (
        hollow.sum(axis=0),
        hollow.sum(axis=1),
        hollow.prod(axis=(1, 2)),
        hollow.sum(),
        hollow.max(axis=2),
        xp.all(hollow > 9, axis=1),
        hollow + xp.ones((1, 2)),
        refused,
    )


def case_more_than_two_billion_elements(xp):
    """Sizes, indexing and reductions are right for a broadcast view of more than 2**31 elements."""
    line = (xp.arange(65_539) % 251).astype(xp.uint8)
    wide = xp.broadcast_to(line, (32_771, 65_539))
    return wide.size, wide[-1, -5:], wide.sum(dtype=xp.uint8), wide.sum(axis=0, dtype=xp.uint8)


def case_scatter_with_repeated_indices(xp):
    """With repeated indices the last assignment wins, an augmented update applies once, and
    add.at adds all.
    """
    slots = xp.asarray(numpy.random.default_rng(0).integers(-9, 9, 200_000))
    values = xp.arange(200_000)
    assigned, bumped, summed = (xp.zeros(9, dtype=xp.int64) for _ in range(3))
    assigned[slots] = values
    bumped[slots] += 1
    xp.add.at(summed, slots, values)
    return assigned, bumped, summed


def case_gather_with_index_out_of_range(xp):
    """Reading through an out-of-range index raises IndexError no later than when the result is
    read.
    """
    table = xp.arange(40.0).reshape(8, 5)[2:6]
    picks = xp.arange(4)
    reads = (
        lambda: table[4],
        lambda: table[0, -6],
        lambda: table[picks + 1] * 2,
        lambda: table[picks - 5].sum(),
        lambda: xp.take(table, picks * 2, axis=1),
        lambda: table[picks + 2**32],
    )
    refused = []
    for read in reads:
        try:
            read().tolist()
            refused.append(False)
        except IndexError:
            refused.append(True)
    return xp.asarray(refused), table[picks - 4]


# ---- processes, threads, files and random numbers ----


def case_child_process_computes_after_fork(xp):
    """A child forked after large computations can compute old and new expressions and send
    arrays back.
    """
    x = xp.arange(1_000_000)
    warm = int((x * 3 % 7).sum())
    pending = (x % 11).reshape(1000, 1000).sum(axis=0)
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(
        target=lambda: writer.send((pending, ((x ^ 21) % 13).sum())), daemon=True
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child.start()
    writer.close()
    try:
        if not reader.poll(10):
            raise TimeoutError("the forked child did not answer")
        from_child = reader.recv()
    finally:
        child.kill()
        child.join()
        reader.close()
    return (warm, pending, *from_child)


def case_threads_compute_at_the_same_time(xp):
    """Several threads evaluating expressions over one shared input all get their own correct
    results.
    """
    shared = xp.arange(150_000)
    gate = threading.Barrier(4)

    def work(k):
        gate.wait(10)
        totals = []
        for turn in range(8):
            y = shared + turn
            for _ in range(k + 1):
                y = (y * 3 + k) & 0xFFFF
            totals.append(int(y.sum()))
        return totals

    with ThreadPoolExecutor(4) as pool:
        return xp.asarray(list(pool.map(work, range(4))))


def case_load_big_endian_and_column_major_files(xp):
    """Loading a .npy file gives the stored values whatever its byte order and memory order."""
    results = []
    for code, order in ((">f8", "C"), ("<f4", "F"), (">i2", "F")):
        stream = io.BytesIO()
        numpy.save(stream, numpy.arange(-7, 17).reshape(2, 3, 4).astype(code, order=order))
        stream.seek(0)
        loaded = xp.load(stream)
        results += [loaded + 1, loaded[1].sum(axis=0)]
    return tuple(results)


def case_random_draws_are_fixed_when_requested(xp):
    """Each random draw is distinct, keeps its values on every use, and does not depend on
    reading order.
    """
    rng = xp.random.default_rng(5)
    early, late = rng.random(500), rng.random(500)
    doubled = (late * 2).tolist()
    late_values, early_values = late.tolist(), early.tolist()
    replay = xp.random.default_rng(5)
    in_order = [replay.random(500).tolist() for _ in range(2)]
    return xp.asarray(
        [
            early_values != late_values,
            doubled == [2 * v for v in late_values],
            in_order == [early_values, late_values],
            early[100:200].tolist() == early_values[100:200],
        ]
    )
