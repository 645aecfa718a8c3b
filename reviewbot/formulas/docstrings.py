"""The docstrings that may hold formulas."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import Any

from reviewbot.source.attached import dotted
from reviewbot.source.docstring import Docstring
from reviewbot.source.python import Definition


def docstring_of(definition: Definition, knowledge: Mapping[str, Any]) -> Docstring | None:
    """Its own, or the text that a decorator such as `@add_docstr(summary, details)` attaches."""
    for decorator in () if definition.doc else getattr(definition.node, "decorator_list", ()):
        if isinstance(decorator, ast.Call) and decorator.args:
            name = (dotted(decorator.func) or "").rpartition(".")[2].lstrip("_")
            if name in knowledge["doc-attachers"]:
                joined, *rest = decorator.args
                for part in rest:
                    joined = ast.BinOp(joined, ast.Add(), part, lineno=joined.lineno)
                return definition.reader.read(joined)
    return definition.doc
