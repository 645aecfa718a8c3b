"""Failures that are shown as one line, without a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class ReviewError(Exception):
    """The review cannot be done: exit status 2."""


class UnreadableFile(Exception):
    """One file cannot be decoded or parsed: it is listed as skipped and the review goes on."""


def unknown(what: str, name: str, known: Iterable[str]) -> ReviewError:
    """The error for a misspelt name, with the nearest known one."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return ReviewError(f"unknown {what} {name!r}; {hint}")
