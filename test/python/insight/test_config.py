"""Options: `init`, the environment, and what each option does."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import lazyfire as lf

MANUAL = Path(__file__).parents[3] / "docs" / "configuration.md"


def current():
    return {name: value for name, *_, value in lf._core._options()}


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )


@pytest.fixture(autouse=True)
def environment(tmp_path):
    """Only the device's variable is left set, and the defaults come back afterwards."""
    with pytest.MonkeyPatch.context() as patch:
        for _, variable, *_ in lf._core._options()[1:]:
            patch.delenv(variable, raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path))
        lf.init()
        yield patch
    lf.init()


def test_the_manual_has_the_current_table():
    rows = [
        f"| `{name}` | `{variable}` | {values} | {default} | {effect} |\n"
        for name, variable, values, default, effect, _ in lf._core._options()
    ]
    table = "|---|---|---|---|---|\n" + "".join(rows) + "\n"
    assert table in MANUAL.read_text(), f"docs/configuration.md should hold:\n{table}"


def test_init_names_every_option():
    assert list(lf.init.__kwdefaults__) == list(current())


def test_init_changes_what_it_names_and_with_nothing_restores_all():
    defaults = current()
    lf.init(cpu_block_dim=100)
    lf.init(log_level="ERROR", default_fp=None)
    lf.init(debug=None)
    assert current() == defaults | {"cpu_block_dim": "100", "log_level": "error"}
    lf.init()
    assert current() == defaults


@pytest.mark.parametrize("narrow", [lf.float32, np.dtype("float32"), "float32", 32])
def test_default_float(narrow):
    lf.init(default_fp=narrow)
    assert lf.ones(2).dtype == lf.asarray([1.5]).dtype == lf.random.rand(2).dtype == lf.float32
    assert lf.arange(2).dtype == lf.int64


def test_the_default_float_reaches_readers_and_callbacks():
    lf.init(default_fp=32)
    made = lf.loadtxt(["1 2"]), lf.genfromtxt(["1 2"]), lf.fromfunction(lambda i: i, (2,))
    assert [x.dtype for x in made] == 3 * [lf.float32]
    assert lf.genfromtxt(["1 2"], dtype=None).dtype == lf.int64


def test_default_integer():
    lf.init(default_ip=lf.int32)
    assert lf.arange(2).dtype == lf.asarray([1]).dtype == lf.random.randint(5, size=2).dtype == "i4"


def test_arrays_outlive_init():
    stored = lf.asarray([1.0, 2.0, 3.0])
    pending = stored / 3
    lf.init(default_fp=lf.float32, cpu_max_num_threads=1, kernel_profiler=True)
    assert (pending + stored).tolist() == [x / 3 + x for x in (1.0, 2.0, 3.0)]


@pytest.mark.parametrize(
    ("option", "value", "valid"),
    [
        ("device", "tpu", "cuda:N"),
        ("default_fp", lf.float16, "float32"),
        ("default_fp", lf.int32, "float64"),
        ("default_ip", lf.uint64, "int32"),
        ("cpu_max_num_threads", 0, "1 to 1024"),
        ("cpu_max_num_threads", 1.5, "1 to 1024"),
        ("cpu_max_num_threads", True, "1 to 1024"),
        ("cpu_block_dim", -1, "positive"),
        ("cpu_block_dim", 2**70, "positive"),
        ("gpu_block_dim", 48, "multiple of 32"),
        ("gpu_block_dim", 2048, "up to 1024"),
        ("debug", "maybe", "on/off"),
        ("log_level", "loud", "warning"),
    ],
)
def test_a_bad_value_lists_the_good_ones_and_changes_nothing(option, value, valid):
    before = current()
    with pytest.raises(ValueError, match=f"{option} cannot be .*{valid}"):
        lf.init(print_ir=True, **{option: value})
    assert current() == before


def test_an_unknown_option_lists_the_known_ones():
    before = current()
    with pytest.raises(TypeError, match=r"'threads'.*cpu_max_num_threads"):
        lf.init(debug=True, threads=None)
    assert current() == before


def test_a_missing_device_changes_nothing(environment):
    environment.delenv("LAZYFIRE_DEVICE", raising=False)
    before = current()
    with pytest.raises(RuntimeError, match="cuda:200"):
        lf.init(device="cuda:200", debug=True)
    assert current() == before


def test_auto_takes_a_gpu_if_there_is_one(environment):
    environment.delenv("LAZYFIRE_DEVICE", raising=False)
    lf.init(device="auto")
    assert lf.ones(1).device == ("cuda" if "cuda" in lf._core._devices() else "cpu")


@pytest.mark.parametrize("text", ["1", "true", "TRUE", "On", "0", "False", "oFF"])
def test_boolean_variables(environment, text):
    environment.setenv("LAZYFIRE_DEBUG", text)
    lf.init()
    assert current()["debug"] == ("on" if text.lower() in ("1", "true", "on") else "off")


def test_a_variable_overrides_the_argument(environment):
    environment.setenv("LAZYFIRE_DEFAULT_FP", "32")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        lf.init(default_fp=lf.float32)
        with pytest.raises(RuntimeWarning):
            lf.init(default_fp=lf.float64, debug=True)
    assert current()["debug"] == "off"
    with pytest.warns(RuntimeWarning, match="LAZYFIRE_DEFAULT_FP=float32.*overrides") as caught:
        lf.init(default_fp=lf.float64)
    assert caught[0].filename == __file__
    assert lf.ones(1).dtype == lf.float32


def test_variables_work_without_init():
    script = "import lazyfire as lf; print(lf.ones(1).dtype, lf.arange(1).dtype)"
    result = python("-c", script, LAZYFIRE_DEFAULT_FP="32", LAZYFIRE_DEFAULT_IP="32")
    assert result.stdout == "float32 int32\n", result.stderr


def test_a_bad_variable_is_an_ordinary_error():
    result = python(
        "-c", "import lazyfire as lf; print(lf.ones(1))", LAZYFIRE_PRINT_IR="yes please"
    )
    assert result.returncode == 1
    assert "LAZYFIRE_PRINT_IR is 'yes please': use 1/0" in result.stderr


@pytest.mark.parametrize(("text", "limit"), [("1", 1), ("1,4", 1), ("junk", None), ("0", None)])
def test_threads_follow_openmp(environment, text, limit):
    environment.delenv("OMP_NUM_THREADS", raising=False)
    lf.init()
    unlimited = current()["cpu_max_num_threads"]
    environment.setenv("OMP_NUM_THREADS", text)
    lf.init()
    assert current()["cpu_max_num_threads"] == str(limit or unlimited)


def test_threads_follow_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        lf.init()
        assert current()["cpu_max_num_threads"] == "1"
    finally:
        os.sched_setaffinity(0, allowed)


def test_cache_directory(tmp_path):
    assert current()["cache_dir"] == str(tmp_path / "lazyfire")
    lf.init(cache_dir=tmp_path)
    assert current()["cache_dir"] == str(tmp_path)
    for off in ("off", False, 0, ""):
        lf.init(cache_dir=off)
        assert current()["cache_dir"] == ""


@pytest.mark.parametrize("name", ["~/kernels", "kernels"])
def test_the_cache_directory_is_made_absolute(environment, tmp_path, name):
    environment.setenv("HOME", str(tmp_path))
    environment.chdir(tmp_path)
    lf.init(cache_dir=name)
    assert current()["cache_dir"] == str(tmp_path / "kernels")


def test_print_ir_and_the_log_report_each_new_kernel_once(capfd):
    x = lf.asarray(np.arange(9, dtype="int16"))
    build = lambda: ((x ^ 3) * x | 5) - (x & 6)
    (kernel,) = lf.explain(build()).kernels
    lf.init(print_ir=True, log_level="info", cache_dir="off")
    for _ in range(2):
        lf.eval(build())
    printed, logged = capfd.readouterr()
    assert printed.count(f"==== {kernel.name} for {x.device} ====") == 1
    assert printed.count(kernel.name) > 1  # the source follows
    assert logged.count(f"lazyfire info: compiled {kernel.name}") == 1


def test_debug_evaluates_operation_by_operation():
    x = lf.asarray([1.0, 2.0])
    lf.init(debug=True)
    before = lf.stats()["kernel_launches"]
    y = (x + 1) * x - 2
    assert lf.stats()["kernel_launches"] - before == 3
    assert y.tolist() == [0, 4]


@pytest.mark.parametrize(
    ("operation", "message"),
    [(lambda x: lf.sqrt(x), "sqrt.*NaN"), (lambda x: 1 / x, "div.*infinit")],
)
def test_debug_warns_at_the_first_bad_value_only(operation, message):
    x = lf.asarray([-1.0, 0.0, 1.0])
    lf.init(debug=True)
    with pytest.warns(RuntimeWarning, match=message) as caught:
        lf.sum(operation(x * 2) + 1)
    assert [(w.filename, w.lineno) for w in caught] == [
        (__file__, operation.__code__.co_firstlineno)
    ]


def test_info_has_what_a_bug_report_needs(tmp_path):
    result = python("-m", "lazyfire", "info", LAZYFIRE_CACHE_DIR=str(tmp_path))
    assert result.returncode == 0, result.stderr
    for part in (lf.__version__, np.__version__, "features: ", "OpenBLAS", "threads: ", "\ncuda\n"):
        assert part in result.stdout
    assert f"cache_dir: {tmp_path} (from LAZYFIRE_CACHE_DIR)" in result.stdout


def test_info_ends_quietly_when_its_reader_has_left():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        command = [sys.executable, "-m", "lazyfire", "info"]
        result = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert result.stderr == ""
