"""The text of a docstring, however it is put together, with the source line of every character."""

from __future__ import annotations

import ast
import itertools
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from reviewbot.text.sections import Sections, parse_sections

Piece = tuple[str, int]
"""Text that comes from one source line, and that line's number."""

_LITERAL = re.compile(r"([rRuU]?)('''|\"\"\"|'|\")(.*)\2", re.DOTALL)
_TOKEN = re.compile(
    r"(?P<prefix>[A-Za-z]{0,2})(?P<quotes>'''|\"\"\"|'|\")(?P<body>(?:\\.|[^\\])*?)(?P=quotes)"
    r"|#[^\n]*|[\s\\]+|(?P<other>.)",
    re.DOTALL,
)
_INTERPOLATION = re.compile(r"(\{\{|\}\}|(?<!\\N)\{(?:[^{}]|\{[^{}]*\})*\})")
_FIELD = re.compile(r"\{\{|\}\}|\{(\w*)(?!\w)[^{}]*\}")
_ESCAPE = re.compile(r"""\\(?:[\n\\'"abfnrtv]|[0-7]{1,3}|x\w\w|u\w{4}|U\w{8}|N\{[^}]+\})""")
_ROW = re.compile(r"[^\n]*\n|[^\n]+")
_TEXT_METHODS = ("strip", "lstrip", "rstrip", "dedent", "cleandoc")
_MAX_TEXT = 2**20
_LEAST_COST = 20


@dataclass(frozen=True)
class Docstring:
    text: str
    """Dedented. A part that only running the module would tell is left as `{name}`."""
    offsets: tuple[int, ...]
    source_lines: tuple[int, ...]
    complete: bool
    """No part was left as `{name}`."""

    def line_at(self, offset: int) -> int:
        return self.source_lines[max(bisect_right(self.offsets, offset) - 1, 0)]

    @cached_property
    def sections(self) -> Sections:
        return parse_sections(self.text)


def joined(pieces: Sequence[Piece], *, complete: bool = True) -> Docstring:
    offsets = tuple(itertools.accumulate((len(text) for text, _ in pieces[:-1]), initial=0))
    return Docstring("".join(text for text, _ in pieces), offsets, tuple(line for _, line in pieces), complete)


class DocstringReader:
    """Evaluates string expressions of one file without running it."""

    def __init__(self, lines: Sequence[str], constants: Mapping[str, ast.expr]) -> None:
        self._lines = lines
        self._constants = constants
        self._complete = True
        self._following: set[str] = set()
        self._allowance = 0

    def read(self, node: ast.expr) -> Docstring:
        self._complete, self._allowance = True, _MAX_TEXT
        pieces = _dedent(self._evaluate(node)) or [("", node.lineno)]
        return joined(pieces, complete=self._complete)

    def _evaluate(self, node: ast.expr) -> list[Piece]:
        # Constants that each repeat the one before can stand for more text than any machine holds.
        self._allowance -= _LEAST_COST
        if self._allowance < 0:
            return self._unknown("text", node.lineno)
        match node:
            case ast.Constant(value=str()) | ast.JoinedStr():
                return self._literal(node)
            case ast.BinOp(op=ast.Add()):
                return self._evaluate(node.left) + self._evaluate(node.right)
            case ast.BinOp(op=ast.Mod()):
                self._complete = False
                return self._evaluate(node.left)
            case ast.Call(func=ast.Attribute(attr="format", value=template)):
                given = {str(index): value for index, value in enumerate(node.args)}
                given |= {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
                return self._format(self._evaluate(template), given)
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if name in _TEXT_METHODS:
                stripped = node.func.value if isinstance(node.func, ast.Attribute) and "strip" in name else None
                if text := stripped or next(iter(node.args), None):
                    return self._evaluate(text)
            case ast.Name(id=name):
                return self._constant(name, node.lineno)
        return self._unknown("text", node.lineno)

    def _constant(self, name: str, line: int) -> list[Piece]:
        if name not in self._constants or name in self._following or len(self._following) > 4:
            return self._unknown(name, line)
        self._following.add(name)
        pieces = self._evaluate(self._constants[name])
        self._following.remove(name)
        return pieces

    def _unknown(self, name: str, line: int) -> list[Piece]:
        self._complete = False
        return [(f"{{{name}}}", line)]

    def _format(self, template: list[Piece], given: Mapping[str, ast.expr]) -> list[Piece]:
        pieces: list[Piece] = []
        unnamed = 0
        for text, line in template:
            done = 0
            for field in _FIELD.finditer(text):
                pieces.append((text[done : field.start()], line))
                done, name = field.end(), field[1]
                if name is None:
                    pieces.append((field[0][0], line))
                    continue
                if not name:
                    name, unnamed = str(unnamed), unnamed + 1
                pieces += self._evaluate(given[name]) if name in given else self._unknown(name, line)
            pieces.append((text[done:], line))
        return pieces

    def _literal(self, node: ast.expr) -> list[Piece]:
        source = self._source_of(node)
        self._allowance -= len(source)
        single = _LITERAL.fullmatch(source)
        if single and single[2] not in single[3]:
            return list(_unescape(single[3], node.lineno, raw=single[1] in ("r", "R")))
        pieces: list[Piece] = []
        line = node.lineno
        for token in _TOKEN.finditer(source):
            if token["other"]:  # An f-string with its own quotes inside a field.
                return self._unknown("text", node.lineno)
            if token["quotes"]:
                prefix = token["prefix"].lower()
                read = self._interpolated if "f" in prefix else _unescape
                pieces += read(token["body"], line, raw="r" in prefix)
            line += token[0].count("\n")
        return pieces

    def _interpolated(self, body: str, line: int, *, raw: bool) -> Iterator[Piece]:
        for index, part in enumerate(_INTERPOLATION.split(body)):
            if index % 2 == 0:
                yield from _unescape(part, line, raw=raw) if part else ()
            elif part in ("{{", "}}"):
                yield part[0], line
            else:
                name = re.match(r"\{\s*(\w+)\s*[!:=}]", part)
                yield from self._constant(name[1] if name else "text", line)
            line += part.count("\n")

    def _source_of(self, node: ast.expr) -> str:
        # Column offsets count UTF-8 bytes.
        lines = list(self._lines[node.lineno - 1 : node.end_lineno])
        lines[-1] = lines[-1].encode()[: node.end_col_offset].decode(errors="ignore")
        lines[0] = lines[0].encode()[node.col_offset :].decode(errors="ignore")
        return "\n".join(lines)


def _unescape(body: str, first_line: int, *, raw: bool) -> Iterator[Piece]:
    lines = body.split("\n")
    for index, text in enumerate(lines):
        if index < len(lines) - 1:
            text += "\n"
        if not raw and "\\" in text:
            text = _ESCAPE.sub(_escaped, text)
        yield text, first_line + index


def _escaped(match: re.Match[str]) -> str:
    return match[0].encode().decode("unicode_escape", errors="replace")


def _dedent(pieces: list[Piece]) -> list[Piece]:
    first, *rows = "".join(text for text, _ in pieces).replace("\t", "    ").split("\n")
    # Where the first line opens a block, only the closing quotes show the margin.
    counted = [row for row in rows if row.strip()] + rows[-1:] * first.rstrip().endswith(":")
    margin = min((len(row) - len(row.lstrip(" ")) for row in counted), default=0)
    result: list[Piece] = []
    to_strip = _MAX_TEXT
    for text, line in pieces:
        for part in _ROW.findall(text.replace("\t", "    ")):
            cut = min(to_strip, len(part) - len(part.lstrip(" ")))
            to_strip = margin if part.endswith("\n") else to_strip - cut if cut == len(part) else 0
            result.append((part[cut:], line))
    return result
