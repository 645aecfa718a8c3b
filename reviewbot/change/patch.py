"""Parses unified diffs, from git (mail-formatted too) or from `diff -u`."""

from __future__ import annotations

import codecs
import os
import re
from dataclasses import dataclass, field

from reviewbot.change.mail import without_mail_encoding
from reviewbot.errors import ReviewError

_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_QUOTED = rb'"(?:[^"\\]|\\.)*"'
_LONGEST_PATHS = 8192


@dataclass(frozen=True)
class Hunk:
    old_start: int
    new_start: int
    old: tuple[bytes, ...]
    new: tuple[bytes, ...]

    def reversed(self) -> Hunk:
        return Hunk(self.new_start, self.old_start, self.new, self.old)


@dataclass
class FilePatch:
    old_path: str | None
    new_path: str | None
    hunks: list[Hunk] = field(default_factory=list)
    from_git: bool = False
    """Its paths are known to be free of prefixes such as `a/`."""
    opaque: bool = False
    """A binary file, a link or a submodule."""

    def reversed(self) -> FilePatch:
        return FilePatch(
            self.new_path, self.old_path, [hunk.reversed() for hunk in self.hunks], self.from_git, self.opaque
        )


def parse_patch(data: bytes) -> list[FilePatch]:
    """Lines stay bytes, since the files in one patch can differ in encoding."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    data = without_mail_encoding(data.removeprefix(codecs.BOM_UTF8))
    if re.search(rb"^\x1b\[[\d;]*m(?:diff|---|@@) ", data, re.MULTILINE):
        data = re.sub(rb"\x1b\[[\d;]*m", b"", data)
    data = data if b"\n" in data.rstrip() else data.replace(b"\r", b"\n")
    lines = [line.rstrip(b"\r") for line in data.removesuffix(b"\n").split(b"\n")]
    patches: list[FilePatch] = []
    in_git_header = False
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        if line.startswith((b"diff --cc ", b"diff --combined ")):
            raise ReviewError(
                f"patch line {index}: a merge's combined diff cannot be reviewed; diff against one parent"
            )
        if line.startswith(b"diff --git "):
            patches.append(FilePatch(*_git_paths(line[11:].rstrip()), from_git=True))
            in_git_header = True
        elif line.startswith(b"--- ") and lines[index : index + 1] and lines[index].startswith(b"+++ "):
            if not in_git_header:
                patches.append(FilePatch(_path(line[4:]), _path(lines[index][4:])))
            in_git_header = False
            index += 1
        elif header := _HUNK.match(line):
            if not patches:
                raise ReviewError(f"patch line {index}: a hunk comes before any file header")
            hunk, index = _read_hunk(header, lines, index)
            patches[-1].hunks.append(hunk)
        elif line.startswith(b"@@ -") and patches and not patches[-1].opaque:
            raise ReviewError(f"patch line {index}: the hunk's header is not like `@@ -1,2 +1,3 @@`")
        elif in_git_header:
            _read_git_header(line, patches[-1])
    if not patches and data.strip():
        if b"\0" in data[:100]:
            raise ReviewError("the patch is a binary file, or UTF-16 without a byte order mark")
        raise ReviewError("the patch is not a unified diff: it has no `diff --git` or `---` and `+++` header")
    return patches


def _read_git_header(line: bytes, patch: FilePatch) -> None:
    if line.startswith((b"new file mode", b"copy from ")):
        patch.old_path = None if line.startswith(b"new") else _path(line[10:])
    elif line.startswith(b"deleted file mode"):
        patch.new_path = None
    elif line.startswith(b"rename from "):
        patch.old_path = _path(line[12:])
    elif line.startswith((b"rename to ", b"copy to ")):
        patch.new_path = _path(line.split(b" ", 2)[2])
    if line.startswith((b"Binary files ", b"GIT binary patch")) or re.match(
        rb"(?:index|new|deleted) .* 1[26]0000$", line
    ):
        patch.opaque = True


def _read_hunk(header: re.Match[bytes], lines: list[bytes], index: int) -> tuple[Hunk, int]:
    # Content can look like a header, so only the counts say where a hunk ends.
    old_count, new_count = int(header[2] or 1), int(header[4] or 1)
    old: list[bytes] = []
    new: list[bytes] = []
    while len(old) < old_count or len(new) < new_count:
        if index >= len(lines):
            if old_count - len(old) != new_count - len(new) or old_count - len(old) > 3:
                raise ReviewError("the patch ends in the middle of a hunk")
            break  # Editors drop blank context lines at the end of a file.
        mark, text = lines[index][:1], lines[index][1:]
        index += 1
        if mark not in (b" ", b"", b"-", b"+", b"\\"):
            raise ReviewError(f"patch line {index}: the hunk is shorter than its header says")
        if mark in (b" ", b"", b"-"):
            old.append(text)
        if mark in (b" ", b"", b"+"):
            new.append(text)
    following = lines[index] if index < len(lines) else b""
    # Mail has lines of dashes and a signature after a patch, and the next file's header starts with dashes too.
    if len(old) > old_count or len(new) > new_count or re.match(rb"\+|-(?!-)", following):
        raise ReviewError(f"patch line {index + 1}: the hunk is longer than its header says")
    # An empty side names the line before the hunk.
    return Hunk(int(header[1]) + (not old_count), int(header[3]) + (not new_count), tuple(old), tuple(new)), index


def _git_paths(text: bytes) -> tuple[str | None, str | None]:
    """Both paths of a `diff --git` line. Those of a rename are ambiguous here, and follow on lines of their own."""
    text = text[:_LONGEST_PATHS]
    quoted = re.fullmatch(rb"(%s) (%s)" % (_QUOTED, _QUOTED), text)
    splits = [quoted.groups()] if quoted else [(text[: m.start()], text[m.end() :]) for m in re.finditer(b" ", text)]
    for first, second in splits:
        old, new = _path(first) or "", _path(second) or ""
        if old == new:
            return old, new
        if "/" in old and old.partition("/")[2] == new.partition("/")[2]:
            return old.partition("/")[2], new.partition("/")[2]
    old, new = (_path(side) or "" for side in (splits or [(text, text)])[0])
    return old.partition("/")[2] or old, new.partition("/")[2] or new


def _path(text: bytes) -> str | None:
    if quoted := re.match(_QUOTED, text):
        escape = rb"\\([0-3][0-7]{2}|.)"
        named = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}
        text = re.sub(
            escape, lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else named.get(m[1], m[1]), quoted[0][1:-1]
        )
    else:
        text, _, stamp = text.rstrip(b" ").partition(b"\t")
        if stamp.startswith((b"1970-01-01", b"1969-12-31")):  # How `diff -N` marks an absent file.
            return None
    return None if text == b"/dev/null" else os.fsdecode(text)
