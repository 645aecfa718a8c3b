"""The files of one side of a change: a folder, a commit, the index, or a folder with a patch laid over it."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from reviewbot.change.git import Git
from reviewbot.errors import ReviewError, UnreadableFile
from reviewbot.source.encoding import encoding_of

_NOT_SOURCE = {"__pycache__", "node_modules"}
_MOST_BYTES_KEPT = 64 * 2**20


class Tree(ABC):
    enclosing_package: tuple[str, ...] = ()

    @abstractmethod
    def paths(self) -> Collection[str]: ...

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    def exists(self, path: str) -> bool:
        return path in self.paths()

    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            try:
                yield path, self.read(path)
            except UnreadableFile:
                continue

    def mentioning(self, words: Collection[str], suffixes: tuple[str, ...]) -> list[str]:
        encoded = sorted(word.encode() for word in words)
        # A substring search per word is far quicker than a regular expression, unless there are very many.
        patterns = [(word, re.compile(re.escape(word) + rb"\b(?<!\w" + re.escape(word) + rb")")) for word in encoded]
        wanted = set(encoded)

        def holds(data: bytes) -> bool:
            if encoding_of(data) == "utf-16":
                data = data.decode("utf-16", "replace").encode()
            if len(patterns) > 40:
                return not wanted.isdisjoint(re.findall(rb"[\w\x80-\xff]+", data))
            return any(word in data and (not word.isascii() or pattern.search(data)) for word, pattern in patterns)

        candidates = sorted(path for path in self.paths() if path.endswith(suffixes))
        return [path for path, data in self.read_all(candidates) if holds(data)]

    def on_disk(self, scratch: Path) -> Path:
        """A folder from which the tree can be imported: `scratch`, filled, unless it has one already."""
        for path, data in self.read_all(sorted(self.paths())):
            target = scratch / path
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(data)
            except OSError as error:
                raise ReviewError(f"a revision cannot be exported to {scratch.parent}: {error.strerror}") from None
        scratch.mkdir(exist_ok=True)
        return scratch


class FolderTree(Tree):
    def __init__(self, root: Path, git: Git | None = None, within: Sequence[str] = ("",)) -> None:
        """Without git, only the folders `within` are listed: the root may be all of site-packages."""
        self.root = root
        self._git = git
        self._within = within
        folder = root
        while not git and (folder / "__init__.py").is_file() and folder.name.isidentifier():
            self.enclosing_package = (folder.name, *self.enclosing_package)
            folder = folder.parent

    def paths(self) -> Collection[str]:
        return self._paths

    @cached_property
    def _paths(self) -> frozenset[str]:
        if not self._git:
            return frozenset(path for folder in self._within for path in self.walk(folder))
        listed = self._git.listing("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return frozenset(filter(self.exists, listed))

    def walk(self, start: str) -> Iterator[str]:
        if (self.root / start).is_file():
            yield start
        for folder, inner, names in os.walk(self.root / start):
            inner[:] = [
                name
                for name in inner
                if name[0] != "." and name not in _NOT_SOURCE and not os.path.exists(f"{folder}/{name}/pyvenv.cfg")
            ]
            prefix = Path(os.path.relpath(folder, self.root)).as_posix()
            yield from (name if prefix == "." else f"{prefix}/{name}" for name in names)

    def exists(self, path: str) -> bool:
        # In a repository a link could lead to any file of the machine, whose text would then reach the report.
        full = os.path.join(self.root, path)
        return os.path.isfile(full) and not (self._git and os.path.islink(full))

    def read(self, path: str) -> bytes:
        try:
            return (self.root / path).read_bytes()
        except OSError as error:
            raise UnreadableFile(error.strerror or str(error)) from None

    def on_disk(self, scratch: Path) -> Path:
        return self.root


class GitTree(Tree):
    """A commit, or the index if `commit` is None."""

    def __init__(self, git: Git, commit: str | None) -> None:
        self._git = git
        self._commit = commit
        self._kept: dict[str, bytes] = {}
        self._room = _MOST_BYTES_KEPT

    @cached_property
    def _blobs(self) -> dict[str, str]:
        return self._git.blobs(self._commit)

    def paths(self) -> Collection[str]:
        return self._blobs

    def read(self, path: str) -> bytes:
        if path not in self._blobs:
            raise UnreadableFile("no such file")
        return next(self.read_all([path]))[1]

    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        # Starting git costs more than reading a file, and the search for callers reads the same ones again and again.
        wanted = [path for path in paths if path not in self._kept]
        fetched, absent = self._git.contents([self._blobs[path] for path in wanted]), set(wanted)
        for path in paths:
            data = next(fetched) if path in absent else self._kept[path]
            if path in absent and len(data) < self._room:
                self._kept[path] = data
                self._room -= len(data)
            yield path, data

    def on_disk(self, scratch: Path) -> Path:
        super().on_disk(scratch)
        # A build writes modules such as _version.py that git ignores and that the package needs in order to import.
        for path in self._git.listing("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
            source, target = self._git.root / path, scratch / path
            generated = path.endswith("version.py") and not source.is_symlink()
            if generated and target.with_name("__init__.py").exists() and not target.exists():
                target.write_bytes(source.read_bytes())
        return scratch


class PatchedTree(Tree):
    """Another tree with some files replaced, added or (None) removed."""

    def __init__(self, below: Tree, edits: Mapping[str, bytes | None]) -> None:
        self._below = below
        self._edits = edits

    def paths(self) -> Collection[str]:
        return [path for path in {*self._below.paths(), *self._edits} if self._edits.get(path, b"") is not None]

    def exists(self, path: str) -> bool:
        return self._edits[path] is not None if path in self._edits else self._below.exists(path)

    def read(self, path: str) -> bytes:
        data = self._edits[path] if path in self._edits else self._below.read(path)
        if data is None:
            raise UnreadableFile("no such file")
        return data
