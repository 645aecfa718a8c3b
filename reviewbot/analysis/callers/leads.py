"""Finds, from source alone, the examples, tests and callers that may show how a definition is called."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reviewbot.analysis.callers.tested import tested_in
from reviewbot.analysis.callers.uses import Reads, imported_words
from reviewbot.protocol.request import TOKENS, Leads, Span
from reviewbot.source.lines import Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.subject import target_of
from reviewbot.text.paths import is_collected_by_pytest, is_library_code
from reviewbot.text.syntax import Defining, blocks_in

_DEEPEST, _DEEPEST_FOR_A_FILE = 5, 2
_MOST_EXAMPLES = 24
_MOST_FILES = 8
"""At each step away from the definition."""
_MOST_AT_A_STEP = 12
_MOST_CALLERS = 12
_MOST_TESTS = 3
_MOST_MODELS = 4
_MOST_CONSTANTS = 6
_COMMENT = re.compile(r"# .*")


class _Caller(NamedTuple):
    path: str
    definition: Definition
    distance: int

    @property
    def top(self) -> Definition:
        """For a method, its class."""
        return self.definition.parent or self.definition


def own_leads(project: Project, path: str, definition: Definition, changed: Lines) -> Leads:
    """Those that take no search."""
    statements = [s for block in blocks_in(definition.node) for s in block if not _is_silent(s)]
    spans = {_header(statement): statement for statement in statements}
    edited = sorted(span for span in spans if changed.overlaps(*span))
    if not edited and changed and changed.overlaps(definition.line, definition.end_line):
        edited = [(definition.line, getattr(definition.node, "body", [definition.node])[0].lineno - 1 or 1)]
    numbers = (
        n.value for span in edited if span in spans for n in ast.walk(spans[span]) if isinstance(n, ast.Constant)
    )
    constants = dict.fromkeys(
        number for number in numbers if isinstance(number, int | float) and type(number) is not bool
    )
    return Leads(
        path,
        (definition.line, definition.end_line),
        tuple(sorted(span for span, statement in spans.items() if not isinstance(statement, ast.Raise))),
        tuple(edited),
        tuple(constants)[:_MOST_CONSTANTS],
        tested_in(definition.node),
        callers=(target_of(project, path, definition.parent),) if definition.parent else (),
        words=tuple(name for name in definition.qualname.split(".")[::-1] if name[:2] != "__"),
    )


def all_leads(
    project: Project, path: str, definition: Definition, changed: Lines, edited: Collection[tuple[str, str]]
) -> Leads:
    """`edited` has the path and name of each function that the change alters."""
    own = _Caller(path, definition, 0)
    callers = list(_callers(project, [own], _DEEPEST))
    ranked = sorted(callers, key=lambda caller: _promise(project, caller, path))
    # An example on a class covers its methods, and so does building it.
    takers = [
        (c.path, d) for c in [own, *ranked] for d in (c.definition, c.top) if d is not definition and _can_start(d)
    ]
    documented = [each for each in dict.fromkeys(takers) if each[1].doc and ">>>" in each[1].doc.text]
    models = [each for each in takers if _takes_tokens(each[1])]
    chosen = dict.fromkeys([*documented[: _MOST_CALLERS // 2], *models[:1], *takers])
    names = (
        name
        for c in [own, *callers]
        for name in (c.top.name, c.definition.name * (c is own))
        if name and name[:2] != "__"
    )
    words = tuple(dict.fromkeys(names))
    if definition.parent and definition.name in words and definition.name != "forward":
        words = (definition.name, *(word for word in words if word != definition.name))
    # The methods of a class that is not exported are seldom called by name.
    named = [own, own._replace(definition=own.top)] if "._" in project.symbol(path, own.top) else [own]
    users = (user for each in named for user in _naming(project, each, [path, *{p for p, _ in edited}]))
    return replace(
        own_leads(project, path, definition, changed),
        callers=tuple(target_of(project, *each) for each in list(chosen)[:_MOST_CALLERS]),
        tests=tuple(_tests(project, [own, *callers])),
        words=tuple(word for word in words if word != "forward"),
        has_changed_callers=any((user.path, user.definition.qualname) in edited for user in users),
    )


def file_leads(project: Project, path: str, definitions: Sequence[Definition]) -> Leads:
    """For several definitions at once. The callers are those with an example."""
    models = [target_of(project, path, d) for d in project.python(path).definitions if _takes_tokens(d)][:_MOST_MODELS]
    if not (own := [_Caller(path, definition, 0) for definition in definitions]):
        return Leads(path, models=tuple(models))
    every = [*own, *_callers(project, own, _DEEPEST_FOR_A_FILE)]
    documented = dict.fromkeys((c.path, d) for c in every for d in (c.definition, c.top) if _has_example(d))
    return Leads(
        path,
        callers=tuple(target_of(project, *each) for each in list(documented)[:_MOST_EXAMPLES]),
        models=tuple(models),
        tests=tuple(_tests(project, every)),
        words=tuple(dict.fromkeys(caller.top.name for caller in every)),
    )


def _is_silent(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    is_declaration = isinstance(statement, ast.AnnAssign) and statement.value is None
    return is_text or is_declaration or isinstance(statement, ast.Pass | ast.Global | ast.Nonlocal | ast.Try)


def _header(statement: ast.stmt) -> Span:
    body = getattr(statement, "body", None)
    return statement.lineno, max(
        statement.lineno, body[0].lineno - 1
    ) if body else statement.end_lineno or statement.lineno


def _callers(project: Project, front: list[_Caller], deepest: int) -> Iterator[_Caller]:
    """The nearest first. A method is reached through whatever uses its class."""
    seen, start = {(each.path, each.top.qualname) for each in front}, front[0]
    for distance in range(1, deepest + 1):
        words = {caller.top.name for caller in front}
        has_its_own = re.compile(rf"(?m)^(?:class|def) {front[0].top.name}\b")
        paths = (
            path
            for path in project.mentioning(words, "python")
            if is_library_code(path) and not path.endswith("__init__.py") and not has_its_own.search(project.text(path))
        )
        near = sorted(
            {*paths, *(caller.path for caller in front)},
            key=lambda path: (-len(posixpath.commonprefix([path, start.path])), path),
        )
        found = [
            each
            for caller in front
            for each in _naming(project, caller._replace(definition=caller.top), near[:_MOST_FILES])
        ]
        fresh = {(each.path, each.top.qualname): each._replace(distance=distance) for each in found[::-1]}
        front = sorted(
            (each for key, each in fresh.items() if key not in seen), key=lambda c: _promise(project, c, start.path)
        )[:_MOST_AT_A_STEP]
        seen |= fresh.keys()
        yield from front
        if not front or (distance > 1 and sum(_has_example(each.top) for each in front) > 1):
            return


def _naming(project: Project, named: _Caller, paths: Collection[str]) -> Iterator[_Caller]:
    name = named.definition.name
    for path in paths if name[:2] != "__" else ():
        module = project.readable(path) if name in project.text(path) else None
        if not module or (path != named.path and module.find(name)):  # It has its own.
            continue
        imported = project.model(imported_words, path)
        for definition in module.definitions:
            if (
                definition is not named.definition
                and definition.kind != "attached"
                and not definition.is_entry_point
                and name in module.source(definition)
            ):
                node = definition.node
                parts: list[ast.AST] = (
                    [*node.bases, *(s for s in node.body if not isinstance(s, Defining))]
                    if isinstance(node, ast.ClassDef)
                    else [node]
                )
                nodes = [each for part in parts for each in ast.walk(part)]
                types = {n for a in nodes if isinstance(a, ast.arg) and a.annotation for n in ast.walk(a.annotation)}
                reads = Reads.of(each for each in nodes if each not in types)
                # `model.load(...)` calls a method, and no function that is spelt alike.
                is_of_a_module = not imported.isdisjoint(reads.qualified.get(name, ()))
                if name in reads.bare or (name in reads.attributes if named.definition.parent else is_of_a_module):
                    yield _Caller(path, definition, named.distance + 1)


def _has_example(definition: Definition) -> bool:
    return definition.doc is not None and ">>>" in definition.doc.text


def _takes_tokens(definition: Definition) -> bool:
    body = definition.node.body if isinstance(definition.node, ast.ClassDef) else []
    forwards = (each for each in body if isinstance(each, ast.FunctionDef) and each.name == "forward")
    return any([each.arg for each in forward.args.args[1:2]] == [TOKENS] for forward in forwards)


def _can_start(definition: Definition) -> bool:
    return _has_example(definition) or (definition.parent is None and definition.name[0] != "_")


def _promise(project: Project, caller: _Caller, home: str) -> tuple[object, ...]:
    """Of the factories of a family of models, the one with the smallest numbers builds the smallest."""
    numbers = (node.value for node in ast.walk(caller.definition.node) if isinstance(node, ast.Constant))
    size = sum(number for number in numbers if type(number) is int) + sum(
        map(int, re.findall(r"\d+", caller.definition.name))
    )
    return (
        caller.distance,
        caller.path != home,
        size if caller.definition.kind == "function" else 0,
        caller.path,
        caller.definition.line,
    )


def _tests(project: Project, callers: list[_Caller]) -> list[str]:
    """Those that name the nearest of them, and do so most often."""
    own, distances = callers[0], dict[str, int]()
    for caller in callers:
        distances.setdefault(caller.top.name, caller.distance)
    stems = {posixpath.basename(caller.path)[:-3].strip("_") for caller in callers if caller.distance < 2}
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, distances))})\b")

    paths = filter(is_collected_by_pytest, project.mentioning(set(distances), "python"))
    names = {path: pattern.findall(_COMMENT.sub("", project.text(path))) for path in paths}

    def promise(path: str) -> tuple[object, ...]:
        text, named = project.text(path), names[path]
        nearest = min(distances[name] for name in named)
        calls_method = own.definition.parent is not None and f".{own.definition.name}(" in text
        is_its_own = re.sub(r"^test_?|_tests?$", "", posixpath.basename(path)[:-3]) in stems
        is_benchmark = "benchmark" in path
        return (
            is_benchmark,
            nearest,
            not calls_method,
            not is_its_own,
            -sum(distances[name] == nearest for name in named),
            path,
        )

    return sorted(filter(names.get, names), key=promise)[:_MOST_TESTS]
