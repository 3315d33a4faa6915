"""NumPy, refusing any statement whose result could depend on the order of a sum or on a cast."""

import ast
import warnings

import numpy

import lazyfire as lf


def H(seed, shape, dtype, low=-4, high=5):
    """Small whole numbers on the host."""
    rng, kind = numpy.random.default_rng(seed), numpy.dtype(dtype).kind
    values = rng.integers(0 if kind in "ub" else low, 2 if kind == "b" else high, shape)
    return (values + 1j * rng.integers(low, high, shape) if kind == "c" else values).astype(dtype)


def draw(seed, shape, dtype):
    """Random numbers that lazyfire leaves pending."""
    return lf.random.default_rng(lf.random.Philox4x32(seed)).integers(0, 5, shape).astype(dtype)


class Inexact(Exception):
    pass


def require_exact(dtype, bound, *operands):
    if dtype.kind in "fc":
        whole = all((x == numpy.round(x)).all() for x in operands if x.dtype.kind in "fc")
        if not whole or bound() >= 2.0 ** numpy.finfo(dtype).nmant:
            raise Inexact


def size_of(x):
    return numpy.abs(x.astype(complex if x.dtype.kind == "c" else float))


def checked_fold(name):
    def fold(x, axis=None, **options):
        x = numpy.array(x)
        dtype = options["out"].dtype if "out" in options else x.dtype
        require_exact(dtype, lambda: size_of(x).sum(axis).max(initial=0), x)
        return getattr(numpy, name)(x, axis=axis, **options)

    return fold


def checked_product(name):
    def product(a, b, **options):
        a, b = numpy.array(a), numpy.array(b)
        bound = lambda: 2 * size_of(a).sum(-1).max(initial=0) * size_of(b).max(initial=0)
        require_exact(numpy.result_type(a, b), bound, a, b)
        return getattr(numpy, name)(a, b, **options)

    return product


def checked_multiply(a, b):
    result = a * b
    if numpy.iscomplexobj(result):
        a, b, z = numpy.asarray(a), numpy.asarray(b), numpy.asarray(result)
        require_exact(z.dtype, lambda: 2 * size_of(z).max(initial=0), a, b)
    return result


def checked_add_at(target, index, values):
    values = numpy.array(values)
    bound = lambda: (
        size_of(target).max(initial=0) + size_of(values).max(initial=0) * numpy.size(index)
    )
    require_exact(target.dtype, bound, target, values)
    numpy.add.at(target, index, values)


def snapshot(value):
    """NumPy misses some overlaps in assignments; the right answer is that of a copied source."""
    return value.copy() if isinstance(value, numpy.ndarray) else value


class Reference:
    sum, cumsum, mean = (staticmethod(checked_fold(n)) for n in ("sum", "cumsum", "mean"))
    matmul, dot = (staticmethod(checked_product(n)) for n in ("matmul", "dot"))
    eval = sync = staticmethod(lambda *arrays: None)
    copyto = staticmethod(lambda to, source, **k: numpy.copyto(to, snapshot(source), **k))

    @staticmethod
    def where(condition, a, b):
        numpy.result_type(a, b).type(
            b if type(b) is int else 0
        )  # lazyfire documents this OverflowError
        return numpy.where(condition, a, b)

    def __getattr__(self, name):
        return getattr(numpy, name)


class Guard(ast.NodeTransformer):
    @staticmethod
    def call(name, *args):
        return ast.Call(ast.Name(name, ast.Load()), list(args), [])

    def visit_BinOp(self, node):
        self.generic_visit(node)
        name = {ast.MatMult: "_matmul", ast.Mult: "_multiply"}.get(type(node.op))
        return self.call(name, node.left, node.right) if name else node

    def visit_Assign(self, node):
        self.generic_visit(node)
        if isinstance(node.targets[0], ast.Subscript):
            node.value = self.call("_snapshot", node.value)
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        is_at = isinstance(node.func, ast.Attribute) and node.func.attr == "at"
        if is_at and node.func.value.attr == "add":
            return self.call("_add_at", *node.args)
        return node


def reference_names(check):
    return {
        "np": Reference(),
        "H": H,
        "D": lambda *arguments: numpy.array(draw(*arguments)),
        "check": check,
        "_matmul": Reference.matmul,
        "_multiply": checked_multiply,
        "_snapshot": snapshot,
        "_add_at": checked_add_at,
    }


def run_reference(source, names):
    code = compile(ast.fix_missing_locations(Guard().visit(ast.parse(source))), "<program>", "exec")
    with numpy.errstate(all="raise"), warnings.catch_warnings():
        warnings.simplefilter("error")
        exec(code, names)
