"""Options that are read, and yet seem to reach no result. Running decides."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.analysis.public.names import is_listed
from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.text.paths import is_test_file
from reviewbot.text.syntax import dotted, every_parameter, names_in

_DESCRIBING = ("__repr__", "__str__", "extra_repr")


@dataclass(frozen=True)
class IdleOption:
    name: str
    line: int
    kind: str
    how: str
    on_one_branch: bool = False
    as_flag: bool = False
    """Only `False` and `True` are to be compared."""


def idle_options(project: Project, path: str, definition: Definition) -> Iterator[IdleOption]:
    node, owner = definition.node, definition.parent
    if not isinstance(node, ast.FunctionDef):
        return
    docs = " ".join(each.doc.text for each in (definition, owner) if each and each.doc)
    positional = [argument.arg for argument in [*node.args.posonlyargs, *node.args.args]]
    options = positional[len(positional) - len(node.args.defaults) :] + [
        argument.arg for argument in node.args.kwonlyargs
    ]
    documented = (name for name in options if re.search(rf"\b{name}\b", docs))
    for name in (name for name in documented if not is_listed(project, "minor-parameters", name)):
        uses = [statement for statement in node.body if name in names_in(statement) and not _only_checks(statement)]
        stored = _stored_as(uses, name) if owner and definition.name == "__init__" else ""
        if owner and stored and not _is_read(project, path, owner, stored):
            yield IdleOption(name, uses[0].lineno, "stored-only", f"is stored as `self.{stored}`, which nothing uses")
        if len(uses) > 1 and _overwrites(uses[0], name):
            yield IdleOption(name, uses[0].lineno, "overwritten", "is overwritten before it is used")
        if line := _only_tested_for_none(node, name):
            yield IdleOption(name, line, "false-is-true", "is only compared with None", as_flag=True)
        yield from _dropped_by_a_twin(node, name)
        for call in _own_calls(node, definition.name) if not owner else ():
            is_passed = name in positional[: len(call.args)] or any(
                keyword.arg in (name, None) for keyword in call.keywords
            )
            is_used_before = any(use.lineno <= call.lineno for use in uses)
            if uses and not (is_passed or is_used_before or any(isinstance(each, ast.Starred) for each in call.args)):
                yield IdleOption(name, call.lineno, "dropped-on-branch", "is not passed on in this call", True)
    if node.args.kwarg and node.args.kwarg.arg in docs:
        yield from _dropped_by_a_twin(node, node.args.kwarg.arg)


def _overwrites(statement: ast.stmt, name: str) -> bool:
    is_assigned = isinstance(statement, ast.Assign) and name in map(dotted, statement.targets)
    return is_assigned and name not in names_in(getattr(statement, "value", statement))


def _only_tested_for_none(function: ast.FunctionDef, name: str) -> int:
    annotation = next((each.annotation for each in every_parameter(function) if each.arg == name), None)
    reads = [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == name]
    comparisons = (node for node in ast.walk(function) if isinstance(node, ast.Compare))
    tests = [node for node in comparisons if re.fullmatch(rf"{name} is (?:not )?None", ast.unparse(node))]
    return tests[0].lineno if annotation and "bool" in names_in(annotation) and 0 < len(tests) == len(reads) else 0


def _dropped_by_a_twin(function: ast.FunctionDef, name: str) -> Iterator[IdleOption]:
    """A branch makes a call that another branch passes it to, and neither it nor the code around uses it otherwise."""
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    takers = {
        dotted(call.func) for call in calls if name in map(dotted, [*call.args, *(k.value for k in call.keywords)])
    }
    takers -= names_in(function, context=ast.Store)  # Such a name may stand for another callee in each branch.
    for fork in (each for each in function.body if isinstance(each, ast.If) and name not in names_in(each.test)):
        branches = [branch for branch in (fork.body, fork.orelse) if not any(name in names_in(s) for s in branch)]
        for branch in branches:
            is_final = isinstance(branch[-1], ast.Return) if branch else False
            others = [s for s in function.body if s is not fork and (s.lineno < fork.lineno or not is_final)]
            own = (node for statement in branch for node in ast.walk(statement) if isinstance(node, ast.Call))
            call = next((node for node in own if dotted(node.func) in takers - {"", function.name}), None)
            if call and not any(name in names_in(s) and not _only_checks(s) for s in others):
                yield IdleOption(name, call.lineno, "dropped-on-branch", "is passed on only in another branch", True)


def _only_checks(statement: ast.stmt) -> bool:
    is_guard = isinstance(statement, ast.If) and not statement.orelse and isinstance(statement.body[-1], ast.Raise)
    return is_guard or isinstance(statement, ast.Assert)


def _stored_as(uses: list[ast.stmt], name: str) -> str:
    match uses:
        case [ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=attribute)], value=ast.Name(id=value))]:
            return attribute if value == name else ""
        case [
            ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=attribute)], value=ast.Call(func=made))
        ]:
            return attribute if dotted(made).rpartition(".")[2][:1].isupper() else ""
    return ""


def _is_read(project: Project, path: str, owner: Definition, attribute: str) -> bool:
    """By anything in the project: heirs, and code that is handed the object, may be its readers."""
    for other in project.mentioning({attribute}, "python"):
        text = project.text(other)
        if other == path and (module := project.readable(path)):
            for member in module.members(owner):
                text = text.replace(module.source(member), "") if member.name in _DESCRIBING else text
        # Another class's `self.drop` is its own.
        is_kin = other == path or owner.name in text or not _is_plain(owner)
        if not is_test_file(other) and re.search(
            rf"{'' if is_kin else '(?<!self)'}\.{attribute}\b(?! *(?::[^=\n]+)?=[^=])|getattr\(.*['\"]{attribute}['\"]",
            text,
        ):
            return True
    return not _is_plain(owner)  # A base class of another package may read it.


def _is_plain(cls: Definition) -> bool:
    return {dotted(base).rpartition(".")[2] for base in getattr(cls.node, "bases", [])} <= {"Module", "object"}


def _own_calls(node: ast.FunctionDef, name: str) -> Iterator[ast.Call]:
    """Those whose result it returns."""
    returned = (part for each in ast.walk(node) if isinstance(each, ast.Return) for part in ast.walk(each))
    return (call for call in returned if isinstance(call, ast.Call) and dotted(call.func) == name)
