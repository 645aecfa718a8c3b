"""Which lines a change touches: its changed definitions, those that name one, and their callers."""

from __future__ import annotations

import ast
import difflib
from collections import defaultdict
from dataclasses import dataclass, field

from reviewbot.change.inputs import Change, ChangedFile
from reviewbot.engine.callers import Name, names_of, own_lines, touch_users
from reviewbot.errors import UnreadableFile
from reviewbot.finding import Skipped
from reviewbot.source.file import language_of
from reviewbot.source.lines import EVERY_LINE, Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, PythonModule
from reviewbot.subject import Subject

_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")


@dataclass
class Scope:
    subjects: list[Subject] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    edited: dict[str, list[Definition]] = field(default_factory=lambda: defaultdict(list))
    """The innermost Python definitions whose code, not only whose docstring, differs from base."""


def scope_of(change: Change, head: Project, base: Project | None, caller_depth: int) -> Scope:
    files = [file for file in change.files if language_of(file.path or file.base_path or "")]
    if base is None:
        return Scope([Subject(head, file.path, EVERY_LINE, EVERY_LINE) for file in files if file.path])
    scope = Scope()
    changed: dict[str, Lines] = {}
    touched: dict[str, Lines] = defaultdict(Lines)
    names: set[Name] = set()
    for file in files:
        try:
            if file.path:
                changed[file.path] = touched[file.path] = _changed_lines(file, head, base)
            if language_of(file.path or file.base_path or "") == "python":
                names |= _compare_python(file, head, base, touched, scope)
        except UnreadableFile as error:
            scope.skipped.append(Skipped(file.path or file.base_path or "", str(error)))
            touched.pop(file.path or "", None)
    scope.skipped += touch_users(names, head, touched, caller_depth)
    origins = {file.path: file.base_path for file in files}
    for path in sorted(touched, key=lambda path: (path not in changed, path)):
        if touched[path] and change.includes(path):
            scope.subjects.append(
                Subject(head, path, touched[path], changed.get(path, Lines()), origins.get(path, path))
            )
    return scope


def _changed_lines(file: ChangedFile, head: Project, base: Project) -> Lines:
    assert file.path
    new = head.file(file.path).lines
    try:
        old = base.file(file.base_path).lines if file.base_path else []
    except UnreadableFile:
        old = []
    start, shortest = 0, min(len(old), len(new))
    while start < shortest and old[start] == new[start]:
        start += 1
    end = 0
    while end < shortest - start and old[-1 - end] == new[-1 - end]:
        end += 1
    matcher = difflib.SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    spans = [(start + first, start + last) for tag, _, _, first, last in matcher.get_opcodes() if tag != "equal"]
    return Lines.of((first + 1, last) if last > first else (max(first, 1), first + 1) for first, last in spans)


def _compare_python(
    file: ChangedFile, head: Project, base: Project, touched: dict[str, Lines], scope: Scope
) -> set[Name]:
    new = head.python(file.path) if file.path else None
    try:
        old = base.python(file.base_path) if file.base_path else None
    except UnreadableFile:
        old = None
    path = file.path or file.base_path or ""
    before, after = _by_name(old), _by_name(new)
    names: set[Name] = set()
    for qualname in before.keys() | after.keys():
        was, now = before.get(qualname, []), after.get(qualname, [])
        if _sources(old, was) == _sources(new, now):
            continue
        if now:
            touched[path] |= Lines.of(own_lines(definition, new) for definition in now)
        if list(map(_code, was)) != list(map(_code, now)):
            scope.edited[path] += [definition for definition in now if definition.kind != "attached"]
            names.update(names_of((now or was)[0], path))
            touched[path] |= _lines_sharing_state(now)
    old_values, new_values = _top_level(old), _top_level(new)
    for word in (word for word in old_values if old_values[word] != new_values.get(word)):
        names.add(Name(word, path, imported=all(word not in module.constants for module in (old, new) if module)))
    if new and (rewritten := [word for word in new_values if old_values.get(word) != new_values[word]]):
        # A docstring can be built from a changed constant that stands far from it.
        touched[path] |= Lines.of(
            (d.line, d.end_line) for d in new.definitions if d.documents and new.words(d) & {*rewritten}
        )
    if not file.path:
        touched.pop(path, None)
    return names


def _by_name(module: PythonModule | None) -> dict[str, list[Definition]]:
    definitions = defaultdict(list)
    for definition in module.definitions if module else []:
        definitions[definition.qualname].append(definition)
    return definitions


def _sources(module: PythonModule | None, definitions: list[Definition]) -> list[str]:
    return [module.file.excerpt(d.line, d.end_line) for d in definitions] if module else []


def _code(definition: Definition) -> list[str]:
    """Its syntax without docstring, comments, layout or members."""
    node = definition.node
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return []
    is_class = isinstance(node, ast.ClassDef)
    body = [
        statement
        for statement in node.body
        if not (isinstance(statement, ast.Expr) and statement.value is definition.doc_node)
        and not (is_class and isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef))
    ]
    header: list[ast.AST] = [*node.bases] if isinstance(node, ast.ClassDef) else [node.args]
    try:
        return [ast.dump(part) for part in [*node.decorator_list, *header, *body]]
    except RecursionError:
        raise UnreadableFile("nested too deeply to compare") from None


def _lines_sharing_state(edited: list[Definition]) -> Lines:
    """A changed constructor or class body can alter what every method does."""
    owners = [d if d.kind == "class" else d.parent for d in edited if d.kind == "class" or d.name in _CONSTRUCTORS]
    return Lines.of((owner.line, owner.end_line) for owner in owners if owner)


def _top_level(module: PythonModule | None) -> dict[str, str]:
    if module is None:
        return {}
    attached = {definition.qualname for definition in module.definitions if definition.kind == "attached"}
    spans = {name: (value.lineno, value.end_lineno or value.lineno) for name, value in module.constants.items()}
    return module.imports | {name: module.file.excerpt(*span) for name, span in spans.items() if name not in attached}
