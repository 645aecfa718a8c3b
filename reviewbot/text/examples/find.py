"""The `>>>` examples of a docstring. Unlike doctest's parser, this one never rejects uneven indentation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reviewbot.text.sections import Row, rows_of

_MOST_ROWS, _MOST_DEPTH = 200, 12
"""How far to look for the end of a bracket or string."""
_QUOTED = re.compile(r"""(?s)\"\"\".*?(\"\"\"|\Z)|'''.*?('''|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*""")
_CLAUSE = re.compile(r"\s|(?:else|elif|except|finally)\b")


@dataclass(frozen=True)
class Example:
    source: str
    output: str
    start: int
    output_start: int
    end: int


def examples_in(doc: str) -> list[Example]:
    rows = rows_of(doc) if ">>>" in doc else []
    examples = []
    index = 0
    while index < len(rows):
        first = rows[index]
        if not first.text.startswith(">>>"):
            index += 1
            continue
        source = _statement(rows, index)
        index += len(source)
        output_start = rows[index - 1].end + 1
        shown = rows[index : _end_of_output(rows, index, first.indent)]
        index += len(shown)
        output = "\n".join(row.text and " " * (row.indent - first.indent) + row.text for row in shown)
        examples.append(Example("\n".join(source).strip(), output, first.start, output_start, rows[index - 1].end))
    return examples


def _statement(rows: Sequence[Row], index: int) -> list[str]:
    """Its lines. Later ones may have either prompt, or none while a bracket is open."""
    source = [rows[index].text[3:].removeprefix(" ")]
    certain = 1  # The lines that belong to it even if a bracket is never closed.
    code, unclosed = _bare(source[0])
    for row in rows[index + 1 : index + _MOST_ROWS]:
        dotted = row.text.startswith("... ") or row.text == "..."
        prompted = dotted or row.text.startswith(">>>")
        line = row.text[3:].removeprefix(" ") if prompted else " " * (row.indent - rows[index].indent) + row.text
        if _depth(code) > _MOST_DEPTH:
            break
        if _is_open(code):
            certain += certain == len(source) and bool(row.text) and not row.text.startswith(">>>")
        elif (dotted and line) or (prompted and _continues_block(code, line)):
            certain = len(source) + 1
        else:
            return source
        source.append(line)
        more, still_unclosed = _bare(f"{unclosed}\n{line}")
        code, unclosed = (code[:-1] if unclosed else code) + more, still_unclosed
    return source[:certain] if _is_open(code) else source


def _bare(code: str) -> tuple[str, str]:
    """Without comments and the contents of strings; and the quotes of an unclosed string, which counts as a bracket."""
    unclosed = next((found[0][:3] for found in _QUOTED.finditer(code) if "" in found.groups()), "")
    return _QUOTED.sub(lambda found: "" if found[0][0] == "#" else "(" if "" in found.groups() else "s", code), unclosed


def _depth(code: str) -> int:
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _is_open(code: str) -> bool:
    return _depth(code) > 0 or code.endswith("\\")


def _continues_block(code: str, line: str) -> bool:
    if code.startswith("@") and not re.search(r"(?m)^(?:async |def |class )", code):
        return True
    in_block = re.match(r"@|(?:if|for|while|with|try|def|class|async|match)\b", code)
    return bool(in_block and (not line or _CLAUSE.match(line) or line.startswith("#")))


def _end_of_output(rows: Sequence[Row], index: int, indent: int) -> int:
    """A blank line ends it, unless it stands within brackets, as between the matrices of a batch."""
    depth, first_blank = 0, None
    for end in range(index, len(rows)):
        row = rows[end]
        if row.text.startswith((">>>", "```")) or (row.text and row.indent < indent and depth <= 0):
            break
        if not row.text:
            if depth <= 0:
                break
            first_blank = first_blank or end
        depth += sum(map(row.text.count, "([")) - sum(map(row.text.count, ")]"))
    else:
        end = len(rows)
    return first_blank if first_blank and depth > 0 else end
