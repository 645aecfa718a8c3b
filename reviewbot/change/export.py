"""Writes a revision's files into a folder, a piece at a time."""

from __future__ import annotations

import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reviewbot.change.bytecode import copy_bytecode
from reviewbot.change.git import LINK
from reviewbot.change.trees import Content, Stored
from reviewbot.errors import ReviewError

_LARGEST_COPIED = 4 * 2**20


@dataclass(frozen=True)
class Export:
    checkout: Path
    contents: Mapping[str, Content]
    linked: Sequence[str]
    """Files and folders of the checkout that are linked to, not copied."""

    def write(self, folder: Path) -> list[Path]:
        """Returns the places outside the folder that its own links lead to, and that must be readable."""
        try:
            for parent in {os.path.dirname(path) for path in (*self.contents, *self.linked)} | {""}:
                if parent not in self.contents:
                    (folder / parent).mkdir(parents=True, exist_ok=True)
            borrowed = {path: self.checkout / path for path in self.linked}
            links = dict(self._write_files(folder, borrowed))
            copy_bytecode(self.checkout, folder, self.contents)
            # Links come last, so that nothing is written through one.
            for path, target in {**links, **borrowed}.items():
                if not os.path.lexists(folder / path) and (folder / path).parent.resolve().is_relative_to(folder):
                    inside = path in links and Path(target).is_relative_to(self.checkout)
                    os.symlink(folder / Path(target).relative_to(self.checkout) if inside else target, folder / path)
        except OSError as error:
            raise ReviewError(f"a revision cannot be exported to {folder}: {error.strerror}") from None
        return list(borrowed.values())

    def _write_files(self, folder: Path, borrowed: dict[str, Path]) -> Iterator[tuple[str, Path]]:
        """Yields the links, and adds large files to `borrowed`."""
        stored: dict[Path, dict[str, Stored]] = defaultdict(dict)
        for path, content in self.contents.items():
            if (folder / path).is_dir():  # An untracked file where the revision has a folder.
                continue
            if isinstance(content, Stored):
                stored[content.git.root][path] = content
            elif isinstance(content, bytes):
                (folder / path).write_bytes(content)
            elif not (folder / path).parent.is_dir() or not os.path.lexists(content):
                continue
            elif stat.S_ISLNK((status := content.lstat()).st_mode):
                yield path, content.readlink()
            elif status.st_size > _LARGEST_COPIED and content.suffix != ".py":
                borrowed[path] = content
            elif os.access(content, os.R_OK):
                shutil.copy(content, folder / path)
        for files in stored.values():
            git = next(iter(files.values())).git
            blobs = git.contents([each.entry.name for each in files.values()])
            for (path, each), pieces in zip(files.items(), blobs, strict=True):
                if each.entry.mode == LINK:
                    yield path, Path(os.fsdecode(b"".join(pieces)))
                    continue
                with (folder / path).open("wb") as file:
                    file.writelines(pieces)
                (folder / path).chmod(int(each.entry.mode, 8) & 0o777)
