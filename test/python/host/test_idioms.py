"""Each line of idioms.txt uses another package, and gives the same with `np` as either library."""

import pytest

from fresh import run_fresh

# In a process of its own, since the other tests switch SciPy's array API dispatch on.
PROGRAM = """
os.environ.pop("SCIPY_ARRAY_API")
import idioms
idioms.compare(idioms.lines())
"""


@pytest.mark.cpu_only
def test_idioms():
    pytest.importorskip("numba")
    assert " ".join(run_fresh(PROGRAM)) == ""
