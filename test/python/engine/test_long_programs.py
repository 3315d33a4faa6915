"""Long random programs give NumPy's values, and the same bits wherever they are evaluated.

LAZYFIRE_TEST_SCALE multiplies the number of programs.
"""

import ast
import os
import random

import numpy as np
import pytest

import lazyfire as lf
from long_programs.generator import Generator
from long_programs.reference import H, draw, reference_names, run_reference

SCALE = float(os.environ.get("LAZYFIRE_TEST_SCALE", "1"))

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def seeds(count):
    return pytest.mark.parametrize("seed", range(max(round(count * SCALE), 1)))


def values_read(source, make=H, **names):
    found = []
    names |= {"np": lf, "H": make, "D": draw}
    exec(
        compile(source, "<program>", "exec"), names | {"check": lambda x: found.append(np.array(x))}
    )
    return found


@pytest.mark.large
@seeds(12)
def test_values_are_numpys(seed):
    source, wanted = Generator(f"values/{seed}", True).program(), []
    run_reference(source, reference_names(lambda x: wanted.append(np.array(x))))
    for level in ("auto", "always"):
        lf.init(compile=level)
        for got, want in zip(values_read(source), wanted, strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


class InsertEval(ast.NodeTransformer):
    """Passes some of the intermediate results through `E`."""

    def __init__(self, chance, share):
        self.chance, self.share = chance, share

    def wrap(self, node):
        self.generic_visit(node)
        if self.chance.random() >= self.share:
            return node
        return ast.Call(ast.Name("E", ast.Load()), [node], [])

    visit_BinOp = visit_UnaryOp = visit_Call = wrap


def evaluated(value):
    lf.eval(value)
    return value


def inexact(seed, shape, dtype, *bounds):
    values = np.asarray(H(seed, shape, dtype, *bounds))
    if values.dtype.kind in "fc":
        values += np.random.default_rng(seed).uniform(0, 0.01, shape).astype(dtype)
    return values


def assert_eval_changes_no_bit(source, seed):
    lf.init(compile="never")
    plain = values_read(source, inexact)
    for share, level in ((0, "always"), (0.3, "never"), (1, "auto")):
        lf.init(compile=level)
        tree = InsertEval(random.Random(seed), share).visit(ast.parse(source))
        changed = values_read(ast.unparse(tree), inexact, E=evaluated)
        for position, (got, want) in enumerate(zip(changed, plain, strict=True)):
            np.testing.assert_array_equal(got, want, f"value {position} of:\n{source}", strict=True)


OPERANDS = [
    "a", "a * b", "a.T.T[::-1] + b", "np.sqrt(abs(a)) / (abs(b) + 1)", "a * f", "f + 1", "a * s",
    "a - b[..., :1]", "a[:1] * b", "np.roll(a, 3, -1) * b", "(a.astype(float) / 3).astype(a.dtype)",
    "np.exp(a / 9) * np.sin(b) + np.tanh(a)", "a * (b > 0)", "a - a.mean(-1, keepdims=True)",
    "a / abs(b).sum(0)", "a[..., None] * b[..., None, :9]",
    "(a[..., None] * b[..., None, :9]).sum(-1)",
]  # fmt: skip
FOLDS = [
    "{}.sum()", "{}.sum(0)", "{}.sum(-1)", "{}.mean((0, -1) if a.ndim > 1 else 0)", "{}.std(-1)",
    "np.linalg.norm({}, axis=0)", "{}.cumsum(-1)", "(1 + {} / 999).prod(-1)",
    "{}.ravel() @ {}.ravel()",
]  # fmt: skip
USES = ["{}", "{} * 2 + 1", "np.max({})", "np.sum({})", "np.atleast_1d({}).T[..., ::2] + 0"]
SHAPES = [(9,), (500,), (9000,), (70_001,), (40, 3), (3, 40), (33, 17), (300, 260), (2, 40_000),
          (20_000, 5), (9, 10, 11), (50, 40, 3), (70, 2, 500)]  # fmt: skip


def fold_program(chance, largest):
    shape = chance.choice([shape for shape in SHAPES if np.prod(shape) <= largest])
    dtype = chance.choice(["float32", "float64", "complex128"])
    lines = [
        f"a, b = (np.array(H(k, {shape}, '{dtype}')) for k in (1, 2))",
        f"f = np.asfortranarray(np.array(H(3, {shape}, '{dtype}')))",
        f"s = np.array(H(4, {(*shape[:-1], 2 * shape[-1] + 1)}, '{dtype}'))[..., 1::2]",
    ]
    for _ in range(6):
        operand = f"({chance.choice(OPERANDS)})"
        lines.append(
            f"check({chance.choice(USES).format(chance.choice(FOLDS).format(operand, operand))})"
        )
    return "\n".join(lines)


@pytest.mark.cpu_only
@seeds(25)
def test_eval_changes_no_bit_of_a_fold(seed):
    assert_eval_changes_no_bit(fold_program(random.Random(seed), 10**5), seed)


@pytest.mark.cpu_only
@seeds(6)
def test_eval_changes_no_bit_of_a_long_program(seed):
    generator = Generator(f"bits/{seed}", True)
    del generator.mix["product_loop"]  # products gathered into one gemm agree only to rounding
    assert_eval_changes_no_bit(generator.program(), seed)
