"""Builds the missing side of a patch, in memory. The patch may or may not be applied to the folder already."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from dataclasses import replace

from reviewbot.change.patch import FilePatch, Hunk
from reviewbot.change.trees import PatchedTree, Tree
from reviewbot.errors import ReviewError


class _DoesNotApply(Exception):
    pass


def sides_of(patches: Sequence[FilePatch], folder: Tree) -> tuple[Tree, Tree, list[tuple[str | None, str | None]]]:
    """The base tree, the head tree, and each path before and after."""
    patches = [_located(patch, folder) for patch in patches if not patch.opaque]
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
    return (other, folder, _renames(patches)) if already_applied else (folder, other, _renames(patches))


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
        names = [name.split("/") for name in (patch.new_path, patch.old_path) if name]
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
        shift = 0
        for hunk in patch.hunks:
            position = _find(hunk, lines, hunk.old_start - 1 + shift)
            if position is None:
                raise _DoesNotApply(f"{patch.old_path} differs around line {hunk.old_start}")
            lines[position : position + len(hunk.old)] = hunk.new
            shift = position - (hunk.old_start - 1) + len(hunk.new) - len(hunk.old)
        if patch.old_path:
            edits[patch.old_path] = None
        if patch.new_path:
            edits[patch.new_path] = b"".join(line + b"\n" for line in lines)
    return edits


def _find(hunk: Hunk, lines: list[bytes], expected: int) -> int | None:
    def bare(line: bytes) -> bytes:
        return line.removeprefix(codecs.BOM_UTF8).rstrip()

    wanted = list(map(bare, hunk.old))
    for position in sorted(range(len(lines) - len(wanted) + 1), key=lambda start: abs(start - expected)):
        if all(bare(lines[position + offset]) == line for offset, line in enumerate(wanted)):
            return position
    return None
