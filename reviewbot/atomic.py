"""Writes files so that an interruption or a full disk leaves the old content."""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path

_OPEN_STREAMS = ("/dev/std", "/dev/fd/")


def write_atomically(path: Path, data: bytes) -> None:
    try:
        if str(path).startswith(_OPEN_STREAMS) or (path.exists() and not path.is_file()):
            with path.open("ab") as stream:  # A device or a pipe cannot be replaced, and a log must not be.
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:  # It names the draft, or no file at all.
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(path: Path, data: bytes) -> None:
    # Runs in different containers can share a folder and a process number.
    draft = path.with_name(f".reviewbot-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
            with contextlib.suppress(OSError, AttributeError):  # Root, as in a container, must not take the file over.
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
