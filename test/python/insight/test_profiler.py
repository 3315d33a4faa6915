"""The profiler's counts, times and attribution, checked against known work."""

import gc
import json
import multiprocessing
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted
from lazyfire import profiler

pytestmark = pytest.mark.compiled

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def x():
    """A thousand numbers in memory, and an empty profile."""
    values = lf.array(np.linspace(1, 2, 1000))
    lf.init(kernel_profiler=True)
    profiler.clear()
    yield values
    lf.init()


@pytest.fixture
def events(tmp_path):
    def read(*kinds):
        profiler.export_trace(tmp_path / "trace.json")
        trace = json.loads((tmp_path / "trace.json").read_text(encoding="utf-8"))["traceEvents"]
        return [event for event in trace if event.get("cat") in (kinds or ["kernel"])]

    return read


def line_here():
    return sys._getframe(1).f_lineno


def test_counts_and_times_agree_with_the_launches(x, events):
    (kernel,) = lf.explain(lf.tanh(x) + 1).kernels
    start = time.perf_counter()
    for _ in range(7):
        lf.eval(lf.tanh(x) + 1)
    result = profiler.query(kernel.name)
    wall = time.perf_counter() - start

    durations = [event["dur"] / 1e3 for event in events()]
    assert result.counter == len(durations) == 7
    assert 0 < result.min <= result.avg <= result.max
    expected = (min(durations), max(durations), np.mean(durations))
    assert (result.min, result.max, result.avg) == pytest.approx(expected)
    assert profiler.total_time() == pytest.approx(7 * result.avg / 1e3)
    assert profiler.total_time() < wall


def test_compilation_is_apart_from_run_time(x, events):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAZYFIRE_CACHE_DIR", "off")
        lf.init(kernel_profiler=True)
    with Counted() as counts:
        lf.eval(lf.cbrt(x) * lf.log2(x) - lf.ceil(x) / x)
    (compilation,), (launch,) = events("compile"), events()
    assert compilation["name"] == f"compile {launch['name']}"
    assert compilation["dur"] / 1e6 == pytest.approx(counts["compile_seconds"], abs=1e-8)
    assert compilation["ts"] + compilation["dur"] <= launch["ts"]
    assert profiler.total_time() == pytest.approx(launch["dur"] / 1e6)
    assert profiler.query(launch["name"]).counter == 1


def test_bytes_and_shapes(x, events):
    lf.eval((x * x).astype("float32"))
    (launch,) = events()
    assert (launch["args"]["bytes_read"], launch["args"]["bytes_written"]) == (8000, 4000)
    assert "1000" in launch["args"]["shapes"]
    assert re.search(
        "thread" if x.device == "cpu" else "grid.*block.*reg", launch["args"]["launch"]
    )


def test_library_calls_and_copies_are_recorded(x, events):
    a = lf.array(np.eye(40) * 2)
    assert [copy["args"]["bytes_written"] for copy in events("copy")] == [a.nbytes]
    lf.eval(a @ (a + 1))
    lf.eval(a @ a[0])
    lf.linalg.cholesky(a)
    assert [profiler.query(name).counter for name in ("gemm", "gemv", "potrf")] == [1, 1, 1]


def test_work_belongs_where_it_was_written(x, events):
    with profiler.scope("written"):
        y, line = lf.sqrt(x) * 2, line_here()
    assert profiler.query("written") == (0, 0, 0, 0)
    with profiler.scope("evaluated"):
        lf.eval(y)
    assert (profiler.query("written").counter, profiler.query("evaluated").counter) == (1, 0)
    (launch,) = events()
    assert (launch["args"]["file"], launch["args"]["line"]) == (__file__, line)


def test_a_scope_keeps_work_that_fuses_into_a_consumer_outside(x):
    @profiler.scope("model")
    def model():
        return lf.exp(x)

    for _ in range(3):
        float(lf.sum(model()))
    assert profiler.query("model").counter == 3


def test_the_line_is_the_users_even_through_numpy_and_our_own_python(x, events):
    rng = lf.random.default_rng(lf.random.Philox4x32(0))
    drawn, line = np.sum(rng.random((8, 9)), axis=0), line_here()
    lf.eval(drawn)
    assert [(e["args"]["file"], e["args"]["line"]) for e in events()] == [(__file__, line)]


def test_scopes_nest_and_end_with_exceptions(x, capsys):
    with pytest.raises(KeyError), profiler.scope("outer"):
        lf.eval(x + 1)
        with profiler.scope("inner"):
            lf.eval(x + 1, x[:5] + 1)
            raise KeyError
    lf.eval(x + 1)
    assert (profiler.query("outer").counter, profiler.query("inner").counter) == (3, 2)
    profiler.print_info()
    assert re.search(r" 3  outer\n.* 2    inner\n", capsys.readouterr().out)


def test_scopes_left_out_of_turn_do_not_linger(x, events):
    def suspended(name):
        with profiler.scope(name):
            yield

    first, second = suspended("first"), suspended("second")
    next(first), next(second)
    first.close(), second.close()
    lf.eval(x + 1)
    assert "scope" not in events()[0]["args"]


def test_each_thread_has_its_own_scope(x):
    together = threading.Barrier(3)

    def work(count):
        with profiler.scope(f"thread {count}"):
            together.wait()
            for _ in range(count):
                lf.eval(x * 3)

    threads = [threading.Thread(target=work, args=(count,)) for count in (20, 30, 40)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [profiler.query(f"thread {count}").counter for count in (20, 30, 40)] == [20, 30, 40]


@pytest.mark.cpu_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_another_thread_records_can_profile(x):
    done = threading.Event()

    def keep_launching():
        while not done.is_set():
            lf.eval(lf.ones(200_000) + 1)

    def in_child():
        with profiler.scope("child"):
            lf.eval(x + 1)
        assert profiler.query("child").counter == 1

    thread = threading.Thread(target=keep_launching)
    thread.start()
    try:
        for _ in range(5):
            child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
            child.start()
            child.join(60)
            assert child.exitcode == 0
    finally:
        done.set()
        thread.join()


def test_finding_the_line_never_starts_a_collection(x):
    """A collection under the graph lock would deadlock as soon as it freed an array."""

    def in_new_frame():
        cycle = [x + 1]
        cycle.append(cycle)

    thresholds = gc.get_threshold()
    gc.set_threshold(1)
    try:
        for _ in range(200):
            in_new_frame()
    finally:
        gc.set_threshold(*thresholds)
    assert gc.isenabled()


def test_the_count_table(x, capsys):
    for _ in range(3):
        lf.eval(x + x)
    lf.eval(lf.sin(x))
    profiler.print_info("count")
    summary, table, *_ = capsys.readouterr().out.split("\n\n")
    header, *rows = (re.split(r"\s{2,}", line.strip()) for line in table.splitlines())
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert "launches: 4" in summary
    assert sorted(row["count"] for row in rows) == ["1", "3"]
    assert float(rows[0]["total ms"]) >= float(rows[1]["total ms"])
    assert sum(float(row["share"].rstrip("%")) for row in rows) == pytest.approx(100, abs=0.11)
    for row in rows:
        assert float(row["GB/s"]) == pytest.approx(
            0.016 / profiler.query(row["name"].split()[0]).avg, abs=0.06
        )
        assert re.fullmatch(r"test_profiler.py:\d+ in test_the_count_table", row["written at"])


def test_the_trace_table_has_a_row_for_each_launch(x, capsys):
    for _ in range(5):
        lf.eval(x + x)
    profiler.print_info("trace")
    assert len(re.findall(r" 8000 +8000 .* kernel ", capsys.readouterr().out)) == 5


@pytest.mark.large
def test_totals_stay_exact_when_the_trace_is_full(x, events):
    with profiler.scope("many"):
        for _ in range(70_000):
            lf.eval(x + x)
    assert profiler.query("many").counter == 70_000
    assert len(events("kernel", "compile")) == 65_536


def test_names_are_escaped(x, events):
    name = 'a "b" \\ {c}\n\t\x01 é 火 🔥'
    with profiler.scope(name):
        lf.eval(x + 1)
    assert events()[0]["args"]["scope"] == name


def test_clear(x):
    with profiler.scope("gone"):
        lf.eval(x + 1)
    profiler.clear()
    assert profiler.total_time() == 0
    with pytest.raises(ValueError, match="call eval first"):
        profiler.query("gone")


def test_errors_say_what_to_do(x, tmp_path):
    with profiler.scope("known"):
        lf.eval(x + 1)
    for call, error, message in [
        (lambda: profiler.query("unknown"), ValueError, "'unknown'.* known"),
        (lambda: profiler.print_info("all"), ValueError, "'count' or 'trace'"),
        (lambda: profiler.set_toolkit("nsight"), ValueError, "'default' or 'cupti'"),
        (lambda: profiler.predefined_metrics("x"), ValueError, "global_access, shared_access"),
        (lambda: profiler.scope(print), TypeError, "needs a name"),
        (lambda: profiler.export_trace(tmp_path / "no" / "t.json"), FileNotFoundError, "t.json"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_nothing_is_recorded_or_read_while_it_is_off(x, tmp_path):
    lf.init(kernel_profiler=False)
    with profiler.scope("harmless"):
        lf.eval(x + 1)
    for call in (
        profiler.print_info,
        profiler.total_time,
        lambda: profiler.query("harmless"),
        lambda: profiler.export_trace(tmp_path / "t.json"),
    ):
        with pytest.raises(RuntimeError, match="kernel_profiler=True"):
            call()
    lf.init(kernel_profiler=True)
    assert profiler.total_time() == 0


def test_without_a_gpu_cupti_is_refused_with_the_reason(x, capfd):
    if lf._core._devices() == ("cpu",):
        assert profiler.set_toolkit("cupti") is False
        assert "CUPTI cannot be used: cannot use device 'cuda'" in capfd.readouterr().err
    assert profiler.set_toolkit("default") is True
    metrics = profiler.predefined_metrics("cache_hit_rate")
    with pytest.warns(RuntimeWarning, match="only times"), profiler.collect_metrics(metrics):
        lf.eval(x + 1)
    assert profiler.total_time() > 0


def test_a_metrics_format_is_checked(x):
    with (
        pytest.raises(ValueError, match="cannot print a number"),
        profiler.collect_metrics([profiler.Metric("dram__bytes.sum", "bytes", "{:s}")]),
    ):
        pass


def profile_script(*arguments):
    command = [sys.executable, "-m", "lazyfire", "profile", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_profiles_an_unmodified_script(tmp_path):
    (tmp_path / "sibling.py").write_text("size = 100\n")
    (tmp_path / "script.py").write_text(
        "import sys, sibling, lazyfire as lf\n"
        "lf.init()\n"
        "print(__name__, sys.argv[1:], lf.arange(sibling.size).sum())\n"
        "sys.exit(3)\n"
    )
    result = profile_script("--export", tmp_path / "t.json", tmp_path / "script.py", "--mode", "x")
    assert result.returncode == 3, result.stderr
    assert result.stdout.startswith("__main__ ['--mode', 'x'] 4950\n")
    assert "script.py:3" in result.stdout
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]


@pytest.mark.large
def test_the_finite_element_example_shows_its_stiffness_product():
    path = EXAMPLES / "implicit_fem.py"
    result = subprocess.run([sys.executable, path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    found = re.findall(r"stiffness_product: implicit_fem.py:(\d+)", result.stdout)
    source = path.read_text().splitlines()
    assert any("add.at(force" in source[int(line) - 1] for line in found)


needs_cupti_stand_in = pytest.mark.skipif(
    not any(
        Path(folder, "libcupti_stand_in.so").exists()
        for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":")
    ),
    reason="needs the stand-in for CUPTI, whose counts are known",
)


@needs_cupti_stand_in
def test_counters_join_the_trace_and_the_earlier_set_returns(x, events, capsys):
    x = x.to_device("cuda")
    total = profiler.Metric("dram__bytes.sum", "moved", "{:.0f} B")
    rate = profiler.Metric("lts__t_sector_hit_rate.pct")
    assert profiler.set_toolkit("cupti")
    try:
        with profiler.collect_metrics([total]):
            with pytest.raises(KeyError), profiler.collect_metrics([rate, total]):
                lf.eval(x + 1)
                raise KeyError
            with (
                pytest.raises(ValueError, match="cannot collect 'nonsense'"),
                profiler.collect_metrics([profiler.Metric("nonsense")]),
            ):
                pass
            lf.eval(x + 1)
        lf.eval(x + 1)
    finally:
        profiler.set_toolkit("default")

    # The stand-in gives 10 over 1 us, then 50 over 3 us.
    counted = [(e["args"].get(total.name), e["args"].get(rate.name)) for e in events()]
    assert counted == [(60, 40), (60, None), (None, None)]
    assert [event["dur"] for event in events()[:2]] == [4, 4]
    profiler.print_info("trace")
    assert re.search(rf"(?s){rate.name} +moved .* 40 +60 B .* - +60 B ", capsys.readouterr().out)


@needs_cupti_stand_in
def test_without_permission_cupti_is_refused_with_the_remedy():
    result = subprocess.run(
        [sys.executable, "-c", "import lazyfire; print(lazyfire.profiler.set_toolkit('cupti'))"],
        env=os.environ | {"LAZYFIRE_TEST_DENY_COUNTERS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.stdout == "False\n"
    assert "INSUFFICIENT_PRIVILEGES; counters need root" in result.stderr
