"""The manual's examples run and its links lead somewhere. The C++ tests run its C++."""

import os
import re
import subprocess
import sys

import pytest

import lazyfire as lf
import manual
from manual import PAGES, ROOT

IS_ON_GPU = lf.empty(0).device != "cpu"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_page(page, folder):
    paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(":") if path]
    return subprocess.run(
        [sys.executable, manual.__file__, "run", page],
        cwd=folder,
        env=os.environ
        | {"PYTHONPATH": ":".join(paths), "LAZYFIRE_CACHE_DIR": str(folder / "kernels")},
        capture_output=True,
        text=True,
        timeout=300,
    )


def prose(page):
    return manual.BLOCK.sub("", page.read_text())


def links(page):
    """The file and the anchor of each link within the project."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, _, anchor in parts]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each([page for page in PAGES if manual.runnable(page, IS_ON_GPU)])
def test_examples_print_what_is_shown(page, tmp_path):
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)\n```\n\n```text\n2\n```\n",
        "```python\n1 / 0\n```\n",
        "```console\n$ python -c 'print(1)'\n2\n```\n",
        "<!-- varies -->\n```console\n$ python -c 'print(1)'\nheader\n2\n```\n",
    ],
)
def test_a_wrong_example_fails(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    done = run_page(tmp_path / "page.md", tmp_path)
    assert done.returncode != 0
    assert "page.md" in done.stderr


@each(PAGES)
def test_no_example_escapes_the_tests(page):
    checked, shown = {"python", "console", "cpp", "diff"}, {"", "text", "sh", "cmake", "toml"}
    assert {block.language for block in manual.blocks(page)} <= checked | shown
    assert "```" not in prose(page)


@each([page for page in PAGES if any(block.language == "diff" for block in manual.blocks(page))])
def test_patches_apply(page):
    patch = "".join(block.code for block in manual.blocks(page) if block.language == "diff")
    subprocess.run(["git", "apply", "--check"], input=patch, text=True, cwd=ROOT, check=True)


@each(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), f"{path}#{anchor}"


@each(PAGES)
def test_files_that_are_named_exist(page):
    folders = "bench|cmake|docs|examples|include|python|scripts|src|test"
    for path in re.findall(rf"[` ]((?:{folders})/[\w/]+\.\w+)[` ]", prose(page)):
        assert (ROOT / path).exists(), path


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}
