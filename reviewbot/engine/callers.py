"""Finds the definitions that name changed code, and their callers."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.errors import UnreadableFile
from reviewbot.finding import Skipped
from reviewbot.source.lines import Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, PythonModule

MOST_CALLER_FILES = 300


@dataclass(frozen=True)
class Name:
    """A name whose behaviour may have changed."""

    word: str
    path: str
    owner: str | None = None
    """For a method, its class. Names such as `forward` are everywhere, so a caller must also name the class."""


def names_of(definition: Definition, path: str) -> Iterator[Name]:
    if definition.parent is None:
        yield Name(definition.name, path)
    elif definition.name.startswith("__") or definition.name == "forward":  # Called without being named.
        yield Name(definition.parent.name, path)
    else:
        yield Name(definition.name, path, definition.parent.name)


def own_lines(definition: Definition, module: PythonModule | None) -> tuple[int, int]:
    """Its lines, up to its first member: a changed method touches its class, but not the other methods."""
    members = [d.line for d in module.definitions if d.parent is definition] if module else []
    return definition.line, max(min(members, default=definition.end_line + 1) - 1, definition.line)


def touch_users(names: set[Name], head: Project, touched: dict[str, Lines], depth: int) -> list[Skipped]:
    """Adds to `touched` the users of the names, and theirs, `depth` calls away. Returns the files left out."""
    skipped: list[Skipped] = []
    seen = set(names)
    for _ in range(depth):
        names = set(_touch_once(names, head, touched, skipped)) - seen
        seen |= names
    return skipped


def _touch_once(names: set[Name], head: Project, touched: dict[str, Lines], skipped: list[Skipped]) -> Iterator[Name]:
    """Touches the definitions that mention one of the names, and yields those whose code does."""
    names = {name for name in names if name.word.isidentifier() and not name.word.startswith("__")}
    by_word = defaultdict(list)
    for name in names:
        by_word[name.word].append(name)
    folders = {name.path.rpartition("/")[0] for name in names}
    paths = head.mentioning({name.owner or name.word for name in names}, "python")
    paths.sort(key=lambda path: path.rpartition("/")[0] not in folders)
    parsed = 0
    for path in paths:
        try:
            words = set(re.findall(r"\w+", head.file(path).text))
            relevant = {w for w in words & by_word.keys() if any(_visible(n, path, words, head) for n in by_word[w])}
            if not relevant:
                continue
            if (parsed := parsed + 1) > MOST_CALLER_FILES:
                skipped.append(Skipped(path, f"more than {MOST_CALLER_FILES} files use the changed names"))
                continue
            module = head.python(path)
        except UnreadableFile:
            continue
        for definition in module.definitions:
            first, last = own_lines(definition, module)
            if relevant.isdisjoint(re.findall(r"\w+", module.file.excerpt(first, last))):
                continue
            touched[path] |= Lines.of([(first, last)])
            if definition.kind != "attached" and _code_names(definition, last) & relevant:
                yield from names_of(definition, path)
        for word, value in module.constants.items():
            if _identifiers(value) & relevant and word != "__all__":
                yield Name(word, path)
        yield from (
            Name(w, path) for w, origin in module.imports.items() if origin.rpartition(".")[2] in relevant - {w}
        )


def _visible(name: Name, path: str, words: set[str], head: Project) -> bool:
    """Whether the file could mean this name, and not another that is spelt alike."""
    if path == name.path:
        return True
    if name.owner:
        return name.owner in words
    *packages, module = head.module_of(name.path)[1].split(".")
    same_package = head.module_of(path)[1].partition(".")[0] in packages[:1]
    return module in words or (not name.word.startswith("_") and (same_package or not words.isdisjoint(packages)))


def _code_names(definition: Definition, last_line: int) -> set[str]:
    parts = [part for part in ast.iter_child_nodes(definition.node) if getattr(part, "lineno", 0) <= last_line]
    return {word for part in parts for word in _identifiers(part)}


def _identifiers(node: ast.AST) -> set[str]:
    return {
        n.id if isinstance(n, ast.Name) else n.attr for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute)
    }
