"""State that no constructor parameter gives: what a method sets later, and tensors that `to` passes on unmoved."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewbot.analysis.public.names import is_listed
from reviewbot.analysis.state.classes import Class, Field
from reviewbot.analysis.state.rebuilds import gives_up
from reviewbot.source.python import Definition
from reviewbot.text.syntax import dotted, names_in


def marks_of(cls: Class) -> Iterator[Field]:
    """Attributes that the constructor starts blank, and that a setter fills from its arguments."""
    methods = cls.own_methods.items()
    setters = [m for name, m in methods if is_listed(cls.project, "marking-methods", name) or _is_switch(m)]
    constructor = cls.own_methods.get("__init__")
    if not (constructor and setters):
        return
    flow = cls.flow(constructor)
    for attribute, value in flow.stores(flow.receiver):
        is_blank = names_in(value).isdisjoint(flow.parameters)
        setter = next((each for each in setters if is_blank and _sets(each, attribute)), None)
        if setter and not is_listed(cls.project, "transient-attributes", attribute):
            yield Field(attribute, cls.path, value.lineno, value, False, frozenset([attribute]), set_by=setter.name)


def _is_switch(method: Definition) -> bool:
    """A public method that does nothing but turn a flag on or off."""
    body = method.function.body[method.doc is not None :]
    does = "; ".join(map(ast.unparse, body)) if len(body) < 3 and method.name[0] != "_" else ""
    return bool(re.fullmatch(r"self\.\w+ = (?:True|False)(?:; return self)?", does))


def _sets(method: Definition, attribute: str) -> bool:
    own, *given = method.parameters or [""]
    statements = (s for s in method.function.body if isinstance(s, ast.Assign | ast.Expr))
    written = (s for s in statements if re.match(rf"{own}\.{attribute}\b", ast.unparse(s)))
    return any(not given or not names_in(statement).isdisjoint(given) for statement in written)


def unmoved_by(cls: Class, method: Definition) -> tuple[str, ...]:
    """The attributes that the class's own `to` never moves, and of which nothing says that they stay on the CPU."""
    source = cls.source(method)
    moved = {
        dotted(node.func.value).partition(".")[2]
        for node in ast.walk(method.node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "to"
    }
    lines = cls.source(cls.definition).lower().split("\n")
    return tuple(
        attribute
        for field in cls.state.values()
        for attribute in sorted(field.attributes - moved)
        if moved & {name for other in cls.state.values() for name in other.attributes}
        and not any(field.name.lower() in line and re.search("cpu|host", line) for line in lines)
        and not ("cpu" in source.lower() or gives_up(cls, cls.path, method, field.name))
    )
