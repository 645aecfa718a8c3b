"""Builds the missing side of a patch, in memory. The patch may or may not be applied to the folder already."""

from __future__ import annotations

import codecs
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from reviewbot.change.patch import FilePatch, Hunk
from reviewbot.change.trees import PatchedTree, Tree
from reviewbot.errors import ReviewError, UnreadableFile
from reviewbot.source.file import language_of

_MOST_FOLDERS = 100


class _DoesNotApply(Exception):
    pass


class _PartlyKnown(PatchedTree):
    """Source files that git took for binary, as it does UTF-16, cannot be read, and so are listed as skipped."""

    def __init__(self, below: Tree, unknown: Collection[str]) -> None:
        super().__init__(below, dict.fromkeys(unknown, b""))

    def read(self, path: str) -> bytes:
        if path in self._edits:
            raise UnreadableFile("the patch does not hold its text; review it with --base or --staged")
        return self._below.read(path)

    def on_disk(self, scratch: Path) -> Path:
        return self._below.on_disk(scratch)


def sides_of(patches: Sequence[FilePatch], folder: Tree) -> tuple[Tree, Tree, list[tuple[str | None, str | None]]]:
    """The base tree, the head tree, and each path before and after."""
    located = [_located(patch, folder) for patch in patches]
    patches = [patch for patch in located if not patch.opaque]
    base, head = _both_sides(patches, folder)
    unknown = sorted({p.new_path for p in located if p.opaque and p.new_path and language_of(p.new_path)})
    pairs = [*_renames(patches), *((None, path) for path in unknown)]
    return base, _PartlyKnown(head, unknown) if unknown else head, pairs


def _both_sides(patches: Sequence[FilePatch], folder: Tree) -> tuple[Tree, Tree]:
    undone = [patch.reversed() for patch in reversed(patches)]
    attempts, cause = [], ""
    for already_applied, series in ((True, undone), (False, patches)):
        try:
            edits = _apply(series, folder)
        except _DoesNotApply as error:
            cause = str(error)
            continue
        # Lines added at the end of a file apply a second time too, so the direction that matches more lines wins.
        matched = sum(len(hunk.old) for patch in series for hunk in patch.hunks)
        attempts.append((matched, already_applied, PatchedTree(folder, edits)))
    if not attempts:
        raise ReviewError(f"the patch neither applies here nor is applied already: {cause}")
    _, already_applied, other = max(attempts, key=lambda attempt: attempt[:2])
    return (other, folder) if already_applied else (folder, other)


def _renames(patches: Sequence[FilePatch]) -> list[tuple[str | None, str | None]]:
    origins: dict[str, str | None] = {}
    deleted: list[tuple[str | None, str | None]] = []
    for patch in patches:
        origin = origins.pop(patch.old_path, patch.old_path) if patch.old_path else None
        if patch.new_path:
            origins[patch.new_path] = origin
        elif origin:
            deleted.append((origin, None))
    return [*((old, new) for new, old in origins.items()), *deleted]


def _located(patch: FilePatch, folder: Tree) -> FilePatch:
    if not patch.from_git:
        # `diff -u` names two copies of one file, such as old/x.py and new/x.py, or x.py.orig and x.py.
        names = [name.split("/")[-_MOST_FOLDERS:] for name in (patch.new_path, patch.old_path) if name]
        tails = [
            "/".join(parts[cut:])
            for parts in names
            for cut in range(len(parts))
            if parts[cut] and ".." not in parts[cut:]
        ]
        if not tails:
            raise ReviewError("the patch has a file header without a path")
        prefixed = len(names[0]) > 1 and (names[0][0] in ("a", "b", "new", "old") or names[0][0] != names[-1][0])
        path = next(filter(folder.exists, tails), tails[min(prefixed, len(tails) - 1)])
        patch = replace(patch, old_path=patch.old_path and path, new_path=patch.new_path and path)
    for name in filter(None, (patch.old_path, patch.new_path)):
        if name.startswith("/") or "\0" in name or {"..", ".git"} & set(name.split("/")):
            raise ReviewError(f"the patch names a path outside the project: {name!r}")
    return patch


def _apply(patches: Sequence[FilePatch], folder: Tree) -> dict[str, bytes | None]:
    edits: dict[str, bytes | None] = {}
    current = PatchedTree(folder, edits)
    for patch in patches:
        if patch.old_path and not current.exists(patch.old_path):
            raise _DoesNotApply(f"{patch.old_path} does not exist")
        if patch.new_path and not patch.old_path and current.exists(patch.new_path):
            raise _DoesNotApply(f"{patch.new_path} exists already")
        data = current.read(patch.old_path) if patch.old_path else b""
        lines = [line.rstrip(b"\r") for line in data.removesuffix(b"\n").split(b"\n")] if data else []
        result = b"".join(line + b"\n" for line in _patched(lines, patch))
        if patch.old_path:
            edits[patch.old_path] = None
        if patch.new_path:
            edits[patch.new_path] = result
    return edits


def _patched(lines: list[bytes], patch: FilePatch) -> Iterator[bytes]:
    finder = _Finder(lines)
    done = shift = 0
    for hunk in sorted(patch.hunks, key=lambda hunk: hunk.old_start):
        position = finder.nearest(hunk, hunk.old_start - 1 + shift, done)
        if position is None:
            cause = ", but only in white space" if _differs_in_spacing(hunk, lines) else ""
            raise _DoesNotApply(f"{patch.old_path} differs around line {hunk.old_start}{cause}")
        yield from lines[done:position]
        done, shift = position + len(hunk.old), position - (hunk.old_start - 1)
        # Context stays as the file has it, though the patch may have gained or lost trailing spaces.
        own = dict(zip(hunk.old, lines[position:done], strict=True))
        yield from (own.get(line, line) for line in hunk.new)
    yield from lines[done:]


class _Finder:
    """Finds a hunk's lines by searching one text, which stays quick for many hunks and for files of equal lines."""

    def __init__(self, lines: list[bytes]) -> None:
        bare = list(map(_bare, lines))
        self._text = b"".join(bare) + b"\n"
        self._starts = [0, *accumulate(map(len, bare))]

    def nearest(self, hunk: Hunk, expected: int, first: int) -> int | None:
        """The index of the matching line that is closest to `expected`, from `first` on."""
        wanted = b"".join(map(_bare, hunk.old)) + b"\n"
        expected = max(first, min(expected, len(self._starts) - 1))
        start = self._starts[expected]
        if self._text.startswith(wanted, start):
            return expected
        found = (self._text.rfind(wanted, self._starts[first], start + len(wanted)), self._text.find(wanted, start))
        positions = [bisect_left(self._starts, offset) for offset in found if offset >= 0]
        return min(positions, key=lambda position: abs(position - expected), default=None)


def _bare(line: bytes) -> bytes:
    return b"\n" + line.removeprefix(codecs.BOM_UTF8).rstrip()


def _differs_in_spacing(hunk: Hunk, lines: list[bytes]) -> bool:
    """As after a terminal or a mail program has turned tabs into spaces."""
    wanted = b"".join(b"".join(hunk.old).split())
    return bool(wanted) and wanted in b"".join(b"".join(lines).split())
