"""Random views and expressions, and the names that they use. See random_programs.py."""

import math
import random
import re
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


class ExpressionWriter:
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

        kind = self.pick("concatenate", "concatenate", "stack", "repeat", "pad", "tril")
        kind = "roll" if self.chance(0.3) else kind
        if kind == "concatenate":
            cut = self.rng.randint(0, n)
            return self.term(f"xp.concatenate([{part(cut)}, {part(n - cut)}], {axis})")
        if kind == "stack":
            require(0 < n <= 5)
            return self.term(f"xp.stack([{', '.join(part().text for _ in range(n))}], {axis})")
        if kind == "roll":
            rolled = f"xp.roll({part(n)}, {self.pick(1, -1, 2, n // 2)}, {axis})"
            again = f"xp.roll({rolled}, {self.pick(1, -1, 5)}, {self.pick(0, -1, (0, -1), None)})"
            return self.term(self.pick(rolled, again))
        if kind == "repeat":
            require(n % 2 == 0)
            return self.term(f"xp.repeat({part(n // 2)}, 2, {axis})")
        if kind == "pad":
            require(n > 2)
            widths = [(int(i == axis),) * 2 for i in range(len(shape))]
            return self.term(f"xp.pad({part(n - 2)}, {widths}, '{self.pick('edge', 'wrap')}')")
        require(len(shape) > 1)
        return self.term(f"xp.tril({part(n)})")
