"""Copies the checkout's bytecode beside the exported modules that it was made from, so that no worker compiles them."""

from __future__ import annotations

import contextlib
import os
import shutil
import struct
from collections.abc import Collection
from pathlib import Path, PurePosixPath


def copy_bytecode(checkout: Path, folder: Path, paths: Collection[str]) -> None:
    for parent in {PurePosixPath(path).parent for path in paths if path.endswith(".py")}:
        for compiled in (checkout / parent / "__pycache__").glob("*.pyc"):
            path = parent / f"{compiled.name.partition('.')[0]}.py"
            source, exported = checkout / path, folder / path
            with contextlib.suppress(OSError):
                if _is_current(compiled, status := source.stat()) and exported.read_bytes() == source.read_bytes():
                    (cache := exported.with_name("__pycache__")).mkdir(exist_ok=True)
                    shutil.copyfile(compiled, cache / compiled.name)
                    os.utime(exported, ns=(status.st_atime_ns, status.st_mtime_ns))


def _is_current(compiled: Path, source: os.stat_result) -> bool:
    """Python goes by the size and the second, and so misses a quick edit of one sign."""
    with compiled.open("rb") as file:
        stamp = file.read(16)[4:]
    is_later = compiled.stat().st_mtime_ns > source.st_ctime_ns
    return is_later and stamp == struct.pack("<3I", 0, int(source.st_mtime) % 2**32, source.st_size % 2**32)
