"""Each way to get lazyfire, tried as a stranger would: in a clean place outside the checkout.

`make test-packages` builds dist/ and runs these. With ccache they compile the library only once.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# What manylinux lets a wheel expect of any system, and ours does.
SYSTEM_LIBRARY = re.compile(r"(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so)")
LINKED_STATICALLY = {"llvm", "numpy", "pybind11", "xxhash"}
LICENSE_OF_LIBRARY = {
    "libfmt": "fmt",
    "libhwy": "highway",
    "libhwy_contrib": "highway",
    "liblazyfire_blas": "openblas",
    "libgfortran": "openblas",
    "libsleef": "sleef",
    "libzstd": "zstd",
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def distribution(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


def install(requirement, folder, *options):
    """Returns the interpreter of a new environment that holds only `requirement` and NumPy."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", *options, requirement, cwd=folder)
    return python


def check_demo(*python, cache):
    output = run(*python, "-I", "-m", "lazyfire", "demo", env={"XDG_CACHE_HOME": cache}, cwd="/")
    assert "A @ B[:, i]" in output
    assert output.endswith("Every result agrees with NumPy's.\n")


def copy_into(root, path, **options):
    """Copies a file or folder to the same absolute path under `root`."""
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if os.path.isdir(path):
        shutil.copytree(path, target, symlinks=True, **options)
    else:
        shutil.copy(path, target)


def libraries_loaded_by(*binaries):
    return set(re.findall(r"(/\S+) \(0x", run("ldd", *binaries)))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    zipfile.ZipFile(distribution("*.whl")).extractall(folder)
    return folder


def test_the_wheel_runs_where_there_is_only_python(tmp_path, unpacked):
    """The root holds no compiler, shell, /proc or /dev, and of libraries only the runtimes."""
    python = install(distribution("*.whl"), tmp_path / "venv")
    root, stdlib = tmp_path / "root", Path(sysconfig.get_path("stdlib"))
    copy_into(root, tmp_path / "venv")
    copy_into(root, stdlib, ignore=shutil.ignore_patterns("site-packages", "test", "config-*"))
    interpreter = python.resolve()
    copy_into(root, interpreter)
    (root / python.relative_to("/")).unlink()
    (root / python.relative_to("/")).symlink_to(interpreter)

    libraries = libraries_loaded_by(interpreter, *stdlib.glob("lib-dynload/_ctypes.*"))
    wanted = libraries_loaded_by(*unpacked.rglob("*.so"))
    libraries |= {path for path in wanted if SYSTEM_LIBRARY.match(Path(path).name)}
    for library in libraries:
        copy_into(root, library)

    enter = [shutil.which("unshare"), "--map-root-user", f"--root={root}"]
    check_demo(*enter, python, cache="/cache")
    assert list((root / "cache").rglob("*"))  # the kernels that it compiled
    others = "import lazyfire as lf; print(*lf.sort(lf.linalg.inv(lf.eye(99) / 2).sum(0)).tolist())"
    assert run(*enter, python, "-I", "-c", others, env={}).split() == ["2.0"] * 99


def test_the_wheel_hides_what_it_carries(unpacked):
    def exported(path):
        return [line.split()[-1] for line in run("nm", "-D", "--defined-only", path).splitlines()]

    (module,) = unpacked.glob("lazyfire/_core.*.so")
    names = exported(unpacked / "lazyfire/liblazyfire.so")
    assert all(re.match(r"_Z[A-Z]+8lazyfire|LAZYFIRE", name) for name in names)
    internal = [name for name in names if re.match(r"_Z[A-Z]+8lazyfire6detail", name)]
    assert len([name for name in internal if name.endswith("@LAZYFIRE")]) == 4  # for inline code
    assert len(names) > 400
    assert exported(module) == ["PyInit__core"]

    # Of the other internals, only those that the module calls are exported.
    def private(path):
        symbols = run("nm", "-D", "--demangle", path)
        return set(re.findall(r"(lazyfire::detail::.*?)@+LAZYFIRE_PRIVATE", symbols))

    assert private(unpacked / "lazyfire/liblazyfire.so") == private(module) != set()
    for library in (unpacked / "lazyfire.libs").iterdir():
        assert re.search(r"-[0-9a-f]{8}\.so", library.name)  # so never taken for another's copy


def test_the_wheel_has_a_license_for_all_that_it_carries(unpacked):
    libraries = {re.split(r"[-.]", path.name)[0] for path in unpacked.rglob("lib*.so*")}
    carried = {LICENSE_OF_LIBRARY[name] for name in libraries - {"liblazyfire"}}
    (folder,) = unpacked.glob("*.dist-info/licenses")
    assert {path.stem for path in folder.rglob("*.txt")} >= carried | LINKED_STATICALLY
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_the_wheel_has_the_stubs(unpacked):
    """test_generated.py shows that those of the source match the module."""

    def typing_files(folder):
        paths = [*folder.rglob("*.pyi"), folder / "lazyfire/py.typed"]
        return {path.relative_to(folder): path.read_text() for path in paths}

    assert typing_files(unpacked) == typing_files(ROOT / "python")


@pytest.mark.parametrize("origin", ["sdist", "git"])
def test_pip_builds_from_source(tmp_path, origin):
    requirement = distribution("*.tar.gz") if origin == "sdist" else f"git+{ROOT.as_uri()}"
    # The build directory is named only so that ccache recognises the build.
    options = "-C", "build-dir=build/cmake", "--no-binary=lazyfire"
    python = install(requirement, tmp_path / "venv", *options, "--no-cache-dir")
    check_demo(python, cache=tmp_path / "cache")


def test_a_cmake_project_uses_the_installed_library(tmp_path):
    library, examples = ROOT / "build/library", tmp_path / "examples"
    settings = "-DCMAKE_UNITY_BUILD=ON", f"-DPython_EXECUTABLE={sys.executable}"
    run("cmake", "-S", ROOT, "-B", library, "-G", "Ninja", *settings)
    run("cmake", "--build", library)
    run("cmake", "--install", library, "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "prefix")

    shutil.copytree(ROOT / "examples/cpp", examples)
    build = examples / "build"
    run("cmake", "-S", examples, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    programs = [build / source.stem for source in examples.glob("*.cpp")]
    assert any(path.startswith(str(prefix)) for path in libraries_loaded_by(*programs))
    for program in programs:
        run(program, env={"XDG_CACHE_HOME": tmp_path / "cache"})  # each checks its own result


USES_THE_EXTENSION = """
import filters
import numpy as np, lazyfire as lf
from lazyfire.scipy import ndimage

image = lf.eye(40)
sharp = filters.sharpen(image, 2)
assert isinstance(sharp, lf.Array) and lf.explain(sharp).steps
assert lf.array_equal(sharp, image + 2 * (image - ndimage.gaussian_filter(image, 1)))
assert lf.array_equal(filters.sharpen(np.eye(40), 2), sharp)

signal = lf.array([8.0, 1, 0, 1, 0])
before = signal + 0
filters.smooth_in_place(signal[::2], 0.5)
assert (signal.tolist(), before.tolist()) == ([8, 1, 4, 1, 2], [8, 1, 0, 1, 0])

for wrong in (image, lf.arange(3), [1.0], "text"):
    try:
        filters.smooth_in_place(wrong, 0.5)
    except (TypeError, ValueError) as error:
        print(type(error).__name__)
"""


def test_an_extension_takes_and_returns_the_wheels_arrays(tmp_path):
    python = install(distribution("*.whl"), tmp_path / "venv")
    source = shutil.copytree(ROOT / "examples/extension", tmp_path / "extension")
    settings = [
        f"-Dlazyfire_DIR={run(python, '-I', '-m', 'lazyfire', 'cmake-dir').strip()}",
        f"-Dpybind11_DIR={run(sys.executable, '-m', 'pybind11', '--cmakedir').strip()}",
        f"-DPython_EXECUTABLE={python}",
    ]
    run("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", *settings)
    run("cmake", "--build", source / "build")
    variables = {"XDG_CACHE_HOME": tmp_path / "cache"}
    output = run(python, "-c", USES_THE_EXTENSION, cwd=source / "build", env=variables)
    assert output.split() == ["ValueError", "TypeError", "TypeError", "TypeError"]
