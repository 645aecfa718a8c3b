"""Finds the definitions that name changed code, and their callers."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from reviewbot.errors import UnreadableFile
from reviewbot.finding import Skipped
from reviewbot.source.file import is_test_file
from reviewbot.source.lines import Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, PythonModule

MOST_CALLER_FILES = 500
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Name:
    """A name whose behaviour may have changed."""

    word: str
    path: str
    owner: str | None = None
    """For a method, its class. Names such as `forward` are everywhere, so a caller must also name the class."""
    imported: bool = False
    """The file only imports it. Others that import the same name get it from its home, unless they name this file."""


def names_of(definition: Definition, path: str) -> Iterator[Name]:
    if definition.parent is None:
        yield Name(definition.name, path)
    elif definition.name.startswith("__") or definition.name == "forward":  # Called without being named.
        yield Name(definition.parent.name, path)
    else:
        yield Name(definition.name, path, definition.parent.name)


def own_lines(definition: Definition, module: PythonModule | None) -> tuple[int, int]:
    """Its lines, up to its first member: a changed method touches its class, but not the other methods."""
    others = module.definitions if module and definition.kind == "class" else []
    members = [other.line for other in others if other.parent is definition]
    return definition.line, max(min(members, default=definition.end_line + 1) - 1, definition.line)


def touch_users(names: set[Name], head: Project, touched: dict[str, Lines], depth: int) -> list[Skipped]:
    """Adds to `touched` the users of the names, and theirs, `depth` calls away. Returns the files left out."""
    skipped: list[Skipped] = []
    seen = set(names)
    for _ in range(depth):
        files = list(_files_using(names, head, touched))
        reason = f"more than {MOST_CALLER_FILES} files use the changed names"
        skipped += [Skipped(path, reason) for path, _ in files[MOST_CALLER_FILES:]]
        names = {name for path, used in files[:MOST_CALLER_FILES] for name in _touch(path, used, head, touched)} - seen
        seen |= names
    return skipped


def _files_using(names: set[Name], head: Project, touched: Mapping[str, Lines]) -> Iterator[tuple[str, list[Name]]]:
    """Those nearest to the names first, each with the names that it may use."""
    names = {name for name in names if name.word.isidentifier() and not name.word.startswith("__")}
    by_word = defaultdict(list)
    for name in names:
        by_word[name.word].append(name)
    folders = {name.path.rpartition("/")[0] for name in names}
    paths = head.mentioning({name.owner or name.word for name in names}, "python")
    for path in sorted(paths, key=lambda path: path.rpartition("/")[0] not in folders):
        if is_test_file(path) and path not in touched:  # Tests name nearly everything, and nothing calls them.
            continue
        try:
            words = head.model(_words_in, path)
        except UnreadableFile:
            continue
        if used := [name for word in words & by_word.keys() for name in by_word[word] if _visible(name, path, head)]:
            yield path, used


def _words_in(project: Project, path: str) -> frozenset[str]:
    return frozenset(_WORD.findall(project.file(path).text))


def _visible(name: Name, path: str, head: Project) -> bool:
    """Whether the file could mean this name, and not another that is spelt alike."""
    if path == name.path:
        return True
    words = head.model(_words_in, path)
    if name.owner:
        return name.owner in words
    *packages, module = head.module_of(name.path)[1].split(".")
    if module in words or name.imported:
        return module in words
    text = head.file(path).text
    if f".{name.word}" not in text and (f"\ndef {name.word}(" in text or f"\n{name.word} = " in text):
        return False
    same_package = head.module_of(path)[1].partition(".")[0] in packages[:1]
    return not name.word.startswith("_") and (same_package or not words.isdisjoint(packages))


def _touch(path: str, used: list[Name], head: Project, touched: dict[str, Lines]) -> Iterator[Name]:
    """Touches the definitions whose code or docstring names one of `used`, and yields those whose code does."""
    try:
        module = head.python(path)
    except UnreadableFile:
        return
    words = {name.word for name in used}
    uses = _Uses(module, used)
    for definition in module.definitions:
        first, last = own_lines(definition, module)
        source = module.file.excerpt(first, last)
        if not any(word in source for word in words):
            continue
        parts = [part for part in ast.iter_child_nodes(definition.node) if getattr(part, "lineno", 0) <= last]
        in_code = definition.kind != "attached" and uses.found_in(parts)
        prose = source if definition.kind == "attached" else definition.doc.text if definition.doc else ""
        if in_code or not words.isdisjoint(_WORD.findall(prose)):
            touched[path] |= Lines.of([(first, last)])
        if in_code:
            yield from names_of(definition, path)
    for word, value in module.constants.items():
        if word != "__all__" and uses.found_in([value]):
            yield Name(word, path)
    for word, origin in module.imports.items():
        if origin.rpartition(".")[2] in words - {word}:
            yield Name(word, path, imported=True)


class _Uses:
    """Tells a use of a changed name from a variable or a field that is spelt alike."""

    def __init__(self, module: PythonModule, used: list[Name]) -> None:
        text = module.file.text
        # An import may also stand inside a function.
        imported = set(_WORD.findall(" ".join(re.findall(r"\bimport (?:\([^()]*\)|.*)", text))))
        has_star = any(name.startswith("*") for name in module.imports)
        self._bare = {n.word for n in used if has_star or n.word in imported or n.path == module.file.path}
        self._methods = {name.word for name in used if name.owner}
        self._top_level = {name.word for name in used if not name.owner}

    def found_in(self, parts: Iterable[ast.AST]) -> bool:
        return any(self._is_use(node) for part in parts for node in ast.walk(part))

    def _is_use(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return node.id in self._bare
        if not isinstance(node, ast.Attribute):
            return False
        on_self = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
        return node.attr in self._methods or (node.attr in self._top_level and not on_self)
