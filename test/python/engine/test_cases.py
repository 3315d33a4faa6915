"""Every program in cases.py and boundary_cases.py gives exactly NumPy's result."""

import numpy as np
import pytest

import boundary_cases
import cases
import lazyfire as lf

CASES = vars(cases) | vars(boundary_cases)

# Data in the other byte order is left to NumPy.
STAY_OURS = set(vars(cases)) - {"case_load_big_endian_and_column_major_files"}

MARKS = {
    # A GPU shares no memory with the host.
    "case_array_over_a_mutable_buffer_shares_it": pytest.mark.cpu_only,
    "case_workers_write_through_frombuffer": pytest.mark.cpu_only,
    "case_write_through_view_of_host_array": pytest.mark.cpu_only,
    "case_shares_memory_sees_numpy_arrays": pytest.mark.cpu_only,
    "case_out_of_band_pickle_shares_its_buffer": pytest.mark.cpu_only,
    "case_subclass_of_ndarray_keeps_its_type": pytest.mark.cpu_only,
    "case_child_process_computes_after_fork": pytest.mark.cpu_only,
    "case_more_than_two_billion_elements": pytest.mark.large,
    "case_float32_sum_of_many_values": pytest.mark.large,
}


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=MARKS.get(name, ())) for name in CASES if name.startswith("case_")],
)
def test_case(name):
    with np.errstate(all="ignore"):
        want = as_tuple(CASES[name](np))
    got = as_tuple(CASES[name](lf))
    lf.eval(*(part for part in got if isinstance(part, lf.Array)))
    for ours, theirs in zip(got, want, strict=True):
        assert type(ours) is not np.ndarray or name not in STAY_OURS
        np.testing.assert_array_equal(np.array(ours), np.array(theirs), strict=True)
