"""A public name is a promise for ever. Each is NumPy's, or else is listed here on purpose."""

import importlib
import inspect
import pkgutil
import sys

import numpy as np
import pytest

import lazyfire as lf

OUR_OWN = {
    "": {"Array", "compile", "eval", "explain", "init", "profiler", "scipy", "stats", "sync"},
    ".random": {"Philox4x32"},
    ".profiler": {
        *("Metric", "clear", "collect_metrics", "export_trace", "predefined_metrics"),
        *("print_info", "query", "scope", "set_toolkit", "total_time"),
    },
}

# The Array API standard has these, and NumPy lacks them in places.
OUR_OWN_KEYWORDS = {"device", "descending"}

MODULES = [
    "",
    *(
        module.name.removeprefix("lazyfire")
        for module in pkgutil.walk_packages(lf.__path__, "lazyfire.")
        if "._" not in module.name and "liblazyfire" not in module.name  # those are not modules
        if not module.name.startswith("lazyfire.scipy")  # signals/test_namespaces.py has these
    ),
]


def public(scope):
    return {name for name in dir(scope) if not name.startswith("_")}


@pytest.mark.parametrize("path", MODULES)
def test_modules_show_only_what_they_promise(path):
    ours = importlib.import_module(f"lazyfire{path}")
    theirs = set() if path == ".profiler" else public(eval(f"np{path}"))
    imported = {name for name in public(ours) if f"numpy{path}.{name}" in sys.modules}
    assert public(ours) - theirs - imported == OUR_OWN.get(path, set())
    assert theirs <= public(ours)


@pytest.mark.parametrize(
    "source",
    [
        *("xp.ones(1)", "xp.ones(1).flags", "xp.ones(1).flat", "xp.add", "xp.poly1d([1])"),
        *("xp.nditer([0])", "xp.broadcast(0)", "xp.random.default_rng()", "xp.random.RandomState"),
    ],
)
def test_objects_have_only_numpys_attributes(source):
    assert public(eval(source, {"xp": lf})) <= public(eval(source, {"xp": np}))


@pytest.mark.parametrize("path", ["", ".linalg", ".lib.stride_tricks", ".random.Generator"])
def test_keywords_are_numpys(path):
    ours, theirs = eval(f"lf{path}"), eval(f"np{path}")
    for name in public(ours) & public(theirs) - {"core"}:
        try:
            mine, known = (inspect.signature(getattr(s, name)).parameters for s in (ours, theirs))
        except (TypeError, ValueError):
            continue
        if not any(p.kind == p.VAR_KEYWORD for p in known.values()):
            keywords = {key for key, p in mine.items() if p.kind == p.KEYWORD_ONLY}
            assert keywords <= {*known, *OUR_OWN_KEYWORDS}, name


def test_a_star_import_brings_numpys_names_and_no_others():
    scopes = {"numpy": {}, "lazyfire": {}}
    for name, scope in scopes.items():
        exec(f"from {name} import *", scope)
    assert scopes["lazyfire"].keys() == scopes["numpy"].keys()


def test_a_missing_name_gives_numpys_error():
    with pytest.raises(AttributeError, match="deprecated alias"):
        lf.float
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("lazyfire.nonsense")
