"""From Python's syntax tree to the engine's, which `src/loops/syntax.h` describes."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from lazyfire import _core

_UFUNCS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.MatMult: "matmul",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Invert: "invert",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Is: "is",
    ast.IsNot: "is_not",
}
_DESCRIPTIONS: dict[type, str] = {
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), "a comprehension"),
    **dict.fromkeys((ast.Constant, ast.JoinedStr), "a string"),
    **dict.fromkeys((ast.FunctionDef, ast.Lambda), "a new function"),
    **dict.fromkeys((ast.In, ast.NotIn), "`in`"),
    ast.Starred: "`*`",
    ast.NamedExpr: "`:=`",
    ast.Delete: "`del`",
    ast.Dict: "a dict",
    ast.Set: "a set",
}
# A call of one of these is known to need Python before any type is.
_PYTHONS_CALLS = {"print", "extend", "insert", "pop", "remove", "write"}
# These would see the variables that rewriting adds, or hold the dict through which a nest works.
INTROSPECTION = {"locals", "globals", "vars", "dir", "eval", "exec"}

# From so many iterations on, an independent inner loop may be worth sharing out by itself.
_HANDOVER = 1 << 15
_HANDOVER_OF_A_NEST = 1 << 8


class Node(NamedTuple):
    kind: str
    id: int = 0
    line: int = 0
    text: str = ""
    payload: Any = None
    children: tuple[Node, ...] = ()

    def walk(self, *, into_loops: bool = True) -> Iterator[Node]:
        yield self
        if into_loops or self.kind not in ("For", "While"):
            for child in self.children:
                yield from child.walk(into_loops=into_loops)


class Loop(NamedTuple):
    """A loop of the program. One with no site stays as it is, for this reason at that line."""

    line: int
    site: Any = None
    reason: str = ""
    reason_line: int = 0
    operands: tuple[ast.expr, ...] = ()
    last_line: int = 0


class PlainSite:
    """What a site becomes when its function is pickled by value."""

    def __init__(self, iterable: Node | None) -> None:
        self._iterable = iterable

    def __contains__(self, iterable: object) -> bool:
        return False

    def turns(self, *operands: Any) -> Any:
        return ((0, _built(self._iterable, iter(operands)) if operands else itertools.repeat(0)),)


def _built(node: Any, operands: Iterator[Any]) -> Any:
    if node.kind != "Walk":
        return next(operands)
    function, *arguments = (_built(child, operands) for child in node.children)
    strict = {"strict": node.payload == 2} if node.text == "zip" and node.payload else {}
    return function(*arguments, **strict)


class _UnreadableError(Exception):
    def __init__(self, reason: str, line: int = 0) -> None:
        self.reason, self.line = reason, line


def _unreadable(node: ast.AST) -> _UnreadableError:
    name = _DESCRIPTIONS.get(type(node), f"`{type(node).__name__.lower()}`")
    return _UnreadableError(f"it uses {name}")


def _node(kind: str, *children: Node, text: str = "") -> Node:
    return Node(kind, text=text, children=children)


def _targets(node: Node) -> tuple[Node, ...]:
    if node.kind in ("For", "Update"):
        return node.children[:1]
    return node.children[1:] if node.kind == "Assign" else ()


def _leaves(target: Node) -> list[Node]:
    if target.kind != "Tuple":
        return [target]
    return [leaf for part in target.children for leaf in _leaves(part)]


def _bound_by(node: Node) -> set[str]:
    return {n.text for target in _targets(node) for n in _leaves(target) if n.kind == "Name"}


def _reads_earlier_value(node: Node, unset: set[str]) -> bool:
    """Whether it may read one of `unset`. Takes those that it surely assigns out of the set."""
    if node.kind == "Name":
        return node.text in unset
    if node.kind == "If":
        test, *arms = node.children
        rests = [set(unset), set(unset)]
        found = _reads_earlier_value(test, unset) or any(map(_reads_earlier_value, arms, rests))
        unset &= rests[0] | rests[1]
        return found
    if node.kind == "While":
        return any(_reads_earlier_value(child, set(unset)) for child in node.children)
    if node.kind in ("For", "Assign"):
        value = node.children[node.kind == "For"]
        stores = [n for target in _targets(node) for n in _leaves(target) if n.kind != "Name"]
        found = any(_reads_earlier_value(part, unset) for part in (value, *stores))
        if node.kind == "Assign":
            unset -= _bound_by(node)
            return found
        rests = [unset - _bound_by(node), set(unset)]
        return found or any(map(_reads_earlier_value, node.children[2:], rests))
    return any(_reads_earlier_value(child, unset) for child in node.children)


def _introspection_in(tree: ast.AST) -> list[ast.Name]:
    called = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [name for name in called if isinstance(name, ast.Name) and name.id in INTROSPECTION]


def _site_of(loop: Node) -> Any:
    body = loop.children[2 if loop.kind == "For" else 1]
    own = [*body.walk(into_loops=False)]
    inside = [*body.walk()]
    for inner in own:
        if inner.kind in ("For", "While"):
            _core._mark_inner_loop(inner.payload)
    weight = 2 + sum(node.kind != "Block" for node in own)
    if loop.kind == "While":
        return _core._loop_site(loop, weight + len([*loop.children[0].walk()]), False, None)

    # A `break` in an inner loop's `else` ends this one.
    endings = [n for inner in inside if inner.kind == "For" for n in inner.children[3].walk()]
    assigned = set().union(*map(_bound_by, inside)) - _bound_by(loop)
    carries_nothing = (
        all(node.kind != "Break" for node in own + endings)
        and all(leaf.kind == "Name" for leaf in _leaves(loop.children[0]))
        and not _reads_earlier_value(body, assigned)
    )
    stores = [n for node in inside for t in _targets(node) for n in _leaves(t) if n.kind != "Name"]
    counters = _bound_by(loop)
    spreads = all(any(n.text in counters for n in store.walk()) for store in stores)
    is_nest = any(node.kind in ("For", "While") for node in own)
    handover = _HANDOVER_OF_A_NEST if is_nest else _HANDOVER
    may_share = carries_nothing and stores and spreads
    return _core._loop_site(loop, weight, carries_nothing, handover if may_share else None)


class Reader:
    """Reads the statements of one function or module, and numbers them and their calls."""

    def __init__(self, function: ast.AST | None) -> None:
        self._function = function
        self._count = 0
        self._nodes: dict[ast.stmt, Node] = {}
        self.calls: dict[ast.Call, int] = {}
        self.last_numbers: dict[ast.stmt, int] = {}
        self.loops: dict[ast.stmt, Loop] = {}

    @cached_property
    def _looks(self) -> list[ast.Name]:
        found = _introspection_in(self._function) if self._function else []
        return [name for name in found if name.id != "globals"]

    def block(self, statements: list[ast.stmt]) -> Node:
        return _node("Block", *map(self.statement, statements))

    def statement(self, statement: ast.stmt) -> Node:
        """What cannot be read is `Foreign`, and so is left to Python."""
        if statement not in self._nodes:
            number, line = self._number(), statement.lineno
            try:
                node = self._statement(statement, number)._replace(id=number, line=line)
            except _UnreadableError as error:
                node = Node("Foreign", number, error.line or line, error.reason)
                if isinstance(statement, ast.For | ast.While):
                    self.loops.setdefault(statement, Loop(line, None, node.text, node.line))
            self._nodes[statement], self.last_numbers[statement] = node, self._count
        return self._nodes[statement]

    def _number(self) -> int:
        self._count += 1
        return self._count

    def _statement(self, statement: ast.stmt, number: int) -> Node:
        read = self._expression
        match statement:
            case ast.For() | ast.While():
                return self._loop(statement, number)
            case ast.Assign(targets, value):
                return _node("Assign", read(value), *map(self._target, targets))
            case ast.AnnAssign(ast.Name() as name, _, value) if value and self._function:
                return _node("Assign", read(value), read(name))
            case ast.AugAssign(target, op, value):
                return _node("Update", self._target(target), read(value), text=_UFUNCS[type(op)])
            case ast.If(test, body, orelse):
                return _node("If", read(test), self.block(body), self.block(orelse))
            case ast.Assert(test) if __debug__:
                return _node("Assert", read(test))
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.Assert():
                return _node("Evaluate", read(None))
            case ast.Expr(value):
                return _node("Evaluate", read(None if isinstance(value, ast.Constant) else value))
            case ast.Return(value):
                return _node("Return", read(value))
            case ast.Break() | ast.Continue():
                return _node(type(statement).__name__)
        raise _unreadable(statement)

    def _loop(self, loop: ast.For | ast.While, number: int) -> Node:
        self._number()  # the header's
        looks = _introspection_in(loop) + self._looks
        if earlier := [look for look in looks if look.lineno <= (loop.end_lineno or 0)]:
            raise _UnreadableError(f"it uses `{earlier[0].id}`", earlier[0].lineno)
        operands: list[ast.expr] = []
        problems: list[_UnreadableError] = []
        if isinstance(loop, ast.For):
            head = [self._target(loop.target), self._iterable(loop.iter, operands, problems)]
        elif loop.orelse:
            raise _UnreadableError("it is a `while` with an `else`")
        else:
            head = [self._expression(loop.test)]
        body = self.block(loop.body)
        for inner in body.children:
            if inner.kind == "Foreign":
                raise _UnreadableError(inner.text, inner.line)
            if any(node.kind == "Continue" for node in inner.walk(into_loops=False)):
                break
        children = (*head, body, self.block(loop.orelse))
        node = Node(type(loop).__name__, number, loop.lineno, children=children)
        site = _site_of(node)
        self.loops[loop] = Loop(loop.lineno, site, "", 0, (*operands,), loop.end_lineno or 0)
        if problems:
            raise problems[0]  # Python can still evaluate them, and enter here
        return node._replace(payload=site)

    def _iterable(
        self,
        value: ast.expr,
        operands: list[ast.expr],
        problems: list[_UnreadableError],
        *,
        may_walk: bool = True,
    ) -> Node:
        match value:
            case ast.Call(ast.Name("reversed") as name, [_] as parts, []):
                keyword = 0
            case ast.Call(ast.Name("enumerate") as name, [_] | [_, _] as parts, []):
                keyword = 0
            case ast.Call(ast.Name("enumerate") as name, [items], [ast.keyword("start", start)]):
                parts, keyword = [items, start], 1
            case ast.Call(ast.Name("zip") as name, [_, *_] as parts, []):
                keyword = 0
            case ast.Call(
                ast.Name("zip") as name,
                [_, *_] as parts,
                [ast.keyword("strict", ast.Constant(bool(is_strict)))],
            ):
                keyword = 1 + is_strict
            case _:
                may_walk = False
        if may_walk and not any(isinstance(part, ast.Starred) for part in parts):
            walks = {"zip": len(parts), "enumerate": 1}.get(name.id, 0)
            children = (
                self._iterable(part, operands, problems, may_walk=0 < i <= walks)
                for i, part in enumerate([name, *parts])
            )
            return Node("Walk", text=name.id, payload=keyword, children=(*children,))
        operands.append(value)
        try:
            return self._expression(value)
        except _UnreadableError as error:
            problems.append(error)
            return self._expression(None)

    def _target(self, target: ast.expr) -> Node:
        if isinstance(target, ast.Tuple | ast.List):
            return _node("Tuple", *map(self._target, target.elts))
        if isinstance(target, ast.Attribute):
            raise _UnreadableError("it assigns an attribute")
        return self._expression(target)

    def _expression(self, expression: ast.expr | None) -> Node:
        read = self._expression
        match expression:
            case None | ast.Constant(None):
                return _node("Nothing")
            case ast.Constant(int(number)) if number >= 2**63:
                raise _UnreadableError("an integer needs over 64 bits")
            case ast.Constant(int() | float() | complex() as number):
                return Node("Number", payload=number)
            case ast.Constant(constant) if constant is ...:
                return _node("Ellipsis")
            case ast.Name(name) | ast.Attribute(_, name) if name[:2] == "__" != name[-2:]:
                raise _UnreadableError(f"it uses `{name}`, which a class would rename")
            case ast.Name(name):
                return _node("Name", text=name)
            case ast.Attribute(value, name):
                return _node("Attribute", read(value), text=name)
            case ast.UnaryOp(ast.Not(), operand):
                return _node("Not", read(operand))
            case ast.UnaryOp(op, operand):
                return _node("Unary", read(operand), text=_UFUNCS[type(op)])
            case ast.BinOp(left, op, right):
                return _node("Binary", read(left), read(right), text=_UFUNCS[type(op)])
            case ast.BoolOp(op, values):
                return _node(type(op).__name__, *map(read, values))
            case ast.Compare(left, ops, rights):
                return _node("Compare", read(left), *map(self._comparison, ops, rights))
            case ast.IfExp(test, body, orelse):
                return _node("Choice", read(test), read(body), read(orelse))
            case ast.Subscript(value, index):
                return _node("Subscript", read(value), read(index))
            case ast.Slice(lower, upper, step):
                return _node("Slice", read(lower), read(upper), read(step))
            case ast.Tuple(items) | ast.List(items):
                return _node(type(expression).__name__, *map(read, items))
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _PYTHONS_CALLS:
                raise _UnreadableError(f"it calls `{name}`")
            case ast.Call(function, arguments, keywords) if all(k.arg for k in keywords):
                named = (_node("Keyword", read(k.value), text=k.arg or "") for k in keywords)
                children = (read(function), *map(read, arguments), *named)
                self.calls[expression] = self._number()
                return Node("Call", self._count, children=children)
        raise _unreadable(expression)

    def _comparison(self, op: ast.cmpop, right: ast.expr) -> Node:
        if type(op) not in _UFUNCS:
            raise _unreadable(op)
        return _node("Unary", self._expression(right), text=_UFUNCS[type(op)])
