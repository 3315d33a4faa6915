"""The guards on performance that need no clock."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

BENCH = Path(__file__).parents[3] / "bench"

pytestmark = pytest.mark.cpu_only


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    return importlib.import_module


def test_no_row_does_more_work_than_is_recorded():
    done = subprocess.run([sys.executable, BENCH / "counts.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_one_more_launch_is_an_excess(bench):
    excesses = bench("counts").excesses
    recorded = {"row": {"kernel_launches": 1, "bytes_copied": 0}}
    assert not excesses(recorded, recorded)
    assert len(excesses({"row": {"kernel_launches": 2, "bytes_copied": 8}}, recorded)) == 2


def test_regressions_are_told_from_noise(bench):
    regress = bench("regress")
    noise = np.random.default_rng(0).lognormal(0, 0.08, (1000, 2, regress.CONFIRMING_ROUNDS))

    def alarms(slowdown):
        return sum(regress.has_slowed(list(old), list(slowdown * new), 0.1) for old, new in noise)

    assert alarms(1.0) <= 5
    assert alarms(1.3) >= 980

    # Rounds that something else disturbed do not hide a slowdown.
    assert regress.has_slowed([1.0] * 20 + [3.0] * 2, [1.5] * 22, 0.1)
    assert regress.signed_rank_chance([1.0, -2.0, 3.0]) == 3 / 8


def test_a_slowdown_is_traced_to_its_kernel(bench):
    regress = bench("regress")
    old = [regress.Sample(3.0, {"steady": 1.0, "culprit": 2.0})] * 11
    new = [regress.Sample(5.0, {"steady": 1.0, "culprit": 3.0, "extra": 1.0})] * 11
    lines = regress.explain_slowdown(old, new, 0.1)
    assert lines == ["culprit: 2.00 s -> 3.00 s", "extra: new -> 1.00 s"]
