"""The functions of a file whose behaviour a change may have altered, each with its counterpart on base."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewbot.analysis.callers.tested import tested_in
from reviewbot.source.edits import changed_code
from reviewbot.source.lines import Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, PythonModule
from reviewbot.subject import Edit, target_of
from reviewbot.text.syntax import Defining, bound_names


def edits_of(head: Project, path: str, base: Project, base_path: str | None) -> Iterator[Edit]:
    new, old = head.python(path), base.readable(base_path)
    altered = _altered_names(old, new) if old else set()
    for definition in new.definitions:
        if definition.kind not in ("function", "method") or definition is not _callable_named(new, definition.qualname):
            continue
        before = _callable_named(old, definition.qualname) if old else None
        found = (base_path or "", before) if before else _moved_here(head, path, definition, base)
        is_same_text = old and before and old.source(before) == new.source(definition)
        lines = Lines() if is_same_text else changed_code(found and found[1], definition)
        if altered and not lines and found:
            reads = (node for node in ast.walk(definition.node) if isinstance(node, ast.Name | ast.Attribute))
            lines = Lines.of((node.lineno,) * 2 for node in reads if _spelling(node, definition) in altered)
        if lines:
            lost = tuple(name for name in found[1].parameters if name not in definition.parameters) if found else ()
            tested = tested_in(found[1].node) if found else ()
            yield Edit(definition.qualname, lines, found and target_of(base, *found), lost, tested_before=tested)


def _callable_named(module: PythonModule, qualname: str) -> Definition | None:
    """Of a property, the getter."""
    getters = (
        d
        for d in reversed(module.named(qualname))
        if not any(name.endswith(("setter", "deleter")) for name in d.decorators)
    )
    last = next(getters, None)
    return last if last and last.kind in ("function", "method") else None


def _moved_here(head: Project, path: str, definition: Definition, base: Project) -> tuple[str, Definition] | None:
    """What had the same public name, and is gone from its old place."""
    top, _, rest = head.symbol(path, definition).partition(".")
    package = base.path_of(head.module_of(path)[0], top)
    found = base.resolve(package, rest) if package and base.readable(package) else None
    if not found or found[1].kind != definition.kind:
        return None
    left_behind = head.readable(found[0]) if head.files.exists(found[0]) else None
    return None if left_behind and left_behind.named(found[1].qualname) else found


def _altered_names(old: PythonModule, new: PythonModule) -> set[str]:
    """The constants of the module and of its classes that have another value."""
    before, after = _constants(old), _constants(new)
    return {name for name in before.keys() & after.keys() if before[name] != after[name]}


def _constants(module: PythonModule) -> dict[str, str]:
    values = {name: ast.dump(value) for name, value in module.constants.items() if not name.startswith("__")}
    for cls in (d for d in module.definitions if isinstance(d.node, ast.ClassDef)):
        for statement in getattr(cls.node, "body", []):
            if not isinstance(statement, Defining) and (value := getattr(statement, "value", None)):
                values |= {f"{cls.qualname}.{name}": ast.dump(value) for name in bound_names(statement)}
    return values


def _spelling(node: ast.Name | ast.Attribute, definition: Definition) -> str:
    if isinstance(node, ast.Name):
        return node.id
    return f"{definition.parent.qualname}.{node.attr}" if definition.parent else ""
