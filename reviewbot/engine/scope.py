"""Which lines a change touches: its changed definitions, those that name one, and their callers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from reviewbot.analysis.callers.follow import Callers
from reviewbot.analysis.callers.names import Name, names_of, rebound
from reviewbot.analysis.callers.uses import own_lines
from reviewbot.analysis.pages import examples_using
from reviewbot.change.inputs import Change, ChangedFile
from reviewbot.change.lines import changed_lines
from reviewbot.engine.edits import edits_of
from reviewbot.engine.launchers import callers_of_native, with_launchers
from reviewbot.engine.lost_imports import importers_of_removed
from reviewbot.errors import UnreadableFile, unknown
from reviewbot.finding import Skipped
from reviewbot.source.edits import changed_code
from reviewbot.source.file import language_of
from reviewbot.source.lines import EVERY_LINE, Lines
from reviewbot.source.project import Project
from reviewbot.source.python import CONSTRUCTORS, Definition, PythonModule
from reviewbot.subject import Edit, Subject
from reviewbot.text.paths import is_library_code, is_test_file


@dataclass
class Scope:
    subjects: list[Subject] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    edits_elsewhere: set[tuple[str, str]] = field(default_factory=set)
    """The path and name of each function that the change alters outside the paths under review."""
    edited: dict[str, list[Definition]] = field(default_factory=lambda: defaultdict(list))
    """The innermost Python definitions whose code, not only whose docstring, differs from base."""
    import_risks: list[str] = field(default_factory=list)
    """The unchanged Python files, but for tests, that import what the change removes or run changed code on import."""


def scope_of(change: Change, head: Project, base: Project | None, caller_depth: int) -> Scope:
    files = [file for file in change.files if language_of(file.path or file.base_path or "")]
    if base is None:
        named = {file.path: _named_lines(head, file.path, change) for file in files if file.path}
        return Scope([Subject(head, path, lines, lines) for path, lines in named.items()])
    scope = Scope()
    changed = changed_lines(_texts(files, head, base, scope))
    spans = {path: list(lines.ranges) for path, lines in changed.items()}
    python = [file for file in files if language_of(file.path or file.base_path or "") == "python"]
    names: set[Name] = set()
    for file in (file for file in python if not file.path or file.path in changed):
        try:
            names |= _compare_python(file, head, base, spans.get(file.path or "", []), scope)
        except UnreadableFile as error:
            scope.skipped.append(Skipped(file.path or file.base_path or "", str(error)))
            spans.pop(file.path or "", None)
    callers = Callers(head, changed)
    callers.follow(names, max(caller_depth, 1))
    scope.skipped += sorted(callers.skipped, key=lambda skip: skip.path)
    for path, found in callers.spans.items() if caller_depth else ():
        spans.setdefault(path, []).extend(found)
    public = {name.word for name in names if name.word[0] != "_" and not name.imported and is_library_code(name.path)}
    for path, blocks in examples_using(head, public) if caller_depth else ():
        spans.setdefault(path, []).extend(blocks)
    native: dict[str, list[Edit]] = defaultdict(list)
    for path, definition, edit in callers_of_native(files, head):
        spans.setdefault(path, []).append((definition.line, definition.end_line))
        native[path].append(edit)
    origins = {file.path: file.base_path for file in files}
    for path in sorted(spans, key=lambda path: (path not in changed, path)):
        before, is_edited = origins.get(path, path), path in changed and language_of(path) == "python"
        edits = tuple(edits_of(head, path, base, before)) if is_edited and spans[path] else ()
        if not change.includes(path):
            scope.edits_elsewhere.update((path, edit.qualname) for edit in edits)
        elif spans[path]:
            touched = Lines.of(spans[path])
            edits += tuple(edit for edit in native[path] if all(edit.qualname != own.qualname for own in edits))
            scope.subjects.append(Subject(head, path, touched, changed.get(path, Lines()), before, edits=edits))
    scope.subjects = with_launchers(scope.subjects, base)
    readable = [file for file in python if not file.path or file.path in spans]
    risks = callers.run_on_import.union(importers_of_removed(readable, head, base)).difference(origins)
    scope.import_risks = sorted(path for path in risks if change.includes(path) and not is_test_file(path))
    return scope


def _named_lines(head: Project, path: str, change: Change) -> Lines:
    """Those of the definitions that the user named, or else all."""
    names = [name for file, name in change.symbols if file == path]
    module = head.readable(path) if names else None
    for name in names if module else ():
        if module and not module.named(name):
            raise unknown(f"definition in {path}", name, [definition.qualname for definition in module.definitions])
    return Lines.of((d.line, d.end_line) for name in names for d in module.named(name)) if module else EVERY_LINE


def _texts(files: Sequence[ChangedFile], head: Project, base: Project, scope: Scope) -> Iterator[tuple[str, str, str]]:
    for file in files:
        old = base.text(file.base_path) if file.base_path and file.path else ""
        try:
            if file.path:
                yield file.path, old, head.file(file.path).text
        except UnreadableFile as error:
            scope.skipped.append(Skipped(file.path or "", str(error)))


def _compare_python(
    file: ChangedFile, head: Project, base: Project, spans: list[tuple[int, int]], scope: Scope
) -> set[Name]:
    """Adds the lines of the changed definitions to `spans`, and returns the changed names."""
    new = head.python(file.path) if file.path else None
    old = base.readable(file.base_path)
    path = file.path or file.base_path or ""
    names = rebound(base, old.file.path if old else None, head, file.path)
    if new:  # A docstring can be built from a changed constant that stands far from it.
        words = {name.word for name in names}
        spans += [(d.line, d.end_line) for d in new.definitions if d.documents and not words.isdisjoint(new.words(d))]
    for qualname in dict.fromkeys(d.qualname for module in (old, new) if module for d in module.definitions):
        was, now = (module.named(qualname) if module else () for module in (old, new))
        if _sources(old, was) == _sources(new, now):
            continue
        spans += [own_lines(definition, new) for definition in now if new]
        if len(was) != len(now) or any(map(changed_code, was, now)):
            if now:
                scope.edited[path] += [definition for definition in now if definition.kind != "attached"]
            names.update(names_of((now or was)[0], path))
            # A changed constructor or class body can alter what every method does.
            for owner in filter(None, map(_sharing_state, now)):
                spans.append((owner.line, owner.end_line))
                names.add(Name(owner.name, path))
    return names


def _sharing_state(definition: Definition) -> Definition | None:
    return definition if definition.kind == "class" else definition.parent if definition.name in CONSTRUCTORS else None


def _sources(module: PythonModule | None, definitions: Sequence[Definition]) -> list[str]:
    return list(map(module.source, definitions)) if module else []
