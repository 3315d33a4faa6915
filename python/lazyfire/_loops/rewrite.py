"""Giving each loop a site, at which native code can take over and hand back.

A loop keeps its original body, which Python runs for as long as the site says. Beside it stands a
guarded copy, which can start at any statement and so finishes an iteration that native code has
left. Errors are therefore raised by the program's own lines, in its own frame.
"""

from __future__ import annotations

import ast
import copy
from typing import Any

from lazyfire._loops.syntax import Loop, Reader

_TURNS = """
for AT, REST in SITE:
    if AT:
        GUARDED
    else:
        for TARGET in REST:
            BODY
        else:
            continue
        break
"""
_STEPS = """
for AT, REST in OUTER_REST[NUMBER] if NUMBER in OUTER_REST else SITE if OUTER_AT <= NUMBER else ():
    GUARDED
"""
# A short loop would feel the cost of its site, so it also has a copy that passes by. Each such loop
# doubles the code inside it.
_TALLEST_BYPASSED = 2
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")

Function = ast.FunctionDef | ast.AsyncFunctionDef


def _temporaries(depth: int) -> dict[str, str]:
    """No program can spell these names."""
    return {"AT": f"_lazyfire.at{depth}", "REST": f"_lazyfire.rest{depth}"}


def _height(node: ast.AST) -> int:
    """How many loops deep it is."""
    below = max(map(_height, ast.iter_child_nodes(node)), default=0)
    return below + isinstance(node, ast.For | ast.While)


class _Filler(ast.NodeTransformer):
    def __init__(self, parts: dict[str, Any]) -> None:
        self._parts = parts

    def visit_Expr(self, node: ast.Expr) -> Any:
        return self.visit(node.value)

    def visit_Name(self, node: ast.Name) -> Any:
        part = self._parts[node.id]
        if isinstance(part, str):
            node.id = part
            return node
        return ast.copy_location(ast.Constant(part), node) if isinstance(part, int) else part


def _fill(template: str, place: ast.stmt | ast.expr, **parts: Any) -> list[Any]:
    """The template's statements, at the start of `place`, with a part for each of its names."""
    tree = ast.parse(template)
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr):
            node.lineno = node.end_lineno = place.lineno
            node.col_offset = node.end_col_offset = place.col_offset
    return _Filler(parts).visit(tree).body  # type: ignore[no-any-return]


def _changed(node: Any, **fields: Any) -> Any:
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


class Rewriter:
    """Rewrites one function's or module's statements, and leaves the given tree alone."""

    def __init__(
        self, function: Function | None = None, sites: dict[str, Any] | None = None
    ) -> None:
        self.reader = Reader(function)
        self.sites = {} if sites is None else sites
        """By the constants that stand for them."""
        self.inner: dict[Function, Rewriter] = {}
        self._functions: dict[Function, ast.stmt] = {}
        self._deepest = 0

    def plain(self, statements: list[Any], depth: int = 0, *, in_class: bool = False) -> list[Any]:
        """The statements, with a site for each loop that can have one."""
        result = []
        for statement in statements:
            if isinstance(statement, Function):
                result.append(self._function(statement))
            elif not in_class and (loop := self._loop_of(statement)):
                result += self._with_site(statement, loop, depth)
            else:
                is_class = in_class or isinstance(statement, ast.ClassDef)
                blocks = {name: getattr(statement, name, None) for name in _BLOCKS}
                fields = {
                    name: self.plain(block, depth, in_class=is_class)
                    for name, block in blocks.items()
                    if block
                }
                result.append(_changed(statement, **fields))
        return result

    def resumable(self, function: Function, variables: list[str]) -> Function:
        """A function of a turn's two parts, which finishes a call that native code has left."""
        names = _temporaries(0)
        restored = []
        for variable in variables:
            key = ast.copy_location(ast.Constant(variable), function)
            template = "if KEY in REST: NAME = REST[KEY]"
            restored += _fill(template, function, KEY=key, NAME=variable, **names)
        (model,) = _fill("def model(at, rest): pass", function)
        for parameter, name in zip(model.args.args, names.values(), strict=True):
            parameter.arg = name
        body = restored + self._guarded(function.body, 0)
        return _changed(function, args=model.args, body=body)  # type: ignore[no-any-return]

    def _function(self, function: Function) -> ast.stmt:
        if function not in self.inner:
            inner = self.inner[function] = Rewriter(function, self.sites)
            self._functions[function] = _changed(function, body=inner.plain(function.body))
        return self._functions[function]

    def _loop_of(self, statement: Any) -> Loop | None:
        if not isinstance(statement, ast.For | ast.While):
            return None
        self.reader.statement(statement)
        loop = self.reader.loops[statement]
        return loop if loop.site else None

    def _site(self, statement: Any) -> ast.expr:
        site = self.reader.loops[statement].site
        key = f"\0site {id(site)}"
        self.sites[key] = site
        return ast.copy_location(ast.Constant(key), statement)

    def _site_call(self, statement: Any, method: str, operands: list[ast.expr]) -> ast.expr:
        (holder,) = _fill(f"_ = SITE.{method}()", statement, _="_", SITE=self._site(statement))
        holder.value.args = operands
        return holder.value  # type: ignore[no-any-return]

    def _with_site(self, statement: Any, loop: Loop, depth: int) -> list[ast.stmt]:
        names = _temporaries(depth)
        self._deepest = max(self._deepest if depth else 0, depth)
        body, orelse = (self.plain(part, depth + 1) for part in (statement.body, statement.orelse))
        original = _changed(statement, body=body, orelse=orelse)
        operands, first = [*loop.operands], []
        if isinstance(statement, ast.While):
            body = _fill("if not TEST: break", statement, TEST=statement.test) + body
        elif len(operands) == 1:
            first = _fill(
                "REST = ITERABLE\n_ = REST", statement, ITERABLE=statement.iter, _="_", **names
            )
            operands = [first.pop().value]
            original.iter = operands[0]
        rewritten = _fill(
            _TURNS,
            statement,
            SITE=self._site_call(statement, "turns", operands),
            GUARDED=self._iteration(statement, depth),
            TARGET=getattr(statement, "target", names["AT"]),
            BODY=body,
            **names,
        )
        rewritten[0].orelse = orelse
        if _height(statement) <= _TALLEST_BYPASSED:
            template = f"if {'REST' if first else None} in SITE: TURNS\nelse: ORIGINAL"
            parts = {"SITE": self._site(statement), "TURNS": rewritten, "ORIGINAL": [original]}
            rewritten = _fill(template, statement, **parts, **names)
        if depth:
            return [*first, *rewritten, *_fill("REST = None", statement, **names)]
        every = [name for d in range(self._deepest + 1) for name in _temporaries(d).values()]
        spelt = {f"N{i}": name for i, name in enumerate(every)}
        template = f"{' = '.join(spelt)} = None\ntry: LOOP\nfinally: del {', '.join(spelt)}"
        return _fill(template, statement, LOOP=first + rewritten, **spelt)

    def _iteration(self, loop: Any, depth: int) -> list[ast.stmt]:
        self._deepest = max(self._deepest, depth)
        parts: dict[str, Any] = {"HEADER": self.reader.statement(loop).id + 1}
        if isinstance(loop, ast.While):
            template = "if AT <= HEADER and (AT < 0 or not TEST): break"
            parts["TEST"] = self._replaying(loop.test, depth)
        else:
            template = "if AT <= HEADER: TARGET = REST[HEADER]"
            parts["TARGET"] = self._replaying(loop.target, depth)
        header = _fill(template, loop, **parts, **_temporaries(depth))
        return header + self._guarded(loop.body, depth)

    def _guarded(self, statements: list[ast.stmt], depth: int) -> list[ast.stmt]:
        result = []
        for statement in statements:
            inner = self._resumed(statement, depth)
            last = self.reader.last_numbers[statement]
            template = "if AT <= LAST: INNER"
            result += _fill(template, statement, LAST=last, INNER=inner, **_temporaries(depth))
        return result

    def _resumed(self, statement: Any, depth: int) -> list[ast.stmt]:
        node = self.reader.statement(statement)
        outer = _temporaries(depth)
        if node.kind == "Foreign":
            return self.plain([statement], depth + 1)
        if node.kind == "If":
            (choice,) = _fill(
                "if TEST if AT <= NUMBER else AT <= LAST: BODY",
                statement,
                TEST=self._replaying(statement.test, depth),
                NUMBER=node.id,
                LAST=self.reader.last_numbers[statement.body[-1]],
                BODY=self._guarded(statement.body, depth),
                **outer,
            )
        elif node.kind in ("For", "While"):
            operands = [self._replaying(x, depth) for x in self.reader.loops[statement].operands]
            (choice,) = _fill(
                _STEPS,
                statement,
                SITE=self._site_call(statement, "steps", operands),
                NUMBER=node.id,
                GUARDED=self._iteration(statement, depth + 1),
                **{f"OUTER_{key}": name for key, name in outer.items()},
                **_temporaries(depth + 1),
            )
        else:
            return [self._replaying(statement, depth)]
        choice.orelse = self._guarded(statement.orelse, depth)
        return [choice]

    def _replaying(self, node: Any, depth: int) -> Any:
        """A copy in which a call that native code has made, or begun, is not made again."""
        if isinstance(node, list):
            return [self._replaying(item, depth) for item in node]
        if not isinstance(node, ast.AST):
            return node
        fields = {name: self._replaying(value, depth) for name, value in ast.iter_fields(node)}
        twin = _changed(node, **fields)
        if not isinstance(node, ast.Call) or node not in self.reader.calls:
            return twin
        (holder,) = _fill(
            "AT = REST[NUMBER]() if NUMBER in REST else CALL",
            node,
            NUMBER=self.reader.calls[node],
            CALL=twin,
            **_temporaries(depth),
        )
        return holder.value
