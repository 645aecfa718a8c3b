"""Follows a Python call, or a list of base classes, to definitions in the project."""

from __future__ import annotations

import ast
import contextlib

from reviewbot.errors import UnreadableFile
from reviewbot.forms.model import Form
from reviewbot.forms.python import form_of, is_plain
from reviewbot.markup.signatures import Parameter
from reviewbot.source.attached import dotted
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, Function

Located = tuple[str, Definition]
_MOST_BASES = 30


def resolved(project: Project, path: str, name: str | None) -> Located | None:
    with contextlib.suppress(UnreadableFile):
        if name and (found := project.resolve(path, name)):
            return found
        # `import package.module` binds a name that the project's own look-up does not follow.
        root, (head, _, rest) = project.module_of(path)[0], (name or "").partition(".")
        module = project.python(path).imports.get(head)
        if rest and module and (home := project.path_of(root, module)):
            return project.resolve(home, rest)
    return None


def bases_of(project: Project, path: str, cls: Definition) -> tuple[list[Located], bool]:
    """A class's ancestors in the project, nearest first, and whether those are all that it has."""
    found, complete = [(path, cls)], True
    for home, current in found:
        for base in getattr(current.node, "bases", []):
            name = dotted(base.value if isinstance(base, ast.Subscript) else base)
            located = resolved(project, home, name)
            if located and len(found) < _MOST_BASES:
                found.append(located)
            elif name not in ("object", "Generic"):
                complete = False
    return found[1:], complete


def member_of(project: Project, classes: list[Located], name: str) -> Form | None:
    for path, cls in classes:
        if member := project.python(path).find(f"{cls.qualname}.{name}"):
            return _callable(project, path, member)
    return None


def callee_of(project: Project, form: Form, call: ast.Call) -> Form | None:
    """The function, method or constructor that a call in the form's body reaches, if the source tells."""
    owner = form.source.parent
    match call.func:
        case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr=name) if owner:
            return member_of(project, bases_of(project, form.path, owner)[0], name)
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name) if owner:
            return member_of(project, [(form.path, owner), *bases_of(project, form.path, owner)[0]], name)
        case ast.Attribute(value=ast.Name(id=variable), attr=name) if parameter := form.parameter(variable):
            cls = resolved(project, form.path, parameter.annotation.strip("'\""))
            return member_of(project, [cls], name) if cls else None
    spelt = dotted(call.func)
    found = None if form.parameter(spelt or "") else resolved(project, form.path, spelt)
    if found and found[1].kind == "class":
        return member_of(project, [found], "__init__")
    callee = _callable(project, *found) if found else None
    # `Class.method(self, ...)` has its arguments one place further on.
    return callee if callee and (callee.role == "function" or "classmethod" in callee.source.decorators) else None


def _callable(project: Project, path: str, definition: Definition) -> Form | None:
    usable = isinstance(definition.node, Function) and is_plain(project, definition)
    return form_of(project, path, definition) if usable else None


def unsupplied(callee: Form, call: ast.Call) -> list[Parameter]:
    """The optional parameters that the call surely leaves at their defaults."""
    keywords = {named.arg for named in call.keywords}
    if None in keywords or any(isinstance(argument, ast.Starred) for argument in call.args):
        return []
    given = keywords | {parameter.name for parameter in callee.positional[: len(call.args)]}
    return [p for p in callee.parameters if p.default is not None and p.name not in given]
