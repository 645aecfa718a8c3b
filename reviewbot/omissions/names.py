"""Questions that a name alone answers."""

from __future__ import annotations

import re

from reviewbot.source.project import Project


def is_listed(project: Project, key: str, name: str) -> bool:
    """Whether the name matches an entry of that list in the project's knowledge."""
    return re.fullmatch("|".join(f"(?:{pattern})" for pattern in project.knowledge[key]), name) is not None


def listing(names: list[str], most: int = 6) -> str:
    """a, b and c."""
    shown = names[:most]
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
