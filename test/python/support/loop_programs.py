"""Seeded random programs of Python loops, which must mean the same with `compile` as without.

    python test/python/support/loop_programs.py --minutes 60 [--first SEED]

Each runs on NumPy, and is the reference for its compiled form on NumPy's arrays and on ours. One
that rounds in lazyfire's own way is compared with itself, uncompiled, on ours. The comparison takes
in every variable's type and bits, all arrays, the generators, and an exception's type and lines.
"""

import argparse
import collections
import linecache
import math
import random
import sys
import time
import traceback
import warnings
from types import FunctionType

import numpy as np

import lazyfire as lf

INTEGERS = ["int64", "int64", "int32", "int16", "int8", "uint8", "uint16", "uint32", "uint64"]
REALS = ["float64", "float64", "float64", "float32", "float16"]
COMPLEXES = ["complex128", "complex64"]
SPECIALS = [0.0, -0.0, math.inf, -math.inf, math.nan, 1e300, 1e-300, 2.0**53]
LENGTH = 7


class Writer:
    """Integers are named k and p, other numbers x and a, vectors v, and matrices P and A."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.is_exact = self.rng.random() < 0.7
        self.risk = self.rng.choice([0, 0, 0.02, 0.1])  # of what may raise
        self.has_slices = self.rng.random() < 0.5
        self.has_draws = self.rng.random() < 0.2
        self.is_parallel = self.rng.random() < 0.3
        self.counters = []
        self.functions = []
        self.depth = 0
        self.names = 0

    def pick(self, *options):
        """One of these, each a text or a function that gives one."""
        chosen = self.rng.choice([option for option in options if option])
        return chosen() if callable(chosen) else chosen

    def risky(self):
        return self.rng.random() < self.risk

    def index(self):
        if self.risky():
            return self.pick(lambda: self.integer(1), "9", "-8", "x0", "True")
        counter = self.pick(*self.counters, "2")
        return self.pick(
            counter,
            counter,
            counter,
            f"{counter} - 1",
            f"-{counter}",
            lambda: f"({self.integer(1)}) % {LENGTH}",
            f"order[{counter}]",
            "-1",
        )

    def small(self):
        """An integer that cannot grow with the iterations."""
        return self.pick(
            *self.counters, *"1237", lambda: f"p{self.rng.randrange(2)}[{self.index()}]"
        )

    def integer(self, depth):
        if depth <= 0:
            return self.pick(self.small, "k0", "k1", "k2", "k0", self.risky() and "2**62", "n")

        def sub():
            return self.integer(depth - 1)

        return self.pick(
            sub,
            lambda: f"({sub()} {self.pick(*'++-&|^')} {sub()})",
            lambda: f"({sub()} * {self.small()})",
            lambda: (
                f"({sub()} {self.pick('//', '%')} {sub() if self.risky() else self.pick(*'357')})"
            ),
            lambda: f"({sub()} {self.pick('<<', '>>')} {self.pick('1', '3', *self.counters)})",
            lambda: f"{self.pick('-', '~', '+', 'abs', 'int')}({sub()})",
            lambda: f"({self.small()} ** {self.pick('2', '3', *self.counters)})",
            lambda: f"{self.pick('min', 'max')}({sub()}, {sub()})",
            lambda: f"({sub()} if {self.condition(depth - 1)} else {sub()})",
            lambda: f"({sub()} {self.pick('and', 'or')} {sub()})",
            lambda: f"P[{self.index()}, {self.index()}]",
            lambda: f"({self.condition(depth - 1)}) + {sub()}",
            lambda: f"xp.{self.rng.choice(INTEGERS)}({self.small()})",
            lambda: self.pick("len(a0)", "A.shape[1]", "P.size", "pair[1]", "box.count"),
            lambda: f"math.{self.pick('gcd', 'lcm')}({self.small()}, {sub()})",
            lambda: f"{self.pick('int', 'round', 'math.floor')}(plain[{self.index()}])",
            self.risky() and (lambda: f"int({self.real(depth - 1)})"),
            self.has_slices
            and (lambda: f"p0[{self.span()}].{self.pick('sum', 'max', 'argmin', 'any')}()"),
            self.has_slices and (lambda: f"(p0[1:4] @ P[{self.index()}, :3])"),
            self.has_draws
            and (lambda: self.pick("rng.integers(5)", "old.randint(2, 9)", "std.randint(0, 5)")),
        )

    def real(self, depth):
        if depth <= 0:
            return self.pick(
                "x0",
                "x1",
                "x2",
                lambda: repr(self.rng.choice([0.5, 2.0, 0.1, 3.25, 1e-3])),
                lambda: f"a{self.rng.randrange(2)}[{self.index()}]",
                lambda: f"A[{self.index()}, {self.index()}]",
                lambda: f"A[{self.index()}][{self.index()}]",
                lambda: self.integer(0),
            )

        def sub():
            return self.real(depth - 1)

        def tame():
            return sub() if self.risky() else f"plain[{self.index()}]"

        exact = ["sqrt", "abs", "floor", "sign", "square", "rint"]
        ufuncs = exact if self.is_exact else [*exact, "exp", "sin", "log1p", "tanh"]
        maths = ["sqrt", "exp", "log", "sin", "atan", "erf", "gamma", "fabs", "degrees", "tanh"]
        return self.pick(
            sub,
            lambda: f"({sub()} {self.pick(*'+-')} {sub()})",
            lambda: f"({sub()} {self.pick(*'+-')} {sub()})",
            lambda: f"(1.5 * {sub()} * {sub()})",
            lambda: f"({sub()} {self.pick('/', '/', '//', '%')} {tame()})",
            lambda: f"({self.integer(depth - 1)} / {self.pick('3', '256', '2.5')})",
            lambda: f"({tame()} ** {self.pick('2', '0.5', '-1', '1.7', '3')})",
            # `a0[True]` would be an array, whose powers are not bound to have NumPy's last bit.
            lambda: f"(a0[{self.index().replace('True', '1')}] ** {self.pick('2', '0.5', '3')})",
            lambda: f"{self.pick('-', 'abs', 'float')}({sub()})",
            lambda: f"{self.pick('min', 'max')}({sub()}, {sub()}, 0)",
            lambda: f"({sub()} if {self.condition(depth - 1)} else {sub()})",
            lambda: f"math.{self.pick(*maths)}({tame()})",
            lambda: f"math.{self.pick('atan2', 'hypot', 'pow', 'fmod', 'log')}({tame()}, {tame()})",
            lambda: f"xp.{self.pick(*ufuncs)}({self.pick('a0', 'a1', 'plain')}[{self.index()}])",
            lambda: f"xp.{self.pick('minimum', 'add')}({sub()}, {sub()})",
            # IEEE 754 leaves the sign of a computed NaN open, so `fmin` keeps it from being read.
            lambda: f"xp.copysign({sub()}, xp.fmin({sub()}, 1))",
            lambda: f"xp.{self.rng.choice(REALS)}({sub()})",
            lambda: f"({self.complex(depth - 1)}).{self.pick('real', 'imag')}",
            lambda: f"abs({self.complex(depth - 1)})",
            lambda: self.call(depth - 1),
            self.has_slices and (lambda: f"v0[{self.pick('0', '-1')}]"),
            self.has_slices and (lambda: f"({self.vector(1)}).{self.pick('max', 'min')}()"),
            self.has_slices and not self.is_exact and self.fold,
            self.has_slices and not self.is_exact and self.fold,
            self.has_draws and self.draw,
        )

    def draw(self):
        return self.pick(
            *("rng.random()", "rng.normal(1, 2)", "rng.uniform(-1, 2.5)", "rng.exponential(2)"),
            *("old.rand()", "old.randn()", "old.uniform(1, 3)", "xp.random.random()"),
            *("std.random()", "std.gauss(0, 1)", "rng.standard_normal()", "rng.poisson(3)"),
        )

    def complex(self, depth):
        if depth <= 0:
            return self.pick("z", "(0.5 - 2j)", lambda: f"c[{self.index()}]")
        sub = self.complex(depth - 1)
        return self.pick(
            lambda: f"({sub} {self.pick(*'+-**/')} {self.complex(0)})",
            lambda: f"({sub} {self.pick(*'+-*')} {self.real(0)})",
            lambda: f"({self.real(0)} {self.pick(*'+*/')} {sub})",
            f"({sub} ** 2)",
            f"({sub}).conjugate()",
            lambda: f"complex({self.real(0)}, 1)",
        )

    def condition(self, depth):
        def side():
            return self.rng.choice([self.integer, self.real])(max(depth - 1, 0))

        def sub():
            return self.condition(depth - 1)

        return self.pick(
            lambda: f"{side()} {self.pick('<', '<=', '>', '>=', '==', '!=')} {side()}",
            lambda: f"{side()} < {side()}",
            lambda: f"{self.small()} % 2",
            lambda: f"flags[{self.index()}]",
            depth > 0 and (lambda: f"({sub()} {self.pick('and', 'or')} {sub()})"),
            depth > 0 and (lambda: f"(not {sub()})"),
            depth > 0 and (lambda: f"0 < {side()} <= {side()}"),
        )

    def span(self):
        """A slice of three elements."""
        counter = self.pick(*self.counters, "1")
        if self.risky():
            return self.pick(f":{counter}", f"{counter}:", f"{counter}::-2", f"-9:k0:{counter}")
        start = f"{counter} % 4"
        return self.pick(":3", "1:4", "-3:", "::3", "4:1:-1", f"{start}:{start} + 3")

    def view(self, integral=False):
        vector, matrix = ("p0", "P") if integral else (self.pick("a0", "a1"), "A")
        return self.pick(
            lambda: f"{vector}[{self.span()}]",
            lambda: f"{matrix}[{self.index()}, {self.span()}]",
            lambda: f"{matrix}[{self.span()}, {self.index()}]",
            lambda: f"{matrix}.T[{self.index()}][{self.span()}]",
            lambda: f"{vector}[order[{self.span()}]]",
        )

    def vector(self, depth):
        if depth <= 0:
            return self.pick(self.view, self.view, lambda: self.view(True), "v0", "v1")

        def sub():
            return self.vector(depth - 1)

        return self.pick(
            sub,
            lambda: f"({sub()} {self.pick(*'+-*/')} {sub()})",
            lambda: f"({self.real(1)} {self.pick(*'+-*')} {sub()})",
            lambda: f"({sub()} {self.pick('* 2', '** 2', '/ 4', '% 3', '> 1')})",
            lambda: f"xp.{self.pick('abs', 'flip', 'zeros_like', 'square')}({sub()})",
            lambda: f"xp.where({sub()} > 1, {sub()}, {self.real(0)})",
            lambda: f"xp.clip({sub()}, 1, 2.5)",
            lambda: f"{sub()}.{self.pick('copy()', 'astype(xp.float32)')}",
            lambda: f"xp.array([{self.real(0)}, 1.0, {self.integer(0)}])",
            lambda: f"xp.full(3, {self.real(0)})",
            lambda: f"A[{self.span()}, 1:].max(axis=1)",
            not self.is_exact
            and (
                lambda: self.pick(
                    f"xp.exp(-{sub()} * 1.0)",
                    f"(A[:3, {self.span()}] @ {sub()})",
                    f"(A[{self.span()}] * a0).sum(axis=1)",
                    f"(A[:3, None] * A[1:3]).{self.pick('sum', 'std')}(axis=(1, -1))",
                    f"(A[{self.span()}] - A[:3].mean(axis=1, keepdims=True))[:, 2]",
                    f"xp.cumsum({sub()})",
                    f"xp.outer({sub()}, a1).mean(1)",
                )
            ),
        )

    def fold(self):
        counter = self.pick(*self.counters, "4")
        return self.pick(
            lambda: (
                f"xp.{self.pick('sum', 'mean', 'prod', 'std', 'linalg.norm')}({self.vector(1)})"
            ),
            lambda: f"({self.vector(1)} @ {self.vector(0)})",
            f"xp.dot(A[{counter}, :{counter}], A[:{counter}, 1])",
            f"(A[1:, :{counter}] * 0.1).sum()",
            f"A[{counter}:, ::2].{self.pick('sum', 'var')}()",
        )

    def call(self, depth):
        if not self.functions:
            return self.real(depth)
        name = self.pick(*self.functions)
        first, second = self.real(depth), self.integer(0)
        return self.pick(
            f"{name}({first}, {second})", f"{name}({first})", f"{name}(k0={second}, x0={first})"
        )

    def assignment(self):
        def update():
            return self.pick("=", "=", "+=", "-=")

        return self.pick(
            lambda: f"k{self.rng.randrange(3)} {self.pick('=', '+=', '^=')} {self.integer(2)}",
            lambda: f"x{self.rng.randrange(3)} {update()} {self.real(2)}",
            lambda: f"x{self.rng.randrange(3)} {update()} {self.real(3)}",
            lambda: f"a{self.rng.randrange(2)}[{self.index()}] {update()} {self.real(2)}",
            lambda: f"A[{self.index()}, {self.index()}] {update()} {self.real(2)}",
            lambda: f"p{self.rng.randrange(2)}[{self.index()}] = ({self.integer(2)}) % 100",
            lambda: f"P[{self.index()}, {self.index()}] {self.pick('+=', '^=')} {self.small()}",
            self.risky() and (lambda: f"p0[{self.index()}] = {self.real(1)}"),
            lambda: self.pick(f"z = {self.complex(2)}", f"c[{self.index()}] = {self.complex(1)}"),
            lambda: f"flags[{self.index()}] = {self.condition(1)}",
            lambda: self.pick(
                f"x0, k1 = {self.real(1)}, {self.integer(1)}",
                f"x1 = a0[{self.index()}] = {self.real(1)}",
                "a0[{0}], a0[{1}] = a0[{1}], a0[{0}]".format(self.index(), self.index()),
                f"k0, k2 = divmod({self.integer(1)}, 3)",
                f"pair = (pair[1], {self.integer(1)})",
                "a0, a1 = a1, a0",
                f"log.append({self.real(1)})",
                self.call(1),
            ),
            *[
                lambda: f"{self.view()} {self.pick('=', '=', '+=', '*=')} {self.vector(2)}",
                lambda: f"{self.view()} {update()} {self.real(1)}",
                lambda: f"v{self.rng.randrange(2)} = {self.vector(2)}",
                lambda: self.pick(
                    f"v0 += {self.vector(1)}",
                    f"log.append({self.vector(1)})",
                    f"v1[{self.pick('0', '2')}] = {self.real(1)}",
                    f"x0, x1, x2 = {self.vector(1)}",
                    f"A[:3, 1:4] {update()} A[{self.span()}, :3].T * {self.vector(0)}",
                    f"{self.view()}, {self.view()} = {self.vector(1)}, {self.vector(0)}",
                    f"{self.view(True)} += {self.view(True)}",
                ),
            ]
            * self.has_slices,
        )

    def header(self):
        """A `for`, and the variable in it that stays a valid index."""
        self.names += 1
        i = f"i{self.names}"
        outer = self.pick(*self.counters, "4")
        bounds = self.pick("n", "5", outer, f"{outer}, n", "n - 1, -1, -2", "1, 7, 3")
        vector = self.pick("a0", "a1[::-1]", "A[2]")
        return i, self.pick(
            f"for {i} in range({bounds}):",
            f"for {i} in range(n):",
            f"for {i}, x{self.rng.randrange(3)} in enumerate({vector}):",
            f"for {i}, k1, x2 in zip(range(6), p0, a1{self.rng.choice(['', ', strict=False'])}):",
            f"for {i}, (x1, k2) in enumerate(zip(a0[1:], p1[1:], strict=True), start=1):",
            f"for {i} in {self.pick('reversed(range(n))', 'order', 'reversed(order)')}:",
            f"for {i}, k0 in ((0, 1), (2, -1), ({outer}, k1)):",
            self.has_slices and f"for {i}, v0 in enumerate(A[:, 2:5]):",
        )

    def loop(self):
        self.depth += 1
        if self.rng.random() < 0.2:
            self.names += 1
            counter = f"w{self.names}"
            test = self.pick(f"{counter} < 5", f"{counter} < 6 and ({self.condition(1)})")
            lines = [f"{counter} = 0", f"while {test}:", f"    {counter} += 1"]
        else:
            counter, header = self.header()
            lines = [header]
        self.counters.append(counter)
        lines += self.block(self.rng.randint(1, 4))
        self.counters.pop()
        self.depth -= 1
        if lines[0].startswith("for") and self.rng.random() < 0.15:
            lines += ["else:", *self.block(1)]
        return lines

    def statement(self):
        chance = self.rng.random()
        if chance < 0.15 and self.depth < 3:
            return self.loop()
        if chance < 0.3:
            lines = [f"if {self.condition(2)}:", *self.block(self.rng.randint(1, 2))]
            return lines + (["else:", *self.block(1)] if self.rng.random() < 0.5 else [])
        if chance < 0.4 and self.depth:
            way_out = self.pick(
                "break", "continue", "return x0", "log.append((k0, x1))", "log.extend([k1])"
            )
            if self.risky():
                way_out = self.pick("raise KeyError(k0)", "assert k0 < 3", "x0 = None", "del x2")
            return [f"if {self.condition(1)}:", f"    {way_out}"]
        return [self.assignment()]

    def block(self, count):
        return [f"    {line}" for _ in range(count) for line in self.statement()]

    def independent_loop(self):
        """Its iterations write only their own rows, though the arrays may turn out to be one."""
        self.counters.append("i")
        self.functions, self.has_draws = [], False
        self.has_slices &= self.rng.random() < 0.3
        lines = [
            f"{name} = {self.small()} * {self.pick('1', '0.5')}" for name in ("x0", "x1", "x2")
        ]
        lines += [f"{name} = {self.small()}" for name in ("k0", "k1", "k2")]
        for _ in range(self.rng.randint(1, 3)):
            self.counters.append("j")
            inner = self.pick(
                f"out[i, j] {self.pick('=', '+=')} {self.real(2)}",
                f"x1 += {self.real(1)}",
                f"t = {self.real(1)}; out[i, n - 1 - j] = t",
                f"if {self.condition(1)}: t = out[i, j] = {self.real(1)}",
                f"if {self.condition(1)}: {self.pick('break', 'continue')}\n    k1 += j",
            )
            self.counters.pop()
            lines += self.pick(
                lambda: f"x0 = {self.real(2)}",
                lambda: f"line[i] {self.pick('=', '+=')} {self.real(2)}",
                lambda: f"if {self.condition(2)}:\n    u = line[i] = {self.integer(2)}",
                lambda: f"if {self.condition(1)}:\n    continue",
                lambda: f"out[i, {self.pick('0', 'i', '-1')}] = {self.real(2)}",
                f"for j in range({self.pick('n', 'n', 'i', '3')}):\n    {inner}",
                f"for j in range(n):\n    {inner}",
                "while k2 % 5 and k1 < 40:\n    k2 += 1\n    k1 += 7",
            ).split("\n")
        lines.append(f"line[{self.pick('i', 'i', 'i', 'n - 1 - i', 'i - 1')}] += x0 + x1 + k1")
        self.counters.pop()
        header = self.pick("i in range(n)", "i in range(6, 0, -1)", "i, s in enumerate(plain)")
        return [f"    for {header}:", *(f"        {line}" for line in lines)]

    def program(self):
        start = ["    k1, k2, x1, x2, z, pair = 1, 2, 0.5, 0, 1j, (3, 4)"]
        start += ["    a0, a1, v0, v1 = first, second, A[0, :3], xp.ones(3)"]
        lines = []
        for number in range(self.rng.choice([0, 0, 1, 2])):
            body = self.block(self.rng.randint(1, 2))
            lines += [f"def f{number}(x0, k0=3):", *start, *body, f"    return {self.real(1)}"]
            self.functions.append(f"f{number}")
        body = self.independent_loop() if self.is_parallel else [f"    {x}" for x in self.loop()]
        return "\n".join([*lines, "def main(x0, k0):", *start, *body, "    return locals()", ""])


class Box:
    count = 3


def make_scope(xp, seed):
    rng = random.Random(seed)
    has_specials = rng.random() < 0.2

    def array(dtype, *shape):
        def element():
            if dtype in INTEGERS:
                return rng.randrange(0 if dtype[0] == "u" else -9, 20)
            if has_specials and rng.random() < 0.2:
                return rng.choice(SPECIALS)
            return rng.uniform(-2, 4) + (1j * rng.uniform(-1, 1) if dtype in COMPLEXES else 0)

        return xp.array(
            np.array([element() for _ in range(math.prod(shape))], dtype).reshape(shape)
        )

    signed = INTEGERS[:3] if rng.random() < 0.6 else INTEGERS
    matrix = array(rng.choice(REALS), LENGTH, LENGTH)
    first = array(rng.choice(REALS), LENGTH)
    xp.random.seed(seed % 2**32)
    return {
        "first": first,
        "second": rng.choice([array(rng.choice(REALS), LENGTH), first[::-1], matrix[3], first]),
        "A": rng.choice([matrix, matrix, matrix.T]),
        "P": array(rng.choice(signed), LENGTH, LENGTH),
        "p0": array(rng.choice(signed), LENGTH),
        "p1": array(rng.choice(signed), 2 * LENGTH)[::2],
        "c": array(rng.choice(COMPLEXES), LENGTH),
        "out": rng.choice([array("float64", LENGTH, LENGTH)] * 5 + [matrix]),
        "line": rng.choice([array(rng.choice(REALS), LENGTH)] * 5 + [first]),
        "plain": xp.array([rng.uniform(0.1, 3) for _ in range(LENGTH)]),
        "order": xp.array([rng.randrange(LENGTH) for _ in range(LENGTH)]),
        "flags": xp.array([rng.random() < 0.5 for _ in range(LENGTH)]),
        "rng": xp.random.default_rng(seed),
        "old": xp.random.RandomState(seed % 2**32),
        "std": random.Random(seed),
        "pending": first * 2,
        "log": [],
        "n": LENGTH,
        "box": Box(),
    }


def portrait(value, arrays):
    """All that a program could see of a value, apart from the sign and payload of a NaN."""
    if isinstance(value, dict):
        return {name: portrait(item, arrays) for name, item in sorted(value.items())}
    if isinstance(value, tuple | list):
        return type(value).__name__, [portrait(item, arrays) for item in value]
    if isinstance(value, np.ndarray):
        same = next((i for i, other in enumerate(arrays) if other is value), len(arrays))
        shared = [bool(np.shares_memory(value, other)) for other in arrays]
        arrays.append(value)
        return str(value.dtype), value.shape, repr(value.tolist()), same, shared
    if isinstance(value, random.Random | np.random.Generator | np.random.RandomState):
        return value.random()
    return type(value).__name__, "" if isinstance(value, Box) else repr(value)


def outcome(source, seed, xp, *, compiles):
    """What the program does, and what became of its loops."""
    file = f"<loop program {seed}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    inputs = make_scope(xp, seed)
    scope = {"xp": xp, "math": math, **inputs}
    exec(compile(source, file, "exec"), scope)
    own = [name for name, value in scope.items() if isinstance(value, FunctionType)]
    for name in own if seed % 2 else own[-1:]:
        scope[name] = lf.compile(scope[name]) if compiles else scope[name]
    try:
        result = {"result": scope["main"](1.5, 2)}
    except Exception as error:
        frames = [(f, line) for f, line in traceback.walk_tb(error.__traceback__)]
        result = {
            f"{depth} {type(error).__name__} in {frame.f_code.co_name} at {line}": {
                name: value for name, value in frame.f_locals.items() if "." not in name
            }
            for depth, (frame, line) in enumerate(frames)
            if frame.f_code.co_filename == file
        }
    states = [loop.state for loop in lf.explain(scope["main"]).loops] if compiles else []
    del linecache.cache[file]
    return portrait(result | inputs | {"global draw": xp.random.random()}, []), states


def check(seed):
    """Raises AssertionError at a difference. Returns what became of the outermost loop."""
    writer = Writer(seed)
    source = writer.program()
    lf.init(compile="always", cpu_block_dim=2 if writer.is_parallel else 0)
    with warnings.catch_warnings(action="ignore"):
        reference, _ = outcome(source, seed, np, compiles=False)
        pairs = [(np, reference)] if seed % 3 == 0 else []
        if not writer.is_exact:
            reference, _ = outcome(source, seed, lf, compiles=False)
        for xp, want in [*pairs, (lf, reference)]:
            got, states = outcome(source, seed, xp, compiles=True)
            differences = [
                f"{name}:\n  got  {mine}\n  want {theirs}"
                for name, mine, theirs in _differences(got, want)
            ]
            assert not differences, f"seed {seed} on {xp.__name__}\n{source}" + "\n".join(
                differences
            )
    return states[0]


def _differences(got, want, prefix=""):
    for name in sorted(got.keys() | want.keys()):
        mine, theirs = got.get(name), want.get(name)
        if isinstance(mine, dict) and isinstance(theirs, dict):
            yield from _differences(mine, theirs, f"{prefix}{name}: ")
        elif mine != theirs:
            yield prefix + name, str(mine)[:400], str(theirs)[:400]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    seed, tally = options.first, collections.Counter()
    while not tally or time.monotonic() < deadline:
        try:
            tally[check(seed)] += 1
        except AssertionError as error:
            tally["different"] += 1
            print(error, flush=True)
        seed += 1
    print(f"seeds {options.first} to {seed - 1}: {dict(tally)}")
    return int("different" in tally)


if __name__ == "__main__":
    sys.exit(main())
