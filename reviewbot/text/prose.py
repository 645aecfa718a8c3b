"""The sentences of a docstring, with inline code taken out, so that patterns can match the words around it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from reviewbot.text.sections import Row, Sections, closing_bracket, rows_of

CODE = r"⟦(\d+)⟧"
"""How a span appears in `Sentence.text`: by its index in `Sentence.spans`."""

_MAX_PARAGRAPH = 20_000
_SPAN = re.compile(
    r"(?::(?P<role>[a-z]+(?::[a-z]+)?):)?(?P<ticks>``?)(?P<code>[^`]{1,600})(?P=ticks)"
    r"|\[`(?P<link>[^`\]]{1,200})`\](?:\([^)\s]*\)|\[[^\]\s]*\])?"
    r"|\$(?P<math>[^$]{1,600})\$"
    r"|(?<![\w.])(?P<bare>[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)\((?!s\))"
)
_DIRECTIVE = re.compile(r"\.\. +([\w-]+) *::|!!! +\w+")
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "testcode", "doctest")
_MARKER = re.compile(r"(?:[-*+]|\d+\.) +")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)(?<!\bvs)(?<!\.\.)[.!?](?= +[^a-z ]|$)|\. (?=\w+ [a-z])(?<!e\.g\. )(?<!i\.e\. )"
)


@dataclass(frozen=True)
class Span:
    code: str
    role: str
    """A reST role such as `func` or `math`; `literal` for backticks, `bare` for a call in plain text, `block`."""
    start: int
    end: int


@dataclass(frozen=True)
class Sentence:
    text: str
    spans: tuple[Span, ...]
    """Those of the whole paragraph."""
    start: int
    before: str
    """The earlier sentences of the paragraph, after the sentence that introduces it if it is a list item."""
    after: str

    def written(self, text: str) -> str:
        """Part of the sentence with its code put back."""
        return re.sub(CODE, lambda mark: f"`{self.spans[int(mark[1])].code}`", text)


@dataclass
class _Paragraph:
    start: int
    end: int
    indent: int
    lead: str = ""
    block: Span | None = None


def sentences(doc: str, sections: Sections, cue: re.Pattern[str] | None = None) -> Iterator[Sentence]:
    """Given a `cue`, only the sentences of paragraphs that have it."""
    for paragraph in _paragraphs(doc, sections):
        end = paragraph.block.end if paragraph.block else paragraph.end
        if paragraph.end - paragraph.start > _MAX_PARAGRAPH or (cue and not cue.search(doc, paragraph.start, end)):
            continue
        text, spans = _take_out_code(doc, paragraph)
        done = 0
        for stop in [*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]:
            if words := text[done:stop].strip(" .!?"):
                mark = re.search(CODE, words)
                start = spans[int(mark[1])].start if mark else paragraph.start
                yield Sentence(words, spans, start, f"{paragraph.lead} {text[:done]}".strip(), text[stop:].strip())
            done = stop


def _paragraphs(doc: str, sections: Sections) -> list[_Paragraph]:
    rows = rows_of(doc)
    titles = {part.start: part for part in sections.sections}
    entries = {entry.start for entry in sections.parameters}
    paragraphs: list[_Paragraph] = []
    current: _Paragraph | None = None
    index = 0
    while index < len(rows):
        row, last = rows[index], paragraphs[-1] if paragraphs else None
        start = row.start + row.indent
        if block := _block_at(doc, rows, index, last, after_gap=current is None):
            index, span = block
            if last and span and not last.block and not doc[last.end : row.start].strip(" \n:"):
                last.block = span
            current = None
            continue
        index += 1
        # Code that is wrapped before a `+`, `-` or `*` starts no list item.
        in_code = current and row.text.count("``") % 2 and rows[index - 2].text.count("``") % 2
        prefix = None if in_code else _DIRECTIVE.match(row.text) or _MARKER.match(row.text)
        if row.start in titles:
            current, start = None, titles[row.start].body
        elif prefix or start in entries or row.text.startswith(":param") or re.match(r"[\w.]+ : ", row.text):
            current, start = None, start + (prefix.end() if prefix else 0)
        if start >= row.end or re.fullmatch(r"[-=~^]{3,}|\{\w+\}", row.text):
            current = None
        elif current and row.indent >= current.indent:
            current.end = row.end
        else:
            intro = doc[last.start : last.end] if last else ""
            listed = last and (_MARKER.match(row.text) or row.indent > last.indent)
            lead = (intro[-300:] if intro.endswith(":") else last.lead) if last and listed else ""
            current = _Paragraph(start, row.end, row.indent, lead)
            paragraphs.append(current)
        if len(paragraphs) == 1 and re.search(r"\) *->[^.]*$|^\w+\(.*\)$", row.text):
            current = None  # A signature line is not the start of the sentence below it.
    return paragraphs


def _block_at(
    doc: str, rows: Sequence[Row], index: int, last: _Paragraph | None, *, after_gap: bool
) -> tuple[int, Span | None] | None:
    """If code or a formula starts at this row: the row after it, and the code."""
    row = rows[index]
    directive = _DIRECTIVE.match(row.text)

    def until(start: int, stop: Callable[[Row], object]) -> int:
        return next((i for i in range(start, len(rows)) if stop(rows[i])), len(rows))

    if row.text.startswith(("```", "$$")):
        fence = row.text[:2]
        closed = len(row.text) > 4 and row.text.endswith(fence)
        first, end = index + 1, index if closed else until(index + 1, lambda below: below.text.endswith(fence))
        return end + 1, _block(doc, rows[first:end]) if fence == "``" else None
    if row.text.startswith(">>>"):
        end = until(index, lambda below: not below.text)
        return end, _block(doc, rows[index:end])
    if directive and directive[1] in (*_CODE_DIRECTIVES, "math"):
        end = until(index + 1, lambda below: below.text and below.indent <= row.indent)
        body = [below for below in rows[index + 1 : end] if not re.match(r":\w+:", below.text)]
        return end, _block(doc, body) if directive[1] != "math" else None
    announced = last and not last.block and row.indent > last.indent and doc.endswith("::", 0, last.end)
    if row.text and after_gap and announced:
        end = until(index, lambda below: below.text and below.indent < row.indent)
        return end, _block(doc, rows[index:end])
    return None


def _block(doc: str, rows: Sequence[Row]) -> Span | None:
    filled = [row for row in rows if row.text]
    if not filled:
        return None
    code = textwrap.dedent(doc[filled[0].start : filled[-1].end])
    return Span(code, "block", filled[0].start + filled[0].indent, filled[-1].end)


def _take_out_code(doc: str, paragraph: _Paragraph) -> tuple[str, tuple[Span, ...]]:
    parts: list[str] = []
    spans: list[Span] = []
    position = paragraph.start
    while found := _SPAN.search(doc, position, paragraph.end):
        span = _span(doc, found, paragraph.end)
        end = span.end if span and found["bare"] else found.end()
        parts.append(_plain(doc[position : found.start() if span else end]))
        if span:
            parts.append(f"⟦{len(spans)}⟧")
            spans.append(span)
        position = end
    text = "".join([*parts, _plain(doc[position : paragraph.end])])
    if paragraph.block:
        text = f"{text.rstrip(': ' + chr(10))} ⟦{len(spans)}⟧"
        spans.append(paragraph.block)
    return " ".join(text.split()), tuple(spans)


def _plain(text: str) -> str:
    return text.replace("⟦", "[").replace("\\ ", "").replace("**", "")


def _span(doc: str, found: re.Match[str], limit: int) -> Span | None:
    if found["bare"]:
        end = found.end() - 1
        while end < limit and doc[end] in "([" and (close := closing_bracket(doc, end)) and close < limit:
            attribute = re.compile(r"(?:\.[A-Za-z_]\w*)*").match(doc, close + 1, limit)
            end = attribute.end() if attribute else close + 1
        return (
            Span(" ".join(doc[found.start() : end].split()), "bare", found.start(), end) if end > found.end() else None
        )
    group = next(name for name in ("code", "link", "math") if found[name])
    role = {"code": (found["role"] or "literal").rpartition(":")[2], "link": "obj", "math": "math"}[group]
    code = " ".join(found[group].split())
    if titled := role not in ("literal", "math") and re.fullmatch(r"(.+?) *<([~\w.]+)>", code):
        code = titled[1] if "(" in titled[1] else titled[2]
    if re.fullmatch(r"[~.!]+[\w.]+(?:\(\))?", code) and (role != "literal" or (found["ticks"] == "`" and "." in code)):
        code = code.lstrip("~.!")
    return Span(code, role, *found.span(group))
