"""Random statements: results, writes, loops and evaluations. See random_programs.py."""

import math
import re

import numpy as np

from random_expressions import REFUSALS, VARIABLE, ExpressionWriter, Unsuitable, require


class Writer(ExpressionWriter):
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
