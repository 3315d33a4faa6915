"""Random expressions of a given shape, over the variables of the program so far."""

import math

import numpy

from long_programs.reference import run_reference


class Retry(Exception):
    pass


class Expressions:
    """The part of `Generator` that writes operands, from the state that it keeps."""

    def arrays(self):
        return {k: v for k, v in self.names.items() if k[0] == "v" and isinstance(v, numpy.ndarray)}

    def pick(self, test=lambda a: True):
        found = {k: a for k, a in self.arrays().items() if test(a)}
        if self.focus is not None and self.r.random() < 0.5:
            found = {
                k: a for k, a in found.items() if numpy.may_share_memory(a, self.focus)
            } or found
        if not found:
            raise Retry
        return self.r.choice(list(found.items())[-self.r.choice([3, 100]) :])

    def value(self, text):
        run_reference(f"_ = {text}", self.names)
        return self.names.pop("_")

    def fresh(self, prefix="v"):
        self.count += 1
        return f"{prefix}{self.count}"

    def seed(self):
        return f"{self.r.randrange(1000)}" + (
            " + i" if self.trips and self.r.random() < 0.5 else ""
        )

    def shape(self):
        while True:
            shape = tuple(
                self.r.choices(self.extents, k=self.r.choice([1, 1, 2, 2, 2, 2, 3, 3, 4]))
            )
            if math.prod(n or 1 for n in shape) <= self.most:
                return shape

    def span(self, have, want):
        """A slice of `want` of `have` positions."""
        r = self.r
        if want == 0:
            return "0:0"
        if want == have:
            return r.choice([":"] * 5 + ["::-1"])
        if self.trips and r.random() < 0.4:
            start = "i" if have - want + 1 >= self.trips else f"i % {have - want + 1}"
            return f"{start}:{start} + {want}"
        step = r.choice([s for s in (1, 1, 1, 1, 2, 3, 5) if (want - 1) * s < have])
        slack = have - 1 - (want - 1) * step
        first = r.choice([0, slack, min(1, slack), r.randint(0, slack)])
        last = first + (want - 1) * step
        if r.random() < 0.15:
            return f"{last}:{first - 1 if first else ''}:{-step}"
        return f"{first}:{last + 1}" + (f":{step}" if step > 1 else "")

    def position(self, have):
        if have == 0:
            raise Retry
        if self.trips and self.r.random() < 0.7:
            return (
                self.r.choice(["i", "i", "-1 - i", "i - 1"])
                if have >= self.trips
                else f"i % {have}"
            )
        return str(self.r.randrange(-have, have))

    def fitted(self, shape, test=lambda a: True):
        """A view of some variable with exactly this shape."""
        r = self.r
        for _ in range(12):
            name, a = self.pick(
                lambda a: a.ndim >= len(shape) and a.size >= math.prod(shape) and test(a)
            )
            axes = r.sample(range(a.ndim), len(shape))
            axes = sorted(axes) if r.random() < 0.7 else axes
            if any(a.shape[k] < n for k, n in zip(axes, shape, strict=False)):
                continue
            parts = [
                self.span(n, shape[axes.index(k)]) if k in axes else self.position(n)
                for k, n in enumerate(a.shape)
            ]
            text = name if set(parts) <= {":"} else f"{name}[{', '.join(parts)}]"
            order = [sorted(axes).index(k) for k in axes]
            if order != sorted(order):
                text += ".T" if len(order) == 2 else f".transpose{tuple(order)}"
            return text
        raise Retry

    def leaf(self, shape):
        try:
            return self.fitted(shape)
        except Retry:
            if shape and self.r.random() < 0.2:
                return f"D({self.seed()}, {shape}, '{self.r.choice(self.dtypes)}')"
            return f"np.asarray(H({self.seed()}, {shape}, '{self.r.choice(self.dtypes)}'))"

    def number(self):
        scalars = [k for k in self.names if k[0] == "s"]
        if scalars and self.r.random() < 0.3:
            return self.r.choice(scalars)
        if self.trips and self.r.random() < 0.3:
            return "(i % 5)"
        return self.r.choice(["0", "1", "2", "2", "3", "4", "(-1)", "2.0"])

    def indices(self, count, have):
        if have == 0:
            raise Retry
        if self.r.random() < 0.35:
            return f"({self.leaf((count,))}.real.astype('int64') % {have})"
        low, high = self.r.choice([(0, have), (-have, have), (0, min(have, 3))])
        return f"np.asarray(H({self.seed()}, {count}, 'int64', {low}, {high}))"

    def operand(self, shape, depth):
        """Something that broadcasts to the shape."""
        roll = self.r.random()
        if roll < 0.2:
            return self.number()
        if roll < 0.45 and shape:
            shape = tuple(n if self.r.random() < 0.6 else 1 for n in shape)[
                self.r.randint(0, len(shape)) :
            ]
        return self.expression(shape, depth)

    def mask(self, shape):
        return (
            f"({self.expression(shape, 1)}.real {self.r.choice(['>', '<', '==', '!=', '>='])} "
            f"{self.r.randint(0, 3)})"
        )

    def inner_extent(self, shape):
        return self.r.choice(
            [n for n in self.extents if n * math.prod(shape) <= 2 * self.most] or [2]
        )

    def product(self, shape, depth=0):
        k = self.r.choice(
            [
                n
                for n in self.extents
                if n * max(shape, default=1) <= self.most and n * math.prod(shape) <= 40 * self.most
            ]
            or [2]
        )
        if len(shape) < 2:
            left, right = self.r.choice([((*shape, k), (k,)), ((k,), (k, *shape))])
        else:
            left, right = (*shape[:-1], k), (*self.r.choice([(), shape[:-2]]), k, shape[-1])
        if max(math.prod(left), math.prod(right)) > 2 * self.most:
            raise Retry
        return self.expression(left, depth), self.expression(right, depth)

    def expression(self, shape, depth):
        r = self.r
        if depth <= 0:
            return self.leaf(shape)
        sub = lambda s=shape: self.expression(tuple(s), depth - r.choice([1, 1, 2]))
        other = lambda: self.operand(shape, depth - 1)
        kind = r.choice(
            ["binary"] * 9
            + [
                "mod",
                "mod",
                "unary",
                "where",
                "cast",
                "reduce",
                "reduce",
                "product",
                "normalise",
                "scan",
                "gather",
                "roll",
                "join",
                "reshape",
                "slice",
                "misc",
            ]
        )
        axis = r.randrange(len(shape)) if shape else None
        resized = lambda n: (*shape[:axis], n, *shape[axis + 1 :])
        if kind == "binary":
            a, b = r.sample([sub(), other()], 2)
            op = r.choice(["+", "+", "+", "-", "-", "*", "*", "maximum", "minimum"])
            return f"({a} {op} {b})" if len(op) == 1 else f"np.{op}({a}, {b})"
        if kind == "mod":
            return (
                f"({sub()} "
                f"{r.choice(['% 7', '% 5', '// 2', '// 3', '% 3', '& 5', '>> 1', '** 2'])})"
            )
        if kind == "unary":
            return r.choice(
                [
                    "(-{})",
                    "abs({}.real)",
                    "np.sign({}.real)",
                    "np.clip({}, 0, 3)",
                    "{}.copy()",
                    "np.floor({} / 2)",
                    "np.floor(np.sqrt(abs({}.real)))",
                ]
            ).format(sub())
        if kind == "where":
            return f"np.where({self.mask(shape)}, {sub()}, {other()})" + ("" if shape else "[()]")
        if kind == "cast":
            return self.converted(sub(), numpy.dtype(r.choice(self.dtypes)), explicit=True)
        if kind == "reduce":
            name = r.choice(
                ["sum"] * 5 + ["max", "min", "argmax", "argmin", "any", "count_nonzero"]
            )
            if not shape and r.random() < 0.7:
                return f"np.{name}({sub(self.pick()[1].shape)}, axis=None)"
            at = r.randint(0, len(shape))
            return (
                f"np.{name}({sub((*shape[:at], self.inner_extent(shape), *shape[at:]))}, axis={at})"
            )
        if kind == "product":
            return "({} @ {})".format(*self.product(shape, r.choice([0, 0, depth - 1])))
        if not shape:
            return sub()
        if kind == "normalise":
            x = sub()
            return f"({x} - np.{r.choice(['sum', 'max', 'min'])}({x}, axis={axis}, keepdims=True))"
        if kind == "scan":
            return r.choice(
                ["np.cumsum({}, axis={})"] * 2 + ["np.maximum.accumulate({}, axis={})"]
            ).format(sub(), axis)
        if kind == "gather":
            have = r.choice([shape[axis], shape[axis] // 2 + 1, 3])
            return f"{sub(resized(have))}[{':, ' * axis}{self.indices(shape[axis], have)}]"
        if kind == "roll":
            return (
                f"np.roll({sub()}, {r.choice(['1', '-1', '2', '7', 'i' if self.trips else '-3'])}"
                f", axis={r.choice([axis, axis, None])})"
            )
        if kind == "join":
            cut = r.randint(0, shape[axis])
            return (
                f"np.concatenate([{sub(resized(cut))}, {sub(resized(shape[axis] - cut))}], axis="
                f"{axis})"
            )
        if kind == "reshape":
            return f"{sub(r.choice([shape[::-1], (math.prod(shape),)]))}.reshape({shape})"
        if kind == "slice":
            have = shape[axis] + r.choice([1, 2, shape[axis]])
            return f"{sub(resized(have))}[{':, ' * axis}{self.span(have, shape[axis])}]"
        return r.choice(
            [
                lambda: f"np.sort({sub()}, axis={axis})",
                lambda: f"np.argsort({sub()}, axis={axis}, kind='stable')",
                lambda: f"np.diff({sub(resized(shape[axis] + 1))}, axis={axis})",
                lambda: (
                    f"np.pad({sub([n - 2 for n in shape])}, 1, mode='"
                    f"{r.choice(['constant', 'edge', 'wrap'])}')"
                ),
                lambda: f"np.repeat({sub(resized(1))}, {shape[axis]}, axis={axis})",
                lambda: f"np.broadcast_to({sub(resized(1))}, {shape})",
                lambda: (
                    f"np.{r.choice(['triu', 'tril'])}({sub()})"
                    if len(shape) > 1
                    else f"(np.arange({shape[0]}) % 9)"
                ),
                lambda: (
                    "np.stack(["
                    + ", ".join(sub(shape[:axis] + shape[axis + 1 :]) for _ in range(shape[axis]))
                    + f"], axis={axis})"
                    if shape[axis] <= 4
                    else sub()
                ),
            ]
        )()

    def converted(self, text, dtype, explicit=False, same_kind=False):
        """Make a value safe to store as dtype."""
        have = numpy.asarray(self.value(text)).dtype
        if have.kind == "c" and dtype.kind != "c":
            text = f"{text}.real"
        if have.kind in "fc" and (dtype.kind in "iu" or self.trips):
            text = f"({text} % 11)" if have.kind == "f" or dtype.kind != "c" else text
        if explicit or (same_kind and not numpy.can_cast(have, dtype, "same_kind")):
            text = f"{text}.astype('{dtype}')"
        return text

    def target(self, least_axes=0):
        name, a = self.pick(lambda a: a.flags.writeable and a.ndim >= max(1, least_axes))
        self.focus, r = a, self.r
        if r.random() < 0.3:
            return name, a
        parts = [
            self.position(n)
            if r.random() < (0.4 if self.trips else 0.2)
            else self.span(
                n, r.choice([n, n, max(n - 1, 0), max(n - 2, 0), n // 2, r.randint(0, n)])
            )
            for n in a.shape
        ]
        text = f"{name}[{', '.join(parts)}]"
        view = self.value(text)
        if view.ndim < least_axes:
            raise Retry
        return text, view

    def depth(self):
        return self.r.choice([0, 1, 1, 2, 2, 3])

    def source_for(self, view, shape=None, same_kind=False):
        text = self.operand(view.shape if shape is None else shape, self.depth())
        return self.converted(text, view.dtype, same_kind=same_kind)
