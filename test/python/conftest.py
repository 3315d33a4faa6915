"""Markers for the whole suite, which runs once for each device (`LAZYFIRE_DEVICE`)."""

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


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--peers", action="store_true", help="also run the tests marked peers")
    parser.addoption("--large", action="store_true", help="run the tests marked large on a GPU too")
    parser.addoption("--compile", default="auto", help="the option, for tests that do not set it")


def pytest_configure(config):
    for marker in (
        "compiled: needs every kernel fused and compiled at its first use",
        "cpu_only: makes sense only when the default device is the CPU",
        "large: too much work for the CUDA stand-in, so off the CPU it needs --large",
        "peers: needs Numba, JAX or PyTorch, and runs only with --peers",
        "slow: runs only with --slow",
    ):
        config.addinivalue_line("markers", marker)


def pytest_collection_modifyitems(config, items):
    import lazyfire as lf

    unwanted = {marker for marker in ("peers", "slow") if not config.getoption(marker)}
    if lf.__array_namespace_info__().default_device() != "cpu":
        unwanted |= {"cpu_only"} if config.getoption("--large") else {"cpu_only", "large"}
    kept, dropped = [], []
    for item in items:
        wanted = unwanted.isdisjoint(marker.name for marker in item.iter_markers())
        (kept if wanted else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.fixture(autouse=True)
def compile_option(request):
    import lazyfire as lf

    is_compiled = request.node.get_closest_marker("compiled")
    lf.init(compile="always" if is_compiled else request.config.getoption("--compile"))
