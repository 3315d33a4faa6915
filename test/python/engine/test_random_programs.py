"""Random programs of views, operations, writes and evaluations give exactly NumPy's values.

LAZYFIRE_TEST_SCALE multiplies the number of programs.
"""

import os

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from compare import check, sample
from random_programs import report, write_program

SCALE = float(os.environ.get("LAZYFIRE_TEST_SCALE", "1"))


def programs(count):
    """A failing program shrinks itself line by line, which a smaller seed would not do."""
    options = settings(max_examples=max(round(count * SCALE), 1), phases=[Phase.generate])
    return lambda test: options(given(seed=st.integers(0, 2**48))(test))


def check_program(lines):
    if failure := report(lines):
        pytest.fail(failure, pytrace=False)


@programs(15)
def test_small_programs(seed):
    check_program(write_program(seed))


@pytest.mark.large
@pytest.mark.compiled
@programs(50)
def test_small_programs_compiled(seed):
    check_program(write_program(seed + 2**49))


@pytest.mark.large
@programs(120)
def test_many_small_programs(seed):
    check_program(write_program(seed + 2**48))


@pytest.mark.large
@programs(12)
def test_programs_large_enough_for_threads(seed):
    check_program(write_program(seed, large=True))


def test_a_row_is_parked_only_if_a_later_pass_reads_it():
    def parts(xp, z):
        for _ in range(2):
            z = z + (lambda t: t == t.max(1, keepdims=True))(z.imag // 2 % 5)
        return z

    def integers(xp, x):
        return (lambda t: t + xp.isinf(t - t.max(1, keepdims=True)))(x // 2 % 5)

    check(parts, sample((12, 12), "complex64"))
    check(integers, sample((12, 12), "int32"))
