"""Questions about the form of an expression."""

from __future__ import annotations

import ast

_NAMESPACES = ("self", "torch", "F", "functional", "np", "jnp", "einops")


def rank_of(node: ast.AST) -> str | None:
    """`x` in `x.ndim`, `x.dim()`, `len(x.shape)` and `len(x.size())`."""
    match node:
        case ast.Attribute(attr="ndim", value=ast.Name(id=name)):
            return name
        case ast.Call(func=ast.Attribute(attr="dim" | "ndimension", value=ast.Name(id=name))):
            return name
        case ast.Call(func=ast.Name(id="len"), args=[ast.Attribute(attr="shape", value=ast.Name(id=name))]):
            return name
        case ast.Call(
            func=ast.Name(id="len"), args=[ast.Call(func=ast.Attribute(attr="size", value=ast.Name(id=name)))]
        ):
            return name
    return None


def chain_of(node: ast.expr) -> list[ast.expr]:
    """An expression, the one that it mainly works on, and so on."""
    chain = [node]
    while True:
        match chain[-1]:
            case ast.Call(
                func=ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner)), args=[first, *_]
            ) if owner in _NAMESPACES:
                chain.append(first)
            case ast.Call(func=ast.Attribute(value=inner)) | ast.Call(args=[inner, *_]) | ast.Subscript(value=inner):
                chain.append(inner)
            case (
                ast.Attribute(value=inner, attr="T" | "mT" | "shape")
                | ast.BinOp(left=inner)
                | ast.UnaryOp(operand=inner)
            ):
                chain.append(inner)
            case _:
                return chain


def starts_from_operand(node: ast.stmt) -> bool:
    """Whether every step is a method call, so that an arrow can only start at the variable."""
    links = chain_of(getattr(node, "value", node))[:-1]  # type: ignore[arg-type]
    methods = all(isinstance(link, ast.Call) and isinstance(link.func, ast.Attribute) for link in links)
    return len(links) == 1 or methods
