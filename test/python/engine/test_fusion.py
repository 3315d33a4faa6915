"""What fuses, what is stored and what is compiled, as `lf.stats()` counts it."""

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check, sample

pytestmark = pytest.mark.compiled


def arrays(*shapes, dtype="float64"):
    return [lf.array(sample(shape, dtype, seed)) for seed, shape in enumerate(shapes)]


def test_slicing_allocates_nothing():
    (x,) = arrays((30, 40))
    pending = x * 2
    with Counted() as counts:
        for base in (x, pending):
            views = base[3:20:2, ::-1], base.T, base[None, ..., 5], base.reshape(3, 10, 40)
            assert lf.broadcast_to(views[2], (7, 30)).shape == (7, 30)
    assert counts["bytes_allocated"] == counts["bytes_copied"] == counts["kernel_launches"] == 0


@pytest.mark.parametrize("n", [5000, pytest.param(1_000_000, marks=pytest.mark.large)])
def test_ten_operations_and_a_sum_are_one_kernel(n):
    def program(xp, a, b, c):
        return xp.sum(xp.abs((a * b + c) * (a - 2) - xp.maximum(b, c) * 3 + a * a))

    inputs = arrays(n, n, n)
    with Counted() as counts:
        total = float(program(lf, *inputs))
    assert total == program(np, *map(np.asarray, inputs))
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] < n


def test_changing_scalars_and_lengths_stop_compiling():
    (x,) = arrays(400)

    def kernels_for(lengths):
        sources = set()
        with Counted() as counts:
            for n in lengths:
                total = (x[:n] * (n / 8) + x[1 : n + 1]).sum(keepdims=True)
                sources.add(lf.explain(total).kernels[0].source)
                host = np.array(x)
                assert total == (host[:n] * (n / 8) + host[1 : n + 1]).sum()
        return sources, counts["kernels_compiled"]

    early, _ = kernels_for(range(1, 100))
    late, compiled = kernels_for(range(100, 200))
    assert late <= early
    assert compiled == 0


def softmax(xp, x):
    e = xp.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def layer_norm(xp, x):
    return (x - x.mean(axis=1, keepdims=True)) / xp.sqrt(x.var(axis=1, keepdims=True) + 1e-5)


def pairwise(xp, x):
    d = x[:, None, :3] - x[None, :, :3]
    return xp.sum(1 / xp.sqrt(xp.sum(d * d, axis=-1) + 0.01), axis=1)


def pull(xp, x):
    d = x[:, None, :3] - x[None, :, :3]
    return xp.sum(d / (xp.sum(d * d, axis=-1) + 1)[..., None], axis=1)


def spread(xp, x):
    x = x.ravel()
    return x.max(keepdims=True) - x.min(keepdims=True) + x.sum(keepdims=True)


@pytest.mark.parametrize("program", [softmax, layer_norm, pairwise, pull, spread])
def test_nested_and_sibling_reductions_are_one_kernel(program):
    (x,) = arrays((70, 37))
    with Counted() as counts:
        result = program(lf, x)
        lf.eval(result)
    assert_same(result, program(np, np.asarray(x)), rtol=1e-13, atol=1e-13)
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] < 2 * result.nbytes + 1000


def test_a_held_value_is_an_extra_output():
    (x,) = arrays(300)
    middle = lf.sqrt(lf.abs(x))
    with Counted() as counts:
        lf.eval(middle + 1)
        lf.eval(middle)
    assert counts["kernel_launches"] == 1
    assert_same(middle, np.sqrt(np.abs(np.asarray(x))))


def test_a_held_broadcast_is_recomputed_rather_than_stored():
    (x,) = arrays(200)
    differences = x[:, None] - x
    with Counted() as counts:
        lf.eval(differences.max(axis=1))
    assert counts["bytes_allocated"] < differences.nbytes / 8


def test_costly_work_is_not_repeated_through_a_broadcast():
    x, w = arrays(90, (80, 90))
    steps = lf.explain(lf.exp(x)[None, :] * w).kernels
    assert [kernel.name for kernel in steps] == ["exp_float64", "mul_float64"]


def test_a_sum_has_one_value_however_it_is_fused():
    x = lf.array(np.random.default_rng(0).normal(size=(41, 133)).astype("float32"))
    for axis in (0, 1):
        s = x.sum(axis=axis)
        assert (s == s.max()).sum() == 1
        s = x.sum(axis=axis)
        assert not (s[::-1][::-1] - s).any()


def test_a_consumed_input_lends_its_buffer():
    (x,) = arrays(1000)
    want = np.array(x) * 3 + 1
    with Counted() as counts:
        x *= 3
        x += 1
        lf.eval(x)
    assert (counts["kernel_launches"], counts["bytes_allocated"]) == (1, 0)
    assert_same(x, want)


def test_writing_a_row_costs_a_row():
    m, row = arrays((300, 200), 200)
    untouched = m[150:] * 2
    with Counted() as counts:
        m[7] += 0.5 * row
        lf.sync()
    assert counts["kernel_launches"] == 1
    assert counts["bytes_allocated"] == counts["bytes_copied"] == 0
    assert_same(untouched, sample((300, 200))[150:] * 2)


@pytest.mark.large
def test_a_thousand_stencil_steps_cost_a_thousand_steps():
    def program(xp, u):
        for _ in range(1000):
            u = (u[1:] + 3 * u[:-1]) % 1009
        return u

    with Counted() as counts:
        check(program, sample(3000, "int64"))
    # One kernel a step, and one more where a cut of the graph falls inside a step.
    assert counts["kernel_launches"] <= 1100
    assert counts["bytes_allocated"] <= 1000 * 3000 * 8
    assert counts["kernels_compiled"] <= 8


@pytest.mark.parametrize("inner", [np.s_[1:-1, 1:-1], np.s_[1:, :], np.s_[:, 1:]])
def test_an_overlapping_update_keeps_its_temporary(inner):
    def program(xp, u):
        rows, columns = u[inner].shape
        corner = u[0, :5] * 1
        for _ in range(3):
            u[inner] += 2 * u[:rows, :columns]
        return u, corner

    with Counted() as counts:
        check(program, sample((70, 90)))
    if lf.zeros(1).device == "cpu":
        assert counts["bytes_copied"] < 2 * 70 * 90 * 8  # the upload, and only borders after it


def test_a_masked_update_is_a_select():
    def program(xp, z, c, alive):
        z[alive] = z[alive] ** 2 + c[alive]
        return z

    inputs = sample((20, 30)), sample((20, 30), seed=1), sample((20, 30), "bool")
    (step,) = lf.explain(program(lf, *map(lf.array, inputs))).kernels
    assert "where" in step.name
    check(program, *inputs)
    check(program, *inputs[:2], np.arange(600).reshape(20, 30) == 77)


@pytest.mark.parametrize(
    "update",
    [
        lambda x, y, m: x.__setitem__(m, y[m][::-1]),
        lambda x, y, m: x.__setitem__(m, y[m] - y[m].sum()),
        lambda x, y, m: x.__setitem__(m, y[m[::-1]]),
        lambda x, y, m: x.__setitem__(m, y[m].cumsum() + x[m]),
        lambda x, y, m: x[::-1].__setitem__(m, y[m] + 1),
        lambda x, y, m: x[1:].__setitem__(m[1:], x[:-1][m[1:]] * 2),
        lambda x, y, m: x.__setitem__(m, y[m] + y[m][0]),
    ],
)
def test_masked_updates_that_only_look_like_selects(update):
    def program(xp, x, y, mask):
        update(x, y, mask)
        return x

    check(program, sample(90), sample(90, seed=1), sample(90, "bool"))


def by_stack(xp, a, b):
    return xp.stack([b[i] @ a for i in range(len(b))])


def by_assignment(xp, a, b):
    c = xp.empty_like(b)
    for i in reversed(range(len(b))):
        c[:, i] = a @ b[:, i]
    return c


def by_evaluation(xp, a, b):
    products = [a @ b[i] for i in range(0, len(b), 2)]
    if xp is lf:
        lf.eval(*products)
    return products


@pytest.mark.parametrize("program", [by_stack, by_assignment, by_evaluation])
def test_sliced_products_run_as_one_gemm(program):
    with Counted() as counts:
        check(program, sample((24, 24)), sample((24, 24), seed=1))
    assert (counts["gemm_calls"], counts["gemv_calls"]) == (1, 0)


@pytest.mark.parametrize("victim", range(3))
@pytest.mark.parametrize("writes", [False, True])
def test_a_batch_of_products_sees_what_happens_in_between(victim, writes):
    def program(xp, a, b, c):
        seen = []
        for i in range(24):
            c[:, i] = a @ b[:, i]
            if i == 11:
                seen.append((a, b, c)[victim].sum(axis=0))
                if writes:
                    (a, b, c)[victim][2:5] -= 3
        for i in range(12):
            b[:, i + 1] = a @ b[:, i] % 5
        return a, b, c, seen

    check(program, *(sample((24, 24), seed=seed) for seed in range(3)))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_tiled_transposes(dtype):
    def program(xp, a, b):
        return a.T + b, a.T[1:] - a.T[:-1] * b[1:], a.T.real.copy(), xp.stack([a, a]).mT + b

    check(program, sample((300, 141), dtype), sample((141, 300), dtype, seed=1))


@pytest.mark.large
@pytest.mark.parametrize("shape", [(2100, 531), (9001, 19), (90001, 9), (131, 1300)])
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "int64", "complex64", "complex128"])
def test_transposes_of_many_tiles_with_ragged_edges(dtype, shape):
    def program(xp, a, b, narrow):
        five = sum(a[i : len(a) - 4 + i].T for i in range(5))
        backwards = a[::-1].T + b
        both_widths = xp.where(narrow.T > 3, a.T, b)
        three = a[2:].T + a[1:-1].T + a[:-2].T
        batched = a.T + xp.stack([b, b[::-1]])
        return a.T.copy(), backwards, both_widths, three, five, batched, xp.roll(b, 5, 1) + a.T

    check(program, sample(shape, dtype), sample(shape[::-1], dtype, 1), sample(shape, "uint8", 2))


@pytest.mark.parametrize("window", [np.s_[2:8, 1:8], np.s_[:7, 3:9], np.s_[::-1, ::-1]])
def test_a_product_is_stored_straight_into_its_target(window):
    def program(xp, a, b, c):
        target = c[window] if c[window].shape[0] == 6 else c[window].T[:6, :7]
        target[...] = a @ b
        c[:6, 9] = a @ b[:, 0]
        return c

    with Counted() as counts:
        check(program, sample((6, 5)), sample((5, 7), seed=1), sample((10, 10), seed=2))
    assert (counts["gemm_calls"], counts["gemv_calls"]) == (1, 1)
    assert counts["kernel_launches"] <= (window[0].step == -1)


def accumulate(xp, a, b, c):
    for _ in range(3):
        c += a @ b
        c -= 0.5 * (a @ b)
    return c


def eliminate(xp, a, b, c):
    c[4:, 4:] -= c[4:, :4] @ c[:4, 4:]
    c.T[:6] += (a[:6] @ b) * 2
    return c


def gram(xp, a, b, c):
    return (a @ a.T) * -4


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("program", [accumulate, eliminate, gram])
def test_scaling_and_accumulating_fold_into_the_gemm(program, dtype):
    with Counted() as counts:
        check(program, *(sample(shape, dtype) for shape in [(12, 5), (5, 12), (12, 12)]))
    assert counts["kernel_launches"] == 0


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, a, c: (c + 0.3 * (a @ a), c),
        lambda xp, a, c: (c + a @ a, c),
        lambda xp, a, c: a @ a - c * 1,
        lambda xp, a, c: c.T.copy().T + a @ a,
        lambda xp, a, c: (c[1:].__iadd__(c[:-1] @ a), c),
        lambda xp, a, c: (c.__setitem__(np.s_[1:], c[:-1] + a[1:] @ a), c),
        lambda xp, a, c: c.__iadd__(c @ a),
    ],
)
def test_sums_of_products_that_one_gemm_must_not_overwrite(program):
    check(program, sample((9, 9)), sample((9, 9), seed=1))


def overwrite_complex_rows(xp, z):
    z[1:] = z[1:] * z[1:] + abs(z[1:].real).max(1, keepdims=True)
    dying = z + 0
    dying.tolist()
    dying = dying * dying + dying.imag.max(1, keepdims=True)
    return z, dying


@pytest.mark.parametrize(
    "program",
    [
        overwrite_complex_rows,
        lambda xp, z: xp.conj(xp.exp(z) - abs(z).sum(1, keepdims=True)),
        lambda xp, z: xp.exp(z) - abs(z).sum(1, keepdims=True) + z,
        lambda xp, z: xp.exp(z.real) * xp.isfinite(z.real.astype(int).sum(1, keepdims=True)) * 2,
    ],
)
def test_passes_keep_their_order_when_a_part_needs_no_reduction(program):
    check(program, sample((20, 30), "complex128"), rtol=1e-13)


def test_transposed_views_of_one_array_with_two_item_sizes():
    def program(xp, x):
        halves = x.view("int32").reshape(-1)[: x.size].reshape(x.shape)
        return x.T + halves.T

    check(program, sample((200, 200)))


@pytest.mark.cpu_only
def test_borrowed_masks_and_indices_are_fixed_when_they_are_checked():
    x = lf.arange(5000) * 2
    mask, picks = np.arange(5000) < 2, np.arange(100)
    shared_mask, shared_picks = lf.array(mask, copy=False), lf.array(picks, copy=False)
    few, picked = x[shared_mask], x[shared_picks]
    mask[:], picks[:] = True, 10**12
    assert_same((x[shared_mask], few, picked), tuple(np.arange(n) * 2 for n in (5000, 2, 100)))


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64", "complex128"])
@pytest.mark.parametrize(
    "shape",
    [(37, 131), (70, 9), (40, 3), (5, 6, 70), pytest.param((1100, 1031), marks=pytest.mark.large)],
)
def test_rolls_fuse_into_their_consumer(shape, dtype):
    def program(xp, x):
        nested = [xp.roll(xp.roll(x, i, 0), j, -1) for i, j in [(1, 1), (0, -1), (-1, 33), (2, 0)]]
        undone = xp.roll(xp.roll(x, 1, 1), -1, 1)
        return sum(nested) - xp.roll(x[::-1, ::-1], (3, -2), (0, 1)) * undone

    (x,) = arrays(shape, dtype=dtype)
    with Counted() as counts:
        result = program(lf, x)
        lf.eval(result)
    assert counts["bytes_copied"] == 0
    assert counts["bytes_allocated"] < 1.5 * x.nbytes
    assert_same(result, program(np, np.asarray(x)))


def test_a_roll_keeps_the_values_that_it_was_given():
    def program(xp, x):
        inner = xp.roll(x, 1, 0)
        outer = xp.roll(inner, 2, 1)
        x[-1, -1] = 50
        inner[0] = 60
        x[1:] = xp.roll(x, -1, 1)[:-1]
        x += xp.roll(x, 1)
        return x, inner, outer, xp.roll(inner, 1, 1), xp.roll(x, 1, 1).sum(1)

    check(program, sample((9, 70)))


@pytest.mark.parametrize("n", [100, pytest.param(1_000_003, marks=pytest.mark.large)])
def test_rolls_under_reductions_and_scans(n):
    def program(xp, x):
        rolled = lambda: xp.exp2(xp.roll(x, 37))
        return rolled().sum(), rolled().argmax(), rolled().cumsum(), (rolled()[::-2] + 1).min()

    check(program, sample(n))


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
def test_results_too_large_for_the_caches(dtype):
    """They are stored by aligned vectors, which the odd rows and steps here keep disturbing."""

    def program(xp, u):
        held = u[1:, 2:] + 1
        both = held * u[:-1, :-2]
        getattr(xp, "eval", id)(both)
        rolled = xp.roll(u, 5, 1) - u
        u[1:-1, 1:-1] = u[2:, 1:-1] - u[:-2, 2:]
        return held, both, rolled, u > 0

    check(program, sample((26_000 // np.dtype(dtype).itemsize, 2053), "int8").astype(dtype))


def smoothed(u):
    return 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])


def overwrite_the_original(u):
    old = u.copy()
    u[1:-1, 1:-1] = smoothed(old)
    u[0] = old[1]
    return u, old


def overwrite_the_copy(u):
    new = u.copy()
    new[1:-1, 1:-1] = smoothed(u)
    new[0] = u[1]
    return new, u


@pytest.mark.parametrize("step", [overwrite_the_original, overwrite_the_copy])
def test_a_stencil_copies_only_its_border(step):
    def program(xp, u):
        for _ in range(5):
            u, old = step(u)
        return u, old

    with Counted() as counts:
        check(program, sample((70, 90)))
    if lf.zeros(1).device == "cpu":
        assert counts["bytes_copied"] < 2 * 70 * 90 * 8


@pytest.mark.parametrize("target", ["u", "c"])
@pytest.mark.parametrize("copy", ["u.copy()", "u.T.copy()", "u[::-1].copy()", "u.astype('f4')"])
@pytest.mark.parametrize(
    "source", ["smoothed(u)", "smoothed(c)", "smoothed(u) - smoothed(c)", "held[1:-1, 1:-1]", "3"]
)
def test_a_copy_and_its_original_stay_apart(target, copy, source):
    def program(xp, u):
        names = {"u": u, "smoothed": smoothed}
        exec(f"c = {copy}; twin = u.copy(); held = c * 2; edge = u[0] + c[0]", names)
        exec(f"{target}[1:-1, 1:-1] = {source}; {target}[3] = 7", names)
        exec(f"c = {copy}; {target}[1:-1, 1:-1] += {source}; {target}[5] = 7", names)
        return tuple(names[name] for name in ["u", "c", "twin", "held", "edge"])

    check(program, sample((96, 96)))


def test_equal_masks_make_a_select_and_others_do_not():
    def equal(xp, x):
        x[x > 0] = x[x > 0] * 2
        return x

    def as_many(xp, x):
        x[x > 0] = x[x[::-1] > 0] * 2
        return x

    check(as_many, sample(2000))
    check(equal, sample(2000))
    if lf.zeros(1).device == "cpu":
        assert "scatter" not in str(lf.explain(equal(lf, lf.array(sample(2000)))))


@pytest.mark.compiled
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float32", "complex128"])
def test_rows_of_every_length_leave_their_neighbours_alone(dtype):
    def program(xp, x, y):
        for length in range(9, 76):
            x[3 * length - 27 : 3 * length - 24, 1 : length + 1] += y[:, :length]
        return x

    check(program, sample((201, 80), dtype), sample((3, 80), dtype, seed=1))
