"""Claims that stand outside the docstring: in the comment that heads a function, and in its deprecation."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewbot.text.syntax import Function, dotted

_DEPRECATES = re.compile(r"(?i)deprecat")


def deprecations(function: Function) -> Iterator[ast.expr]:
    """The messages with which the whole function is deprecated, on every call."""
    decorators = (each for each in function.decorator_list if _DEPRECATES.search(dotted(getattr(each, "func", each))))
    warnings = (
        statement.value
        for statement in function.body
        if isinstance(statement, ast.Expr) and "warn" in dotted(getattr(statement.value, "func", statement))
    )
    for call in (*decorators, *warnings):
        given = [*getattr(call, "args", ()), *(keyword.value for keyword in getattr(call, "keywords", ()))]
        yield from (
            each for each in given if isinstance(getattr(each, "value", None), str) and "instead" in ast.dump(each)
        )


def heading_comments(function: Function, first_line: int, lines: list[str]) -> list[tuple[str, int]]:
    """Text and line of those right above it, and of those that open a body of a single statement."""
    body = function.body[ast.get_docstring(function) is not None :]
    found: list[tuple[str, int]] = []
    for below in [first_line, *(statement.lineno for statement in body if len(body) == 1)]:
        start = below
        while start > 1 and lines[start - 2].lstrip().startswith("#"):
            start -= 1
        found += [(lines[number - 1].strip().lstrip("#").strip() + "\n", number) for number in range(start, below)]
        found += [("\n", below)] * (start < below)
    return found
