"""Cheap tests on source text, so that code which states no shape costs no parsing and no imports."""

from __future__ import annotations

import re

from reviewbot.source.file import SourceFile
from reviewbot.source.python import Definition

IN_COMMENT = re.compile(r"#[^\n]{0,300}?(?:[,(\[\u00d7]| x |[A-Z\d]x[A-Z\d]|\b[BNCHWDTLS]{3})")
IN_DOCSTRING = re.compile(
    r"[Ss]hape|[(\[][A-Z*.][\w.]{0,12}, ?\w|[(\[]b(?:atch|sz?)?\w{0,5},| size [`(\[:]|[A-Z]x[A-Z\d]"
)
IN_CODE = re.compile(r"_(?<=[a-z]_)[A-Z]{2,6}\b|, *[\"'](?:(?<=Tensor, .)|(?<=rray, .)|(?<=Tensor,.)|(?<=rray,.))")


def raw_docstring(file: SourceFile, definition: Definition | None) -> str:
    node = definition.doc_node if definition else None
    return file.excerpt(node.lineno, node.end_lineno or node.lineno) if node else ""


def may_state_shape(file: SourceFile, definition: Definition) -> bool:
    if definition.kind == "class":
        return "hape" in raw_docstring(file, definition)
    source = file.excerpt(definition.line, definition.end_line)
    return bool(
        IN_COMMENT.search(source)
        or IN_DOCSTRING.search(raw_docstring(file, definition))
        or IN_CODE.search(source)
        or (definition.name == "forward" and "Shape" in raw_docstring(file, definition.parent))
    )
