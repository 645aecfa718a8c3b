"""A change to a kernel, to native code or to a custom op's registration is an edit of the ops that lead to it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from reviewbot.analysis.kernels import exported_names, kernel_ops, lines_naming, ops_reaching, ops_served_by
from reviewbot.change.inputs import ChangedFile
from reviewbot.source.file import language_of
from reviewbot.source.lines import Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.subject import Edit, Subject, target_of
from reviewbot.text.paths import is_library_code


def with_launchers(subjects: Sequence[Subject], base: Project) -> list[Subject]:
    python = [subject for subject in subjects if subject.edits and language_of(subject.path) == "python"]
    kernels = {d.name for s in python for d, _ in s.edited() if s.project.python(s.path).is_kernel(d)}
    return [_extended(s, base, kernels) if language_of(s.path) == "python" else s for s in subjects]


def _extended(subject: Subject, base: Project, kernels: Collection[str]) -> Subject:
    if not (subject.edits or kernels) or not (module := subject.project.readable(subject.path)):
        return subject
    edited, ops = list(subject.edited()), kernel_ops(subject.project, subject.path)
    causes: dict[Definition, list[Edit]] = {}
    for definition, edit in edited:
        top = (definition.parent or definition).name
        reaching = (
            [*ops_reaching(module, {top}), *(op for op in ops if op.parent and op.parent.name == top)] if ops else []
        )
        served = ops_served_by(module, definition) if "register_" in subject.file.text else []
        for op in dict.fromkeys([*(op for op in reaching if op in ops and op is not definition), *served]):
            causes.setdefault(op, []).append(edit)
    for op in ops_reaching(module, [name for name in kernels if name in module.imports]) if ops else ():
        causes.setdefault(op, [])
    edits = {edit.qualname: edit for definition, edit in edited if not module.is_kernel(definition)}
    before = base.readable(subject.base_path)
    for op, through in causes.items():
        old = before.find(op.qualname) if before else None
        anew = Edit(
            op.qualname,
            Lines.of([(op.node.lineno,) * 2]),
            target_of(base, subject.base_path or "", old) if old else None,
        )
        edits[op.qualname] = replace(edits.get(op.qualname, anew), through=tuple(through))
    touched = subject.touched | Lines.of((op.line, op.end_line) for op in causes)
    return replace(subject, edits=tuple(edits.values()), touched=touched)


def callers_of_native(files: Sequence[ChangedFile], head: Project) -> Iterator[tuple[str, Definition, Edit]]:
    """Base has no build of its own to compare with, so each counts as new."""
    native = [file.path for file in files if file.path and language_of(file.path) == "cpp"]
    names = {name for path in native for name in exported_names(head, path)}
    for path in filter(is_library_code, head.mentioning(names, "python")):
        module = head.readable(path)
        for definition in module.definitions if module else ():
            if definition.kind in ("function", "method") and (lines := lines_naming(definition, names)):
                yield path, definition, Edit(definition.qualname, lines, None)
