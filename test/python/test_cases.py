"""Every program in cases.py gives exactly NumPy's result."""

import numpy as np
import pytest

import cases
import lazyfire as lf

MARKS = {
    "case_child_process_computes_after_fork": pytest.mark.cpu_only,
    "case_more_than_two_billion_elements": pytest.mark.large,
    "case_float32_sum_of_many_values": pytest.mark.large,
}


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=MARKS.get(name, ()))
        for name in vars(cases)
        if name.startswith("case_")
    ],
)
def test_case(name):
    with np.errstate(all="ignore"):
        want = as_tuple(getattr(cases, name)(np))
    got = as_tuple(getattr(cases, name)(lf))
    lf.eval(*(part for part in got if isinstance(part, lf.Array)))
    for ours, theirs in zip(got, want, strict=True):
        assert not isinstance(ours, np.ndarray)
        np.testing.assert_array_equal(np.array(ours), np.array(theirs), strict=True)
