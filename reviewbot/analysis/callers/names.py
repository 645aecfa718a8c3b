"""The names whose behaviour a changed definition or top-level statement may change."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.analysis.callers.namespaces import Finder, namespace_of
from reviewbot.analysis.callers.steps import ImportStep, altered, steps_of
from reviewbot.digest import digest
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, Function
from reviewbot.text.paths import is_library_code
from reviewbot.text.syntax import Defining, bound_names

_MOST_HELPERS = 20


@dataclass(frozen=True)
class Name:
    """A top-level name whose behaviour may have changed."""

    word: str
    path: str
    member: str | None = None
    """Only this attribute has changed. Names such as `update` are everywhere, so a user must name both."""
    imported: bool = False
    """The file only imports it. Others that import the same name get it from its home, unless they name this file."""
    when_used: bool = False
    """A class that is itself as it was, but whose objects behave otherwise."""
    is_registry: bool = False
    """A helper, such as a decorator, entered something in it."""


def names_of(definition: Definition, path: str) -> Iterator[Name]:
    if definition.parent is None:
        yield Name(definition.name, path)
    else:
        yield from names_of_member(definition.name, definition.parent.name, path)


def names_of_member(member: str, owner: str, path: str) -> Iterator[Name]:
    if member.startswith("__") and member.endswith("__"):  # Called without being named.
        yield Name(owner, path, when_used=True)
        return
    yield Name(owner, path, member)
    if member == "forward":
        yield Name(owner, path, when_used=True)


def written_by(project: Project, path: str, step: ImportStep) -> set[Name]:
    """What a step binds, imports or alters, also in other files and through the functions that it calls."""
    names = {Name(word, path) for word in step.bound} | {Name(word, path, imported=True) for word in step.imported}
    # What a script does to the library ends with it.
    return names | {name for name in _altered_by(project, path, step) if name.path == path or is_library_code(path)}


def _altered_by(project: Project, path: str, step: ImportStep) -> set[Name]:
    names = set()
    own = list(altered(step.nodes))
    waiting = [(path, spelt, called) for spelt, called in own]
    seen, helpers = set(), 0
    while waiting:
        home, spelt, called = entry = waiting.pop()
        place = Finder(project, home).spelt(spelt) if spelt and entry not in seen else None
        seen.add(entry)
        if not (place and place.name):
            continue
        space = namespace_of(project, place.path)
        if place.name not in space.own:
            # Of another package, only what a statement sets for its effect: not a decorator such as `torch.no_grad`.
            if home == path and not isinstance(step.parts[0], Defining) and (place.is_inside or not called):
                names.add(Name(place.name, place.path, imported=True))
        elif called and not place.is_inside:
            helpers += 1
            inner = project.model(_altered_in_function, place.path, place.name) if helpers <= _MOST_HELPERS else []
            waiting += [(place.path, *each) for each in inner]
        else:
            names.add(Name(place.name, place.path, is_registry=(spelt, called) not in own))
            waiting.append((place.path, space.aliases.get(place.name, ""), False))
    return names


def only_registers(project: Project, path: str, definition: Definition, name: Name) -> bool:
    """Whether a function is one of those that fill a registry. What it does to an entry does not rest on the others."""
    found = project.model(_altered_in_function, path, definition.qualname) if name.is_registry else []
    return any(spelt.partition(".")[0] == name.word for spelt, _ in found)


def _altered_in_function(project: Project, path: str, name: str) -> list[tuple[str, bool]]:
    definition = project.python(path).find(name)
    if not (definition and isinstance(definition.node, Function)):
        return []
    nodes = list(ast.walk(definition.node))
    shared = {word for node in nodes if isinstance(node, ast.Global) for word in node.names}
    local = bound_names(definition.node) | {node.arg for node in nodes if isinstance(node, ast.arg)}
    found = {(spelt, called) for spelt, called in altered(nodes) if spelt.partition(".")[0] not in local - shared}
    return sorted(found | {(word, False) for word in shared})


def rebound(base: Project, old_path: str | None, head: Project, new_path: str | None) -> set[Name]:
    """The names that the top-level statements of a file leave otherwise than they did on base."""
    path = new_path or old_path or ""
    before, after = _histories(base, old_path, path), _histories(head, new_path, path)
    names = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    if old_path and new_path and (was := namespace_of(base, old_path).stars) != (now := namespace_of(head, path).stars):
        brought = Finder(base, old_path).starred({*was} - {*now}) | Finder(head, path).starred({*now} - {*was})
        names |= {Name(word, path, imported=True) for word in brought}
    # An import that is only added changes nothing for those who had the name from its home.
    known = {name.word for name in before}
    starred = bool(old_path and namespace_of(base, old_path).stars)
    return {name for name in names if name.word in known or starred or not name.imported}


def _histories(project: Project, path: str | None, known_as: str) -> dict[Name, list[str]]:
    """For each name, the steps that write it, in order and each with the conditions under which it runs."""
    histories: dict[Name, list[str]] = defaultdict(list)
    if path is None:
        return histories
    module = project.python(path)
    documenting = {definition.node for definition in module.definitions if definition.kind == "attached"}
    conditions: dict[ImportStep | None, str] = {None: ""}
    versions: Counter[str] = Counter()
    for step in steps_of(project, path):
        statement = step.parts[0]
        if statement in documenting:
            continue
        condition = f"{conditions[step.under]} {step.branch}"
        conditions[step] = code = digest(f"{condition} {[_spelling(node, versions) for node in step.nodes]}")
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for word, origin in module.imported_by(statement):
                history = histories[Name(word, known_as, imported=True)]
                history += [] if history[-1:] == [condition + origin] else [condition + origin]
            continue
        for name in written_by(project, path, step):
            is_own = name.path == path
            # The code of a definition is compared apart.
            is_defined = is_own and isinstance(statement, Defining) and name.word == statement.name
            key = Name(name.word, known_as, imported=name.imported) if is_own else name
            histories[key].append(condition if is_defined else code)
            versions[name.word] += not is_defined
    return histories


def _spelling(node: ast.AST, versions: Counter[str]) -> object:
    """A node without its children. A name counts with the writes before it, so that moving a statement shows."""
    if isinstance(node, ast.Name):
        return node.id, versions[node.id]
    if isinstance(node, Defining):
        return node.name
    fields = (value for name, value in ast.iter_fields(node) if name not in ("annotation", "kind"))
    return type(node).__name__, [ascii(_leaves(value)) for value in fields]


def _leaves(value: object) -> object:
    if isinstance(value, list):
        return list(map(_leaves, value))
    return "node" if isinstance(value, ast.AST) else hex(value) if type(value) is int else value
