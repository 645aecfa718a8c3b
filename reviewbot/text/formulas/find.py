"""Where a docstring has formulas, and the sentences around each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from reviewbot.text.formulas.plain import SIGN, plain_formulas
from reviewbot.text.sections import parse_sections

INLINE = re.compile(
    r":math:`(?P<role>[^`]{1,1000})`"
    r"|(?<![\\$\w])\$(?P<dollar>[^\s$](?:[^$]{0,1000}?[^\s$])?)\$(?![$\d])"
    r"|\\\((?P<bracket>[^\n]{1,1000}?)\\\)"
)
_DISPLAY = re.compile(
    r"(?P<directive>\.\. +math *::)|\$\$(?P<dollars>[^$]{1,4000})\$\$|```\{?math\}?\n(?P<fence>[^`]{1,4000})```"
    r"|^ *\\\[(?P<brackets>[^`$]{1,4000}?)\\\] *$"
    r"|(?P<code>```[^`]*```|^ *>>> .*$)",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\.)[.!?](?=\s)|\n\s*\n|\n\s*[-*] |\n *-{3,}")
_ANNOUNCES = re.compile(r"(?i)(?:^|\s)(?:computes?|returns?|calculates?|evaluates?|applies|defined as|given by):?$")
_MOST_FORMULAS = 200
_REACH = 600
_sections = lru_cache(1)(parse_sections)


@dataclass(frozen=True)
class Formula:
    """Most formulas claim nothing, so the words around one are read only on demand."""

    latex: str
    start: int
    end: int
    display: bool
    in_summary: bool
    doc: str = field(repr=False)
    floor: int
    """Where the displayed formula above it ends."""

    @property
    def section(self) -> str:
        return _sections(self.doc).kind_at(self.start)

    @cached_property
    def lead(self) -> str:
        """The sentence that leads up to it."""
        before = self.doc[max(self.floor, self.start - _REACH) : self.start].rstrip()
        return " ".join(_SENTENCE_END.split(before)[-1].split())

    @cached_property
    def trail(self) -> str:
        """The rest of that sentence, or the next one after a displayed formula."""
        after = self.doc[self.end : self.end + _REACH]
        return " ".join(_SENTENCE_END.split(after.lstrip() if self.display else after + " ", maxsplit=1)[0].split())

    @property
    def text(self) -> str:
        return " ".join(self.written.split())

    @property
    def written(self) -> str:
        """Its LaTeX, or the plain text that stands for that."""
        whole = self.doc[self.start : self.end]
        return self.latex if self.display or INLINE.fullmatch(whole) else whole

    @property
    def announced(self) -> bool:
        """Whether the words before it present it as the result."""
        ends_summary = self.in_summary and self.lead.endswith((":", ",")) and not self.trail
        return (ends_summary or bool(_ANNOUNCES.search(self.lead))) and not re.search(r"`: |^[\w.]+ : ", self.lead)

    @property
    def may_claim(self) -> bool:
        """Most inline formulas only name a symbol, a shape or a value."""
        if self.display:
            return True
        left, equals, right = self.latex.partition("=")
        if equals:
            is_equation = not re.search(r"[<>]|\\[lg]eq?\b", left) and re.search(r"[A-Za-z]", right)
            return bool(is_equation) and self.section not in ("see also", "examples", "other")
        computes = re.search(r"[-+/^(|]|\\frac|\\sqrt", left) and not re.fullmatch(r"\([^()]*\)", left)
        return bool(computes) and self.announced and self.section in ("description", "returns")


def may_have_formulas(text: str) -> bool:
    marks = ("math::", "math ::", ":math:", "$", "```math", "{math}", "\\(", "\\[")
    return any(mark in text for mark in marks) or (" = " in text and bool(SIGN.search(text)))


def formulas_in(doc: str) -> list[Formula]:
    """In the order of the text."""
    spans: list[tuple[str, int, int, bool]] = []
    done = 0
    for latex, start, end in _displayed(doc):
        spans += _inline(doc, done, start)
        spans += [(latex, start, end, True)] if latex.strip() else []
        done = end
    spans += _inline(doc, done, len(doc))
    found: list[Formula] = []
    floor = 0
    for latex, start, end, display in spans[:_MOST_FORMULAS]:
        in_summary = not found and "\n\n" not in doc[:start].strip()
        found.append(Formula(latex, start, end, display, in_summary, doc, floor))
        floor = end if display else floor
    return found


def _inline(doc: str, start: int, end: int) -> list[tuple[str, int, int, bool]]:
    marked = [(found[found.lastgroup or 0], *found.span(), False) for found in INLINE.finditer(doc, start, end)]
    plain = (each for each in plain_formulas(doc, start, end) if not any(a <= each[1] < b for _, a, b, _ in marked))
    return sorted([*marked, *((*each, False) for each in plain)], key=lambda span: span[1])


def _displayed(doc: str) -> Iterator[tuple[str, int, int]]:
    """Code comes with no LaTeX, so that nothing in it is taken for a formula."""
    position = 0
    while found := _DISPLAY.search(doc, position):
        position = found.end()
        if found["directive"]:
            indent = found.start() - doc.rfind("\n", 0, found.start()) - 1
            outdented = re.compile(rf"\n {{0,{indent}}}\S").search(doc, position)
            body = doc[position : outdented.start() if outdented else len(doc)].rstrip()
            position += len(body)
            rows = (row.strip() for row in body.split("\n"))
            latex = "\n".join(row for row in rows if not re.match(r":[\w-]+:(?!`)", row))
            yield latex, found.start(), position
        else:
            yield "" if found["code"] else found[found.lastgroup or 0], found.start(), position
