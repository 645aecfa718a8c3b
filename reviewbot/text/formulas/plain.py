"""Formulas that are written as plain text, such as `y = 1 / (1 + |x|^3)`, and their LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterator

_RESULT = r"(?:y|out|output|result|res|loss|(?:[fg]|[A-Za-z_]{3,})\((?:\w+, ?)*\w+\))"
_ARITHMETIC = r"[\w|(-](?:[\w ()|^*/+,-]|(?<=\d)\.(?=\d)|(?<=\bnp)\.|(?<=\btorch)\.|(?<=\bmath)\.){3,200}?"
_OPENING, _CLOSING = r"(?:^ *|(?<=[:`]) ?|(?<=\bas )|(?<=\bby )|(?<=\bis ))", r"(?=`|[.,;]? *$|\. |, where)"
_FORMULA = re.compile(rf"(?m){_OPENING}(?P<all>{_RESULT} = {_ARITHMETIC}){_CLOSING}")
_ROW = re.compile(r".+")
SIGN = re.compile(rf"\b{_RESULT} = ")


def plain_formulas(doc: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    """LaTeX, start and end of each that computes something."""
    rows = (row.span() for row in _ROW.finditer(doc, start, end) if " = " in row[0])
    for found in (each for row in rows for each in _FORMULA.finditer(doc, *row)):
        text = found["all"]
        right = text.partition("=")[2]
        goes_on = right.rstrip()[-1] in "+-*/(," or re.match(r" *\n *[-+*/]", doc[found.end() : found.end() + 40])
        is_prose = re.search(r"[A-Za-z_]\w* +[A-Za-z_]\w+", right)
        if re.search(r"[-+*/^|]", right) and right.count("(") == right.count(")") and not (goes_on or is_prose):
            yield _as_latex(text), *found.span("all")


def _as_latex(text: str) -> str:
    def name(found: re.Match[str]) -> str:
        is_symbol = re.fullmatch(r"[A-Za-z](?:_\w)?", found[0])
        return found[0] if is_symbol else r"\text{" + found[0].replace("_", r"\_") + "}"

    return re.sub(r"(?<![\w.])[A-Za-z_]\w*", name, re.sub(r"\b(?:np|torch|math)\.", "", text))
