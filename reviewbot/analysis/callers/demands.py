"""What the project's tests put a definition, or its siblings in the same test file, through."""

from __future__ import annotations

import re

from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.text.paths import is_test_file


def tests_naming(project: Project, definition: Definition, pattern: str) -> list[str]:
    """The test files that name it, or its class, and in which the pattern is found."""
    name = definition.qualname.partition(".")[0]
    paths = project.model(_tests_mentioning, name, kept=64)
    return [path for path in paths if project.model(_has, path, pattern)]


def _tests_mentioning(project: Project, name: str) -> list[str]:
    paths = filter(is_test_file, project.mentioning({name}, "python"))
    return [path for path in paths if re.search(rf"\b{re.escape(name)}\b", project.text(path))]


def _has(project: Project, path: str, pattern: str) -> bool:
    return re.search(pattern, project.text(path)) is not None
