"""What `explain` tells users about a plan."""

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, sample
from lazyfire import profiler


@pytest.fixture
def a():
    return lf.asarray(sample((40, 40)))


def test_it_runs_nothing_and_names_what_fuses(a):
    y = lf.tanh(a * 2) + 1
    with Counted() as counts:
        plan = lf.explain(y)
    assert not any(counts.values())
    (kernel,) = plan.kernels
    assert kernel.operations == ("mul", "tanh", "add")
    assert kernel.name in kernel.source
    assert repr(plan) == str(plan)
    for part in (f"1. kernel {kernel.name}", "mul, tanh, add", kernel.reason, *kernel.outputs):
        assert part in str(plan)
    np.testing.assert_allclose(y, np.tanh(sample((40, 40)) * 2) + 1, rtol=1e-14, atol=1e-15)


def test_each_boundary_has_its_reason(a):
    plan = lf.explain(lf.exp(lf.sin(a) @ a[:, 3]))
    assert [step.kind for step in plan.steps] == ["kernel", "library", "kernel"]
    assert len({step.reason for step in plan.steps} - {""}) >= 2
    assert plan.steps[1].name == "gemv"
    assert "40" in plan.steps[1].detail
    assert plan.steps[1].detail in str(plan)


@pytest.mark.compiled
def test_a_sort_is_a_step_between_kernels(a):
    with Counted() as counts:
        plan = lf.explain(lf.sort(a * 2) + 1)
    assert not any(counts.values())
    before, sort, after = plan.steps
    assert (sort.kind, sort.name, sort.outputs) == ("library", "sort", ("int64(40, 40)",))
    assert "mul" in before.operations
    assert "add" in after.operations


def library_calls(*arrays):
    return [step for step in lf.explain(*arrays).steps if step.kind == "library"]


@pytest.mark.compiled
def test_factorisations_are_steps(a):
    assert [step.name for step in library_calls(*lf.linalg.qr(a * 2))] == ["geqrf", "orgqr"]
    assert [step.name for step in library_calls(lf.linalg.det(lf.stack([a, a])))] == ["getrf"]


@pytest.mark.parametrize(
    ("name", "routine"),
    [("cholesky", "potrf"), ("inv", "getrs"), ("svd", "gesdd"), ("eigvalsh", "syevd")],
)
def test_a_factorisation_that_can_fail_is_shown_as_having_run(a, name, routine):
    result = getattr(lf.linalg, name)(a @ a.T + lf.eye(40))
    first = library_calls(result)[0]
    assert first.name == routine
    assert "has run already" in first.reason
    lf.eval(result)
    assert lf.explain(result).steps == []


def test_a_copy_for_blas_is_shown(a):
    first, product = lf.explain(a[::2, ::2] @ a[:20]).steps
    assert product.name == "gemm"
    assert first.operations == ("copy",)
    assert "BLAS" in first.reason


@pytest.mark.compiled
def test_the_plan_is_what_then_runs(a):
    y = lf.max(lf.exp(a) @ a, axis=0) - 1
    plan = lf.explain(y)
    lf.init(kernel_profiler=True)
    try:
        profiler.clear()
        lf.eval(y)
        assert [profiler.query(step.name).counter for step in plan.steps] == [1] * len(plan.steps)
    finally:
        lf.init()
    assert lf.explain(y).steps == []
    assert "Nothing to run" in str(lf.explain(y))


def test_sources_for_both_backends(a):
    assert "define " in lf.explain(a + 1, device="cpu").kernels[0].source
    assert "__global__" in lf.explain(a + 1, device="cuda").kernels[0].source


def test_dot(a):
    dot = lf.explain(lf.sqrt(a) + a).dot
    assert dot.startswith("digraph")
    assert "sqrt" in dot
    assert dot.count("->") == 3


def test_it_takes_lists_as_eval_does(a):
    results = [a + 1, a * 2]
    assert lf.explain(results).steps == lf.explain(*results).steps


def test_bad_arguments(a):
    with pytest.raises(TypeError, match="not ndarray"):
        lf.explain(np.ones(3))
    with pytest.raises(ValueError, match="tpu"):
        lf.explain(a, device="tpu")
