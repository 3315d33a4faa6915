"""Settings for the suite, which runs once for each device (`LAZYFIRE_DEVICE`)."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("compare")

# The suite neither depends on the user's kernel cache nor adds to it.
_CACHE = tempfile.TemporaryDirectory(prefix="lazyfire-tests-", ignore_cleanup_errors=True)
os.environ.setdefault("LAZYFIRE_CACHE_DIR", _CACHE.name)

# SciPy reads this when it is first imported, which collecting any test may do.
os.environ["SCIPY_ARRAY_API"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def compile_option(request):
    import lazyfire as lf

    is_compiled = request.node.get_closest_marker("compiled")
    lf.init(compile="always" if is_compiled else request.config.getoption("--compile"))
