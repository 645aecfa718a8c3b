"""Tells what a change introduces from what base already had, by replaying head's findings on base."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from reviewbot.change.inputs import Change
from reviewbot.engine.driver import Results
from reviewbot.errors import UnreadableFile
from reviewbot.finding import SEVERITY_RANK, Finding
from reviewbot.source.csharp import Method, csharp
from reviewbot.source.file import is_test_file, language_of
from reviewbot.source.lines import EVERY_LINE, Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.subject import Subject


def _definitions(project: Project, path: str | None) -> Sequence[Definition | Method]:
    try:
        if path and language_of(path) == "csharp" and not is_test_file(path):
            return csharp(project, path).methods
        return project.python(path).definitions if path and language_of(path) in ("python", "stub") else []
    except UnreadableFile:
        return []


def _identity(definition: Definition | Method) -> str:
    return definition.signature if isinstance(definition, Method) else definition.qualname


def _innermost(project: Project, path: str, line: int) -> Definition | Method | None:
    return next((d for d in reversed(_definitions(project, path)) if d.line <= line <= d.end_line), None)


class Replay:
    """The part of base that could hold the same faults as head's findings, and the comparison with it."""

    def __init__(self, change: Change, head: Project, base: Project, subjects: Sequence[Subject]) -> None:
        self._change = change
        self._head = head
        self._base = base
        self._subjects = {subject.path: subject for subject in subjects}
        self._base_paths = {file.path: file.base_path for file in change.files if file.path}
        self._vanished: dict[str, Lines] = {}

    def subjects(self, findings: Sequence[tuple[str, Finding]]) -> list[Subject]:
        wanted: dict[str, Lines] = defaultdict(Lines)
        for origin, finding in findings:
            for path in {origin, finding.path}:
                base_path = self._base_paths.get(path, path)
                if base_path and self._base.files.exists(base_path):
                    wanted[base_path] |= self._same_place(finding, path, base_path)
        if any(self._is_in_changed_definition(finding) for _, finding in findings):
            self._vanished = self._removed_code({language_of(finding.path) for _, finding in findings})
        for path, lines in self._vanished.items():
            wanted[path] |= lines
        return [Subject(self._base, path, lines, lines) for path, lines in sorted(wanted.items()) if lines]

    def introduced(
        self, findings: Sequence[Finding], base: Results, unverified: Callable[[str], bool]
    ) -> list[Finding]:
        """`unverified` says whether a file of base could not be run."""
        old = list({finding: None for _, finding in base.findings})
        # Where a fault was copied, the copy on changed lines is the one left over.
        new = sorted(findings, key=self._is_on_changed_lines)
        for same in (self._in_same_place, self._moved):
            unmatched = []
            for finding in new:
                twin = next((before for before in old if _same_fault(before, finding) and same(before, finding)), None)
                if twin:
                    old.remove(twin)
                else:
                    unmatched.append(finding)
            new = unmatched
        return [
            finding
            for finding in new
            if finding.evidence == "static"
            or not unverified(self._base_paths.get(finding.path, finding.path) or "")
            or self._is_in_changed_definition(finding)
        ]

    def _same_place(self, finding: Finding, path: str, base_path: str) -> Lines:
        places = (
            [finding.line] if finding.path == path else [note.line for note in finding.related if note.path == path]
        )
        around = [_innermost(self._head, path, line) for line in places]
        if not around or None in around:
            return EVERY_LINE
        starts = {definition.line for definition in around if definition}  # In C#, one line can hold several.
        names = {d.qualname for d in _definitions(self._head, path) if d.line in starts}
        return Lines.of((d.line, d.end_line) for d in _definitions(self._base, base_path) if d.qualname in names)

    def _removed_code(self, languages: set[str | None]) -> dict[str, Lines]:
        """Where in base a moved or renamed definition may have come from."""
        removed = {}
        for file in self._change.files:
            language = language_of(file.base_path or "")
            if not file.base_path or language not in languages:
                continue
            if language in ("python", "csharp") and file.path:
                kept = set(map(_identity, _definitions(self._head, file.path)))
                gone = [d for d in _definitions(self._base, file.base_path) if _identity(d) not in kept]
                removed[file.base_path] = Lines.of((d.line, d.end_line) for d in gone)
            else:
                removed[file.base_path] = EVERY_LINE
        return removed

    def _in_same_place(self, before: Finding, now: Finding) -> bool:
        same_file = before.path == self._base_paths.get(now.path, now.path)
        if same_file and before.symbol != now.symbol:  # The public name follows the module's name and its exports.
            was, it_is = _innermost(self._base, before.path, before.line), _innermost(self._head, now.path, now.line)
            return bool(was and it_is and _identity(was) == _identity(it_is))
        return same_file

    def _moved(self, before: Finding, now: Finding) -> bool:
        if before.line not in self._vanished.get(before.path, Lines()) or not self._is_in_changed_definition(now):
            return False
        path = next((file.path for file in self._change.files if file.base_path == before.path), None)
        if language_of(before.path) == "python" or path is None:
            return True
        return self._base.file(before.path).excerpt(before.line, before.line) not in self._head.file(path).lines

    def _is_on_changed_lines(self, finding: Finding) -> bool:
        subject = self._subjects.get(finding.path)
        return subject is not None and subject.changed.overlaps(finding.line, finding.end_line)

    def _is_in_changed_definition(self, finding: Finding) -> bool:
        subject, around = self._subjects.get(finding.path), _innermost(self._head, finding.path, finding.line)
        first, last = (around.line, around.end_line) if around else (finding.line, finding.end_line)
        return subject is not None and subject.changed.overlaps(first, last)


def _same_fault(before: Finding, now: Finding) -> bool:
    def wording(finding: Finding) -> str:
        return " ".join(finding.claim.replace(finding.symbol.rpartition(".")[2] or "\0", "").split())

    # Which property of a false claim differs first depends on the input that was found.
    same_kind = before.kind == now.kind or bool(now.claim and now.evidence == before.evidence == "executed")
    no_worse = SEVERITY_RANK[now.severity] <= SEVERITY_RANK[before.severity] or before.severity != "note"
    # A claim may be a list of statements, and a change that mends some of them introduces none of the rest.
    among = {*" ".join(now.claim.split()).split("; ")} <= {*" ".join(before.claim.split()).split("; ")}
    same_claim = among or wording(before) == wording(now)
    return before.check == now.check and same_kind and no_worse and same_claim
