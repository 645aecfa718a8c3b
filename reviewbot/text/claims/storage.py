"""Finds the sentences that promise, without condition, that a result is a view, a copy, or contiguous."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.text.hedges import CONDITION, hedges
from reviewbot.text.prose import sentences
from reviewbot.text.sections import Sections

_CUE = re.compile(r"view|har(?:es?|ing)\s|cop(?:y|ies)\b")
_SUBJECT = r"(?:^|\b(?:this|it|function|method|and) )(?:always )?"
_RESULT = (
    r"(?:the (?:result(?:ing)?|output|returned)(?: \w+)?"
    r"|^returns? an? (?:new )?(?:tensor|array) that|\bit) (?:always |will )?"
)
_MEMORY = r"(?:the same |its |their )?(?:underlying )?(?:storage|memory|data)"
_COPY = re.compile(
    rf"{_SUBJECT}(?:returns?|makes?|creates?) an? (?:new |fresh |deep |independent |contiguous )*copy\b|\balways copies"
    rf"|{_RESULT}(?:never shares|does not share|shares no) {_MEMORY}"
    rf"|{_RESULT}is (?:always )?an? (?:new |independent )?copy\b",
    re.IGNORECASE,
)
_VIEW = re.compile(
    rf"{_SUBJECT}returns? an? (?:new |writable |zero-copy )?view\b|\bnever copies"
    rf"|{_RESULT}(?:shares?|sharing) {_MEMORY}|{_RESULT}is (?:always )?a view\b",
    re.IGNORECASE,
)
_HEDGE = hedges("condition", "possibility", grammar=r"\b(?:where|or|only|for (?!each))\b")
_TAKES_IT_BACK = hedges(
    "objection", grammar=r"\b(?:not|never)\b.*\b(?:duplicat|cop|clon)|shallow|(?<!not )(?<!never )\bshare"
)
_CONTIGUOUS = re.compile(
    rf"{_SUBJECT}returns? an? (?:new,? )?(?:C-)?contiguous\b|{_RESULT}(?:is|be) (?:always )?(?:C-)?contiguous\b(?! \w)"
    r"|^an? (?:new )?contiguous (?:tensor|array)\b",
    re.IGNORECASE,
)
_EXCEPTION = {
    True: re.compile(r"(?i)(?<!without )(?<!no )(?<!never )(?<!not )(?<!zero-)\bcop(?:y|ies|ied)\b|\bclone"),
    False: re.compile(
        r"(?i)\bno copy|not (?:be )?cop|original object|same object"
        r"|\bview\b|already|in[- ]?place|\bcopy ?[=:(]|``?copy`"
    ),
}


@dataclass(frozen=True)
class StorageClaim:
    shared: bool
    start: int
    words: str


def storage_claims(doc: str, sections: Sections) -> Iterator[StorageClaim]:
    """At most one, since a docstring tends to repeat it."""
    if not _CUE.search(doc):
        return
    for sentence in sentences(doc, sections, _CUE):
        copy = _COPY.search(sentence.text)
        found = copy or _VIEW.search(sentence.text)
        if (
            not found
            or _HEDGE.search(sentence.text)
            or sections.kind_at(sentence.start) not in ("description", "returns", "notes")
        ):
            continue
        shared = copy is None
        insists = re.search(r"(?i)always|never", sentence.text)
        if not shared and _TAKES_IT_BACK.search(sentence.after.partition(". ")[0]):
            continue
        if CONDITION.search(sentence.before) or (not insists and _EXCEPTION[shared].search(doc)):
            continue  # Elsewhere the docstring says when it does not hold.
        if written := re.search(r"\s+".join(map(re.escape, found[0].split())), doc):
            yield StorageClaim(shared, written.start(), written[0])
            return


def contiguity_claim(doc: str, sections: Sections) -> int | None:
    """Where it promises, without condition, a contiguous result."""
    for sentence in sentences(doc, sections, re.compile("ontiguous")) if "ontiguous" in doc else ():
        found, kind = _CONTIGUOUS.search(sentence.text), sections.kind_at(sentence.start)
        is_about_layout = not re.search(
            r"(?i)contiguous (?:\w+ )?(?:range|block|slice|chunk|run|span|ind|id)|format|channels", sentence.text
        )
        is_result = kind == "returns" or (kind == "description" and found and not re.match("(?i)an? ", found[0]))
        if found and is_result and is_about_layout and not _HEDGE.search(sentence.text):
            return doc.index("ontiguous", max(sentence.start - 200, 0))
    return None
