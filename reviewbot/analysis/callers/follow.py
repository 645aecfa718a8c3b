"""Follows changed names to the definitions that use them, and on to their callers.

A call is one step of `caller-depth`. A name passes through imports, top-level statements and subclasses for free.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from reviewbot.analysis.callers.names import Name, names_of, names_of_member, only_registers, written_by
from reviewbot.analysis.callers.steps import ImportStep
from reviewbot.analysis.callers.uses import WORD, Reads, Uses, imported_words, own_lines
from reviewbot.analysis.overloads.resolve import bases_of
from reviewbot.errors import UnreadableFile
from reviewbot.finding import Skipped
from reviewbot.source.project import Project
from reviewbot.text.paths import is_library_code, is_test_file
from reviewbot.text.syntax import Defining

MOST_CALLER_FILES = 500
_MOST_MEMBERS = 30  # With more changed members a class counts as changed itself, which bounds what its heirs are given.
_MOST_SEARCHES = 12  # After so many searches of the files' bytes, an index of their words is cheaper.


class Callers:
    def __init__(self, head: Project, changed: Collection[str]) -> None:
        self.spans: dict[str, set[tuple[int, int]]] = defaultdict(set)
        """The touched lines of each file."""
        self.run_on_import: set[str] = set()
        """The files that use a changed name while they are imported."""
        self.skipped: set[Skipped] = set()
        self._head = head
        self._changed = changed
        self._seen: set[Name] = set()
        self._members: Counter[tuple[str, str]] = Counter()
        self._done: set[tuple[object, ...]] = set()
        self._callers: list[Name] = []
        self._searches = 0

    def follow(self, names: Iterable[Name], depth: int) -> None:
        for _ in range(depth):
            self._callers, fresh = [], self._fresh(names)
            visited: set[str] = set()
            while fresh:
                files, fresh = list(self._files_using(fresh)), []
                for path, used in files:
                    if len(visited) >= MOST_CALLER_FILES and path not in visited:
                        self.skipped.add(Skipped(path, f"more than {MOST_CALLER_FILES} files use the changed names"))
                        continue
                    visited.add(path)
                    with suppress(UnreadableFile):
                        fresh += self._visit(path, used)
            names = self._callers

    def _fresh(self, names: Iterable[Name]) -> list[Name]:
        fresh = []
        for name in sorted(set(names) - self._seen, key=repr):
            self._seen |= {name, replace(name, is_registry=False)}
            self._members[name.path, name.word] += bool(name.member)
            if name.member and self._members[name.path, name.word] > _MOST_MEMBERS:
                fresh += self._fresh([replace(name, member=None)])
            elif name.word.isidentifier() and name.word != "__all__":
                fresh.append(name)
        return fresh

    def _files_using(self, names: list[Name]) -> Iterator[tuple[str, list[Name]]]:
        """Those nearest to the names first, each with the names that it may use."""
        by_word = defaultdict(list)
        for name in names:
            by_word[name.word].append(name)
        folders = {name.path.rpartition("/")[0] for name in names}
        for path in sorted(self._mentioning(by_word), key=lambda path: (path.rpartition("/")[0] not in folders, path)):
            # Tests name nearly everything, and nothing calls them.
            if is_test_file(path) and path not in self._changed:
                continue
            words = sorted(word for word in self._head.model(_words_in, path) if word in by_word)
            if used := [name for word in words for name in by_word[word] if _visible(name, path, self._head)]:
                yield path, used

    def _mentioning(self, words: Collection[str]) -> Iterable[str]:
        self._searches += 1
        if self._searches <= _MOST_SEARCHES:
            return self._head.mentioning(set(words), "python")
        index = self._head.model(_files_by_word)
        return {path for word in words for path in index.get(word, ())}

    def _visit(self, path: str, used: list[Name]) -> list[Name]:
        """Touches the file's users of the names. Returns the names that change with them."""
        uses = self._head.model(Uses, path, kept=256)
        passed_on, waiting = [], list(used)
        while waiting:
            found = self._fresh(self._take(path, uses, waiting.pop()))
            passed_on += found
            waiting += [name for name in found if name.path == path]
        return passed_on

    def _once(self, *key: object) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def _take(self, path: str, uses: Uses, name: Name) -> Iterator[Name]:
        word, member = name.word, name.member
        is_namesake = self._has_a_namesake(path, uses, word, name)
        is_bound = not is_namesake and (name.path == path or uses.has_star or word in uses.imported)
        package = self._head.module_of(name.path)[1].partition(".")[0]
        if not self._once("name", path, replace(name, path=package, imported=False), is_bound, name.path == path):
            return

        def names_it(reads: Reads) -> bool:
            starts = reads.qualified.get(word, ())
            return (is_bound and word in reads.bare) or any(uses.may_be_module_of(each, package) for each in starts)

        for spelling in uses.spellings.get(word, ()):
            is_passed_on = spelling != word or path.endswith("__init__.py") or uses.has_alternatives(word)
            if is_passed_on and not self._has_a_namesake(path, uses, spelling, name):
                yield replace(name, word=spelling, path=path, imported=True)
        yield from self._heirs(path, uses, name, names_it)
        if member is None:
            yield from self._users(path, uses, name, names_it, in_prose=not is_namesake)
            return
        if self._once("member", path, member):
            yield from self._users(path, uses, Name(member, name.path), lambda reads: member in reads.attributes)
        if name.path == path:
            self._callers += self._inherited_callers(path, word, member)
        # What is made from a class may be one of its objects.
        for step, reads in uses.steps.get(word, ()):
            if names_it(reads):
                yield from (replace(each, member=member) for each in self._written(path, step))
        for user in uses.users.get(word, ()):
            is_maker = user.definition.kind == "function" and names_it(user.code)
            if is_maker and not only_registers(self._head, path, user.definition, name):
                self._callers.append(Name(user.definition.name, path, member))

    def _has_a_namesake(self, path: str, uses: Uses, spelling: str, name: Name) -> bool:
        """Whether the file defines that spelling itself, or its one import of it leads elsewhere."""
        origin = uses.module.imports.get(spelling)
        if name.path == path or uses.has_star or uses.has_alternatives(spelling):
            return False
        if not origin:
            return spelling not in uses.imported and uses.module.find(spelling) is not None
        if name.imported:
            return origin.split(".")[-2:-1] != self._head.module_of(name.path)[1].split(".")[-1:]
        home, found = self._head.readable(name.path), self._head.resolve(path, spelling)
        return bool(home and home.find(name.word) and found and found[0] != name.path)

    def _heirs(self, path: str, uses: Uses, name: Name, names_it: Callable[[Reads], bool]) -> Iterator[Name]:
        for user in uses.users.get(name.word, ()):
            heir = user.definition
            if not names_it(user.bases) or (name.member and uses.module.find(f"{heir.qualname}.{name.member}")):
                continue
            if name.member or name.when_used:
                self.spans[path].add(own_lines(heir, uses.module))
            else:
                self.spans[path].add((heir.line, heir.end_line))
                self.run_on_import.add(path)
            yield replace(name, word=heir.name, path=path, imported=False)

    def _users(
        self, path: str, uses: Uses, name: Name, names_it: Callable[[Reads], bool], *, in_prose: bool = True
    ) -> Iterator[Name]:
        """Touches the definitions whose code or docstring has the word, and yields what the steps with it write."""
        for user in uses.users.get(word := name.word, ()):
            definition, in_code = user.definition, names_it(user.code)
            if in_code or (in_prose and word in user.prose):
                self.spans[path].add(own_lines(definition, uses.module))
            if not in_code or only_registers(self._head, path, definition, name):
                continue
            if on_import := names_it(user.on_import):
                self.run_on_import.add(path)
            if definition.kind != "class":
                self._callers += names_of(definition, path)
            elif on_import:
                self.spans[path].add((definition.line, definition.end_line))
                yield Name(definition.name, path)
            else:
                self._callers.append(Name(definition.name, path, when_used=True))
        for header, reads in uses.steps.get(word, ()):
            if names_it(reads) and self._once("step", path, header.place):
                if not isinstance(header.parts[0], Defining):
                    self.run_on_import.add(path)
                for step in uses.governed_by(header):
                    yield from written_by(self._head, path, step) if step is not header else self._written(path, step)

    def _written(self, path: str, step: ImportStep) -> Iterator[Name]:
        """But for what it defines, which is a user of its own."""
        own = Name(step.parts[0].name, path) if isinstance(step.parts[0], Defining) else None
        return (name for name in written_by(self._head, path, step) if name != own)

    def _inherited_callers(self, path: str, owner: str, member: str) -> Iterator[Name]:
        """The methods of its ancestors that reach a class's member through `self`."""
        for home, ancestor in self._head.model(_ancestors, path, owner):
            for caller in self._head.model(_methods_by_attribute, home, ancestor).get(member, ()):
                yield from names_of_member(caller, owner, path)


def _ancestors(project: Project, path: str, name: str) -> list[tuple[str, str]]:
    cls = project.python(path).find(name)
    return [(home, base.qualname) for home, base in bases_of(project, path, cls)] if cls else []


def _methods_by_attribute(project: Project, path: str, name: str) -> dict[str, list[str]]:
    module, methods = project.python(path), defaultdict(list)
    for member in module.members(cls) if (cls := module.find(name)) else ():
        for attribute in set(re.findall(r"\b(?:self|cls)\.(\w+)", module.file.excerpt(member.line, member.end_line))):
            methods[attribute].append(member.name)
    return methods


def _words_in(project: Project, path: str) -> frozenset[str]:
    return frozenset(WORD.findall(project.text(path)))


def _files_by_word(project: Project) -> dict[str, list[str]]:
    index = defaultdict(list)
    for path in project.paths("python"):
        for word in project.model(_words_in, path):
            index[word].append(path)
    return index


def _visible(name: Name, path: str, head: Project) -> bool:
    """Whether the file could mean this name, and not another that is spelt alike."""
    if path == name.path:
        return True
    words = head.model(_words_in, path)
    *packages, module = head.module_of(name.path)[1].split(".")
    if not is_library_code(name.path):  # Every script has a `model` and `data` of its own.
        is_beside = path.rpartition("/")[0] == name.path.rpartition("/")[0]
        return {module, *name.path.split("/")[-2:-1] * (not is_beside)} <= head.model(imported_words, path)
    if module in words or name.imported:
        return module in words
    if name.word in head.model(_only_its_own, path):
        return False
    same_package = head.module_of(path)[1].partition(".")[0] in packages[:1]
    return not name.word.startswith("_") and (same_package or not words.isdisjoint(packages))


def _only_its_own(project: Project, path: str) -> frozenset[str]:
    """The names that a file defines itself and never takes from an object."""
    text = project.file(path).text
    defined = {one or other for one, other in re.findall(r"(?m)^(?:(?:def|class) (\w+)|(\w+) = )", text)}
    return frozenset(defined.difference(re.findall(r"\.(\w+)", text)))
