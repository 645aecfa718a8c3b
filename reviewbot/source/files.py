"""Read access to a tree, and a record of what was read, which tells when a result has gone stale."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol

from reviewbot.digest import digest
from reviewbot.errors import UnreadableFile


class Files(Protocol):
    """Paths are relative, with forward slashes."""

    enclosing_package: tuple[str, ...]
    """The package that the tree's root is, if the review starts inside one."""

    def paths(self) -> Collection[str]: ...
    def exists(self, path: str) -> bool: ...
    def read(self, path: str) -> bytes: ...
    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]: ...
    def mentioning(self, words: Collection[str], suffixes: tuple[str, ...]) -> list[str]: ...


class WatchedFiles:
    """`Files` that notes each question with a digest of its answer."""

    def __init__(self, tree: Files) -> None:
        self.tree = tree
        self.enclosing_package = tree.enclosing_package
        self.borrowed: set[WatchedFiles] = set()
        """The readers whose results this one has used. What they read, then or later, counts as read here."""
        self._answers: dict[str, str] = {}

    def paths(self) -> Collection[str]:
        paths = self.tree.paths()
        self._note("paths", "", sorted(paths))
        return paths

    def exists(self, path: str) -> bool:
        exists = self.tree.exists(path)
        self._answers[f"exists {path}"] = str(exists)
        return exists

    def read(self, path: str) -> bytes:
        self._note("read", path, None)
        data = self.tree.read(path)
        self._note("read", path, data)
        return data

    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            self._note("read", path, None)
        for path, data in self.tree.read_all(paths):
            self._note("read", path, data)
            yield path, data

    def mentioning(self, words: Collection[str], suffixes: tuple[str, ...]) -> list[str]:
        paths = self.tree.mentioning(words, suffixes)
        self._note("mentioning", json.dumps([sorted(words), suffixes]), paths)
        return paths

    def answers(self) -> dict[str, str]:
        """Every question so far, with the digest that `answer` gives while the tree is unchanged."""
        answers: dict[str, str] = {}
        seen, waiting = {self}, [self]
        while waiting:
            reader = waiting.pop()
            for question, answer in reader._answers.items():
                answers[question] = answer if answers.get(question, answer) == answer else "edited during the run"
            waiting += reader.borrowed - seen
            seen |= reader.borrowed
        return answers

    def answer(self, question: str) -> str:
        kind, _, subject = question.partition(" ")
        try:
            if kind == "mentioning":
                words, suffixes = json.loads(subject)
                self.mentioning(words, tuple(suffixes))
            elif kind == "paths":
                self.paths()
            else:
                (self.exists if kind == "exists" else self.read)(subject)
        except UnreadableFile:
            pass
        return self._answers.get(question, "")

    def _note(self, kind: str, subject: str, answer: Any) -> None:
        data = answer if isinstance(answer, bytes) else ascii(answer)
        self._answers[f"{kind} {subject}"] = "unread" if answer is None else digest(data)
