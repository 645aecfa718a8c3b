"""Lists, as messages word them."""

from __future__ import annotations

from collections.abc import Sequence


def listed(items: Sequence[str], most: int = 6) -> str:
    """a, b and c."""
    shown = [*items[:most], *([f"{len(items) - most} more"] if len(items) > most else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def listed_code(names: Sequence[str]) -> str:
    """`a`, `b` and `c`."""
    return listed([f"`{name}`" for name in names], len(names))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
