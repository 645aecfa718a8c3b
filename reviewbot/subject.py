"""What a check is given."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reviewbot.claim import OpenClaim
from reviewbot.experiment import Probe
from reviewbot.finding import Claim, Finding
from reviewbot.protocol.comparisons import Call, Compare, Relation, Side
from reviewbot.protocol.request import Target
from reviewbot.source.file import SourceFile
from reviewbot.source.lines import EVERY_LINE, Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.text.paths import is_library_code

_CALL = Call()
Result = Finding | Claim | Probe


@dataclass(frozen=True)
class Edit:
    """A function whose code a change alters or adds."""

    qualname: str
    lines: Lines
    before: Target | None
    lost_parameters: tuple[str, ...] = ()
    through: tuple[Edit, ...] = ()
    """Those of the same file that it answers for, such as the kernels that it launches."""
    tested_before: tuple[tuple[str, str], ...] = ()
    """The values that base had a branch for."""


def target_of(project: Project, path: str, definition: Definition) -> Target:
    root, module = project.module_of(path)
    qualname = "" if definition.documents else definition.lends_doc_to or definition.qualname
    return Target(
        root, module, qualname, project.symbol(path, definition), definition.doc.text if definition.doc else ""
    )


@dataclass(frozen=True)
class Subject:
    """One file under review."""

    project: Project
    path: str
    touched: Lines
    """The lines to review: changed definitions, and those that name or call one. Every line of a whole file."""
    changed: Lines
    """The lines that the change adds, edits or deletes next to. Every line of a whole file."""
    base_path: str | None = None
    """The file's path in `Review.base`; None if the file is new or there is no change."""
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The same as `Review.options`."""
    edits: tuple[Edit, ...] | None = None
    """None where there is no change."""

    @property
    def file(self) -> SourceFile:
        return self.project.file(self.path)

    def definitions(self) -> Iterator[Definition]:
        """The touched definitions of a Python file."""
        for definition in self.project.python(self.path).definitions:
            if self.touched.overlaps(definition.line, definition.end_line):
                yield definition

    def symbol(self, definition: Definition) -> str:
        """The public dotted name of one of this file's definitions."""
        return self.project.symbol(self.path, definition)

    def target(self, definition: Definition) -> Target:
        return target_of(self.project, self.path, definition)

    def edited(self) -> Iterator[tuple[Definition, Edit]]:
        for edit in self.edits or ():
            named = self.project.python(self.path).named(edit.qualname)
            yield next(d for d in reversed(named) if edit.lines.overlaps(d.line, d.end_line)), edit

    def callables(self) -> Iterator[Definition]:
        """The functions to hold to a law: those whose code the change alters, or the public ones of a whole file."""
        if self.options.get("static") or not is_library_code(self.path):
            return
        functions = (d for d in self.definitions() if d.kind in ("function", "method") and not d.is_overload)
        for definition in functions if self.edits is None else (definition for definition, _ in self.edited()):
            is_private = re.search(r"(?:^|\.)_(?!_(?:call|init)__)", self.symbol(definition))
            if (
                not (is_private and self.changed == EVERY_LINE)
                and _has_code(definition)
                and not definition.is_entry_point
            ):
                is_called_by_torch = any(name.endswith("register_fake") for name in definition.decorators)
                if not (is_called_by_torch or self.project.python(self.path).is_kernel(definition)):
                    yield definition

    def claim(self, check: str, definition: Definition, text: str) -> OpenClaim:
        """One about the definition's calls."""
        line, symbol = definition.node.lineno, self.symbol(definition)
        through = [each for edit in self.edits or () if edit.qualname == definition.qualname for each in edit.through]
        suspects = tuple(span for edit in through if edit.before for span in edit.lines.ranges)
        own = (
            () if suspects and not self.changed.overlaps(line, definition.end_line) else ((line, definition.end_line),)
        )
        return OpenClaim(check=check, path=self.path, line=line, symbol=symbol, text=text, suspects=(*own, *suspects))

    def law(self, check: str, definition: Definition, text: str, relation: Relation, right: Side = _CALL) -> Probe:
        """Holds the definition to a relation between its own calls and the `right` side."""
        verdict = yield from Compare(self.target(definition), relation, right=right)
        return self.claim(check, definition, text).settle(verdict)


def _has_code(definition: Definition) -> bool:
    body = getattr(definition.node, "body", [])
    return not all(
        isinstance(s, ast.Pass | ast.Raise) or (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))
        for s in body
    )


@dataclass(frozen=True)
class Review:
    """All the files under review."""

    project: Project
    subjects: Sequence[Subject]
    base: Project | None = None
    """The tree before the change; None when whole files are reviewed, and while base itself is."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Command-line inputs that only some checks read."""
    affected: Mapping[str, str | None] = field(default_factory=dict)
    """The Python files that the change edits, or that run its code on import, each with its path in `base`."""
