"""Lets the running Python parse source that is written for a newer one, keeping every line number."""

from __future__ import annotations

import ast

import libcst as cst

from reviewbot.errors import UnreadableFile

_EMPTY = cst.Module([])


def lowered(text: str) -> str:
    try:
        return cst.parse_module(text).visit(_Lowering()).code
    except cst.ParserSyntaxError as error:
        raise UnreadableFile(f"syntax error at line {error.raw_line}") from None
    except cst.CSTValidationError as error:
        raise UnreadableFile(f"syntax error: {error}") from None


def _line_ends(node: cst.CSTNode) -> int:
    return _EMPTY.code_for_node(node).count("\n")


class _Lowering(cst.CSTTransformer):
    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        return _lower(updated_node)  # type: ignore[return-value]


def _lower(node: cst.CSTNode) -> cst.CSTNode:
    if isinstance(node, cst.FunctionDef | cst.ClassDef) and node.type_parameters:
        padding = cst.SimpleWhitespace(" \\\n" * _line_ends(node.type_parameters))
        return node.with_changes(type_parameters=None, whitespace_after_name=padding)
    if isinstance(node, cst.TypeAlias):
        return cst.Assign([cst.AssignTarget(node.name)], node.value)
    if isinstance(node, cst.FormattedString | cst.TemplatedString) and not _is_portable(node):
        # The text is lost, which matters only for the rare docstring that is built with such a string.
        return cst.SimpleString(
            '"""' + "\n" * _line_ends(node.with_changes(lpar=(), rpar=())) + '"""', node.lpar, node.rpar
        )
    if isinstance(node, cst.ExceptHandler) and isinstance(node.type, cst.Tuple) and not node.type.lpar:
        return node.with_changes(type=node.type.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]))
    if isinstance(node, cst.ExceptStarHandler):
        return cst.ExceptHandler(node.body, node.type, node.name, node.leading_lines)
    if isinstance(node, cst.TryStar):
        return cst.Try(node.body, node.handlers, node.orelse, node.finalbody, node.leading_lines)  # type: ignore[arg-type]
    if isinstance(node, cst.Index) and node.star:
        return cst.Index(node.value)
    if isinstance(node, cst.Annotation) and isinstance(node.annotation, cst.StarredElement):
        return node.with_changes(annotation=node.annotation.value)
    return node


def _is_portable(node: cst.CSTNode) -> bool:
    try:
        ast.parse(f"({_EMPTY.code_for_node(node)})")
    except SyntaxError:
        return False
    return True
