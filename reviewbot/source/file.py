"""A decoded source file of any language."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from functools import cached_property

from reviewbot.errors import UnreadableFile
from reviewbot.finding import Fix
from reviewbot.source.encoding import decode

MAX_FILE_BYTES = 16 * 2**20

_SUFFIXES = {
    "python": ".py",
    "stub": ".pyi .pyi.in",
    "csharp": ".cs",
    "cpp": ".c .cc .cpp .cxx .h .hh .hpp .hxx .cu .cuh .mm",
    "hlo": ".hlo",
    "mlir": ".mlir .td",
    "markdown": ".md",
    "rest": ".rst",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    stem, suffix = posixpath.splitext(path)
    return _LANGUAGES.get(posixpath.splitext(stem)[1] + suffix if suffix == ".in" else suffix)


def suffixes_of(*languages: str) -> tuple[str, ...]:
    return tuple(suffix for suffix, language in _LANGUAGES.items() if language in languages)


@dataclass(frozen=True)
class SourceFile:
    path: str
    text: str

    @classmethod
    def from_bytes(cls, path: str, data: bytes) -> SourceFile:
        if len(data) > MAX_FILE_BYTES:
            raise UnreadableFile(f"larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        # Python refuses a stray byte; the other languages allow any in a comment.
        python = language_of(path) in ("python", "stub")
        return cls(path, decode(data, python=python, errors="strict" if python else "replace"))

    @property
    def language(self) -> str | None:
        return language_of(self.path)

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(): a form feed or U+2028 does not end a source line.
        return self.text.split("\n")

    def excerpt(self, line: int, end_line: int) -> str:
        return "\n".join(self.lines[line - 1 : end_line])

    def replacing(self, line: int, end_line: int, old: str, new: str, *, safe: bool) -> Fix | None:
        """The fix that swaps `old` for `new`, if `old` stands exactly once in those lines."""
        text = self.excerpt(line, end_line)
        if text.count(old) != 1:
            return None
        first = line + text.count("\n", 0, text.index(old))
        last = first + old.count("\n")
        return Fix(first, last, self.excerpt(first, last).replace(old, new), safe)
