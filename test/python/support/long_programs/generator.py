"""Writes a program statement by statement, and keeps those that the reference accepts."""

import math
import random

import numpy

from long_programs.expressions import Expressions, Retry
from long_programs.reference import reference_names, run_reference

DTYPES = ["float64"] * 8 + ["float32"] * 4 + ["int64"] * 4 + ["int32"] * 2
DTYPES += ["int8", "uint8", "int16", "uint16", "uint32", "uint64", "bool", "float16", "complex128"]
JOINS = ["stack(kept)", "stack(kept, axis=-1)", "array(kept)", "concatenate(kept)"]


class Generator(Expressions):
    """Writes statements one at a time, and keeps those that the reference accepts."""

    def __init__(self, seed, any_order):
        self.r = r = random.Random(seed)
        self.names = reference_names(lambda value: None)
        self.lines, self.count, self.trips, self.focus = [], 0, 0, None
        self.laid_out = set()  # variables whose memory order lazyfire promises
        self.any_order = any_order
        scale = r.choices(["tiny", "small", "medium", "large"], [3, 4, 3, 1.5])[0]
        self.extents, self.most = {
            "tiny": ([0, 1, 1, 2, 3, 3, 4, 4, 5, 8], 600),
            "small": ([1, 2, 3, 4, 8, 9, 12, 16, 17, 31, 33], 6000),
            "medium": ([2, 3, 16, 40, 64, 65, 100, 129, 1000, 8200], 40_000),
            "large": ([2, 3, 4, 64, 257, 400, 512, 700, 70_001, 300_000], 500_000),
        }[scale]
        self.extents = r.sample(self.extents, r.randint(2, 5))
        self.dtypes = r.choice([["float64"], ["float32"], ["int64"], r.sample(DTYPES, 3), DTYPES])
        self.steps = r.randint(20, 80 if scale == "large" else 200)
        self.trip_counts = (
            [2, 3, 8, 9, 12] if scale == "large" else [2, 3, 5, 8, 9, 16, 20, 40, 150]
        )
        # Each program has its own mix, so that some never read and some hardly write.
        base = {
            "create": 1,
            "view": 3,
            "compute": 5,
            "assign": 4,
            "update": 3,
            "out": 2,
            "fancy": 2,
            "masked": 1.5,
            "drop": 1,
            "other_write": 1,
            "read": 1.5,
            "scalar": 1,
            "loop": 1.2,
            "product_loop": 1,
            "ragged_loop": 0.5,
        }
        self.mix = {kind: w * r.choice([0.05, 0.5, 1, 1, 3]) for kind, w in base.items()}

    # Each of these returns one statement.

    def create(self):
        r, shape, dtype, name = self.r, self.shape(), self.r.choice(self.dtypes), self.fresh()
        self.laid_out.add(name)
        data = f"np.asarray(H({self.seed()}, {shape}, '{dtype}'))"
        return f"{name} = " + r.choice(
            [data] * 5
            + [
                f"D({self.seed()}, {shape}, '{dtype}')",
                f"D({self.seed()}, {shape}, '{dtype}')",
                f"np.asfortranarray({data})",
                f"np.zeros({shape}, '{dtype}')",
                f"np.full({shape}, 3, '{dtype}')",
                f"(np.arange({math.prod(shape)}) % 7).astype('{dtype}').reshape({shape})",
            ]
        )

    def view(self):
        r, (old, a), name = self.r, self.pick(lambda a: a.ndim), self.fresh()
        parts = [
            self.position(n)
            if a.ndim > 1 and k == 0 and r.random() < 0.3
            else self.span(n, r.choice([n, n, max(n - 1, 0), (n + 1) // 2]))
            for k, n in enumerate(a.shape)
        ]
        forms = [f"{old}[{', '.join(parts)}]"] * 6 + [
            f"{old}.T",
            f"{old}.T",
            old,
            f"{old}[...]",
            f"np.moveaxis({old}, 0, -1)",
            f"np.flip({old})",
            f"{old}[:, None]" if a.ndim < 4 else old,
            f"{old}.diagonal()",
            f"{old}.real",
            f"np.broadcast_to({old}, {(2, *a.shape)})"
            if a.ndim < 4 and a.size < self.most
            else old,
        ]
        if a.dtype.kind == "c":
            forms += [f"{old}.imag", f"{old}.real"] * 2
        if a.dtype.kind in "iu":
            forms += [f"{old}.view('{r.choice('iu')}{a.itemsize}')"]
        if a.ndim < 4 and a.size < self.most:
            forms += [f"np.lib.stride_tricks.sliding_window_view({old}, 2, axis=0)"]
        if old in self.laid_out or self.any_order:  # whether these are views depends on the order
            self.laid_out.add(name)
            forms += [
                f"{old}.reshape(-1)",
                f"{old}.ravel()",
                f"{old}.reshape({a.shape[::-1]})",
                f"{old}.reshape({a.shape[0]}, -1)",
                f"np.ascontiguousarray({old})",
            ]
        return f"{name} = {r.choice(forms)}"

    def compute(self):
        r, (old, a) = self.r, self.pick(lambda a: a.ndim)
        rebind = r.random() < (0.7 if self.trips else 0.25)
        shape = (
            a.shape
            if rebind or r.random() < 0.6
            else r.choice([a.shape[1:] or a.shape, a.shape[::-1], self.shape()])
        )
        self.focus, name = a, old if rebind else self.fresh()
        text = self.expression(shape, r.choice([1, 1, 2, 2, 3, 4]))
        if rebind and r.random() < 0.6:
            text = f"({old} {r.choice('+-')} {text})"
        if self.trips and self.value(text).dtype.kind == "f":
            text = f"({text} % 7)"
        if not rebind and r.random() < 0.2:
            self.laid_out.add(name)
            return f"{name} = {text}.copy()"
        self.laid_out.discard(name)
        return f"{name} = {text}"

    def assign(self):
        text, view = self.target()
        return f"{text if '[' in text else text + '[...]'} = {self.source_for(view)}"

    def update(self):
        text, view = self.target()
        op = self.r.choice(
            {"b": ["|", "^", "&"], "c": ["+", "-"]}.get(view.dtype.kind, ["+", "+", "-", "-", "*"])
        )
        if self.r.random() < 0.15 and view.dtype.kind == "f":
            return "{} {}= {} * ({} @ {})".format(
                text, self.r.choice("+-"), self.r.choice("1234"), *self.product(view.shape)
            )
        return f"{text} {op}= {self.source_for(view, same_kind=True)}"

    def out(self):
        r, (text, view) = self.r, self.target(1)
        exact = lambda shape: self.converted(
            self.expression(shape, r.choice([0, 0, 1])), view.dtype, same_kind=True
        )
        kind, axis = (
            r.choice(["ufunc"] * 4 + ["product", "product", "reduce", "scan"]),
            r.randrange(view.ndim),
        )
        if kind == "product":
            return "np.matmul({}, {}, out={})".format(*self.product(view.shape), text)
        if kind == "ufunc":
            where = f", where={self.mask(view.shape)}" if r.random() < 0.3 else ""
            name = r.choice(
                ["add", "subtract", "maximum"] + ["multiply"] * (view.dtype.kind != "c")
            )
            first = text if r.random() < 0.3 else exact(view.shape)
            return f"np.{name}({first}, {self.source_for(view, same_kind=True)}, out={text}{where})"
        shape = (
            view.shape
            if kind == "scan"
            else (*view.shape[:axis], self.inner_extent(view.shape), *view.shape[axis:])
        )
        source = exact(shape)
        if self.value(source).dtype != view.dtype:
            source += f".astype('{view.dtype}')"
        return (
            f"np.{'cumsum' if kind == 'scan' else r.choice(['sum', 'max'])}({source}, axis={axis}"
            f", out={text})"
        )

    def fancy(self):
        r, (text, view) = self.r, self.target(1)
        axis = r.randrange(view.ndim)
        count = r.choice([1, 3, view.shape[axis], view.shape[axis] // 2, view.shape[axis] + 5])
        if r.random() < 0.3:
            count = min(
                count, max(3, 10**7 // max(1, math.prod(view.shape[1:])))
            )  # NumPy's `at` is slow
            source = self.source_for(view, (count, *view.shape[1:]))
            source = f"np.asarray({source}).astype('{view.dtype}')"
            return (
                f"np.{r.choice(['add', 'add', 'maximum'])}.at({text}, "
                f"{self.indices(count, view.shape[0])}, {source} + np.zeros((), '{view.dtype}'))"
            )
        width = 2 if axis + 1 < view.ndim and r.random() < 0.4 else 1
        index = ", ".join(
            [":"] * axis + [self.indices(count, n) for n in view.shape[axis : axis + width]]
        )
        shape, op = (
            (*view.shape[:axis], count, *view.shape[axis + width :]),
            r.choice(["=", "=", "+="]),
        )
        return f"{text}[{index}] {op} {self.source_for(view, shape, same_kind=op != '=')}"

    def masked(self):
        r, (text, view) = self.r, self.target(1)
        shape, m = view.shape[: r.choice([1, view.ndim, view.ndim])], self.fresh("m")
        same = self.converted(self.expression(view.shape, 1), view.dtype, same_kind=True)
        between = self.r.choice([self.assign, self.update])() + "; " if r.random() < 0.2 else ""
        kept = self.fresh()
        return (
            f"{m} = {self.mask(shape)}; "
            + r.choice(
                [
                    f"{text}[{m}] = {r.randint(0, 3)}",
                    f"{text}[{m}] += {r.randint(1, 3)}",
                    f"{text}[{m}] = {same}[{m}]",
                    f"{text}[{m}] = {text}[{m}] + {same}[{m}]",
                    f"{text}[{m}] = {text}[{m}][::-1]",
                    f"{text}[{m}] = {text}[{m}] - np.max({text}[{m}])",
                    f"{kept} = {text}[{m}] + 1; {between}{text}[{m}] = {kept}"
                    + (f"; check({kept}); del {kept}" if self.trips else ""),
                    f"t = {text}[{m}] * 2; {between}{m}[...] = np.flip({m}); {text}[{m}"
                    "] = t; del t",
                ]
            )
            + r.choice(["", f"; del {m}"])
        )

    def other_write(self):
        r, (text, view) = self.r, self.target(1)
        p, q = self.position(len(view)), self.position(len(view))
        return r.choice(
            [
                lambda: f"{text}.fill({r.randint(0, 3)})",
                lambda: f"{text}.sort(axis={r.randrange(view.ndim)})",
                lambda: f"{text}[[{p}, {q}]] = {text}[[{q}, {p}]]",
                lambda: (
                    f"t = {text}[{p}].copy(); {text}[{p}] = {text}[{q}]; {text}[{q}] = t; del t"
                ),
                lambda: (
                    f"np.copyto({text}, {self.source_for(view, same_kind=True)}, where="
                    f"{self.mask(view.shape)})"
                ),
                lambda: f"np.fill_diagonal({text}, {r.randint(0, 3)})",
                lambda: f"{text}.flat[{self.position(view.size)}] = {r.randint(0, 3)}",
                lambda: f"np.put({text}, {self.indices(3, view.size)}, {r.randint(0, 3)})",
                lambda: "{0}, {1} = {1}, {0}".format(*self.twins()),
            ]
        )()

    def twins(self):
        first, a = self.pick()
        second, _ = self.pick(lambda b: b.shape == a.shape and b is not a)
        self.laid_out -= {first, second}
        return first, second

    def read(self):
        r, (name, a) = self.r, self.pick()
        if self.trips or r.random() < 0.4:
            return f"check({self.expression((), r.choice([0, 1, 2]))})"
        some = ", ".join(self.pick()[0] for _ in range(r.randint(1, 4)))
        return r.choice(
            [
                f"check({name})",
                f"check({self.expression(a.shape, 1)})",
                f"np.eval({some})",
                f"np.eval({some})",
                "np.sync()",
                f"check({name}[{self.mask(a.shape)}])",
                f"check(np.unique({name}))",
                f"check(np.nonzero({name})[0])",
                f"check({self.leaf(a.shape[1:])})",
            ]
        )

    def scalar(self):
        text = f"({self.expression((), self.r.choice([0, 1, 2]))}.real % 5)"
        if self.r.random() < 0.25:
            return f"if {text} > 1: {self.update()}"
        return f"s{self.r.randrange(4)} = " + self.r.choice(
            ["{}", "{}", "int({})", "float({})"]
        ).format(text)

    def drop(self):
        if len(self.arrays()) < 4:
            raise Retry
        return f"del {self.r.choice(list(self.arrays()))}"

    def loop(self):
        r, body, state = self.r, [], self.save()
        self.trips, self.names["i"] = r.choice(self.trip_counts), 0
        try:
            for _ in range(r.randint(1, 5)):
                kinds = ["compute", "assign", "update"] * 3 + [
                    "out",
                    "fancy",
                    "masked",
                    "other_write",
                    "scalar",
                    "read",
                    "view",
                ]
                body += self.attempt(r.choice(kinds))
            if r.random() < 0.3:
                kept = self.expression(r.choice([(), self.pick()[1].shape[1:]]), r.choice([1, 2]))
                body.insert(r.randint(0, len(body)), f"kept.append({kept})")
                return self.as_loop(
                    body,
                    "kept = []\n",
                    f"\n{self.fresh()} = np.stack(kept){self.capped(kept)}\ndel kept",
                )
            return self.as_loop(body)
        finally:
            self.restore(state)

    def capped(self, text):
        if numpy.size(self.value(text)) * self.trips > 2 * self.most:
            raise Retry
        return ""

    def as_loop(self, body, before="", after=""):
        if not body:
            raise Retry
        return (
            f"{before}for i in range({self.trips}):\n"
            + "\n".join("    " + line for line in body)
            + after
        )

    def product_loop(self):
        """Products of one matrix with slices, which lazyfire batches; sometimes disturbed."""
        r, (rows, x) = (
            self.r,
            self.pick(lambda a: a.ndim in (2, 3) and max(a.shape) >= 8 and a.size),
        )
        axis = r.choice([k for k, n in enumerate(x.shape) if n >= 8])
        self.trips = min(x.shape[axis], r.choice([8, 9, 16, 33, 70, 200]))
        step = r.choice([s for s in (1, 1, 2, 3) if s * (self.trips - 1) < x.shape[axis]])
        at = r.choice(
            [f"{step} * i" if step > 1 else "i"] * 4
            + ["-1 - i", "i - 1", f"i * i % {x.shape[axis]}", "i // 2"]
        )
        piece, shape = f"{rows}[{':, ' * axis}{at}]", x.shape[:axis] + x.shape[axis + 1 :]
        left, self.names["i"], self.focus = r.random() < 0.6, 0, x
        k = shape[0] if left else shape[-1]
        m = r.choice(
            [
                n
                for n in [*self.extents, k, k]
                if n * k <= self.most and n * self.trips * math.prod(shape) <= 2 * k * self.most
            ]
            or [2]
        )
        trips, self.trips = self.trips, 0
        matrix, w = (
            self.expression((m, k) if left else (k, m), r.choice([0, 0, 0, 1])),
            self.fresh(),
        )
        self.trips, before = trips, f"{w} = {matrix}\n"
        run_reference(before, self.names)
        try:
            piece = r.choice([piece] * 5 + [f"({piece} + 1)"])
            text = r.choice(["({} @ {})"] * 3 + ["np.dot({}, {})"]).format(
                *((w, piece) if left else (piece, w))
            )
            text = r.choice(
                [text] * 4 + [f"({text} % 7)", f"({text} + {self.number()})", f"(2 * {text})"]
            )
            result, name, body, after = self.value(text), self.fresh(), [], ""
            form = r.choice(["stack", "list", "new", "new", "existing", "own", "sum"])
            if form in ("stack", "list"):
                before, body = before + "kept = []\n", [f"kept.append({text})"]
                some = f"{name} = kept[{r.randrange(trips)}]"
                after = (
                    "\n"
                    + (
                        f"{name} = np.{r.choice(JOINS)}"
                        if form == "stack"
                        else f"{r.choice(['np.eval(*kept)', 'pass'])}\n{some}\n{name}"
                        " += 1\nfor i in range(len(kept)): check(kept[i])"
                    )
                    + "\ndel kept"
                )
            elif form == "new":
                last = r.random() < 0.4
                before += (
                    f"{name} = np.zeros("
                    f"{(*result.shape, trips) if last else (trips, *result.shape)}, '"
                    f"{result.dtype}')\n"
                )
                place = f"{name}[{'..., ' * last}{r.choice(['i', 'i', '-1 - i', 'i // 2'])}]"
                body = [f"{place} {r.choice(['=', '=', '+='])} {text}"]
            elif form == "sum":
                before += f"{name} = np.zeros({result.shape}, '{result.dtype}')\n"
                body = [r.choice([f"{name} += {text}", f"{name} = {name} + {text}"])]
            else:
                index = r.choice(["i", "i - 1", "-1 - i", f"(i + 9) % {x.shape[axis]}"])
                place = f"{rows}[{':, ' * axis}{index}]"
                if form == "existing":
                    place = self.fitted((trips, *result.shape), lambda a: a.flags.writeable) + "[i]"
                body = [
                    f"{place} {r.choice(['=', '=', '+='])} "
                    f"{self.converted(text, self.value(place).dtype, same_kind=True)}"
                ]
            if r.random() < 0.5:
                self.focus = r.choice([x, self.names[w]])
                when = r.choice(["", f"if i == {r.randrange(trips)}: ", "if i % 10 == 9: "])
                body.insert(
                    r.randint(0, 1),
                    when + r.choice([self.assign, self.assign, self.update, self.read])(),
                )
            return self.as_loop(body, before, after + r.choice(["", f"\ndel {w}"]))
        finally:
            del self.names[w]

    def ragged_loop(self):
        """Slices whose length changes in every round, as in a factorisation."""
        r, (a, x) = (
            self.r,
            self.pick(lambda a: a.ndim == 2 and min(a.shape) >= 2 and a.flags.writeable),
        )
        n = min(x.shape)
        self.focus, trips = x, min(n, 20 if x.size > 50_000 else 70)
        square = lambda: self.fitted((n, n), lambda b: b.dtype == x.dtype)
        a, b, c = f"{a}[:{n}, :{n}]", square(), square()
        self.trips = trips
        return self.as_loop(
            r.sample(
                [
                    f"{a}[i, i:] = ({b}[i, i:] + 2 * {c}[i:, i]) % 7",
                    f"{a}[i + 1:, i] -= {b}[i + 1:, i - 1] % 3",
                    f"{a}[i, i] = ({b}[i, :i] @ {c}[:i, i]) % 5",
                    f"{a}[i:, i] = ({a}[i:, i] - {b}[i:, :i] @ {c}[:i, i]) % 7",
                    f"{a}[i + 1:, i + 1:] -= np.outer({b}[i + 1:, i] % 2, {c}[i, i + 1:] % 2)",
                    f"{a}[i, :i] = {b}[i, :i][::-1] + 1",
                    f"{a}[i, 1:i + 1] = {a}[i, :i] + {b}[i - 1, :i] % 2",
                    f"{a}[-1, i:] = {a}[-1, :{n} - i] % 5 + 1",
                    f"{a}[0, i] = np.sum({b}[i, i:] * {c}[i:, 0]) % 9",
                    f"{a}[i, :i + 1] = np.cumsum({b}[:i + 1, i]) % 5",
                    f"check(np.argmax({b}[i:, i]))",
                ],
                r.randint(1, 4),
            )
        )

    def save(self):
        owners = {}
        for a in self.arrays().values():
            while isinstance(a.base, numpy.ndarray):
                a = a.base
            if a.flags.writeable:
                owners[id(a)] = a
        return dict(self.names), [(a, a.copy()) for a in owners.values()]

    def restore(self, state):
        self.names.clear()
        self.names.update(state[0])
        for a, values in state[1]:
            a[...] = values

    def attempt(self, kind):
        state, trips, self.focus = self.save(), self.trips, None
        try:
            statement = getattr(self, kind)()
            run_reference(statement, self.names)
            if any(a.size > 4 * self.most for a in self.arrays().values()):
                raise Retry
            return [statement]
        except Exception:  # NumPy refused it, or it was not exact
            self.restore(state)
            return []
        finally:
            self.trips = trips

    def program(self):
        for _ in range(4):
            self.lines += self.attempt("create")
        for _ in range(10 * self.steps):
            if len(self.lines) >= self.steps:
                break
            kind = self.r.choices(list(self.mix), list(self.mix.values()))[0]
            self.lines += self.attempt("drop" if len(self.arrays()) > 14 else kind)
            for name, a in self.arrays().items():  # keep floats small enough to be summed exactly
                if a.dtype.kind == "f" and a.flags.writeable and a.size and abs(a).max() > 200:
                    self.lines.append(f"{name} %= 7")
                    run_reference(self.lines[-1], self.names)
        left = list(self.arrays())
        self.r.shuffle(left)
        together = [f"np.eval({', '.join(left)})"] * (self.r.random() < 0.3)
        return "\n".join(self.lines + together + [f"check({name})" for name in left])
