"""The files of one side of a change: a folder, a commit, the index, or a folder with a patch laid over it."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reviewbot.change.git import LINK, SUBMODULE, Entry, Git
from reviewbot.errors import UnreadableFile
from reviewbot.source.encoding import unmarked
from reviewbot.source.file import MAX_FILE_BYTES

_NOT_SOURCE = {"__pycache__", "node_modules"}
_MOST_BYTES_KEPT = 64 * 2**20
_TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"
_ENVIRONMENT_MARK = re.compile(r"(.+/)(?:pyvenv\.cfg|conda-meta/.*)|((?:.*/)?(?:site|dist)-packages/).*")


@dataclass(frozen=True)
class Stored:
    """A file or a link that only git has."""

    git: Git
    entry: Entry


Content = Path | Stored | bytes


def environments_among(paths: Collection[str]) -> tuple[str, ...]:
    """The folders, with a closing slash, that are virtual or conda environments."""
    marked = (path for path in paths if "pyvenv.cfg" in path or "conda-meta/" in path or "-packages/" in path)
    return tuple({found[1] or found[2] for found in map(_ENVIRONMENT_MARK.fullmatch, marked) if found})


class Tree(ABC):
    enclosing_package: tuple[str, ...] = ()
    git: Git | None = None

    @abstractmethod
    def paths(self) -> Collection[str]: ...

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def contents(self) -> dict[str, Content]:
        """Where to get each tracked file and link, those of submodules too."""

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
        few = encoded if len(encoded) <= 40 else []
        patterns = [(word, re.compile(re.escape(word) + rb"\b(?<!\w" + re.escape(word) + rb")")) for word in few]
        wanted = set(encoded)

        def holds(data: bytes) -> bool:
            data = unmarked(data)
            if len(few) < len(encoded):
                return not wanted.isdisjoint(re.findall(rb"[\w\x80-\xff]+", data))
            return any(word in data and (not word.isascii() or pattern.search(data)) for word, pattern in patterns)

        candidates = sorted(path for path in self.paths() if path.endswith(suffixes))
        return [path for path, data in self.read_all(candidates) if holds(data)]


class FolderTree(Tree):
    def __init__(self, root: Path, git: Git | None = None, within: Sequence[str] = ("",)) -> None:
        """Without git, only the folders `within` are listed: the root may be all of site-packages."""
        self.root = root
        self.git = git
        self._within = within
        folder = root
        while not git and (folder / "__init__.py").is_file() and folder.name.isidentifier():
            self.enclosing_package = (folder.name, *self.enclosing_package)
            folder = folder.parent

    def paths(self) -> Collection[str]:
        return self._paths

    @cached_property
    def _paths(self) -> frozenset[str]:
        if not self.git:
            return frozenset(path for folder in self._within for path in self.walk(folder))
        listed = self.git.listing("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        environments = environments_among(listed)
        return frozenset(path for path in listed if not path.startswith(environments) and self.exists(path))

    def contents(self) -> dict[str, Content]:
        if not self.git:
            return {path: self.root / path for path in self.paths()}
        contents: dict[str, Content] = {}
        for path in self.git.listing("ls-files", "-z", "--cached"):
            if is_file_or_link(self.root, path):
                contents[path] = self.root / path
            elif inner := self.git.inner(path):
                contents |= _below(path, FolderTree(inner.root, inner))
        return contents

    def walk(self, start: str) -> Iterator[str]:
        if (self.root / start).is_file():
            yield start
        for folder, inner, names in os.walk(self.root / start):
            inner[:] = [
                name
                for name in inner
                if name[0] != "." and name not in _NOT_SOURCE and not is_environment(Path(folder, name))
            ]
            prefix = Path(os.path.relpath(folder, self.root)).as_posix()
            yield from (name if prefix == "." else f"{prefix}/{name}" for name in names)

    def exists(self, path: str) -> bool:
        # In a repository a link could lead to any file of the machine, whose text would then reach the report.
        full = os.path.join(self.root, path)
        return os.path.isfile(full) and not (self.git and os.path.islink(full))

    def read(self, path: str) -> bytes:
        try:
            if (self.root / path).stat().st_size > MAX_FILE_BYTES:
                raise UnreadableFile(_TOO_LARGE)
            return (self.root / path).read_bytes()
        except OSError as error:
            raise UnreadableFile(error.strerror or str(error)) from None


class GitTree(Tree):
    """A commit, or the index if `commit` is None."""

    git: Git

    def __init__(self, git: Git, commit: str | None) -> None:
        self.git = git
        self._commit = commit
        self._kept: dict[str, bytes] = {}
        self._room = _MOST_BYTES_KEPT

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return self.git.entries(self._commit)

    @cached_property
    def _blobs(self) -> dict[str, str]:
        environments = environments_among(self._entries)
        return {
            path: entry.name
            for path, entry in self._entries.items()
            if entry.mode not in (LINK, SUBMODULE) and not path.startswith(environments)
        }

    def paths(self) -> Collection[str]:
        return self._blobs

    def read(self, path: str) -> bytes:
        if path not in self._blobs:
            raise UnreadableFile("no such file")
        if not (found := list(self.read_all([path]))):
            raise UnreadableFile(_TOO_LARGE)
        return found[0][1]

    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        # Starting git costs more than reading a file, and the search for callers reads the same ones again and again.
        absent = [path for path in paths if path not in self._kept]
        sizes = self.git.sizes([self._blobs[path] for path in absent])
        wanted = [path for path, size in zip(absent, sizes, strict=True) if size <= MAX_FILE_BYTES]
        fetched, is_wanted = self.git.contents([self._blobs[path] for path in wanted]), set(wanted)
        for path in paths:
            if path in is_wanted:
                data = b"".join(next(fetched))
                if len(data) < self._room:
                    self._kept[path] = data
                    self._room -= len(data)
                yield path, data
            elif path in self._kept:
                yield path, self._kept[path]

    def contents(self) -> dict[str, Content]:
        # An unchanged file comes from the working tree, where filters such as that of Git LFS have run.
        edited = self.git.edited_since(self._commit)
        contents: dict[str, Content] = {}
        for path, entry in self._entries.items():
            if entry.mode != SUBMODULE:
                at_hand = path not in edited and entry.mode != LINK and is_file_or_link(self.git.root, path)
                contents[path] = self.git.root / path if at_hand else Stored(self.git, entry)
            elif (inner := self.git.inner(path)) and inner.commit(entry.name):
                contents |= _below(path, GitTree(inner, entry.name))
        return contents


class PatchedTree(Tree):
    """Another tree with some files replaced, added or (None) removed."""

    def __init__(self, below: Tree, edits: Mapping[str, bytes | None]) -> None:
        self._below = below
        self._edits = edits
        self.git = below.git
        self.enclosing_package = below.enclosing_package

    def paths(self) -> Collection[str]:
        return [path for path in {*self._below.paths(), *self._edits} if self._edits.get(path, b"") is not None]

    def exists(self, path: str) -> bool:
        return self._edits[path] is not None if path in self._edits else self._below.exists(path)

    def read(self, path: str) -> bytes:
        data = self._edits[path] if path in self._edits else self._below.read(path)
        if data is None:
            raise UnreadableFile("no such file")
        return data

    def contents(self) -> dict[str, Content]:
        return {path: data for path, data in {**self._below.contents(), **self._edits}.items() if data is not None}


def is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def is_file_or_link(root: Path, path: str) -> bool:
    full = os.path.join(root, path)
    return os.path.isfile(full) or os.path.islink(full)


def _below(folder: str, tree: Tree) -> dict[str, Content]:
    return {f"{folder}/{path}": content for path, content in tree.contents().items()}
