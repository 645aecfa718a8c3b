"""The sections and parameter entries of a Google, NumPy, reST or Markdown docstring."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeVar

_KINDS = {
    "parameters": "args|arguments|parameters|params|keyword args|keyword arguments|other parameters|kwargs|inputs?",
    "returns": "returns?|yields?|outputs?",
    "examples": "examples?|usage",
    "shape": "shapes?",
    "see also": "see also",
    "notes": "notes?|warnings?",
    "other": "raises|warns|attributes|methods|references?|todo|variables",
}
_TITLE = re.compile(
    r"(?P<hash>#+ +)?(?P<bold>\*\*)?(?:"
    + "|".join(f"(?P<k{index}>{words})" for index, words in enumerate(_KINDS.values()))
    + r")(?P<colon>:{0,2})(?:\*\*)?(?P<rest>:?(?: .*)?)",
    re.IGNORECASE,
)
_FIELD = re.compile(r":(param|parameter|arg|keyword|type|returns?|rtype|raises?)\b([^:]*):(.*)", re.DOTALL)
_NAME = r"[`*\\]*[^\W\d]\w*[`*]*"
_ENTRY = re.compile(rf"(?:[-*+] +)?(?P<names>{_NAME}(?: *, *{_NAME})*) *(?P<rest>(?:[(:]|-+ |\n|$).*)", re.DOTALL)
_MOST_DEPTH = 30
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Section:
    kind: str
    """`parameters`, `returns`, `examples`, `shape`, `see also`, `notes` or `other`."""
    start: int
    body: int
    end: int
    underlined: bool = False


@dataclass(frozen=True)
class DocEntry:
    """One documented parameter; `start` and `end` are offsets in the docstring."""

    name: str
    type: str
    description: str
    start: int
    end: int


_Part = TypeVar("_Part", Section, DocEntry)


@dataclass(frozen=True)
class Sections:
    sections: tuple[Section, ...]
    parameters: tuple[DocEntry, ...]

    def kind_at(self, offset: int) -> str:
        part = _around(self.sections, offset)
        return part.kind if part else "description"

    def parameter_at(self, offset: int) -> DocEntry | None:
        return _around(self.parameters, offset)

    def parameter(self, name: str) -> DocEntry | None:
        return next((entry for entry in self.parameters if entry.name == name), None)


def _around(parts: Sequence[_Part], offset: int) -> _Part | None:
    index = bisect_right(parts, offset, key=lambda part: part.start)
    return parts[index - 1] if index and offset < parts[index - 1].end else None


class Row(NamedTuple):
    """One line of a docstring."""

    start: int
    indent: int
    text: str

    @property
    def end(self) -> int:
        return self.start + self.indent + len(self.text)


@lru_cache(2048)  # Several checks read the docstrings of a file in turn.
def rows_of(text: str, start: int = 0, end: int | None = None) -> Sequence[Row]:
    rows = []
    for line in text[start:end].split("\n"):
        rows.append(Row(start, len(line) - len(line.lstrip()), line.strip()))
        start += len(line) + 1
    return rows


def parse_sections(text: str) -> Sections:
    rows = rows_of(text)
    sections = list(_titled(rows, len(text)))
    entries = [entry for part in sections if part.kind == "parameters" for entry in _entries(text, part)]
    if _FIELD.search(text):
        _add_fields(text, rows, sections, entries)
    return Sections(
        tuple(sorted(sections, key=lambda part: part.start)), tuple(sorted(entries, key=lambda entry: entry.start))
    )


def _titled(rows: Sequence[Row], length: int) -> Iterator[Section]:
    titles = []
    for index, row in enumerate(rows):
        if title := _TITLE.fullmatch(row.text):
            underlined = index + 1 < len(rows) and bool(re.fullmatch(r"[-=]{3,}", rows[index + 1].text))
            bare = not title["rest"].strip(": ")
            if (bare and (underlined or title["hash"] or title["bold"])) or (title["colon"] and row.text[0].isupper()):
                titles.append((index, title, underlined))
    for position, (index, title, underlined) in enumerate(titles):
        row = rows[index]
        stop = titles[position + 1][0] if position + 1 < len(titles) else len(rows)
        filled = [below for below in rows[index + 1 : stop] if below.text]
        end = rows[stop].start if stop < len(rows) else length
        if not (underlined or title["hash"] or title["bold"]) and filled:
            if filled[0].indent > row.indent:
                end = next((below.start for below in filled if below.indent <= row.indent), end)
            elif title["rest"].strip(": "):
                end = next((below.start for below in rows[index + 1 : stop] if not below.text), end)
        kind = next(kind for number, kind in enumerate(_KINDS) if title[f"k{number}"])
        body = rows[index + 1].end if underlined else row.end - len(title["rest"].lstrip(": "))
        yield Section(kind, row.start, body, end, underlined)


def _blocks(rows: Sequence[Row]) -> Iterator[tuple[int, int]]:
    """The span of each row together with the rows that are indented below it."""
    head, end = None, 0
    for row in rows:
        if row.text:
            if head is None or row.indent <= head.indent:
                if head:
                    yield head.start + head.indent, end
                head = row
            end = row.end
    if head:
        yield head.start + head.indent, end


def _entries(text: str, section: Section) -> Iterator[DocEntry]:
    for start, end in _blocks(rows_of(text, section.body, section.end)):
        block = text[start:end]
        if placeholder := _PLACEHOLDER.match(block):
            yield DocEntry(placeholder[1], "", "", start, end)
        elif entry := _ENTRY.fullmatch(block):
            rest = entry["rest"]
            if section.underlined:
                kind, _, description = rest.partition("\n")
            else:
                close = closing_bracket(rest, 0) if rest.startswith("(") else None
                kind, description = (rest[1:close], rest[close + 1 :]) if close else ("", rest)
            for name in entry["names"].split(","):
                yield DocEntry(
                    name.strip(" `*\\"), kind.strip(" :"), " ".join(description.lstrip(" :-").split()), start, end
                )


def _add_fields(text: str, rows: Sequence[Row], sections: list[Section], entries: list[DocEntry]) -> None:
    first = next((index for index, row in enumerate(rows) if _FIELD.match(row.text)), len(rows))
    fields = [(field, *span) for span in _blocks(rows[first:]) if (field := _FIELD.match(text, *span))]
    types = {field[2].strip(): " ".join(field[3].split()) for field, _, _ in fields if field[1] == "type"}
    for field, start, end in fields:
        kind = "returns" if field[1].startswith(("ret", "rtype")) else "other" if "raise" in field[1] else "parameters"
        sections.append(Section(kind, start, field.start(3), end))
        if kind == "parameters" and field[1] != "type":
            # A colon too many, as in ":param: x: ...", leaves the name at the head of the description.
            head, _, description = (field[2], "", field[3]) if field[2].strip() else field[3].partition(":")
            inline, _, name = head.strip().rpartition(" ")
            if (name := name.strip("*\\`")) and (description or field[2].strip()):
                entries.append(DocEntry(name, inline or types.get(name, ""), " ".join(description.split()), start, end))


def closing_bracket(text: str, start: int) -> int | None:
    """The offset of the bracket that closes the one at `start`."""
    depth = 0
    for bracket in re.compile(r"[(\[{]|([)\]}])").finditer(text, start, start + 4000):
        depth += -1 if bracket[1] else 1
        if depth == 0:
            return bracket.start()
        if depth > _MOST_DEPTH:
            break
    return None
