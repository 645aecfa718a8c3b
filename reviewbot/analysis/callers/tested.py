"""The values that a function's own conditions single out. Each opens a branch."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewbot.text.syntax import dotted

_MOST_VALUES = 16


def tested_in(function: ast.AST) -> tuple[tuple[str, str], ...]:
    """Pairs of a name and the source of a constant. An attribute goes by its name, as its parameter mostly does."""
    pairs = (
        (dotted(tested).removeprefix("self.").lstrip("_"), repr(value.value))
        for tested, others in _comparisons(function)
        for other in others
        for value in getattr(other, "elts", [other])
        if isinstance(value, ast.Constant)
    )
    return tuple(dict.fromkeys(pair for pair in pairs if pair[0].isidentifier()))[:_MOST_VALUES]


def _comparisons(function: ast.AST) -> Iterator[tuple[ast.expr, list[ast.expr]]]:
    for node in ast.walk(function):
        match node:
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]):
                yield node.left, node.comparators
            case ast.Match():
                yield node.subject, [part.value for part in ast.walk(node) if isinstance(part, ast.MatchValue)]
