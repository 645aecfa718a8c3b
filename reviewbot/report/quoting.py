"""Puts untrusted text into Markdown, where it can mention nobody, link nowhere and end no block."""

from __future__ import annotations

import re

from reviewbot.report.text import one_line, plain

MARKER_START = "<!-- reviewbot"
_LONGEST_LINE = 600
_LONGEST_BLOCK = 6000
_SPAN = re.compile(r"(?<!`)(`{1,2})(?!`)(.+?)(?<!`)\1(?!`)")
# GitHub finds mentions, references and addresses after it has read escapes, so only a character between them helps.
_LINKING = re.compile(r"@|#(?=\d)|:(?=//)|www(?=\.)|GH-", re.IGNORECASE)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def prose(text: str) -> str:
    """One line. What the text puts in backticks is shown as code."""
    parts = _SPAN.split(_clipped(one_line(text), _LONGEST_LINE))
    pieces = [_escaped(parts[0])]
    for span, following in zip(parts[2::3], parts[3::3], strict=True):
        pieces += [code(span), _escaped(following) or " "]
    return "".join(pieces).strip()


def code(text: str) -> str:
    text = _unmarked(_clipped(one_line(text), _LONGEST_LINE)) or " "
    ticks = _longer_run(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"{ticks}{text}{ticks}"


def fenced(text: str, language: str = "") -> str:
    text = _unmarked(_clipped(plain(text), _LONGEST_BLOCK))
    fence = _longer_run(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def is_kept_whole(text: str) -> bool:
    """Whether `fenced` shows the text exactly, as a suggestion must."""
    return _unmarked(_clipped(plain(text), _LONGEST_BLOCK)) == text


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|~$<>&]|^[#+=-]", lambda found: _ENTITIES.get(found[0], "\\" + found[0]), text)
    return _LINKING.sub(lambda found: found[0] + "&#8203;", text)


def _unmarked(text: str) -> str:
    # Renderers stop counting at some length, so a fence cannot outgrow every run of backticks.
    return re.sub("(`{20})(?=`)", r"\1 ", text.replace(MARKER_START, "<!--\\ reviewbot"))


def _longer_run(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + " [cut]"
