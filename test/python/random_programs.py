"""Writes random array programs, runs them with NumPy and with lazyfire, and shrinks failures.

A program is a list of lines of Python. The writer runs each line with NumPy as it goes, and throws
away those that fail. Besides `xp`, the lines use these names:

    see(x)    records the values of `x`; the two runs must record exactly the same
    force(x)  evaluates, and `sync()` finishes queued writes; neither does anything in NumPy
    whole(x)  `x`, in which NumPy's run insists on small whole numbers: they add up in any order
    dense(x)  `x` in C order, or as a scalar, so that both sides agree on what is a view
    apart(x)  a copy for NumPy, some of whose assignments mishandle overlap; `x` for lazyfire

`python random_programs.py FIRST COUNT [large]` tries a range of seeds.
"""

import math
import random
import re
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

import lazyfire as lf

DTYPES = [*["float64", "float32", "int64", "int32"] * 4, "complex128", "complex64"]
DTYPES += ["bool", "int8", "uint8", "int16", "uint32", "uint64", "float16", "complex128"]
SMALL_EXTENTS = [1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9, 13, 16, 17, 33, 67]
LARGE_EXTENTS = [2, 3, 4, 7, 64, 130, 301, 513, 1031, 4099, 70_001]
VARIABLE = re.compile(r"\bv\d+\b")
REFUSALS = (TypeError, ValueError, IndexError, OverflowError, NameError, AttributeError)


class Unsuitable(Exception):
    """The line would not have one right answer, or cannot be written for these arrays."""


def require(condition):
    if not condition:
        raise Unsuitable


def whole(x):
    values = np.asarray(x)
    require(values.dtype != "float16")
    parts = np.stack([values.real, values.imag]).astype("float64")
    require((parts == np.rint(parts)).all() and (parts * parts).sum() < 2**23)
    return x


def namespace(xp):
    seen = []
    ours = xp is lf

    def data(shape, dtype, seed):
        rng = np.random.default_rng(seed)
        values = rng.integers(0 if dtype[0] in "bu" else -3, 2 if dtype == "bool" else 4, shape)
        if dtype.startswith("complex"):
            values = values + 1j * rng.integers(-3, 4, shape)
        return xp.asarray(np.asarray(values).astype(dtype))

    return {
        "xp": xp,
        "np": np,
        "seen": seen,
        "data": data,
        "picks": lambda shape, low, high, seed: xp.asarray(
            np.random.default_rng(seed).integers(low, high, shape)
        ),
        "see": lambda x: seen.append(np.array(x)),
        "force": lf.eval if ours else lambda *arrays: None,
        "sync": lf.sync if ours else lambda: None,
        "whole": (lambda x: x) if ours else whole,
        "dense": lambda x: x[()] if x.ndim == 0 else x if x.flags.c_contiguous else x.copy(),
        "apart": (lambda x: x) if ours else lambda x: x.copy() if isinstance(x, np.ndarray) else x,
    }


class Term(NamedTuple):
    text: str
    value: Any

    def __str__(self):
        return self.text

    @property
    def kind(self):
        return self.value.dtype.kind


class Writer:
    def __init__(self, seed, large, exports):
        self.rng = random.Random(seed)
        self.names = namespace(np)
        self.lines = []
        self.count = 0
        self.exports = exports
        self.limit = 300_000 if large else 2500
        # A few extents and types for each program, so that its arrays fit each other.
        self.extents = self.rng.choices(SMALL_EXTENTS, k=3)
        if large:
            self.extents[1:] = self.rng.choices(LARGE_EXTENTS, k=3)
        self.dtypes = self.rng.choices(DTYPES, k=self.rng.choice([1, 1, 2, 3]))
        self.focus = None

    # ---- choices ----

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *options):
        return self.rng.choice(options)

    def seed(self):
        return self.rng.randrange(1000)

    def live(self, prefix="v"):
        return [name for name in self.names if re.fullmatch(prefix + r"\d+", name)]

    def fresh(self, prefix="v"):
        self.count += 1
        return f"{prefix}{self.count}"

    def term(self, text):
        value = eval(text, self.names)
        require(value.size <= self.limit and value.ndim <= 5)
        return Term(text, value)

    def variable(self):
        names = self.live()
        require(names)
        if self.focus is not None and self.chance(0.5):
            names = [n for n in names if np.may_share_memory(self.names[n], self.focus)] or names
        elif self.chance(0.4):
            names = names[-2:]
        return self.term(self.rng.choice(names))

    def shape(self):
        if self.live() and self.chance(0.6):
            return self.variable().value.shape
        shape = self.rng.choices(self.extents, k=self.pick(1, 1, 2, 2, 2, 3, 3, 4))
        while math.prod(shape) > self.limit:
            shape.pop()
        return tuple(shape)

    def window(self, extent, count):
        """A slice that takes `count` of `extent` positions."""
        if count == 0:
            return ":0"
        if count == extent and self.chance(0.85):
            return ":"
        step = self.pick(*(s for s in (1, 1, 1, 2, 3) if (count - 1) * s < extent))
        reach = (count - 1) * step
        start = self.pick(0, extent - 1 - reach, self.rng.randrange(extent - reach))
        if self.chance(0.2):
            return f"{start + reach}:{start - 1 if start else ''}:{-step}"
        return f"{start}:{start + reach + 1}" + (f":{step}" if step > 1 else "")

    def any_window(self, extent):
        if self.chance(0.02):
            return ":0"
        count = self.pick(extent, extent, extent - 1, extent - 2, (extent + 1) // 2, 2, 1)
        return self.window(extent, min(max(count, 1), extent))

    # ---- views ----

    def view(self, x):
        require(isinstance(x.value, np.ndarray))
        shape, rank = x.value.shape, x.value.ndim
        kind = self.pick(*["slice"] * 6, "transpose", "transpose", "reshape", "reshape", "other")
        if x.kind == "c" and self.chance(0.3):
            return self.term(f"{x}.{self.pick('real', 'imag')}")
        if kind == "slice":
            items = [
                str(self.rng.randrange(-n, n)) if n and self.chance(0.2) else self.any_window(n)
                for n in shape
            ]
            if self.chance(0.15):
                items.insert(self.rng.randint(0, rank), "None")
            if self.chance(0.2) or not items:
                items.append("...")
            return self.term(f"{x}[{', '.join(items)}]")
        if kind == "transpose":
            return self.term(f"{x}.transpose({self.rng.sample(range(rank), rank)})")
        if kind == "reshape":
            factors = [n for n in (*shape, 2, 3, 4) if n and x.value.size % n == 0]
            target = [*self.rng.sample(factors, min(self.pick(0, 1, 1, 2), len(factors)))]
            target.insert(self.rng.randint(0, len(target)), -1)
            return self.term(f"{x}.reshape({target})")
        axis = self.rng.randrange(max(rank, 1))
        options = [
            f"xp.flip({x})",
            f"{x}.ravel()",
            f"{x}.squeeze()",
            f"{x}.diagonal({self.pick(0, 0, 1, -1)}, -1, 0)",
            f"xp.broadcast_to({x}, {(self.pick(*self.extents), *shape)})",
            f"xp.lib.stride_tricks.sliding_window_view({x}, {self.pick(2, 3)}, {axis})",
        ]
        if x.kind in "iu":
            options.append(f"{x}.view('{self.pick('uint8', 'int16', f'u{x.value.itemsize}')}')")
        if self.exports and rank > 0 and x.value.flags.writeable:
            options.append(f"xp.asarray(np.from_dlpack({x}), copy=False)")  # a second storage
        if x.kind == "c":
            options.append(f"{x}.view('{x.value.real.dtype}')")
        result = self.term(self.rng.choice(options))
        require(result.value.itemsize <= x.value.itemsize)  # a wider type may be unaligned
        return result

    def fitted(self, x, shape):
        """A view of `x` that broadcasts to `shape`."""
        if x.value.ndim == 0 or (x.value.shape == shape and self.chance(0.7)):
            return x
        require(x.value.size > 0)
        free = list(range(x.value.ndim))
        items = [str(self.rng.randrange(n)) for n in x.value.shape]
        sources = []
        for count in reversed(shape):
            fits = [axis for axis in free if x.value.shape[axis] >= count]
            axis = None
            if fits and self.chance(0.92):
                axis = fits[-1] if self.chance(0.75) else self.rng.choice(fits)
                free.remove(axis)
                items[axis] = self.window(x.value.shape[axis], count)
            sources.insert(0, axis)
        text = f"{x}[{', '.join(items)}]"
        used = [axis for axis in sources if axis is not None]
        if used != sorted(used):
            text += f".transpose({[sorted(used).index(axis) for axis in used]})"
        if used and None in sources[sources.index(used[0]) :]:
            text += f"[{', '.join('None' if axis is None else ':' for axis in sources)}]"
        return self.term(text)

    # ---- expressions: each broadcasts to the shape that it is given ----

    def source(self, shape):
        dtype = self.pick(*self.dtypes)
        count = math.prod(shape)
        require(count <= self.limit)
        return self.term(
            self.pick(
                *[f"data({shape}, '{dtype}', {self.seed()})"] * 4,
                f"xp.zeros({shape}, '{dtype}')",
                f"xp.full({shape}, {self.pick(1, 2, 3)}, '{dtype}')",
                f"(xp.arange({count}) % 5).astype('{dtype}').reshape({shape})",
            )
        )

    def expression(self, shape, depth):
        require(math.prod(shape) <= self.limit)
        for _ in range(4):
            try:
                if depth > 0 and self.chance(0.85):
                    forms = [self.binary] * 9 + [self.unary, self.reduction, self.derived] * 2
                    forms += [self.shared]
                    forms += [self.choice, self.scan, self.product, self.gather, self.rearranged]
                    return self.rng.choice(forms)(shape, depth - 1)
                if self.chance(0.93):
                    x = self.variable()
                    return self.fitted(self.view(x) if self.chance(0.15) else x, shape)
                break
            except (Unsuitable, TypeError, ValueError, OverflowError):
                continue
        return self.source(shape)

    def exactly(self, shape, depth):
        x = self.expression(shape, depth)
        if x.value.shape == shape and isinstance(x.value, np.ndarray):
            return x
        if self.chance(0.6):
            return self.term(f"({x} + {self.source(shape)})")
        return self.term(f"xp.broadcast_to({x}, {shape})")

    def summable(self, *terms):
        if (
            all(x.kind in "biu" for x in terms)
            and np.result_type(*(x.value for x in terms)) != "f8"
        ):
            return terms
        return [self.term(f"whole({x})") for x in terms]

    def real(self, x):
        return self.term(f"{x}.{self.pick('real', 'imag')}") if x.kind == "c" else x

    def condition(self, shape, depth):
        x = self.real(self.exactly(shape, depth))
        if x.kind == "b":
            return x
        return self.term(f"({x} {self.pick('>', '<', '!=', '>=')} {self.pick(0, 1, 2)})")

    def binary(self, shape, depth):
        a = self.expression(shape, depth)
        if self.chance(0.25):
            return self.term(f"({a} {self.pick('+', '-', '*')} {self.pick(1, 2, 3, -1, 2.0)})")
        b = a if self.chance(0.05) else self.expression(shape, depth)
        symbol = self.pick(*"+++--**", "minimum", "maximum", "<", "==", "^", "&", "%", "//", "/")
        if symbol == "*" and "c" in (a.kind, b.kind):
            a, b = self.summable(a, b)
        elif symbol not in "+-*":
            a, b = self.real(a), self.real(b)
        if symbol.isalpha():
            return self.term(f"xp.{symbol}({a}, {b})")
        if symbol in ("/", "//", "%"):
            return self.term(f"({a} {symbol} (abs({b}) + 1))")
        return self.term(f"({a} {symbol} {b})")

    def unary(self, shape, depth):
        x = self.expression(shape, depth)
        if x.kind == "c":
            return self.term(self.pick(f"(-{x})", f"{x}.real", f"{x}.imag", f"xp.conj({x})"))
        dtype = self.pick(*self.dtypes, "int64", "float64")
        if x.kind == "f" and np.dtype(dtype).kind in "iu":
            return self.term(f"whole({x}).astype('int32').astype('{dtype}')")
        forms = [f"(-{x})", f"abs({x})", f"{x}.copy()", f"{x}.astype('{dtype}')", f"({x} % 3)"]
        return self.term(self.pick(*forms, f"xp.sqrt(abs({x}))", f"xp.power({x}, 2)"))

    def choice(self, shape, depth):
        a, b = self.expression(shape, depth), self.expression(shape, depth)
        return self.term(f"xp.where({self.condition(shape, depth)}, {a}, {b})")

    def reduction(self, shape, depth):
        keep = bool(shape) and self.chance(0.4)
        full = list(shape)
        if keep:
            axes = self.rng.sample(range(len(full)), self.rng.randint(1, len(full)))
        else:
            axes = self.rng.sample(range(len(full) + (extra := self.pick(1, 1, 2))), extra)
            for axis in sorted(axes):
                full.insert(axis, self.pick(*self.extents))
        x = self.exactly(tuple(full), depth)
        name = self.pick("sum", "sum", "sum", "max", "min", "any", "all", "argmax", "argmin")
        (x,) = self.summable(x) if name == "sum" else (self.real(x),)
        if name.startswith("arg"):
            require(len(axes) == 1)
        axis = axes[0] if len(axes) == 1 else tuple(axes)
        return self.term(f"{x}.{name}(axis={axis}, keepdims={keep})")

    def shared(self, shape, depth):
        """One nameless value that is read twice, as in a softmax or a difference."""
        require(shape)
        x, axis = self.real(self.exactly(shape, depth)), self.rng.randrange(len(shape))
        if self.chance(0.5):
            x = self.term(f"({x} // 2 % 5)")  # costly enough to be kept rather than recomputed
        other = self.pick(
            f"t.max({axis}, keepdims=True)",
            f"whole(t).sum({axis}, keepdims=True)",
            f"whole(t).sum({axis}, keepdims=True)",
            f"xp.flip(t, {axis})",
            "t.min()",
        )
        return self.term(f"(lambda t: t {self.pick('-', '*', '==')} {other})({x})")

    def scan(self, shape, depth):
        require(shape)
        x, axis = self.exactly(shape, depth), self.rng.randrange(len(shape))
        if self.chance(0.3):
            return self.term(f"xp.maximum.accumulate({self.real(x)}, {axis})")
        return self.term(f"xp.cumsum({self.summable(x)[0]}, {axis})")

    def factors(self, shape, depth):
        inner = self.pick(*self.extents)
        if len(shape) >= 2:
            left, right = (*shape[:-1], inner), (*shape[:-2], inner, shape[-1])
            right = right[-2:] if self.chance(0.5) else right
        else:
            left, right = self.pick(((*shape, inner), (inner,)), ((inner,), (inner, *shape)))
        require(math.prod(shape) * inner <= 30 * self.limit)
        return self.summable(self.exactly(left, depth), self.exactly(right, depth))

    def product(self, shape, depth):
        a, b = self.factors(shape, depth)
        return self.term(f"({a} @ {b})")

    def positions(self, shape, extent):
        require(extent > 0)
        if self.chance(0.5):
            x = self.exactly(shape, self.pick(0, 0, 1))
            if (
                x.kind == "i"
                and x.value.size
                and -extent <= x.value.min() <= x.value.max() < extent
            ):
                return x
            if x.kind in "iu":
                return self.term(f"({x}.astype('int64') % {extent})")
        return self.term(f"picks({shape}, {self.pick(0, -extent)}, {extent}, {self.seed()})")

    def gather(self, shape, depth):
        require(shape)
        first = self.rng.randrange(len(shape))
        last = self.rng.randint(first + 1, len(shape))
        extents = self.rng.choices(self.extents, k=self.pick(1, 1, 2))
        x = self.exactly((*shape[:first], *extents, *shape[last:]), depth)
        items = [":"] * first + [self.positions(shape[first:last], n).text for n in extents]
        return self.term(f"{x}[{', '.join(items)}]")

    def derived(self, shape, depth):
        """A view of an expression."""
        if len(shape) > 1 and self.chance(0.25):
            return self.term(f"{self.exactly((math.prod(shape),), depth)}.reshape({shape})")
        if len(shape) > 1 and self.chance(0.25):
            return self.term(f"{self.exactly(shape[::-1], depth)}.reshape({shape})")
        larger = [n + self.pick(0, 0, 1, 2, n) for n in shape]
        if self.chance(0.3):
            larger.append(self.pick(*self.extents))
        if self.chance(0.3):
            self.rng.shuffle(larger)
        return self.fitted(self.exactly(tuple(larger), depth), shape)

    def rearranged(self, shape, depth):
        require(shape)
        axis = self.rng.randrange(len(shape))
        n = shape[axis]

        def part(*extent):
            return self.exactly((*shape[:axis], *extent, *shape[axis + 1 :]), depth)

        kind = self.pick("concatenate", "concatenate", "stack", "roll", "repeat", "pad", "tril")
        if kind == "concatenate":
            cut = self.rng.randint(0, n)
            return self.term(f"xp.concatenate([{part(cut)}, {part(n - cut)}], {axis})")
        if kind == "stack":
            require(0 < n <= 5)
            return self.term(f"xp.stack([{', '.join(part().text for _ in range(n))}], {axis})")
        if kind == "roll":
            return self.term(f"xp.roll({part(n)}, {self.pick(1, -1, 2)}, {axis})")
        if kind == "repeat":
            require(n % 2 == 0)
            return self.term(f"xp.repeat({part(n // 2)}, 2, {axis})")
        if kind == "pad":
            require(n > 2)
            widths = [(int(i == axis),) * 2 for i in range(len(shape))]
            return self.term(f"xp.pad({part(n - 2)}, {widths}, '{self.pick('edge', 'wrap')}')")
        require(len(shape) > 1)
        return self.term(f"xp.tril({part(n)})")

    # ---- statements ----

    def depth(self):
        return self.pick(0, 1, 1, 1, 2, 2, 3)

    def target(self):
        x = self.variable()
        while self.chance(0.45):
            x = self.view(x)
        require(isinstance(x.value, np.ndarray) and x.value.flags.writeable)
        self.focus = x.value
        return x

    def value_for(self, target, shape):
        if self.chance(0.2):
            return str(self.pick(0, 1, 2, 3) if target.kind != "b" else self.chance(0.5))
        x = self.expression(shape, self.depth())
        x = x if target.kind == "c" else self.real(x)
        if x.kind == "f" and target.kind in "iu":
            x = self.term(f"whole({x}).astype('int32')")
        if not np.can_cast(x.value.dtype, target.value.dtype, "same_kind"):
            x = self.term(f"{x}.astype('{target.value.dtype}')")
        return f"apart({x})"

    def fancy_subscript(self, x):
        shape = x.value.shape
        require(shape)
        items = [self.any_window(n) if self.chance(0.3) else ":" for n in shape]
        first = self.rng.randrange(len(shape))
        if self.chance(0.5):
            last = self.rng.randint(first + 1, len(shape))
            first, last = (0, len(shape)) if self.chance(0.4) else (first, last)
            items[first:last] = [f"apart({self.condition(shape[first:last], self.pick(0, 0, 1))})"]
        else:
            joint = tuple(self.rng.choices(self.extents, k=self.pick(1, 1, 2)))
            others = math.prod(shape[:first] + shape[first + 1 :])
            require(max(others, 1) * math.prod(joint) <= 4 * self.limit)
            for axis in {first, self.rng.randrange(len(shape))}:
                items[axis] = f"apart({self.positions(joint, shape[axis])})"
        return ", ".join(items)

    def create(self):
        return [f"{self.fresh()} = {self.source(self.shape())}"]

    def compute(self):
        x = self.expression(self.shape(), self.pick(1, 1, 2, 2, 3, 4))
        # Whether a view of a result is writeable, or a reshape is a view, depends on memory order.
        is_new = x.value.base is None and not VARIABLE.fullmatch(x.text)
        return [f"{self.fresh()} = dense({x})" if is_new else f"{self.fresh()} = dense({x}.copy())"]

    def alias(self):
        return [f"{self.fresh()} = {self.view(self.variable())}"]

    def advance(self):
        """Rebinds a name, as a time step does."""
        x = self.variable()
        self.focus = x.value
        step = self.term(f"({x} {self.pick('+', '-')} {self.expression(x.value.shape, 2)})")
        require(step.value.dtype == x.value.dtype)
        return [f"{x} = dense({step})"] * self.pick(1, 1, 1, 2, 2, 5, 5, 50)

    def select(self):
        x = self.variable()
        return [f"{self.fresh()} = dense({self.term(f'{x}[{self.fancy_subscript(x)}]')})"]

    def assign(self):
        x = self.target()
        if x.value.size and self.chance(0.2):
            index = tuple(self.rng.randrange(n) for n in x.value.shape)
            return [f"{x}[{index}] {self.pick('=', '+=')} {self.value_for(x, ())}"]
        return [f"{x}[...] = {self.value_for(x, x.value.shape)}"]

    def update(self):
        x = self.target()
        symbol = self.pick("+=", "+=", "-=", "*=" if x.kind != "c" else "+=", "^=")
        left = x.text if VARIABLE.fullmatch(x.text) or x.text.endswith("]") else f"{x}[...]"
        return [f"{left} {symbol} {self.value_for(x, x.value.shape)}"]

    def write_out(self):
        x = self.target()
        shape = x.value.shape
        if self.chance(0.35):
            a, b = self.factors(shape, 0)
            require(np.result_type(a.value, b.value) == x.value.dtype and shape)
            return [f"xp.matmul(apart({a}), apart({b}), out={x})"]
        name = self.pick("add", "subtract", "maximum" if x.kind != "c" else "add")
        a, b = self.value_for(x, shape), self.value_for(x, shape)
        mask = f", where=apart({self.condition(shape, 0)})" if self.chance(0.25) else ""
        return [f"xp.{name}({a}, {b}, out={x}{mask})"]

    def write_selected(self):
        x = self.target()
        subscript = self.fancy_subscript(x)
        shape = self.term(f"{x}[{subscript}]").value.shape
        value = self.value_for(x, shape if self.chance(0.7) else shape[len(shape) // 2 + 1 :])
        if self.chance(0.25):
            name = self.pick("add", "add", "maximum") if x.kind in "if" else "add"
            left = x if x.kind in "biu" else f"whole({x})"
            value = f"xp.asarray({value}).astype('{x.value.dtype}')"
            value = value if x.kind in "biu" else f"whole({value})"
            # NumPy's `at` misreads values that have to be broadcast.
            value = f"apart(xp.broadcast_to({value}, {shape}))"
            return [f"xp.{name}.at({left}, xp.s_[{subscript}], {value})"]
        return [f"{x}[{subscript}] {self.pick('=', '=', '+=')} {value}"]

    def masked_update(self):
        """`x[m] = f(x[m], y[m])`, perhaps with something else happening half way."""
        x = self.target()
        shape = x.value.shape
        require(shape)
        rank = self.pick(len(shape), len(shape), self.rng.randint(1, len(shape)))
        mask, part = self.fresh(), self.fresh()
        left = x.text if VARIABLE.fullmatch(x.text) or x.text.endswith("]") else f"{x}[...]"
        y = self.exactly(shape, self.pick(0, 0, 1))
        value = f"{x}[{mask}] {self.pick('+', '-')} {y}[{mask}]"
        require(np.can_cast(y.value.dtype, x.value.dtype))
        first = f"{mask} = dense({self.condition(shape[:rank], 1)}.copy())"
        if self.chance(0.3):
            return [first, f"{left}[{mask}] {self.pick('+=', '-=')} {y}[{mask}]"]
        if self.chance(0.4):
            return [first, f"{x}[{mask}] = {value}"]
        between = self.pick(
            f"{mask}[...] = apart(xp.flip({mask}))",
            f"{x}[...] = {self.value_for(x, shape)}",
            f"{x}[-1] = 1",
            f"{part} = dense({part}[::-1] + {part})",
            f"{part} = dense({part} + xp.arange(len({part})).astype({part}.dtype).reshape("
            f"(-1,) + (1,) * {len(shape) - rank}))",
            f"{part}[:1] = 1",
            f"force({part})",
        )
        return [first, f"{part} = dense({value})", between, f"{x}[{mask}] = {part}"]

    def stencil(self):
        x = self.target()
        require(x.value.ndim > 0)

        def shifted(by=None):
            ends = [(":-2", "1:-1", "2:")[by or self.rng.randrange(3)] for _ in x.value.shape]
            ends = [end if n > 3 else ":" for end, n in zip(ends, x.value.shape, strict=True)]
            return f"{x}[{', '.join(ends)}]"

        value = f"{shifted()} - {shifted()}" + self.pick("", f" + {shifted()}")
        return [f"{shifted(1)} {self.pick('=', '+=')} {value}"] * self.pick(1, 2, 3)

    def sweep(self):
        """Writes slice after slice, which is what the queue of writes is for."""
        x = self.target()
        require(x.value.ndim > 0 and x.value.size > 0)
        axis = self.rng.randrange(x.value.ndim)
        n = x.value.shape[axis]
        at = ":, " * axis
        rest = (*x.value.shape[:axis], *x.value.shape[axis + 1 :])
        extra = self.value_for(x, rest)
        previous = self.pick(f"{x}[{at}{{}} - 1] + ", f"{x}[{at}0] + ", "")
        lines = [f"{x}[{at}{i}] = {previous.format(i)}{extra}" for i in range(n)[:6]]
        if self.chance(0.3):
            self.rng.shuffle(lines)
        return lines

    def sliced_products(self):
        """A product made one column or row at a time, which may become one call."""
        rows, inner, count = self.pick(*self.extents), self.pick(*self.extents), self.pick(9, 12)
        dtype = self.pick("float32", "float64", "complex64")
        a, b, c = self.fresh(), self.fresh(), self.fresh()
        rows, inner = self.pick((rows, inner), (count, count))
        setup = [
            f"{name} = dense({self.real(self.exactly(shape, 0))}.astype('{dtype}'))"
            for name, shape in ((a, (rows, inner)), (b, (inner, count)), (c, (rows, count)))
        ]
        c = self.pick(c, c, c, f"{c}[::-1, ::-1]", a, b)
        form = self.pick(
            f"{c}[:, #] = whole({a}) @ whole({b}[:, #])",
            f"{c}[:, #] = whole({a}) @ whole({b}[:, -1 - #])",
            f"{c}[:, # // 2] = whole({a}) @ whole({b}[:, #])",
            f"{c}[:, 0] = whole({a}) @ whole({b}[:, #])",
            f"{c}.T[#] = whole({b}.T[#]) @ whole({a}.T)",
        )
        lines = [form.replace("#", str(i)) for i in range(count)]
        if self.chance(0.2):
            products = ", ".join(line.split(" = ")[1] for line in lines)
            return [*setup, f"{self.fresh()} = dense(xp.stack([{products}], {self.pick(0, 1)}))"]
        interruption = self.pick(f"{a}[0] = 1", f"{b}[0] += 1", f"{c}[0] = 2", f"see({c}[0])", "")
        if interruption:
            lines.insert(self.pick(count, count - 1, self.rng.randrange(count)), interruption)
        return setup + lines

    def replay(self):
        """Earlier lines again, perhaps on other arrays: the same plans with other aliasing."""
        first = self.rng.randrange(len(self.lines))
        lines = [line for line in self.lines[first : first + 4] if not line.startswith("del")]
        old = self.rng.choice(VARIABLE.findall(" ".join(lines)) or ["v0"])
        new = self.variable()
        if old in self.names and self.names[old].dtype == new.value.dtype and self.chance(0.6):
            require(np.shape(self.names[old]) == new.value.shape)
            lines = [re.sub(rf"\b{old}\b", new.text, line) for line in lines]
        # Many turns make a graph that has to be cut.
        return lines * (self.pick(1, 1, 1, 1, 3, 40) if self.limit < 10_000 else 1)

    def drop(self):
        require(len(self.live()) > 2)
        return [f"del {self.rng.choice(self.live() + self.live('e'))}"]

    def export(self):
        x = self.variable()
        require(self.exports and x.value.ndim > 0)
        return [f"{self.fresh('e')} = np.asarray({x})"]

    def observe(self):
        if self.live("e") and self.chance(0.5):
            return [f"see({self.rng.choice(self.live('e'))})"]
        x = self.variable()
        together = ", ".join(self.variable().text for _ in range(self.pick(1, 2, 3)))
        return [
            self.pick(
                f"see({x})",
                f"see({self.expression(x.value.shape, 1)})",
                f"see({self.fitted(x, ())})",
                f"force({together})",
                f"force({together})",
                "sync()",
            )
        ]

    def write(self, steps):
        kinds = [self.compute] * 6 + [self.alias, self.assign, self.update, self.drop] * 3
        kinds += [self.write_selected, self.replay, self.advance, self.write_out] * 2
        kinds += [self.create, self.select, self.sweep, self.masked_update, self.stencil]
        kinds += [self.sliced_products]
        kinds += [self.observe] * self.pick(0, 2, 6) + [self.export] * self.pick(0, 0, 1)
        for step in range(steps):
            self.focus = None
            try:
                for line in self.create() if step < 2 else self.rng.choice(kinds)():
                    exec(line, self.names)
                    self.lines.append(line)
            except (Unsuitable, Warning, *REFUSALS):
                continue
        names = self.live()
        self.rng.shuffle(names)
        return self.lines + [f"see({name})" for name in self.live("e") + names]


def strictly(function, *arguments):
    """Calls NumPy code with its warnings as errors, except those about floating point."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error")
        return function(*arguments)


def write_program(seed, large=False):
    on_cpu = lf.__array_namespace_info__().default_device() == "cpu"
    writer = Writer(seed, large, exports=on_cpu)
    return strictly(writer.write, writer.pick(12, 25, 40))


def run(xp, lines):
    names = namespace(xp)
    try:
        for line in lines:
            exec(line, names)
        return names["seen"]
    finally:
        names.clear()


def difference(lines):
    """How lazyfire's run differs from NumPy's, or None."""
    wanted = strictly(run, np, lines)
    try:
        results = run(lf, lines)
    except Exception as error:
        return f"raises {error!r}"
    for number, (got, want) in enumerate(zip(results, wanted, strict=True)):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"result {number} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
        wrong = np.argwhere((got != want) & ((got == got) | (want == want)))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            return f"result {number} has {len(wrong)} wrong: {got[at]} at {at}, not {want[at]}"
    return None


def shrink(lines):
    """Removes lines for as long as a difference remains."""

    def still_differs(candidate):
        try:
            return difference(candidate) is not None
        except (Unsuitable, Warning, *REFUSALS):
            return False

    while True:
        before = len(lines)
        for run_length in (16, 1):
            for start in reversed(range(0, len(lines), run_length)):
                if still_differs(candidate := lines[:start] + lines[start + run_length :]):
                    lines = candidate
        if len(lines) == before:
            return lines


def report(lines):
    """None if the two libraries agree, or else a shrunk program and how they differ."""
    first = difference(lines)
    if first is None:
        return None
    lines = shrink(lines)
    return "\n".join([*lines, f"# {difference(lines) or first}"])


if __name__ == "__main__":
    start, count = int(sys.argv[1]), int(sys.argv[2])
    for seed in range(start, start + count):
        print(f"seed {seed}", end="\r", file=sys.stderr)
        if text := report(write_program(seed, large="large" in sys.argv[3:])):
            print(f"# seed {seed}\n{text}\n", flush=True)
