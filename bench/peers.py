"""Each row of kernels.py as a user of Numba, numexpr, JAX or PyTorch would write it for speed.

A peer's function takes its module, the row and NumPy inputs. It returns a call that finishes the
work, or None if the peer cannot express the row. The example programs are not rewritten: only
`jax.jit` can take any of them as they stand.
"""

import os
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

import kernels
from rows import Row

Call = Callable[[], Any] | None

THREADS = len(os.sched_getaffinity(0))
SLICES = 256  # the most that a sliced row takes
LEAST_PARALLEL_SIZE = 10**5


def _sliced_product(run: Callable) -> Callable | None:
    if run is kernels.each_row:
        return lambda a, b, i: b[i, :] @ a
    return (lambda a, b, i: a @ b[:, i]) if run in (kernels.each_column, kernels.each_dot) else None


def _each_slice(product: Callable, a: Any, b: Any) -> Any:
    for i in range(min(len(b), SLICES)):
        y = product(a, b, i)
    return y


def _collected_by_vmap(vmap: Callable, run: Callable) -> Callable | None:
    if run is kernels.stacked:
        return lambda a, b: vmap(lambda row: row @ a)(b)
    return (
        (lambda a, b: vmap(lambda column: a @ column, 1, 1)(b)) if run is kernels.assigned else None
    )


def jax_call(jax: ModuleType, name: str, row: Row, inputs: tuple) -> Call:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    if product := _sliced_product(row.run):
        compiled, arrays = jax.jit(product), [*map(jax.numpy.asarray, inputs)]
        return lambda: _each_slice(compiled, *arrays).block_until_ready()
    return jitted(jax, row.run, inputs)


def jitted(jax: ModuleType, run: Callable[..., Any], inputs: tuple) -> Call:
    arrays = [jax.numpy.asarray(x) for x in inputs if isinstance(x, np.ndarray)]

    def traced(*tracers: Any) -> Any:
        rest = iter(tracers)
        return run(jax.numpy, *(next(rest) if isinstance(x, np.ndarray) else x for x in inputs))

    function = _collected_by_vmap(jax.vmap, run) or traced
    try:
        jax.eval_shape(function, *arrays)
    except (TypeError, AttributeError, IndexError, NotImplementedError):
        return None  # the program writes in place, branches on data or needs more of NumPy
    compiled = jax.jit(function)
    return lambda: jax.block_until_ready(compiled(*arrays))


def torch_call(torch: ModuleType, name: str, row: Row, inputs: tuple) -> Call:
    if name not in kernels.KERNELS:
        return None
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    tensors = [torch.from_numpy(x) for x in inputs]
    # One library call is fastest without the compiler's guards around it.
    if product := _sliced_product(row.run):
        return partial(_each_slice, product, *tensors)
    if collected := _collected_by_vmap(torch.vmap, row.run):
        return partial(collected, *tensors)
    if name.startswith("gemm"):
        return partial(torch.matmul, *tensors)
    if row.run is kernels.softmax:
        return partial(torch.compile(lambda x: torch.softmax(x, 1)), *tensors)
    return partial(torch.compile(lambda *tensors: row.run(torch, *tensors)), *tensors)


def numexpr_call(numexpr: ModuleType, name: str, row: Row, inputs: tuple) -> Call:
    numexpr.set_num_threads(THREADS)

    def evaluate(expression: str, **operands: Any) -> np.ndarray:
        return numexpr.evaluate(expression, local_dict=operands)

    def arithmetic(a, b, c, d):
        constants = {"k": a.dtype.type(2.5), "one": a.dtype.type(1)}  # a literal would be float64
        return evaluate("(a * b + c * d - k * a) / (b + one)", a=a, b=b, c=c, d=d, **constants)

    def transcendental(a, b):
        return evaluate("exp(-a * b) * log(a) + tanh(b) * sin(a)", a=a, b=b)

    def sum_of_products(a, b):
        return evaluate("a * b", a=a, b=b).sum()  # its own sum runs on one thread

    def softmax(x):
        e = evaluate("exp(x - top)", x=x, top=x.max(axis=1, keepdims=True))
        return evaluate("e / total", e=e, total=e.sum(axis=1, keepdims=True))

    def stencil(u):
        sides = {"s": u[2:, 1:-1], "n": u[:-2, 1:-1], "e": u[1:-1, 2:], "w": u[1:-1, :-2]}
        return evaluate("0.2 * (c + s + n + e + w)", c=u[1:-1, 1:-1], **sides)

    def pairwise(p):
        x, y, z = np.ascontiguousarray(p.T)
        operands = {"x": x, "y": y, "z": z, "u": x[:, None], "v": y[:, None], "w": z[:, None]}
        expression = "1 / sqrt((u - x)**2 + (v - y)**2 + (w - z)**2 + eps)"
        return evaluate(expression, eps=p.dtype.type(0.01), **operands).sum(axis=1)

    def transposed_add(a, b):
        return evaluate("a + b", a=a.T, b=b)

    forms = (
        arithmetic,
        transcendental,
        sum_of_products,
        softmax,
        stencil,
        pairwise,
        transposed_add,
    )
    return _form_for(name, {form.__name__: form for form in forms}, inputs)


def numba_call(numba: ModuleType, name: str, row: Row, inputs: tuple) -> Call:
    import numba_forms

    call = _form_for(name, vars(numba_forms), inputs)
    if call is None:
        return None
    small = inputs and max(x.size for x in inputs) < LEAST_PARALLEL_SIZE
    options = {
        "parallel": "prange" in call.func.__code__.co_names and (not small or "pairwise" in name),
        "fastmath": {"reassoc", "contract", "nsz"},  # or else sums are not vectorised
        "error_model": "numpy",
    }
    return partial(numba.njit(**options)(call.func), *inputs)


def _form_for(name: str, forms: dict[str, Callable], inputs: tuple) -> partial | None:
    """The form named like the row, less its last word: a size or a dtype."""
    form = forms.get("_".join(name.split()[:-1])) if name in kernels.KERNELS else None
    return None if form is None else partial(form, *inputs)


PEERS = {"numba": numba_call, "numexpr": numexpr_call, "jax": jax_call, "torch": torch_call}
