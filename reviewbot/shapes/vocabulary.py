"""The entries of `knowledge/shapes.toml`, compiled once."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from reviewbot.source.project import Project


class Vocabulary:
    def __init__(self, knowledge: Mapping[str, Any]) -> None:
        def words(key: str) -> re.Pattern[str]:
            return re.compile("|".join(f"(?:{pattern})" for pattern in knowledge[key]))

        def rules(key: str) -> dict[str, str]:
            entries = (entry.partition(":") for entry in reversed(knowledge[key]))
            return {name: rule for rule, _, names in entries for name in names.split()}

        self.axis = words("axis-words")
        self.component = words("component-words")
        self.many_axes = words("many-axes-words")
        self.scalar = words("scalar-words")
        self.shape_keeping = words("shape-keeping-attributes")
        self.shape_check = words("shape-check-words")
        self.failure = words("failure-words")
        self.array_modules = frozenset(knowledge["array-modules"])
        self.ops = rules("shape-ops")
        self.layers = rules("shape-layers")
        self._synonyms = {
            word: name for name, spelled in knowledge["axis-synonyms"].items() for word in spelled.split()
        }

    def spellings(self, canonical: str) -> list[str]:
        return [canonical, *(word for word, name in self._synonyms.items() if name == canonical)]

    def canonical(self, name: str) -> str:
        """The same text for every spelling of an axis."""
        return str(self._synonyms.get(name.lower(), name.lower()))


def vocabulary_of(project: Project) -> Vocabulary:
    """For `Project.model`."""
    return Vocabulary(project.knowledge)
