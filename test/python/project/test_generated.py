"""The stubs and docs/supported.md match the module. `scripts/generate_api.py` rewrites them."""

import ast
import runpy
import types
from pathlib import Path

import pytest

import lazyfire as lf

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="module")
def generator():
    return types.SimpleNamespace(**runpy.run_path(ROOT / "scripts/generate_api.py"))


def declarations(source):
    imports = (ast.Import, ast.ImportFrom)
    return [ast.unparse(node) for node in ast.parse(source).body if not isinstance(node, imports)]


def test_stubs_are_current(generator):
    stubs = generator.stubs()
    assert set(generator.STUBS.iterdir()) == set(stubs)
    for path, text in stubs.items():
        assert declarations(path.read_text()) == declarations(text)


def test_stubs_have_every_property(generator):
    properties = generator.members(lf.Array, types.GetSetDescriptorType)
    assert {name for name, _ in properties} == {*generator.PROPERTIES, "__class__"}


def test_the_table_of_functions_is_current(generator):
    assert (ROOT / "docs/supported.md").read_text() == generator.supported()
