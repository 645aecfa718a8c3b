"""The top-level functions of a C or C++ file that a binding could import, found without a preprocessor."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.source.c_family import code_only
from reviewbot.text.signatures import split_arguments

_DIRECTIVE = re.compile(r"(?m)^[ \t]*#(?:[^\n]*\\\n)*[^\n]*")
_BRACKET = re.compile(r"[(){};]")
_TRANSPARENT = re.compile(r"(?:\bnamespace(?:\s+[\w:]+)?|\bextern)\s*$")
_NAME = re.compile(r"[\s*&)]([A-Za-z_]\w*)\s*$")
_LONGEST_HEAD = 300


@dataclass(frozen=True)
class CFunction:
    name: str
    parameters: tuple[str, ...]
    """Their names; empty for one that has only a type."""
    types: tuple[str, ...]
    variadic: bool
    line: int
    end_line: int
    body: str
    """Without comments and strings; empty for a declaration."""


def exports_in(text: str) -> Iterator[CFunction]:
    """Declarations and definitions outside classes. Macros around the return type are passed over."""
    code = _DIRECTIVE.sub(lambda found: "\n" * found[0].count("\n"), code_only(text))
    line, counted = 1, 0
    for head, opening, closing, end in _statements(code):
        before = code[max(head, opening - _LONGEST_HEAD) : opening]
        named = _NAME.search(before)
        kind = before[: named.start(1)] if named else ""
        if not named or not re.search(r"\w", kind) or re.search(r"=|\b(?:static|typedef|template|return)\b", kind):
            continue
        start = opening - len(before) + named.start(1)
        line, counted = line + code.count("\n", counted, start), start
        parts = split_arguments(code[opening + 1 : closing], "()[]<>")
        declared = [part for part in parts if part not in ("void", "...")]
        names = tuple(map(_parameter_name, declared))
        types = tuple(
            " ".join(re.sub(rf"\b(?:const|{name or 'const'})\b|std::", "", part).split())
            for name, part in zip(names, declared, strict=True)
        )
        body = code[closing + 1 : end].strip(" \n;")
        end_line = line + code.count("\n", start, end)
        yield CFunction(named[1], names, types, "..." in parts, line, end_line, body if "{" in body else "")


def _statements(code: str) -> Iterator[tuple[int, int, int, int]]:
    """The start, last top-level pair of round brackets, and end of each top-level statement that has such a pair."""
    head, opening, closing, rounds, braces = 0, -1, -1, 0, 0
    for token in _BRACKET.finditer(code):
        mark, at = token[0], token.start()
        if braces or mark == "{":
            before = code[max(head, at - _LONGEST_HEAD) : at]
            if not braces and _TRANSPARENT.search(before):
                head = at + 1
                continue
            braces += (mark == "{") - (mark == "}")
            if braces:
                continue
        if mark == "(":
            rounds += 1
            attribute = code[max(at - 14, 0) : at].rstrip().endswith(("__attribute__", "noexcept", "throw"))
            if rounds == 1 and not attribute:
                opening, closing = at, -1
        elif mark == ")":
            rounds = max(rounds - 1, 0)
            closing = at if not rounds and closing < 0 else closing
        else:
            if 0 <= opening < closing:
                yield head, opening, closing, at + 1
            head, opening, closing, rounds = at + 1, -1, -1, 0


def _parameter_name(declaration: str) -> str:
    declaration = declaration[:_LONGEST_HEAD].partition("=")[0]
    if pointer := re.search(r"\(\s*\*\s*(\w+)\s*\)", declaration):
        return pointer[1]
    words = [word for word in re.findall(r"[A-Za-z_][\w:]*", declaration.partition("[")[0]) if word != "const"]
    return words[-1] if len(words) > 1 else ""
