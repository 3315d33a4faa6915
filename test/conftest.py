"""The options and markers of all Python tests."""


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


def is_on_gpu():
    import lazyfire as lf  # which the tests of packages do without

    return lf.__array_namespace_info__().default_device() != "cpu"


def pytest_collection_modifyitems(config, items):
    unwanted = {marker for marker in ("peers", "slow") if not config.getoption(marker)}
    if (
        any(item.get_closest_marker(m) for item in items for m in ("cpu_only", "large"))
        and is_on_gpu()
    ):
        unwanted |= {"cpu_only"} if config.getoption("--large") else {"cpu_only", "large"}
    kept, dropped = [], []
    for item in items:
        wanted = unwanted.isdisjoint(marker.name for marker in item.iter_markers())
        (kept if wanted else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept
