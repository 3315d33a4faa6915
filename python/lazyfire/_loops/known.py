"""What the functions that a loop calls mean. The compiled module asks here."""

from __future__ import annotations

import builtins
import ctypes
import inspect
import math
import operator
import random
import sys
from collections.abc import Callable
from functools import cache, partial
from types import BuiltinMethodType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy

import lazyfire
import lazyfire.linalg
from lazyfire._loops.rewrite import Rewriter
from lazyfire._loops.source import Definition, find_definition, original_of, with_sites
from lazyfire._loops.syntax import INTROSPECTION

OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}

_METHOD_TYPES = (MethodType, BuiltinMethodType)
_BUILTINS = "range len abs min max int float bool complex round divmod pow enumerate zip reversed"
_MATH = (
    "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh "
    "asinh acosh atanh cbrt erf erfc gamma lgamma floor ceil trunc fabs isnan isinf isfinite "
    "isclose degrees radians copysign fmod remainder pow hypot ldexp nextafter ulp gcd lcm isqrt "
    "comb perm factorial"
)
_ARRAY_FUNCTIONS = (
    "sum prod mean var std cumsum min max argmin argmax any all dot matmul outer where "
    "clip flip array zeros ones empty full zeros_like ones_like empty_like full_like"
)
_DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 "
    "complex128"
)

# For each method, its meaning and the function of NumPy's C interface that makes the draw. The
# methods that have none are called.
_UNIT = ("unit", "random_standard_uniform")
_COMMON_DRAWS = {
    "random": _UNIT,
    "uniform": ("uniform", "random_standard_uniform"),
    "poisson": ("poisson", None),
    "binomial": ("binomial", None),
    **dict.fromkeys(("beta", "gamma", "laplace", "logistic", "lognormal"), ("float", None)),
}
_DRAWS: dict[str, dict[str, tuple[str, str | None]]] = {
    "Generator": {
        **_COMMON_DRAWS,
        "normal": ("normal", "random_standard_normal"),
        "standard_normal": ("unit", "random_standard_normal"),
        "exponential": ("exponential", "random_standard_exponential"),
        "standard_exponential": ("unit", "random_standard_exponential"),
        "integers": ("integers", "random_bounded_uint64"),
    },
    "RandomState": {
        **_COMMON_DRAWS,
        **dict.fromkeys(("rand", "random_sample"), _UNIT),
        **dict.fromkeys(("randn", "standard_normal", "standard_exponential"), ("one_float", None)),
        "normal": ("float", None),
        "exponential": ("exponential", None),
        "randint": ("randint", "random_bounded_uint64"),
    },
    "Random": {
        "random": ("one_float", None),
        **dict.fromkeys(("uniform", "gauss", "normalvariate"), ("python_float", None)),
        **dict.fromkeys(("randint", "randrange"), ("python_int", None)),
    },
}


class OwnFunction:
    """One of the program's functions, which a nest can contain."""

    def __init__(self, code: CodeType, definition: Definition) -> None:
        rewriter = Rewriter(definition.tree)
        self.name = code.co_name
        self.locals = [*dict.fromkeys(code.co_varnames + code.co_cellvars)]
        self.parameters = code.co_argcount
        self.body = rewriter.reader.block(definition.tree.body)
        tree = rewriter.resumable(definition.tree, self.locals)
        self.resumable = with_sites(definition.compile(tree), rewriter.sites)


class Description(NamedTuple):
    identity: object
    meaning: str = ""
    is_numpy: bool = False
    address: int = 0
    function: OwnFunction | None = None


_own_functions: WeakKeyDictionary[CodeType, OwnFunction | None] = WeakKeyDictionary()


@cache
def _meanings() -> dict[int, Description]:
    found = [Description(getattr(builtins, name), name) for name in _BUILTINS.split()]
    found += [Description(getattr(math, name), f"math.{name}") for name in _MATH.split()]
    found += [Description(getattr(numpy, name), f"dtype.{name}") for name in _DTYPES.split()]
    ufuncs = {name: u.__name__ for name, u in vars(numpy).items() if isinstance(u, numpy.ufunc)}
    meanings = {name: f"ufunc.{own_name}" for name, own_name in ufuncs.items()}
    meanings |= {name: f"array.{name}" for name in _ARRAY_FUNCTIONS.split()}
    meanings |= {"amin": "array.min", "amax": "array.max"}
    for library in (lazyfire, numpy):
        is_numpy = library is numpy
        found += [Description(getattr(library, n), m, is_numpy) for n, m in meanings.items()]
        found.append(Description(library.linalg.norm, "array.norm", is_numpy))
    return {id(description.identity): description for description in found}


def _own_function(function: FunctionType) -> OwnFunction | None:
    code = original_of(function.__code__)
    if code not in _own_functions:
        unusual = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR
        unusual |= inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
        is_plain = not (
            code.co_flags & unusual or code.co_kwonlyargcount or code.co_posonlyargcount
        )
        is_ours = str(function.__module__).partition(".")[0] in ("lazyfire", "numpy")
        looks_at_its_frame = not (INTROSPECTION | {"super"}).isdisjoint(code.co_names)
        definition = is_plain and not (is_ours or looks_at_its_frame) and find_definition(code)
        try:
            _own_functions[code] = OwnFunction(code, definition) if definition else None
        except (SyntaxError, RecursionError):
            _own_functions[code] = None
    return _own_functions[code]


def _source_of(draw: Any) -> tuple[str, Any]:
    """The kind of generator behind a method or one of the older functions, if known, and itself."""
    source = getattr(draw, "__self__", None) if type(draw) in _METHOD_TYPES else None
    classes = [(random.Random, "Random")]
    if theirs := sys.modules.get("numpy.random"):
        classes += [(theirs.Generator, "Generator"), (theirs.RandomState, "RandomState")]
    if ours := sys.modules.get("lazyfire.random"):
        if any(draw is function for function in ours._functions.values()):
            source = ours._global_source()
        classes.append((ours._generators._generator_class(False, None), "Generator"))
        classes.append((ours._generators._random_state_class(False), "RandomState"))
    return next((kind for known, kind in classes if type(source) is known), ""), source


@cache
def _c_function(name: str | None) -> int:
    if name is None:
        return 0
    library = ctypes.CDLL(numpy.random._generator.__file__)
    return ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0


def describe(callee: Any) -> Description:
    """Its `identity` keeps alive what the caller recognises it by, and never an instance."""
    function = callee.__func__ if isinstance(callee, MethodType) else callee
    identity = function.__code__ if type(function) is FunctionType else None
    kind, _ = _source_of(callee)
    if kind and callee.__name__ in _DRAWS[kind]:
        meaning, symbol = _DRAWS[kind][callee.__name__]
        return Description(identity, f"draw.{meaning}", False, _c_function(symbol))
    if type(callee) is BuiltinMethodType and callee.__qualname__ == "list.append":
        return Description(None, "append")
    if id(callee) in _meanings():
        return _meanings()[id(callee)]
    own = _own_function(function) if type(function) is FunctionType else None
    return Description(identity, function=own)


def generator_of(draw: Any) -> int:
    """The address of the draw's bit generator, or 0 if native code must not use that now."""
    kind, source = _source_of(draw)
    if kind in ("", "Random"):
        return id(source) if kind else 0
    bits = source._bit_generator
    if not bits.lock.acquire(blocking=False):
        return 0
    bits.lock.release()
    return bits.ctypes.bit_generator.value  # type: ignore[no-any-return]


def resume(function: FunctionType, statement: int, details: dict[Any, Any]) -> Callable[[], Any]:
    """What finishes a call of `function` from this statement."""
    own = _own_function(function)
    assert own is not None
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in own.resumable.co_freevars)
    rest = FunctionType(own.resumable, function.__globals__, closure=closure)
    return partial(rest, statement, details)
