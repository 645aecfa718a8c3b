"""All the files of one revision, parsed on demand."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar

from reviewbot.errors import UnreadableFile
from reviewbot.source import layout
from reviewbot.source.file import SourceFile, suffixes_of
from reviewbot.source.files import Files, WatchedFiles
from reviewbot.source.python import Definition, PythonModule

T = TypeVar("T")


class Project:
    """`file` and `python` raise `UnreadableFile`."""

    def __init__(self, files: Files, knowledge: Mapping[str, Any], parsed_files_kept: int = 48) -> None:
        self.files = WatchedFiles(files)
        self.knowledge = knowledge
        self._kept = parsed_files_kept
        self._memos: dict[Callable[..., Any], Callable[..., tuple[Any, WatchedFiles]]] = {}

    def view(self) -> Project:
        """The same project, with a record of its own of what is read through it."""
        view = Project(self.files.tree, self.knowledge, self._kept)
        view._memos = self._memos
        return view

    def model(self, build: Callable[..., T], *arguments: Hashable, kept: int | None = None) -> T:
        """`build(project, *arguments)`, computed once: the place for what several checks or files share.

        Whoever asks for it depends on all that it reads. `kept` bounds how many of `build`'s results stay in memory.
        """
        if build not in self._memos:
            self._memos[build] = lru_cache(kept)(partial(_built, self, build))
        value, reader = self._memos[build](*arguments)
        self.files.borrowed.add(reader)
        if isinstance(value, UnreadableFile):
            raise type(value)(*value.args)
        return value  # type: ignore[no-any-return]

    def file(self, path: str) -> SourceFile:
        return self.model(Project._file, path, kept=self._kept)

    def python(self, path: str) -> PythonModule:
        return self.model(Project._python, path, kept=self._kept)

    def readable(self, path: str | None) -> PythonModule | None:
        """As `python`, for a file that only adds to what is known, and may be missing or broken."""
        try:
            return self.python(path) if path else None
        except UnreadableFile:
            return None

    def text(self, path: str) -> str:
        """Empty for a file that cannot be read."""
        try:
            return self.file(path).text
        except UnreadableFile:
            return ""

    def module_of(self, path: str) -> tuple[str, str]:
        """The folder to import the file from, and its module name there."""
        return self.model(Project._module_of, path)

    def paths(self, *languages: str) -> list[str]:
        suffixes = suffixes_of(*languages)
        return sorted(path for path in self.files.paths() if path.endswith(suffixes))

    def mentioning(self, words: Collection[str], *languages: str) -> list[str]:
        """The files that hold one of the words. Far quicker than parsing them."""
        return self.files.mentioning(words, suffixes_of(*languages)) if words else []

    def symbol(self, path: str, definition: Definition) -> str:
        """The shortest dotted name under which a package above the file exports the definition."""
        if definition.documents:
            return definition.documents
        qualname = definition.lends_doc_to or definition.qualname
        return f"{self.model(Project._exporter, path, qualname.partition('.')[0], kept=4096)}.{qualname}"

    def _exporter(self, path: str, top: str) -> str:
        root, module = self.module_of(path)
        parts = module.split(".")
        for length in range(1, len(parts)):
            package = ".".join(parts[:length])
            if self._origin(root, package, top, set(), home=module) == (path, top):
                return package
        return module

    def resolve(self, path: str, name: str) -> tuple[str, Definition] | None:
        """The file and definition behind a dotted name as the file at `path` spells it, following imports."""
        root, module = self.module_of(path)
        head, *rest = name.split(".")
        if head and (found := self._resolve(root, module, [head, *rest])):
            return found
        # `import package.module` binds a name that no module defines.
        imported = self.model(Project._bindings, path)[1].get(head)
        return self._resolve(root, imported, rest) if imported and self.path_of(root, imported) else None

    def _resolve(self, root: str, module: str, parts: list[str]) -> tuple[str, Definition] | None:
        while parts:
            origin = self._origin(root, module, parts[0], set())
            if origin is None:
                return None
            if origin[1]:
                definition = self.python(origin[0]).find(".".join([origin[1], *parts[1:]]))
                return (origin[0], definition) if definition else None
            module, parts = self.module_of(origin[0])[1], parts[1:]
        return None

    def path_of(self, root: str, module: str) -> str | None:
        return self.model(Project._path_of, root, module)

    def _path_of(self, root: str, module: str) -> str | None:
        parts = module.split(".")
        inside = self.files.enclosing_package
        if inside and tuple(parts[: len(inside)]) == inside:
            root, parts = "", parts[len(inside) :]
        stem = posixpath.join(root, *parts)
        return next(filter(self.files.exists, [posixpath.join(stem, "__init__.py"), f"{stem}.py"]), None)

    def _file(self, path: str) -> SourceFile:
        return SourceFile.from_bytes(path, self.files.read(path))

    def _python(self, path: str) -> PythonModule:
        return PythonModule(self.file(path), self.module_of(path)[1], self.knowledge)

    def _module_of(self, path: str) -> tuple[str, str]:
        package = layout.outermost_package(self.files, path)
        return layout.module_of(self.files, path, self.model(Project._start_of_package, package) if package else None)

    def _start_of_package(self, package: str) -> int:
        return layout.start_of_package(self.files, package)

    def _bindings(self, path: str) -> tuple[frozenset[str], Mapping[str, str], list[str]]:
        """The top-level names that a file defines, those that it imports, and the modules of its star imports."""
        if not (module := self.readable(path)):
            return frozenset(), {}, []
        defined = {d.qualname for d in module.definitions if d.parent is None and not d.documents}
        return frozenset(defined), module.imports, [origin for key, origin in module.imports.items() if key[0] == "*"]

    def _origin(
        self, root: str, module: str, name: str, seen: set[tuple[str, str]], home: str | None = None
    ) -> tuple[str, str] | None:
        """The file that defines `module.name` and the name it has there, which is empty for a module.

        Given the `home` module that is looked for, only the star imports that lead towards it are followed.
        """
        path = self.path_of(root, module)
        if path and (module, name) not in seen and self.model(Project._may_bind, path, name, kept=4096):
            seen.add((module, name))
            defined, imports, stars = self.model(Project._bindings, path)
            if name in defined:
                return path, name
            if name in imports:
                owner, _, original = imports[name].rpartition(".")
                if found := self._origin(root, owner, original, seen, home):
                    return found
            for origin in stars:
                near = home is None or f"{home}.".startswith(f"{origin}.") or _package(origin) == _package(home)
                if near and (found := self._origin(root, origin, name, seen, home)):
                    return found
        submodule = self.path_of(root, f"{module}.{name}".lstrip("."))
        return (submodule, "") if submodule else None

    def _may_bind(self, path: str, name: str) -> bool:
        text = self.text(path)
        return name in text or "import *" in text


def _built(project: Project, build: Callable[..., Any], *arguments: Hashable) -> tuple[Any, WatchedFiles]:
    view = project.view()
    try:
        return build(view, *arguments), view.files
    except UnreadableFile as error:
        return type(error)(*error.args), view.files  # A copy, without the traceback's frames.


def _package(module: str) -> str:
    return module.rpartition(".")[0]
