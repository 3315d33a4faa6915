"""From a code object to its syntax tree, and from a rewritten tree back to code."""

from __future__ import annotations

import ast
import copy
import linecache
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from lazyfire._loops.rewrite import Function, Rewriter
from lazyfire._loops.syntax import Loop

_FUTURE_FLAGS = annotations.compiler_flag  # the only future that is not yet the present


class Rewritten(NamedTuple):
    original: CodeType | None
    """None if that is the code itself, which the entry must not keep alive."""
    loops: list[Loop]


rewritten: WeakKeyDictionary[CodeType, Rewritten] = WeakKeyDictionary()
"""By the code that runs."""


def original_of(code: CodeType) -> CodeType:
    return (code in rewritten and rewritten[code].original) or code


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _first_line(function: Function) -> int:
    return min(node.lineno for node in [function, *function.decorator_list])


def _compiled(statements: list[ast.stmt], model: CodeType) -> CodeType:
    flags = model.co_flags & _FUTURE_FLAGS | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):  # the original has given them
        module = ast.Module(statements, [])
        return compile(module, model.co_filename, "exec", flags, dont_inherit=True)  # type: ignore[no-any-return]


def _twin_in(code: CodeType, model: CodeType) -> CodeType | None:
    place = (model.co_qualname, model.co_firstlineno)
    return next((c for c in codes_in(code) if (c.co_qualname, c.co_firstlineno) == place), None)


@lru_cache(maxsize=8)
def _parsed(text: str | bytes) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The statements, and an import of each name that they import, since that changes calls."""
    with warnings.catch_warnings(action="ignore"):
        statements = ast.parse(text).body
    names = set()
    waiting: list[ast.AST] = [*statements]
    for node in waiting:
        if isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif not isinstance(node, Function | ast.ClassDef | ast.expr):
            waiting += ast.iter_child_nodes(node)
    return statements, ast.parse("\n".join(f"import {name}" for name in names - {"*"})).body


def _replaced(node: Any, old: Function, new: ast.stmt) -> Any:
    if isinstance(node, list):
        return [_replaced(item, old, new) for item in node]
    if node is old or not isinstance(node, ast.stmt | ast.excepthandler | ast.match_case):
        return new if node is old else node
    twin = copy.copy(node)
    vars(twin).update((name, _replaced(part, old, new)) for name, part in ast.iter_fields(node))
    return twin


class Definition(NamedTuple):
    """A function's tree, and a way to compile another one in its place."""

    tree: Function
    compile: Callable[[ast.stmt], CodeType]


def find_definition(code: CodeType) -> Definition | None:
    """None unless the source compiles to this very code: the file may have changed since."""
    try:
        statements, imports = _parsed("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError, RecursionError):
        return None
    top = next((s for s in statements if (s.end_lineno or 0) >= code.co_firstlineno), None)
    for tree in ast.walk(top) if top else ():
        if isinstance(tree, Function) and _first_line(tree) == code.co_firstlineno:
            break
    else:
        return None
    # A notebook compiles each statement by itself.
    for context in (imports, []):

        def compile_instead(new: ast.stmt, context: list[ast.stmt] = context) -> Any:
            return _twin_in(_compiled([*context, _replaced(top, tree, new)], code), code)

        if compile_instead(tree) == code:
            return Definition(tree, compile_instead)
    return None


def with_sites(code: CodeType, sites: dict[str, Any]) -> CodeType:
    """Puts the sites in place of the constants that stand for them."""
    constants = (
        with_sites(c, sites)
        if isinstance(c, CodeType)
        else sites.get(c, c)
        if type(c) is str
        else c
        for c in code.co_consts
    )
    return code.replace(co_consts=(*constants,))


def _register(code: CodeType, original: CodeType, rewriter: Rewriter) -> None:
    loops = sorted(rewriter.reader.loops.values(), key=lambda loop: loop.line)
    kept = [loop._replace(operands=()) for loop in loops]
    rewritten[code] = Rewritten(None if original == code else original, kept)
    originals = {(c.co_name, c.co_firstlineno): c for c in codes_in(original)}
    scopes = {(f.name, _first_line(f)): inner for f, inner in rewriter.inner.items()}
    waiting = [code]
    for outer in waiting:
        for inner in (c for c in outer.co_consts if isinstance(c, CodeType)):
            if (key := (inner.co_name, inner.co_firstlineno)) in scopes and key in originals:
                _register(inner, originals[key], scopes[key])
            else:
                waiting.append(inner)


def _unchanged(code: CodeType, reason: str) -> CodeType:
    rewritten[code] = Rewritten(None, [Loop(code.co_firstlineno, reason=reason)])
    return code


_TOO_DEEP = "Python cannot compile its rewritten form, which nests twice as deeply"


def rewrite_function(code: CodeType) -> CodeType:
    """The code with a site for each loop, those of inner functions too."""
    return code if code in rewritten else _rewrite_once(code, id(code))


@lru_cache(maxsize=256)
def _rewrite_once(code: CodeType, identity: int) -> CodeType:
    """An inner function is decorated anew at each call of the outer one."""
    definition = find_definition(code)
    if definition is None:
        return _unchanged(code, "its source is not available, or has changed")
    outer = Rewriter()
    try:
        (tree,) = outer.plain([definition.tree])
        result = with_sites(definition.compile(tree), outer.sites) if outer.sites else code
    except (SyntaxError, RecursionError):
        return _unchanged(code, _TOO_DEEP)
    _register(result, code, outer.inner[definition.tree])
    return result


def rewrite_module(code: CodeType, text: bytes) -> CodeType:
    """The same for all of a module, of which `text` is the source."""
    rewriter = Rewriter()
    try:
        statements = rewriter.plain(_parsed(text)[0])
        result = with_sites(_compiled(statements, code), rewriter.sites) if rewriter.sites else code
    except (SyntaxError, RecursionError):
        return _unchanged(code, _TOO_DEEP)
    _register(result, code, rewriter)
    return result
