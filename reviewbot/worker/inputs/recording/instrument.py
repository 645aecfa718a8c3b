"""Rewrites a test or an example so that the recorder is handed each callable before it is called."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable
from types import CodeType

from reviewbot.text.syntax import Defining, imported_name

HOOK = "__reviewbot_noting__"
"""A builtin while a recorder runs. It takes a callable, or an object and the name of its attribute."""
_STAND_IN = f"__import__('importlib').import_module({__name__!r}).stand_in()"

OWN_SOURCES: dict[tuple[str, str, int], ast.AST] = {}
"""What tests and examples define themselves, by module, name and first line. A class has the line 0."""


def instrumented(source: str | bytes, filename: str, module: str, *, mocks: Callable[[str], bool]) -> CodeType:
    """`mocks` is asked of each imported module whether a stand-in may take its place if it is missing."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, Defining | ast.Lambda):
            line = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            OWN_SOURCES[module, getattr(node, "name", "<lambda>"), line * (not isinstance(node, ast.ClassDef))] = node
    tree = _Calls().visit(ast.parse(source))
    tree.body = [_forgiving(statement, mocks) for statement in tree.body]
    compiled: CodeType = compile(ast.fix_missing_locations(tree), filename, "exec", dont_inherit=True)
    return compiled


class _Calls(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        callee = node.func
        if isinstance(callee, ast.Attribute) and (callee.attr[:2] != "__" or callee.attr[-2:] == "__"):
            handed: list[ast.expr] = [callee.value, ast.Constant(callee.attr)]
        else:
            handed = [callee]
        node.func = ast.copy_location(ast.Call(ast.Name(HOOK, ast.Load()), handed, []), callee)
        return node


def stand_in() -> object:
    class StandIn(importlib.import_module("unittest.mock").MagicMock):  # type: ignore[misc]
        """Its attributes too may be asked for `assertEqual`, which a plain mock takes for a misspelling."""

        __test__ = False  # As a decorator it takes the place of a test, on which pytest would give up the whole file.

        def __init__(self, *arguments: object, **keywords: object) -> None:
            super().__init__(*arguments, **keywords | {"unsafe": True})

    return StandIn()


def _forgiving(statement: ast.stmt, mocks: Callable[[str], bool]) -> ast.stmt:
    """A test often needs a package only for the expected result, after it has made the call that we want."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return statement
    module = getattr(statement, "module", None) or statement.names[0].name
    if module == "__future__" or not mocks(module):
        return statement
    names = [imported_name(alias) for alias in statement.names if alias.name != "*"]
    attempt = ast.parse(f"try: pass\nexcept ImportError: {' = '.join([*names, _STAND_IN])}").body[0]
    assert isinstance(attempt, ast.Try)
    attempt.body = [statement]
    return attempt
