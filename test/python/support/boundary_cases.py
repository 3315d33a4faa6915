"""Regression cases from where lazyfire meets other code, and from NumPy's own tests.

Each case takes the array module `xp`, and has to return what it does with `xp = numpy`.
"""

import contextlib
import json
import multiprocessing
import operator
import os
import pickle
import sqlite3
import tempfile

import numpy

INF, NAN = float("inf"), float("nan")


def _whole(xp, shape, dtype="float64", seed=0):
    """Small whole numbers, so that sums of products are exact in any order."""
    return xp.asarray(numpy.random.default_rng(seed).integers(-4, 5, shape).astype(dtype))


def _raises(kind, call):
    try:
        numpy.asarray(call())
    except kind:
        return True
    return False


@contextlib.contextmanager
def _scratch_file():
    with tempfile.TemporaryDirectory() as folder:
        yield os.path.join(folder, "data.npy")


def _plain(xp, value):
    return xp.asarray(numpy.asarray(value).tolist())


def _refuses(error, function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except error:
        return True
    return False


def case_product_with_an_early_zero_or_balanced_factors(xp):
    """A product is zero after an early zero, and finite if its running value stays near one."""
    x = xp.asarray(numpy.tile(numpy.array([4, 0.25], "float32"), 2000))
    ramp = xp.arange(600.0)
    return (
        ramp.prod(),
        ramp[:64].astype("float32").prod(),
        xp.cumprod(ramp + 0j),
        x.prod(),
        x.reshape(2, -1).prod(axis=1),
    )


def case_optimized_einsum_sums_over_the_ellipsis(xp):
    """With optimize on, batch axes that the output leaves out are summed."""
    g, x = _whole(xp, (5, 2, 3)), _whole(xp, (5, 2, 4), seed=1)
    return xp.einsum("...ni,...nj->ij", g, x, optimize=True)


def case_digitize_with_a_nan_edge(xp):
    """A NaN among the bin edges decides their direction as it does in NumPy."""
    return xp.digitize(xp.asarray([0.5, 7.0, NAN]), xp.asarray([2.0, NAN]))


def case_memory_order_of_results(xp):
    """Results of ufuncs and reductions keep their operand's memory order, as ravel('K') shows."""
    a = xp.arange(120.0).reshape(2, 3, 4, 5)
    mixed, f = a.swapaxes(1, 3), xp.asfortranarray(a)
    made = (
        xp.negative(mixed),
        mixed * 2 + 1,
        f.max(axis=(0, 2)),
        f.sum(axis=1),
        xp.cumsum(f, axis=0),
    )
    return tuple(r.ravel("K") for r in made)


def case_float64_results_are_python_floats(xp):
    """A float64 reduction is an instance of float, so json can write it."""
    mean = xp.asarray([1.25, 2.0]).mean()
    return isinstance(mean, float), json.loads(json.dumps({"loss": mean}))["loss"]


def case_error_state_can_raise_or_warn(xp):
    """Under errstate(divide='raise') a division by zero raises, and 'warn' is accepted."""
    with xp.errstate(divide="raise"):
        raised = _raises(FloatingPointError, lambda: 1 / xp.zeros(3))
    with xp.errstate(all="warn"):
        return raised, xp.ones(2) / 2


def case_compiled_libraries_accept_the_arrays(xp):
    """SciPy routines that only read their input may ask for a writeable buffer."""
    from scipy import signal
    from scipy.spatial.transform import Rotation

    peaks, _ = signal.find_peaks(xp.asarray([0.0, 2, 0, 3, 1, 5, 0]), prominence=1)
    turned = Rotation.from_euler("x", 90, degrees=True).apply(_whole(xp, (4, 3)))
    return xp.asarray(peaks), xp.asarray(turned)


def case_copy_survives_a_library_overwriting_the_original(xp):
    """A copy keeps its values when LAPACK is then allowed to overwrite the original."""
    from scipy import linalg

    rhs = xp.asarray([2.0, 8.0, 24.0])
    backup, doubled = rhs.copy(), rhs * 2
    linalg.solve_triangular(xp.diag(xp.asarray([2.0, 4.0, 8.0])), rhs, overwrite_b=True)
    return backup, doubled


def case_masked_elements_stay_out_of_results(xp):
    """Functions applied to a NumPy masked array leave the masked elements out."""
    readings = numpy.ma.masked_equal([4.0, 9999.0, 16.0], 9999.0)
    return float(xp.mean(readings)), float(xp.max(readings)), float(xp.sqrt(readings).sum())


def case_pandas_columns_keep_their_meaning(xp):
    """Functions of a Series skip missing values and keep its index, so assignment aligns."""
    import pandas

    frame = pandas.DataFrame({"v": [9.0, NAN, 4.0]})
    frame["root"] = xp.sqrt(frame["v"].sort_values())
    return float(xp.mean(frame["v"])), frame["root"].tolist()


def case_boolean_array_selects_pandas_rows(xp):
    """A boolean array filters a DataFrame's rows."""
    import pandas

    frame = pandas.DataFrame({"v": [1.0, -7.0, 3.0]})
    return frame[xp.asarray([True, False, True])]["v"].tolist(), frame[xp.abs(frame["v"]) > 2][
        "v"
    ].tolist()


def case_array_over_a_mutable_buffer_shares_it(xp):
    """frombuffer of a bytearray is a view: writes on either side reach the other."""
    raw = bytearray(8)
    view = xp.frombuffer(raw, "uint8")
    view[2] = 7
    raw[5] = 9
    return view, list(raw)


def case_reductions_of_series_skip_missing(xp):
    """mean, sum and argmax of a pandas column call the column's own method, which skips NaN."""
    import pandas

    column = pandas.Series([1.0, float("nan"), 3.0])
    return float(xp.mean(column)), float(xp.sum(column)), int(xp.argmax(column))


def case_seed_makes_other_libraries_repeat(xp):
    """random.seed fixes the draws of pandas and scikit-learn, which use NumPy's generator."""
    import pandas

    samples = []
    for _ in range(2):
        xp.random.seed(0)
        samples.append(pandas.Series(range(1000)).sample(5).tolist())
    return samples[0] == samples[1]


def case_seed_gives_numpys_numbers(xp):
    """A seeded program draws the numbers that it drew with NumPy."""
    xp.random.seed(0)
    return xp.random.rand(3), xp.random.default_rng(0).integers(0, 100, 3)


def case_workers_write_through_frombuffer(xp):
    """Worker processes fill a shared array through frombuffer."""
    shared = multiprocessing.RawArray("d", 4)

    def work(i):
        xp.frombuffer(shared)[i] = i + 1

    workers = [
        multiprocessing.get_context("fork").Process(target=work, args=(i,)) for i in range(4)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return list(shared)


def case_write_through_view_of_host_array(xp):
    """asarray, ravel and nditer of another library's NumPy array write to that array."""
    first, second, third = numpy.zeros(3), numpy.zeros((2, 2)), numpy.ones(3)
    xp.asarray(first)[0] = 1
    xp.ravel(second)[::3] = 1
    for element in xp.nditer(third, op_flags=["readwrite"]):
        element[...] = 2 * element
    return first.tolist(), second.tolist(), third.tolist()


def case_big_endian_file_round_trip(xp):
    """A big-endian file that is read, edited and written back stays big-endian."""
    with _scratch_file() as path:
        numpy.array([1, 2], ">u2").tofile(path)
        samples = xp.fromfile(path, ">u2")
        samples[0] = 5
        samples.tofile(path)
        return numpy.fromfile(path, ">u2").tolist()


def case_sorting_ravel_of_picked_columns(xp):
    """Picked columns are not in C order, so sorting their ravel leaves them alone."""
    columns = xp.arange(12.0)[::-1].copy().reshape(3, 4)[:, [0, 2]]
    columns.ravel().sort()
    return columns


def case_copy_of_mapped_file_is_a_copy(xp):
    """A copy of part of a mapped file keeps its values when the file is saved again."""
    with _scratch_file() as path:
        xp.save(path, xp.arange(5000.0))
        head = xp.load(path, mmap_mode="r")[:100].copy()
        xp.save(path, xp.zeros(5000))
        return float(head.sum())


def case_rewrite_file_from_its_own_mapping(xp):
    """A result computed from a mapped file can be saved over that file."""
    with _scratch_file() as path:
        xp.save(path, xp.arange(5000.0))
        doubled = xp.load(path, mmap_mode="r") * 2
        with open(path, "wb") as file:
            xp.save(file, doubled)
        return float(xp.load(path).sum())


def case_scalar_is_stored_as_a_number(xp):
    """A mean goes into SQLite and JSON as a number, not as bytes or a string."""
    mean = xp.arange(4.0).mean()
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        (kind,) = database.execute("select typeof(?)", (mean,)).fetchone()
    return kind == "real", json.dumps(mean, default=str) == "1.5"


def case_scalars_make_numeric_columns(xp):
    """A table of means has a numeric column, which describe() reports."""
    import pandas

    rows = xp.arange(6.0).reshape(2, 3)
    table = pandas.DataFrame([{"run": i, "mean": row.mean()} for i, row in enumerate(rows)])
    return "mean" in table.describe().columns


def case_array_survives_update_that_does_not_fit(xp):
    """After an in-place update runs out of memory, the array still has its old values."""
    x = xp.asarray(numpy.arange(1e6))
    with contextlib.suppress(MemoryError):
        x -= (x[:, None] - x) @ xp.ones(10**6)
        x[0].item()
    return x[:3]


def case_inplace_add_of_a_masked_array_writes_in_place(xp):
    """`+=` changes the array that other names see, whatever kind of array is on its right."""
    total = alias = xp.zeros(3)
    total += numpy.ma.array([1.0, 2.0, 3.0])
    return alias, total is alias


def case_functions_honour_override_protocols(xp):
    """`__array_ufunc__`, `__array_function__` and `__array_wrap__` decide the result."""

    class Convertible:
        def __array__(self, dtype=None, copy=None):
            return numpy.zeros(1)

    class Overriding(Convertible):
        def __array_ufunc__(self, *args, **kwargs):
            return [7.0]

        def __array_function__(self, *args, **kwargs):
            return [8.0]

    class Wrapping(Convertible):
        def __array_wrap__(self, *args):
            return [9.0]

    results = xp.negative(Overriding()), xp.concatenate([Overriding()]), xp.negative(Wrapping())
    return tuple(_plain(xp, result) for result in results)


def case_shares_memory_sees_numpy_arrays(xp):
    """Overlap is reported between NumPy arrays, and between an array and NumPy's view of it."""
    host, ours = numpy.arange(3), xp.arange(3)
    return (
        xp.shares_memory(host, host[1:]),
        xp.may_share_memory(host, host),
        numpy.shares_memory(ours, numpy.asarray(ours)),
    )


def case_storing_an_unfit_scalar_in_an_integer_array_refuses(xp):
    """A computed NaN, infinity or too large integer is refused, as a Python number is."""
    wide, narrow = xp.zeros(1, "int64"), xp.zeros(1, "int8")
    return (
        _refuses(ValueError, wide.__setitem__, 0, xp.asarray([numpy.nan]).sum()),
        _refuses(OverflowError, wide.__setitem__, 0, xp.asarray([numpy.inf]).sum()),
        _refuses(OverflowError, narrow.__setitem__, 0, xp.asarray([100, 200]).sum()),
    )


def case_beta_with_subnormal_parameters_has_no_nan(xp):
    """Every draw is a number, however small the parameters."""
    return int(xp.isnan(xp.random.default_rng(0).beta(1e-310, 1e-310, 1000)).sum())


def case_geometric_saturates_at_the_largest_integer(xp):
    """A draw too large for int64 is int64's maximum."""
    return xp.random.default_rng(0).geometric(1e-30, 3)


def case_sum_keeps_a_negative_zero_initial(xp):
    """Negative zeros added to an initial negative zero stay negative."""
    return xp.signbit(xp.sum(xp.asarray([-0.0, -0.0]), initial=-0.0))


def case_isclose_rounds_python_tolerances_to_float32(xp):
    """With float32 data and Python numbers, the tolerance is compared in float32."""
    return xp.isclose(xp.ones(1, "float32"), 2, atol=0, rtol=0.4999999999999999)


def case_nanmedian_of_complex_nans(xp):
    """An all-NaN complex slice gives nan+0j."""
    return xp.nanmedian(xp.full((2, 2), numpy.nan, "complex128"), axis=0).imag


def case_quantile_at_whole_positions_keeps_integers(xp):
    """Integer quantiles of integers are integers with this method."""
    return xp.quantile(xp.asarray([10, 11, 12]), [0, 1], method="interpolated_inverted_cdf")


def case_ix_of_an_empty_range_can_index(xp):
    """An empty range becomes an integer index, as an empty list does."""
    return xp.ix_(range(0))


def case_equal_flags_compare_equal(xp):
    """Flags compare by value."""
    return xp.ones(2).flags == xp.ones(2).flags


def case_out_of_band_pickle_shares_its_buffer(xp):
    """An array loaded from protocol 5 buffers sees later writes to the original."""
    original, buffers = xp.arange(4), []
    loaded = pickle.loads(
        pickle.dumps(original, 5, buffer_callback=buffers.append), buffers=buffers
    )
    original[0] = -1
    return loaded


def case_operator_concat_does_not_add(xp):
    """`operator.concat` refuses arrays."""
    return _refuses(TypeError, operator.concat, xp.arange(2), xp.arange(2))


def case_nanmean_refuses_an_integer_out(xp):
    """The mean of floats is not truncated into an integer `out`."""
    return _refuses(
        TypeError, xp.nanmean, xp.asarray([[0.5, 1.5]]), axis=0, out=xp.zeros(2, "int64")
    )


def case_empty_reduction_without_initial_refuses(xp):
    """`initial=None` switches the identity off."""
    return _refuses(ValueError, xp.add.reduce, xp.zeros(0), initial=None)


def case_uniform_has_53_bits(xp):
    """The lowest bit of a float64 uniform is sometimes set."""
    return bool((xp.random.default_rng(0).random(1000).view("uint64") & 1).any())


def case_draws_continue_numpys_global_stream(xp):
    """Draws through either module advance one stream, large ones and cached normals included."""
    numpy.random.seed(5)
    first, odd = xp.random.rand(300_001), xp.random.randn(200_001)
    between = numpy.random.randn(3)
    return (
        first[-3:],
        odd[-3:],
        between.tolist(),
        xp.random.randint(0, 10**6, 4),
        xp.random.permutation(9),
    )


def case_fields_of_a_record_array_are_views(xp):
    """A record array can be made, and arithmetic in place on a field reaches it."""
    cells = xp.zeros(4, [("u", float), ("v", float)])
    u = cells["u"]
    u += xp.sqrt(xp.arange(4.0))
    return cells["u"].tolist(), xp.sum(cells["v"] + u)


def case_subclass_of_ndarray_keeps_its_type(xp):
    """A program's own subclass can be viewed from an array, survives a ufunc and shares memory."""

    class Tagged(xp.ndarray):
        pass

    base = xp.arange(4.0)
    tagged = base.view(Tagged)
    tagged[0] = 9
    return isinstance(xp.sqrt(tagged), Tagged), isinstance(numpy.ones(1), xp.ndarray), base


def case_product_does_not_depend_on_what_is_pending(xp):
    """The same dot product gives the same bits before and after its operand has been read."""
    same = []
    for n in range(1000, 1020):
        a, b = xp.sqrt(xp.arange(float(n))), xp.asarray(numpy.sin(numpy.arange(float(n))))
        first = float(a @ b)
        a.tolist()
        same.append(first == float(a @ b))
    return same
